package recorder_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

func simulate(t testing.TB, scenario string, layers ...string) *metrics.Summary {
	t.Helper()
	result, err := sim.Run(t.Context(), scenariotest.Job(t, scenario+"\npolicies: {p: ["+strings.Join(layers, ", ")+"]}"))
	require.NoError(t, err)
	return result.Summary
}

func oneOf(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// randomOutage is a steady open load, and an upstream that answers with a plain status for a while.
func randomOutage(r *rand.Rand, capacity string) string {
	from := 2 + r.IntN(16)
	return fmt.Sprintf(`
seed: %d
duration: 20s
load: {rate: %s/s, clients: %s, arrival: %s}
upstreams: {primary: {latency: %s, %s faults: [{status: %s, probability: %s, from: %ds, until: %ds}]}}`,
		r.IntN(1e6), oneOf(r, "20", "100", "480"), oneOf(r, "1", "8", "40"), oneOf(r, "poisson", "uniform"),
		oneOf(r, "20ms", "{p50: 150ms, p99: 700ms}"), capacity, oneOf(r, "500", "503"), oneOf(r, "40%", "100%"), from, from+1+r.IntN(8))
}

func randomRetries(r *rand.Rand) []string {
	layers := []string{fmt.Sprintf("retry: {max_retries: %d, base_delay: %s, jitter: %s%s}", 1+r.IntN(4),
		oneOf(r, "25ms", "200ms", "1s"), oneOf(r, "none", "full", "equal"), oneOf(r, "", ", budget: {ratio: 10%}"))}
	if r.IntN(2) == 0 {
		layers = append(layers, "breaker: {failure_threshold: 5, open_for: "+oneOf(r, "1s", "3s")+"}")
	}
	return append(layers, "timeout: 2s")
}

func checkSteadyLoadHasNoHerd(t testing.TB, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 1))
	scenario, layers := randomOutage(r, ""), randomRetries(r)
	assert.Nil(t, simulate(t, scenario, layers...).Evidence.Herd, "%s\n%s", scenario, layers)
}

func TestRetriesOfASteadyLoadAreNoHerd(t *testing.T) {
	for seed := range uint64(60) {
		checkSteadyLoadHasNoHerd(t, seed)
	}
}

// BenchmarkRetriesOfASteadyLoadAreNoHerd is the same check over as many seeds as -benchtime allows.
func BenchmarkRetriesOfASteadyLoadAreNoHerd(b *testing.B) {
	for seed := uint64(0); b.Loop(); seed++ {
		checkSteadyLoadHasNoHerd(b, seed)
	}
}

func TestWithoutRepeatsThereIsNoStormOrCollapse(t *testing.T) {
	overloaded := 0
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 2))
		scenario := randomOutage(r, "capacity: {workers: "+oneOf(r, "1", "3", "40")+"},")
		layer := oneOf(r, "timeout: 100ms", "timeout: 1s", "breaker: {open_for: 1s}, timeout: 500ms")
		got := simulate(t, scenario, layer)
		assert.Zero(t, got.Metrics[metrics.Storm]+got.Metrics[metrics.Collapse], "%s\n%s", scenario, layer)
		if got.Evidence.Overloaded != nil {
			overloaded++
		}
	}
	assert.Greater(t, overloaded, 3, "the scenarios must include overloads")
}

func TestTheBacklogOfALimiterIsNoCollapse(t *testing.T) {
	for _, replicas := range []int{1, 2} {
		got := simulate(t, fmt.Sprintf(`
duration: 30s
load: {rate: 200/s, arrival: uniform, stages: [{at: 10s, rate: 10/s}]}
upstreams: {primary: {replicas: %d, latency: 100ms, capacity: {workers: 1, queue: 0}}}`, replicas), "limiter: {rate: 60/s, max_wait: 5m}")
		require.Equal(t, got.Metrics[metrics.Calls], got.Metrics[metrics.Attempts], "every call is sent, and none twice")
		assert.Zero(t, got.Metrics[metrics.Collapse], "%d replicas", replicas)
	}
}

func TestALayerThatNeverActsChangesNoFigure(t *testing.T) {
	for seed := range uint64(15) {
		r := rand.New(rand.NewPCG(seed, 3))
		scenario, layers := randomOutage(r, ""), randomRetries(r)
		idle := oneOf(r, "timeout: 1h", "hedge: {after: 1h}", "limiter: {rate: 100000/s}")
		assert.Equal(t, fmt.Sprint(simulate(t, scenario, layers...).Metrics),
			fmt.Sprint(simulate(t, scenario, append([]string{idle}, layers...)...).Metrics), "%s\n%s around %s", scenario, idle, layers)
	}
}

func TestASmallLastingLossIsNoRecovery(t *testing.T) {
	const step = `
duration: 60s
load: {rate: 100/s, arrival: uniform, stages: [{at: 20s, rate: %s}]}
upstreams: {primary: {latency: 100ms, capacity: {workers: 20, queue: 5}}}`
	losing := simulate(t, fmt.Sprintf(step, "208/s"))
	assert.InDelta(t, 0.97, float64(losing.Metrics[metrics.SuccessRate]), 0.01)
	assert.Equal(t, metrics.NeverRecovered, losing.NoData[metrics.Recovery])
	assert.Zero(t, simulate(t, fmt.Sprintf(step, "190/s")).Metrics[metrics.Recovery])
}

func TestReportsGiveTheEvidence(t *testing.T) {
	const limited = "load: {rate: 900/m, arrival: uniform}\nupstreams: {primary: {rate_limit: {rate: 500/m}}}\npolicies: {p: []}\n"
	const capacity = "duration: 30s\nupstreams: {primary: {latency: 100ms, capacity: {workers: 3%s}%s}}\nload: {rate: %s, arrival: uniform}\n"
	collapse := fmt.Sprintf(capacity, "", ", faults: [{kind: freeze, from: 5s, until: 8s}]", "20/s") +
		"policies: {p: [retry: {max_retries: 2, base_delay: 0}, timeout: 1s]}"
	const burst = "load: {bursts: [{at: 2s, calls: 100}]}\nupstreams: {primary: {faults: [{status: 503}]}}\npolicies: {p: [retry: {max_retries: 4, base_delay: 0}]}"
	for _, c := range []struct{ scenario, want, never string }{
		{
			"load: {bursts: [{at: 0, calls: 50}]}\nupstreams: {primary: {faults: [{status: 503, until: 500ms}]}}\npolicies: {p: [retry: {base_delay: 1s, jitter: none}]}",
			"At 1s, 50 retries arrived within 10ms, which is charted as a spike of 500/s in retries; the busiest whole second nearby had 50 calls", "limiter",
		},
		{burst, "At 2s, 400 retries arrived within", "At 1.9"},
		{burst, "From 2s to 3s, 100 calls were made and 500 attempts arrived (500/s on average)", "From 0s"},
		{
			"duration: 5s\nload: {rate: 30/s}\nupstreams: {primary: {}}\npolicies: {p: [limiter: {rate: 20/s, algorithm: fixed}]}",
			"20 held calls arrived within 10ms", "its retries",
		},
		{collapse, "The calls at 20/s fitted the 30/s that primary can serve", "was overloaded"},
		{collapse, "to 3 attempts for each call", "herd:"},
		{fmt.Sprintf(capacity, ", queue: 3", "", "90/s") + "policies: {p: [retry: {max_retries: 1}]}", "calls came at 90/s against a capacity of 30/s", "a collapse"},
		{limited + "duration: 60s", "429s would begin after about 75s", "caused"},
		{limited + "duration: 3m", "429", "TOO SHORT"},
	} {
		selection := &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenariotest.Parse(t, c.scenario)}}
		results, err := runner.Run(t.Context(), selection, runner.Options{Engine: scenarios.Sim})
		require.NoError(t, err)
		for _, format := range []reports.Format{reports.Table, reports.Markdown, reports.HTML} {
			var out strings.Builder
			require.NoError(t, reports.Write(&out, results, format))
			text := strings.Join(strings.Fields(out.String()), " ")
			assert.True(t, strings.Contains(text, c.want), "%s lacks %q", format, c.want)
			if format == reports.Table {
				assert.NotContains(t, text, c.never)
			}
		}
	}
}
