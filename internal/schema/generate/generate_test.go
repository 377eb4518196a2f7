package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/drover/drover/internal/schema"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

func TestTheSchemaIsUpToDate(t *testing.T) {
	t.Chdir("../../..")
	text, err := generate()
	require.NoError(t, err)
	assert.True(t, string(text) == strings.ReplaceAll(schema.JSON, "\r\n", "\n"), "run: go generate ./internal/schema")
}

// compile returns a check of YAML or JSON text, made by a library other than the generator's.
func compile(t *testing.T) func(text []byte) error {
	t.Helper()
	document, err := validator.UnmarshalJSON(strings.NewReader(schema.JSON))
	require.NoError(t, err)
	compiler := validator.NewCompiler()
	require.NoError(t, compiler.AddResource(schema.FileName, document))
	compiled, err := compiler.Compile(schema.FileName)
	require.NoError(t, err)
	return func(text []byte) error {
		var value map[string]any
		require.NoError(t, yaml.Unmarshal(text, &value))
		asJSON, err := json.Marshal(value)
		require.NoError(t, err)
		instance, err := validator.UnmarshalJSON(bytes.NewReader(asJSON))
		require.NoError(t, err)
		return compiled.Validate(instance)
	}
}

func TestEveryShippedFileIsValid(t *testing.T) {
	validate := compile(t)
	for _, pattern := range []string{"../../../scenarios/builtin/*.yaml", "../../../scenarios/starter.yaml", "../../../scenarios/testdata/cases/*.yaml", "../../../docs/examples/incident.yaml", "../../../docs/examples/my-policies.yaml"} {
		paths, _ := filepath.Glob(pattern)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.NoError(t, validate(text), path)
		}
	}
}

func TestWhatDroverWritesIsValid(t *testing.T) {
	validate := compile(t)
	selection, err := scenarios.Open([]string{"all", "../../../docs/examples/incident.yaml"}, scenarios.Options{})
	require.NoError(t, err)
	var written []any
	for _, scenario := range selection.Scenarios {
		written = append(written, scenario)
	}
	for _, preset := range policies.Presets() {
		written = append(written, map[string]map[string]policies.Policy{"policies": {preset.Name: preset.Policy}})
	}
	for _, value := range written {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		assert.NoError(t, validate(text), "%.60s", text)
	}
}

const sound = `
duration: 10s
load: {rate: 10/s, bursts: {at: 0, calls: 5}}
upstreams:
  primary: {latency: {p50: 1s, p99: 2s}, price: {default: $2.50, big: {input: $2, output: 8}}, faults: [{status: 503, probability: 5%}]}
  backup:
x-anchors: 1
policies:
  none:
  mine: [timeout: 5s, breaker, retry: {max_retries: 3, jitter: full, retry_on: [503, 5xx]}, preset: normal, fallback: {to: [primary, backup]}]
tune: {policy: mine, vary: {retry.base_delay: 10ms..1s, retry.jitter: [none, full]}}
`

func TestTypicalMistakesAreInvalidHereAndInDrover(t *testing.T) {
	validate := compile(t)
	require.NoError(t, validate([]byte(sound)))
	_, err := scenarios.Parse("sound", []byte(sound), scenarios.Options{})
	require.NoError(t, err)
	for _, change := range [][2]string{
		{"duration: 10s", "duration: 10"}, {"duration:", "duraton:"}, {"10/s", "10"}, {"at: 0, ", ""},
		{"5%", "5"}, {"5%", "150%"}, {"p99: 2s", "mean: 2s"}, {"status: 503", "kind: timout"}, {"$2.50", "cheap"},
		{"max_retries: 3", "max_retries: -1"}, {"max_retries", "retries"}, {"jitter: full", "jitter: lots"}, {"5xx", "6xx"},
		{"breaker,", "braker,"}, {"breaker,", "hedge,"}, {"normal", "norml"}, {"timeout: 5s", "{timeout: 5s, retry: {}}"},
		{"upstreams:", "x-upstreams:"}, {"x-anchors: 1", "expect_in: {}"}, {"x-anchors: 1", "replay: {file: a.csv}"},
	} {
		text := []byte(strings.Replace(sound, change[0], change[1], 1))
		assert.Error(t, validate(text), "%s", change)
		_, err := scenarios.Parse("mistaken", text, scenarios.Options{})
		assert.Error(t, err, "%s", change)
	}
}
