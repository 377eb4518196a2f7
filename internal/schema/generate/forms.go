package main

import (
	"encoding"
	"log"
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/success"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/targets"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

const (
	number   = `(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d+)?`
	duration = `((\d+\.?\d*|\.\d+) ?(ns|us|µs|ms|s|m|h) ?)+`
	percent  = `(100(\.0*)?|\d?\d(\.\d*)?|\.\d+) ?%`
)

// formOf returns the form of a type that reads itself, or nil for any other.
func (g *generator) formOf(t reflect.Type) (name string, form func() *Schema) {
	text := &Schema{Type: "string"}
	count, share := g.lazy(reflect.TypeFor[int]()), g.lazy(reflect.TypeFor[units.Share]())
	length := g.lazy(reflect.TypeFor[units.Duration]())
	switch value := reflect.New(t).Interface(); value.(type) {
	case *units.Duration:
		return "duration", func() *Schema { return anyOf(pattern(duration, "250ms", "1.5s", "2m"), &Schema{Enum: []any{0}}) }
	case *units.Share:
		return "share", func() *Schema {
			return anyOf(pattern(percent, "5%"), &Schema{Type: "number", Minimum: "0", Maximum: "1"})
		}
	case *units.Rate:
		return "rate", func() *Schema { return pattern(number+` ?/ ?(s|m|h|`+duration+`)`, "100/s", "60/m") }
	case *dist.Delay:
		return "delay", func() *Schema { return anyOf(length(), g.shape(reflect.TypeFor[dist.Shape[units.Duration]]())) }
	case *dist.Count:
		return "count", func() *Schema { return anyOf(count(), g.shape(reflect.TypeFor[dist.Shape[int64]]())) }
	case *mockupstream.Price:
		one := g.lazy(reflect.TypeFor[mockupstream.TokenPrice]())
		return "price", func() *Schema { return anyOf(one(), &Schema{Type: "object", AdditionalProperties: one()}) }
	case *mockupstream.TokenPrice:
		return "token_price", func() *Schema {
			dollars := anyOf(g.of(reflect.TypeFor[float64]()), pattern(`\$`+number))
			both := &Schema{Type: "object", Required: []string{"input", "output"}, MaxProperties: new(uint64(2)), Properties: jsonschema.NewProperties()}
			both.Properties.Set("input", dollars)
			both.Properties.Set("output", dollars)
			return anyOf(dollars, both)
		}
	case *mockupstream.Headers:
		return "headers", func() *Schema { return orEmpty(&Schema{AdditionalProperties: anyOf(text, &Schema{Type: "number"})}) }
	case *success.Status:
		return "success_status", func() *Schema {
			return anyOf(&Schema{Type: "integer", Minimum: "200", Maximum: "599"}, pattern(success.StatusPattern, "2xx"))
		}
	case *success.Fields:
		return "json_fields", func() *Schema { return &Schema{Type: "object"} }
	case *targets.List:
		return "targets", func() *Schema { return text }
	case *tunespec.Range:
		return "range", func() *Schema {
			return &Schema{Examples: []any{"10ms..5s", []string{"none", "full"}}, Not: &Schema{Type: "object"}}
		}
	case *policies.Policy:
		return "policy", func() *Schema { return listOf(g.define("layer", g.layer)) }
	case *system.Policy:
		return "system_policy", func() *Schema { return anyOf(g.of(reflect.TypeFor[policies.Policy]()), g.object(t)) }
	case *mockupstream.Step:
		return "service_step", func() *Schema { return anyOf(text, g.object(t)) }
	case *mockupstream.ReplicaSet:
		return "replica_set", func() *Schema {
			fraction := &Schema{Type: "number", ExclusiveMinimum: "0", ExclusiveMaximum: "1"}
			return anyOf(&Schema{Type: "array", Items: &Schema{Type: "integer", Minimum: "1"}, MinItems: new(uint64(1))}, pattern(percent, "33%"), fraction)
		}
	case *policies.Timeout:
		return "timeout", func() *Schema { return anyOf(length(), g.object(t)) }
	case *policies.FallbackEntry, *policies.Member, *policies.Via:
		return t.String(), func() *Schema { return anyOf(text, g.object(t)) }
	case *policies.ByClass, *policies.ByUpstream:
		return "layers_by_name", g.lazy(reflect.TypeFor[conf.Named[policies.Policy]]())
	case *policies.Preset:
		return "preset", func() *Schema { return g.preset(t) }
	case *imported.Layer:
		return "config", func() *Schema { return anyOf(text, g.object(t)) }
	case *imported.FileNames:
		return "file_names", func() *Schema { return listOf(text) }
	case *policies.PresetSettings, *imported.Values:
		return "settings", func() *Schema { return orEmpty(&Schema{}) }
	case *policies.Retries:
		return "retries", func() *Schema { return anyOf(count(), enum("unlimited")) }
	case *policies.Window:
		return "window", func() *Schema { return anyOf(count(), length()) }
	case *policies.Step:
		return "step", func() *Schema { return anyOf(g.of(reflect.TypeFor[float64]()), g.of(reflect.TypeFor[units.Rate]())) }
	case *policies.Jitter:
		return "jitter", func() *Schema {
			return anyOf(enum("none", "full", "equal", "decorrelated", "polly"), share(), pattern(`±`+percent), pattern(number+`%?\.\.`+number+`%?`, "75%..100%"),
				pattern(`\+`+duration, "+750ms"))
		}
	case *policies.Match:
		return "match", func() *Schema {
			return anyOf(&Schema{Type: "integer", Minimum: "300", Maximum: "599"}, pattern(status), enum(matchNames()...))
		}
	case *policies.DelayFactors:
		return "delay_factors", g.lazy(reflect.TypeFor[conf.Named[float64]]())
	case conf.Binder:
		if t.Kind() != reflect.Slice {
			log.Fatalf("%s reads itself; give it a form in formOf", t)
		}
	case encoding.TextUnmarshaler:
		log.Fatalf("%s reads itself; give it a form in formOf", t)
	}
	if conf.HasForm(t) {
		log.Fatalf("%s reads itself; give it a form in formOf", t)
	}
	return "", nil
}

const status = `[345]\d\d`

func (g *generator) lazy(t reflect.Type) func() *Schema { return func() *Schema { return g.of(t) } }

// shape is the long form of a distribution.
func (g *generator) shape(t reflect.Type) *Schema {
	shape := g.object(t)
	shape.Type, shape.Extras = "object", nil
	shape.Description = "Two percentiles are log-normal, {mean} exponential, {mean, stddev} normal and {min, max} uniform."
	for _, keys := range [][]string{
		{"p50", "p90"}, {"p50", "p95"}, {"p50", "p99"}, {"p90", "p95"}, {"p90", "p99"}, {"p95", "p99"},
		{"mean"}, {"mean", "stddev"}, {"min", "max"},
	} {
		shape.AnyOf = append(shape.AnyOf, &Schema{Required: keys, MaxProperties: new(uint64(len(keys)))})
	}
	return shape
}

// layer is one kind with its settings, or a kind alone for its defaults.
func (g *generator) layer() *Schema {
	one := new(uint64(1))
	layer := &Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema, MinProperties: one, MaxProperties: one}
	var complete []string
	for _, kind := range policies.Kinds() {
		t := reflect.TypeOf(policies.NewLayer(kind)).Elem()
		settings := g.of(t)
		settings.Description = kind + g.comments[t.PkgPath()+"."+t.Name()][len(t.Name()):]
		layer.Properties.Set(kind, settings)
		if _, err := policies.Parse("", []byte(kind)); err == nil {
			complete = append(complete, kind)
		}
	}
	return anyOf(layer, enum(complete...))
}

func (g *generator) preset(t reflect.Type) *Schema {
	names := g.define("preset_name", func() *Schema {
		var choices []*Schema
		for _, preset := range policies.Presets() {
			choices = append(choices, &Schema{Const: preset.Name, Description: preset.Description})
		}
		return anyOf(choices...)
	})
	long := g.object(t)
	long.Type, long.Extras, long.Required = "object", nil, []string{"name"}
	long.Properties.Set("name", &Schema{Ref: names.Ref, Description: long.Properties.Value("name").Description})
	return anyOf(names, long)
}

// matchNames lists the words that a list such as retry_on takes.
func matchNames() (names []string) {
	for match := range policies.AWSRetryable + 1 {
		name := match.String()
		if isStatus := match < policies.Any4xx && policies.Outcome(match).IsStatus(); !isStatus && new(policies.Match).UnmarshalText([]byte(name)) == nil {
			names = append(names, name)
		}
	}
	return names
}

func anyOf(forms ...*Schema) *Schema { return &Schema{AnyOf: forms} }

// listOf takes a lone value as a list of one, as conf.Bind does.
func listOf(item *Schema) *Schema {
	return anyOf(&Schema{Type: "array", Items: item}, item, &Schema{Type: "null"})
}

// orEmpty lets a map be a key with nothing after it.
func orEmpty(object *Schema) *Schema {
	object.Type, object.Extras = "", map[string]any{"type": []string{"object", "null"}}
	return object
}

func pattern(form string, examples ...any) *Schema {
	return &Schema{Type: "string", Pattern: "^" + form + "$", Examples: examples}
}

func enum(words ...string) *Schema {
	choices := &Schema{Type: "string"}
	for _, word := range words {
		choices.Enum = append(choices.Enum, word)
	}
	return choices
}
