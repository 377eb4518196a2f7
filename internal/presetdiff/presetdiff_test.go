package presetdiff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/reports"
)

func simulate(t *testing.T, layers, upstream string) reports.Scenario {
	t.Helper()
	scenario := fmt.Sprintf("load: {rate: 100/s, calls: 20}\nupstreams: {primary: {%s}}\npolicies: {library: %s}", upstream, layers)
	results := resultstest.Run(t, harness.Options{}, scenariotest.Parse(t, scenario))
	require.True(t, results.Scenarios[0].Valid)
	return results.Scenarios[0]
}

func TestARunNamesOnlyTheDifferencesThatItMeets(t *testing.T) {
	for _, c := range []struct{ layers, upstream, want string }{
		{"[preset: aws-standard]", "faults: [{status: 429}]", "throttling code"},
		{"[preset: aws-standard]", "rate_limit: {rate: 1/m}", "throttling code"},
		{"[preset: aws-standard]", "rate_limit: {rate: 1000/s}", ""},
		{"[preset: aws-standard]", "faults: [{status: 429, code: SlowDown}]", ""},
		{"[fallback: {to: [{with: [preset: OpenAI_Go]}]}]", "faults: [{kind: error_body}]", "as a success"},
		{"[preset: openai-go]", "faults: [{kind: error_body}]", "as a success"},
		{"[preset: openai-go]", "faults: [{status: 503}]", ""},
		{"[preset: normal]", "faults: [{kind: error_body}]", ""},
	} {
		said := strings.Join(simulate(t, c.layers, c.upstream).Problems, " ")
		assert.Contains(t, said, c.want, c)
		assert.Equal(t, c.want == "", said == "", c)
	}
}

func TestAWSRetriesByCodeWhateverTheStatus(t *testing.T) {
	for fault, want := range map[string]float64{
		"status: 400, code: ThrottlingException": 3, "status: 429, code: TooManyRequestsException": 3,
		"status: 400, code: ValidationException": 1, "status: 429": 1, "kind: malformed": 1,
	} {
		assert.EqualValues(t, want, simulate(t, "[preset: aws-standard]", "faults: [{"+fault+"}]").Policies[0].Metrics["amplification"], fault)
	}
}

func TestTheSDKsInheritAConnectTimeout(t *testing.T) {
	for preset, seconds := range map[string]float64{"openai-go": 91.3, "anthropic-go": 91.3, "openai-node": 32.8} {
		got := simulate(t, "[preset: "+preset+"]", "faults: [{kind: connect_hang}]").Policies[0].Metrics["p50"]
		assert.InEpsilon(t, seconds, float64(got), 0.02, preset)
	}
}

func TestEachPresetReadsOnlyItsLibrarysHints(t *testing.T) {
	const never, always = "status: 503, headers: {x-should-retry: 'false'}", "status: 400, headers: {x-should-retry: 'true'}"
	const farReset = "status: 429, headers: {x-ratelimit-reset-requests: 1h}"
	for _, c := range []struct {
		preset, fault string
		attempts      float64
	}{
		{"openai-go", never, 1}, {"anthropic-go", always, 3}, {"openai-python", farReset, 3},
		{"aws-standard", never, 3}, {"go-retryablehttp", always, 1}, {"critical", never, 1}, {"critical", farReset, 1},
	} {
		assert.EqualValues(t, c.attempts, simulate(t, "[preset: "+c.preset+"]", "faults: [{"+c.fault+"}]").Policies[0].Metrics["amplification"], c)
	}
}
