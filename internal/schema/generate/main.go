// Command generate writes the JSON Schema from the types of the scenario format.
// It is a program of its own so that drover does not carry its libraries.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/schema"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/policies"
)

const module = "github.com/drover/drover"

// main runs in the schema's folder, as go generate does.
func main() {
	err := os.Chdir("../..")
	var text []byte
	if err == nil {
		text, err = generate()
	}
	if err == nil {
		err = os.WriteFile(filepath.Join("internal", "schema", schema.FileName), text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// generate must run at the root of the module, whose comments it reads.
func generate() ([]byte, error) {
	var comments jsonschema.Reflector
	for _, folder := range []string{"internal/config/imported", "internal/ratelimit", "internal/replay", "internal/spec", "internal/system", "internal/tunespec", "mockupstream", "policies"} {
		if err := comments.AddGoComments(module, folder); err != nil {
			return nil, err
		}
	}
	g := generator{comments: comments.CommentMap, definitions: jsonschema.Definitions{}}
	root, settings := g.object(reflect.TypeFor[spec.Scenario]()), g.object(reflect.TypeFor[spec.PolicyFile]())
	settingsKeys := []any{"$schema"}
	for key, property := range settings.Properties.FromOldest() {
		settingsKeys = append(settingsKeys, key)
		if root.Properties.Value(key) == nil {
			root.Properties.Set(key, property)
		}
	}
	root.Properties.Set("$schema", &Schema{Type: "string"})
	scenarioAlone := &Schema{Required: []string{"expect_in"}}
	root.AnyOf = []*Schema{
		{Required: []string{"upstreams"}, Not: scenarioAlone},
		{Required: []string{"replay"}, Not: scenarioAlone},
		{Required: settings.Required, PropertyNames: anyOf(&Schema{Enum: settingsKeys}, &Schema{Pattern: extension})},
	}
	// Editors know this draft best.
	root.Version, root.Definitions = "http://json-schema.org/draft-07/schema#", g.definitions
	root.Title, root.Description, root.Type, root.Extras = "drover", "A scenario, or a file for --policies.", "object", nil
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// Schema is short for the library's.
type Schema = jsonschema.Schema

// extension matches the keys that may hold anchors.
const extension = "^x-"

type generator struct {
	comments    map[string]string
	definitions jsonschema.Definitions
}

// of returns the schema of what conf.Bind reads into a type.
func (g *generator) of(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		return g.of(t.Elem())
	}
	if name, form := g.formOf(t); form != nil {
		return g.define(name, form)
	}
	if chooser, ok := reflect.Zero(t).Interface().(conf.Chooser); ok {
		return enum(chooser.Choices()...)
	}
	switch {
	case t.Kind() == reflect.Struct:
		return g.define(t.String(), func() *Schema { return g.object(t) })
	case t.Kind() != reflect.Slice:
		plain := (&jsonschema.Reflector{Anonymous: true, DoNotReference: true}).ReflectFromType(t)
		plain.Version = ""
		if plain.Type == "integer" || plain.Type == "number" {
			plain.Minimum = "0" // nothing in the format is negative
		}
		return plain
	case strings.HasPrefix(t.Elem().Name(), "Entry["):
		value, _ := t.Elem().FieldByName("Value")
		return orEmpty(&Schema{AdditionalProperties: g.of(value.Type)})
	}
	return listOf(g.of(t.Elem()))
}

// define refers to a definition, which it makes on first use. Definitions may refer to themselves.
func (g *generator) define(name string, form func() *Schema) *Schema {
	if _, known := g.definitions[name]; !known {
		g.definitions[name] = nil
		g.definitions[name] = form()
	}
	return &Schema{Ref: "#/$defs/" + name}
}

// object is the long form of a struct.
func (g *generator) object(t reflect.Type) *Schema {
	reflector := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true, CommentMap: g.comments,
		Mapper: func(field reflect.Type) *Schema {
			if field == t {
				return nil
			}
			return g.of(field)
		},
	}
	object := reflector.ReflectFromType(t)
	object.Version, object.Description = "", ""
	object.PatternProperties = map[string]*Schema{extension: jsonschema.TrueSchema}
	defaults := defaultsOf(t)
	for _, field := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := object.Properties.Value(key)
		if property == nil {
			continue
		}
		property.Description = regexp.MustCompile(`\b`+field.Name+`\b`).ReplaceAllString(strings.ReplaceAll(property.Description, "\n", " "), key)
		if field.Tag.Get("required") == "true" {
			object.Required = append(object.Required, key)
		} else if defaults[key] != nil {
			property.Default = defaults[key]
		}
	}
	if len(object.Required) > 0 {
		return object
	}
	return orEmpty(object)
}

// defaultsOf returns the keys of a type whose defaults are not their zero values.
func defaultsOf(t reflect.Type) map[string]json.RawMessage {
	value := reflect.New(t).Interface()
	switch typed := value.(type) {
	case policies.Layer:
		value = policies.NewLayer(typed.Kind())
	case conf.Defaulter:
		typed.SetDefaults()
	default:
		return nil
	}
	zero, defaults := keysOf(reflect.New(t).Interface()), keysOf(value)
	maps.DeleteFunc(defaults, func(key string, text json.RawMessage) bool { return bytes.Equal(text, zero[key]) })
	return defaults
}

func keysOf(value any) (keys map[string]json.RawMessage) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &keys)
	}
	if err != nil {
		log.Fatalf("%T: %v", value, err)
	}
	return keys
}
