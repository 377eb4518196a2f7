package jsonexample_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover/drover/internal/jsonexample"
)

func requireValid(t require.TestingT, schema string) string {
	example, err := jsonexample.For(schema)
	require.NoError(t, err, schema)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("urn:schema", document))
	compiled, err := compiler.Compile("urn:schema")
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(example))
	require.NoError(t, err, example)
	require.NoError(t, compiled.Validate(value), "%s for %s", example, schema)
	return example
}

var schemas = []string{
	`{}`, `true`, `{"const":null}`, `{"const":12345678901234567890}`, `{"type":"string","enum":[1,null,"é\""]}`,
	`{"allOf":[{"enum":["a","b"]},{"enum":["b","c"]}]}`,
	`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`, `{"type":"number","minimum":0.25,"maximum":0.25}`,
	`{"type":"integer","multipleOf":0.3,"minimum":1}`, `{"type":"number","multipleOf":0.1,"minimum":0.25,"maximum":0.35}`,
	`{"type":"integer","minimum":-9007199254740991,"maximum":9007199254740991}`, `{"type":"integer","exclusiveMaximum":-7}`,
	`{"$schema":"http://json-schema.org/draft-04/schema#","type":"integer","minimum":5,"exclusiveMinimum":true}`,
	`{"$schema":"http://json-schema.org/draft-07/schema#","type":"array","items":[{"type":"null"},{"type":"boolean"}],"minItems":2}`,
	`{"type":"string","pattern":"^[A-Z]{3}-\\d{4}(x|y)?$"}`, `{"type":"string","pattern":"^@[a-z_]+$","minLength":9,"maxLength":9}`,
	`{"type":"string","pattern":"\\.go$","minLength":9}`, `{"type":"string","pattern":"^[^\\w]\\p{Greek}.$"}`,
	`{"type":"array","prefixItems":[{"type":"integer"},{"type":"string"}],"items":false}`,
	`{"type":"array","uniqueItems":true,"minItems":40,"items":{"type":"string","pattern":"^[a-c]{4}$"}}`,
	`{"type":"array","uniqueItems":true,"minItems":3,"items":{"properties":{"n":{"type":"integer","maximum":2}},"required":["n"]}}`,
	`{"type":"object","minProperties":3,"properties":{"a":{"type":"null"}},"additionalProperties":{"type":"integer"}}`,
	`{"allOf":[{"$ref":"#/$defs/a~1b%20c"},{"required":["y"]}],"$defs":{"a/b c":{"required":["x"],"properties":{"y":{"const":2}}}}}`,
	`{"type":"object","required":["next"],"properties":{"next":{"anyOf":[{"$ref":"#"},{"type":"null"}]}}}`,
	`{"anyOf":[{"type":"object","required":["l","r"],"properties":{"l":{"$ref":"#"},"r":{"$ref":"#"}}},{"type":"number"}]}`,
	strings.Repeat(`{"type":"object","required":["a"],"additionalProperties":`, 30) + `{}` + strings.Repeat("}", 30),
	wide(200, `{"type":"array","items":{"$ref":"#"}}`), wide(3000, `{"type":"string"}`),
}

// wide is an object with many required properties of one schema.
func wide(count int, property string) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf(`"p%d"`, i)
	}
	return `{"type":"object","required":[` + strings.Join(names, ",") + `],"additionalProperties":` + property + `}`
}

func TestExamplesAreValid(t *testing.T) {
	for _, schema := range schemas {
		requireValid(t, schema)
	}
	for _, format := range strings.Fields("date-time date time duration email hostname uri uri-reference ipv4 ipv6 uuid json-pointer regex") {
		requireValid(t, `{"minItems":3,"uniqueItems":true,"items":{"type":"string","format":"`+format+`"}}`)
	}
}

func TestAnExampleHasSomethingInIt(t *testing.T) {
	assert.Equal(t, `{"name":"moo","tags":["moo"],"age":1,"note":"moo"}`, requireValid(t, `{"required":["name","tags","age","note"],"properties":{
		"name":{"type":"string"},"tags":{"items":{"type":"string"}},"age":{"type":"number"},"note":{"type":["null","string"]},"optional":{}}}`))
}

var impossible = []string{
	``, `{`, `false`, `7`, `{"enum":[]}`, `{"$ref":"#"}`, `{"$ref":"#/nothing"}`, `{"$ref":"other.json"}`,
	`{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`, `{"allOf":[{"$ref":"#"},{"$ref":"#"}]}`, wide(50, `{"$ref":"#"}`),
	`{"type":"integer","minimum":0.2,"maximum":0.8}`, `{"type":"number","multipleOf":0}`,
	`{"type":"string","minLength":1e18}`, `{"type":"array","minItems":1e18}`, `{"type":"object","minProperties":1e18}`,
	`{"type":"array","minItems":3,"uniqueItems":true,"items":{"type":"boolean"}}`,
	`{"type":"array","minItems":1000,"items":{"type":"array","minItems":1000}}`,
	`{"type":"string","pattern":"` + strings.Repeat("a{1000}", 1000) + `"}`,
	strings.Repeat("[", 100_000), `{"description":"` + strings.Repeat(" ", jsonexample.MaxSchema) + `"}`,
}

func TestImpossibleAndHostileSchemasAreRefused(t *testing.T) {
	for _, schema := range impossible {
		_, err := jsonexample.For(schema)
		assert.ErrorIs(t, err, jsonexample.ErrNoExample, "%.100s", schema)
	}
}

// satisfiable draws a schema that some value fits.
func satisfiable(t *rapid.T, depth int) string {
	low, span := rapid.IntRange(0, 9).Draw(t, "low"), rapid.IntRange(0, 9).Draw(t, "span")
	switch rapid.IntRange(0, min(7, 3+4*depth)).Draw(t, "kind") {
	case 0:
		return fmt.Sprintf(`{"type":"string","minLength":%d,"maxLength":%d}`, low, low+span)
	case 1:
		return fmt.Sprintf(`{"type":"integer","minimum":%d,"maximum":%d,"multipleOf":%d}`, low-5, low-5+span, span+1)
	case 2:
		return fmt.Sprintf(`{"type":"number","exclusiveMinimum":%de-3,"exclusiveMaximum":%de-3}`, low-5, low-4+span)
	case 3:
		return fmt.Sprintf(`{"type":"string","pattern":"^x?[0-9a-f]{%d,}$","minLength":%d}`, low, span)
	case 4:
		return fmt.Sprintf(`{"type":"array","minItems":%d,"maxItems":%d,"items":%s}`, low/3, low/3+span, satisfiable(t, depth-1))
	case 5:
		return `{"anyOf":[{"$ref":"#"},` + satisfiable(t, depth-1) + `]}`
	}
	return fmt.Sprintf(`{"type":"object","required":["a","b"],"additionalProperties":false,"properties":{"a":%s,"b":%s}}`,
		satisfiable(t, depth-1), satisfiable(t, depth-1))
}

func TestRandomSchemasGetValidExamples(t *testing.T) {
	generator := rapid.Custom(func(t *rapid.T) string { return wide(1, satisfiable(t, 3)) })
	for seed := range 200 {
		requireValid(t, generator.Example(seed))
	}
}

func FuzzFor(f *testing.F) {
	for _, schema := range schemas[:len(schemas)-2] {
		f.Add(schema)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		if example, err := jsonexample.For(schema); err == nil {
			require.True(t, json.Valid([]byte(example)), example)
			require.LessOrEqual(t, len(example), jsonexample.MaxExample)
		}
	})
}
