package imported_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config/configtest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

const scenario = `
duration: 2s
runs: 10
load: {rate: 10/s, arrival: uniform}
upstreams: {primary: {faults: {status: 503}}}
`

func TestAFileIsRunInPlaceOfThePolicies(t *testing.T) {
	options := scenarios.Options{PoliciesFile: "testdata/envoy.yaml", Set: []string{"chat.retry_policy.num_retries=2"}}
	selection, err := scenarios.Open([]string{configtest.Save(t, "outage.yaml", scenario)}, options)
	require.NoError(t, err)
	results, err := runner.Run(t.Context(), selection, runner.Options{Engine: scenarios.Sim})
	require.NoError(t, err)
	assert.EqualValues(t, 3, results.Scenarios[0].Policy("chat").Metrics["amplification"])
	assert.EqualValues(t, 1, results.Scenarios[0].Policy("api").Metrics["amplification"])

	for _, format := range []reports.Format{reports.Table, reports.Markdown, reports.HTML, reports.JSON} {
		var report bytes.Buffer
		require.NoError(t, reports.Write(&report, results, format))
		flat := strings.Join(strings.Fields(report.String()), " ")
		assert.Contains(t, flat, "were not run against Envoy itself", format)
		assert.Contains(t, flat, "Assumed: proxy", format)
		assert.NotContains(t, flat, "secret", format)
	}
}

func TestALayerIsRelativeToItsScenarioAndIsReadOnce(t *testing.T) {
	file := configtest.Save(t, "orders.yaml", textOf(t, ordersPath))
	text := scenario + "policies: {mine: [timeout: 9s, config: orders.yaml]}"
	options := scenarios.Options{Set: []string{"mine.timeout.total=8s", "mine.config.timeout=4s", "mine.config.assume.proxy=shared"}}
	s, err := scenarios.Parse(filepath.Join(filepath.Dir(file), "outage.yaml"), []byte(text), options)
	require.NoError(t, err)
	require.NoError(t, os.Remove(file))

	s, err = s.With("seed=2")
	require.NoError(t, err)
	policy, err := s.Policies[0].Value.With("test")
	require.NoError(t, err)
	written, err := json.Marshal(policy)
	require.NoError(t, err)
	assert.JSONEq(t, `[{"timeout": {"total": "8s"}},
		{"config": {"file": "orders.yaml", "name": "orders", "assume": {"proxy": "shared"}, "set": {"timeout": "4s"}}}]`, string(written))
	for path, want := range map[string]string{"config.timeout": "4s", "retries.attempts": "3", "config.retries.backoff": "25ms", "trafficPolicy.retryBudget.percent": ""} {
		got, err := policy.Get(path)
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
}

func TestMistakesInTheLayer(t *testing.T) {
	for keys, want := range map[string]string{
		"name: order":            `no such policy; did you mean "orders"?`,
		"retries.attempt: 2":     `did you mean "retries.attempts"?`,
		"retries.attempts: 1.5":  "write a whole number",
		"assume: {proxi: a}":     `orders makes no such assumption; did you mean "proxy"?`,
		"assume: {proxy: share}": `did you mean "shared"?`,
		"assume: shared":         "expected names and values",
	} {
		_, err := configtest.Parse(t, textOf(t, ordersPath), keys)
		assert.ErrorContains(t, err, want)
	}
	_, err := configtest.Parse(t, textOf(t, "testdata/envoy.yaml"))
	assert.ErrorContains(t, err, "needs a name, since the file has several policies; use one of: chat, api")
}

func TestFilesThatCannotBeReadAreExplainedAndNotQuoted(t *testing.T) {
	orders, outage := textOf(t, ordersPath), configtest.Save(t, "outage.yaml", scenario)
	with := func(old, text string) string { return strings.Replace(orders, old, text, 1) }
	for text, want := range map[string]string{
		"endpoint: https://secret.example":                         "not in a format that drover reads",
		"apiVersion: apps/v1\nkind: Deployment\n---\ndata: secret": "not in a format that drover reads",
		with("5s", "{{ .Values.secret }}"):                         "file.yaml:12: is a template; render it first",
		"{{- if .Values.secret }}\n" + orders:                      "file.yaml:1: is a template",
		with("5s", `"{{ .Values.secret }}"`):                       "file.yaml:12: timeout: is a placeholder of a template",
		with("attempts: 3", "attempts: ${secret}"):                 "is a placeholder of a template",
		with("5xx,reset,connect-failure", "${secret}"):             "is a placeholder of a template",
		with("host: orders", `host: "{{ .Values.secret }}"`):       "is a placeholder of a template",
		with("5s", "https://secret.example"):                       "file.yaml:12: timeout: Istio takes a duration",
		orders + "url: a\nurl: https://secret.example":             "this key is already set",
		orders + "---\n" + textOf(t, "testdata/envoy.yaml"):        "mixes the formats of Istio and Envoy",
		"apiVersion: networking.istio.io/v1\nkind: Gateway\n":      "has nothing that sends requests",
		"load-balancer: a\nurl: a\nurl: https://secret.example":    "this key is already set",
		"police: https://secret.example\nserver: a\nspring: b":     "not in a format that drover reads",
		orders + "password: *secret":                               "unknown anchor",
		"polices: {}":                                              `did you mean "policies"?`,
	} {
		_, err := scenarios.Open([]string{outage}, scenarios.Options{PoliciesFile: configtest.Save(t, "file.yaml", text)})
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestAPropertiesFileGetsARemedyThatWorks(t *testing.T) {
	const line = "resilience4j.retry.instances.orders.maxAttempts=5"
	_, err := configtest.Open(configtest.Save(t, "application.properties", line), "")
	assert.ErrorContains(t, err, `copy its resilience4j lines into a .yml file, with ": " in place of "="`)
	assert.Contains(t, configtest.Layers(configtest.Read(t, strings.Replace(line, "=", ": ", 1))), "max_retries: 4,")
}
