package tuning

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// guarded tunes with the guard and the tables, but without the margins.
func guarded(t testing.TB, options Options, names ...string) *report.Result {
	t.Helper()
	tuner, err := openProblem(t, 1, tunespec.Tune{Guard: new(true)}, names...).newTuner(t.Context(), options)
	require.NoError(t, err)
	result, err := tuner.run(t.Context(), tuner.explain)
	require.NoError(t, err)
	return result
}

// prose is a report in words that are not wrapped.
func prose(t *testing.T, result *report.Result) string {
	return strings.Join(strings.Fields(rendered(t, result, reports.Table)), " ")
}

func figureOf(result *report.Result, name metrics.Name) report.Figure {
	return slicex.Filter(result.Comparisons[0].Figures, func(f report.Figure) bool { return f.Metric == name })[0]
}

const patient = "policies: {p: [retry: {max_retries: 4, base_delay: 1s, multiplier: 1, jitter: none}]}\n"

func TestRetriesThatJustSpanTheOutageDoNotWin(t *testing.T) {
	files := filesOf(t, strings.Replace(blip, "until: 2s", "until: 1.5s", 1)+patient+"tune: {vary: {retry.max_retries: [4, 10], retry.base_delay: [100ms, 1s]}, require: success_rate >= 99%}")
	unguarded := runBriefly(t, openProblem(t, 1, tunespec.Tune{}, files...), Options{Runs: 2})
	assert.Equal(t, "100ms", unguarded.Winner.Settings[1].Value)
	assert.Contains(t, prose(t, unguarded), "The guard was off")

	result := guarded(t, Options{Runs: 2}, files...)
	assert.True(t, result.Passed && result.Keep && result.Unchanged)
	assert.Contains(t, prose(t, result), "Keep p as it is.")
	assert.True(t, strings.HasPrefix(result.Conclusion(), "KEEP: "))
}

func TestAShortDelayThatOnlySuitsRandomErrorsDoesNotWin(t *testing.T) {
	text := strings.Replace(coin, "rate: 50/s", "rate: 10/s", 1) + patient + "tune: {vary: {retry.base_delay: [10ms, 1s]}, require: success_rate >= 90%}"
	result := guarded(t, Options{Runs: 4}, filesOf(t, text)...)
	assert.Equal(t, "1s", result.Winner.Settings[0].Value)
	assert.Contains(t, result.Sensitivity[0].Failing[0].Value, "less success")
	assert.Contains(t, prose(t, result), "does harm: less success", "the row that seems to beat the winner has a reason")

	result = tuneBriefly(t, Options{Runs: 4}, text)
	assert.Equal(t, "10ms", result.Winner.Settings[0].Value)
}

func TestABoundOnMeanLoadDoesNotHideThePeak(t *testing.T) {
	text := strings.Replace(blip, "duration: 4s", "duration: 30s", 1) + "policies: {p: [retry: {max_retries: 1, base_delay: 100ms, multiplier: 1, jitter: none, budget: {burst: 1000}}]}\n" +
		"tune: {vary: {retry.max_retries: [1, 7]}, maximize: success_rate, require: amplification <= 1.3}"
	unguarded := tuneBriefly(t, Options{Runs: 2}, text)
	assert.Equal(t, "7", unguarded.Winner.Settings[0].Value)
	assert.True(t, figureOf(unguarded, metrics.PeakAmplification).Worse)
	assert.Regexp(t, `In return, .*peak_amplification goes from`, prose(t, unguarded))

	assert.Equal(t, "1", guarded(t, Options{Runs: 2}, filesOf(t, text)...).Winner.Settings[0].Value)
}

func TestTheLeastHarmIsTakenAndNamed(t *testing.T) {
	result := guarded(t, Options{Runs: 2}, filesOf(t, blip+steady+"tune: {vary: {retry.max_retries: [1, 4, 9], retry.budget.burst: 1000}, require: success_rate == 100%}")...)
	require.True(t, result.Passed && result.Harmful)
	assert.Equal(t, "4", result.Winner.Settings[0].Value)
	assert.Contains(t, prose(t, result), "This one does the least: it has peak_amplification 5 against 2 under an outage")

	// Each stress comes with the changes that make "drover run" give its figures.
	harm := result.Harms()[0]
	options := scenarios.Options{Set: harm.Set, Seed: new(uint64(1 + freshOffset)), Runs: &harm.Runs, Only: []string{"again"}}
	options.AddPolicy("again", result.Winner.Layers.Client)
	selection, err := scenarios.Open(filesOf(t, blip+steady), options)
	require.NoError(t, err)
	again, err := harness.Run(t.Context(), selection, harness.Options{Engine: scenarios.Sim})
	require.NoError(t, err)
	assert.InDelta(t, float64(harm.Figures[0].Tuned), float64(again.Scenarios[0].Policies[0].Metrics[metrics.SuccessRate]), 1e-9)
}

func TestABudgetIsAddedOnlyToUndoHarm(t *testing.T) {
	const scenario = `duration: 10s
load: {rate: 20/s, arrival: uniform}
upstreams: {primary: {latency: 10ms, faults: [{status: 503, first: 2, probability: 5%, per: call}]}}
policies: {p: [retry: {max_retries: %s, base_delay: 1ms}]}
tune: {vary: {retry.max_retries: [1, 2]}, require: success_rate >= 99%}`
	result := guarded(t, Options{Runs: 4}, filesOf(t, strings.Replace(scenario, "%s", "1", 1))...)
	assert.Contains(t, result.Winner.YAML, "budget")
	assert.Empty(t, result.Harms())
	assert.Contains(t, prose(t, result), "The search added a retry budget")
	assert.Contains(t, rendered(t, result, reports.CSV), "retry.max_retries,retry.budget,")

	result = guarded(t, Options{Runs: 4}, filesOf(t, strings.Replace(scenario, "%s", "2", 1))...)
	assert.NotContains(t, result.Winner.YAML, "budget")
}

func TestAServicesRetriesAreStressedWhereTheyAct(t *testing.T) {
	result := guarded(t, Options{Runs: 2}, filesOf(t, `duration: 4s
load: {rate: 5/s, arrival: uniform}
upstreams:
  primary: {latency: 1ms, steps: [db]}
  db: {latency: 1ms, faults: [{status: 503, first: 1}]}
policies: {p: {services: {primary: [retry: {max_retries: 4, base_delay: 1s, multiplier: 1, jitter: none}]}}}
tune: {vary: {services.primary.retry.base_delay: [10ms, 1s]}}`)...)
	assert.True(t, result.Keep)
	assert.Contains(t, result.Sensitivity[0].Failing[0].Value, "under an outage of 5s at db")
}

func TestAValueInTheTablesThatBeatsTheChoiceReplacesIt(t *testing.T) {
	// The search has one trial, the baseline. The shortest timeout ends the hung attempts soonest.
	text := strings.Replace(blip, "status: 503", "kind: timeout, first: 1", 1) + "policies: {p: [timeout: 8s, retry: {base_delay: 1ms}, timeout: 2s]}\n"
	result := tune(t, Options{Trials: 1, Runs: 2}, text)
	assert.Equal(t, "500ms", *result.Winner.Settings.Find("timeout.2.total"))
	for _, s := range result.Sensitivity {
		assert.True(t, s.Better == "" || s.Lost != "", "%s %s beats the winner for no reason", s.Path, s.Better)
	}
	assert.Nil(t, result.Winner.Settings.Find("timeout.total"), "the deadline is not varied unasked")
	assert.Contains(t, result.Winner.YAML, "total: 8s")
}

func TestTheHeadlineKeepsScenariosApart(t *testing.T) {
	quiet := strings.Replace(blip, ", faults: [{status: 503, from: 1s, until: 2s}]", "", 1) + steady
	result := tune(t, Options{Runs: 2}, blip+steady+"tune: {vary: {retry.max_retries: 0..4}, maximize: success_rate}", quiet)
	assert.Contains(t, prose(t, result), "p-tuned has success_rate 100% in s1, against 80% for p; 100% in s2, against 100%.")
	assert.Regexp(t, `max_retries 0 misses success_rate >= 99% in s1`, prose(t, result))
}

func TestTheMarginsOfBothAreShown(t *testing.T) {
	files := filesOf(t, blip+steady+"tune: {vary: {retry.max_retries: 4, retry.budget.burst: 1000}}")
	result, err := openProblem(t, 1, tunespec.Tune{Guard: new(true)}, files...).Run(t.Context(), Options{Runs: 2})
	require.NoError(t, err)
	baseline, tuned := result.Margins.Policies[0].Margins, result.Margins.Policies[1].Margins
	assert.Greater(t, tuned["outage"], baseline["outage"])
	assert.Contains(t, prose(t, result), "The most that each policy takes in s1, while success_rate >= 99%")
	assert.NotContains(t, prose(t, result), "margin falls")
	slices.Reverse(result.Margins.Policies)
	assert.Contains(t, prose(t, result), "its outage margin falls from 1.2s to 300ms")
}

func TestALargeFleetIsSearchedSmallAndProvenWhole(t *testing.T) {
	result := tuneBriefly(t, Options{Runs: 1}, `duration: 10s
load: {rate: 5000/s, arrival: uniform, clients: 100}
upstreams: {primary: {latency: 1ms, faults: [{status: 503, from: 1s, until: 1.2s}]}}
`+steady+"tune: {vary: {retry.max_retries: 1}}")
	assert.Equal(t, metrics.Value(50_000), result.Scenarios[0].Policies[1].Metrics[metrics.Calls])
	assert.Contains(t, prose(t, result), "with 1/2 of its clients, load and capacity")
}

func TestABoundOnACountKeepsTheFleetWhole(t *testing.T) {
	for claim, want := range map[string]bool{"attempts <= 1000": false, "false_opens == 0": true, "p99 < 1s": true} {
		assert.Equal(t, want, problemOf(t, blip+steady+"tune: {require: "+claim+"}").goals[0].isScaleFree(), claim)
	}
	assert.False(t, problemOf(t, blip+"policies: {p: [retry: {budget: {}, shared: true}]}").isPerClient())
}

func TestAConfigurationKeepsItsDeadlineAndItsOwnKindOfBudget(t *testing.T) {
	selection, err := scenarios.Open([]string{"../../docs/examples/orders-freeze.yaml"}, scenarios.Options{PoliciesFile: "../../docs/examples/orders.yaml"})
	require.NoError(t, err)
	problem, err := NewProblem(selection, tunespec.Tune{})
	require.NoError(t, err)
	assert.Equal(t, []string{"config.retries.attempts", "config.retries.perTryTimeout", "config.retries.backoff"}, problem.block.Vary.Names())
	const percent = "config.trafficPolicy.retryBudget.percent"
	assert.Equal(t, []report.Settings{{{Name: percent, Value: "20"}}, {{Name: percent, Value: "5"}}}, problem.remedies)
}

func TestOneProxyForEveryClientKeepsTheFleetWhole(t *testing.T) {
	file, err := filepath.Abs("../../docs/examples/orders.yaml")
	require.NoError(t, err)
	for proxy, want := range map[string]bool{"sidecar": true, "shared": false} {
		text := fmt.Sprintf("%spolicies: {p: [config: {file: '%s', assume: {proxy: %s}}]}", blip, file, proxy)
		assert.Equal(t, want, problemOf(t, text).isPerClient(), proxy)
	}
	assert.False(t, problemOf(t, blip+"policies: {p: [retry], other: [breaker: {shared: true}]}\ntune: {policy: p, require: p99 < other.p99}").isPerClient())
}

func TestAFleetIsSearchedWholeIfASmallerOneMisleads(t *testing.T) {
	// With no queue, 32 workers turn away 3% of these calls. Half the workers turn away 7% of half the calls.
	result := tuneBriefly(t, Options{Runs: 1}, `duration: 10s
load: {rate: 5000/s, clients: 16}
upstreams: {primary: {latency: {mean: 5ms}, capacity: {workers: 32, queue: 0}}}
policies: {p: [timeout: 1s]}
tune: {vary: {timeout.total: [30ms, 1s]}, minimize: max, require: success_rate >= 95%}`)
	assert.Equal(t, "30ms", result.Winner.Settings[0].Value)
	assert.Contains(t, prose(t, result), "so a larger one was searched")
	assert.NotContains(t, prose(t, result), "1/2 of its clients")
}

// crowded has no queue, so its 32 workers turn away 3% of the attempts, and half of them would turn away 7% of half the attempts.
const crowded = `duration: 10s
load: {rate: 5000/s, clients: 16}
upstreams: {primary: {latency: {mean: 5ms}, capacity: {workers: 32, queue: 0}}}
policies: {p: [retry: {max_retries: 2, base_delay: 20ms, jitter: none}]}
`

func TestASettingThatOnlyTheSmallerFleetRefusesCanWin(t *testing.T) {
	// One retry passes in both fleets, with about the same p99. No retry is quicker, and passes only in the whole.
	tuner, err := problemOf(t, crowded+"tune: {vary: {retry.max_retries: [0, 1]}, require: success_rate >= 95%}").newTuner(t.Context(), Options{Runs: 1})
	require.NoError(t, err)
	best := tuner.selectBest(t.Context(), []*trial{tuner.search.trial([]int{0}), tuner.search.trial([]int{1})}, nil, 1)
	require.Equal(t, 1, best.point[0])
	whole := tuner.fresh.trial(best.point)
	tuner.fresh.runTo(t.Context(), 1, whole)
	assert.True(t, tuner.refusedABetterOne(t.Context(), best, whole))
}

func TestFailedIsNotSaidWhileTheWholeComesMuchNearer(t *testing.T) {
	for claim, want := range map[string]bool{"success_rate >= 98%": true, "p99 < 1ms": false} {
		tuner, err := problemOf(t, crowded+"tune: {vary: {retry.max_retries: 0}, require: ["+claim+", success_rate > 0]}").newTuner(t.Context(), Options{Runs: 1})
		require.NoError(t, err)
		closest := tuner.selectBest(t.Context(), []*trial{tuner.search.trial([]int{0})}, nil, 1)
		assert.Equal(t, want, tuner.wasMisled(t.Context(), closest), claim)
	}
}

func TestTheObjectiveOfASmallerFleetIsHeldAgainstTheWhole(t *testing.T) {
	// Half the fleet makes half the attempts, which is scaled up. It fails over twice its share of the calls.
	for objective, want := range map[string]bool{"attempts": false, "failed": true} {
		tuner, err := problemOf(t, crowded+"tune: {vary: {retry.max_retries: 0}, require: success_rate > 50%, minimize: "+objective+"}").newTuner(t.Context(), Options{Runs: 1})
		require.NoError(t, err)
		best := tuner.selectBest(t.Context(), []*trial{tuner.search.trial([]int{0})}, nil, 2)
		assert.Equal(t, want, tuner.wasMisled(t.Context(), best), objective)
	}
}

func TestTheObjectiveDecidesBetweenEqualHarms(t *testing.T) {
	// One attempt hangs. Both timeouts outlast the freeze, so they do the same harm.
	text := strings.Replace(blip, "}]}}", "}, {kind: timeout, first: 1, from: 0.1s, until: 0.3s}]}}", 1) +
		"policies: {p: [retry: {max_retries: 1, base_delay: 300ms, multiplier: 1, jitter: none, budget: {burst: 1000}}, timeout: 20s]}\n" +
		"tune: {vary: {retry.max_retries: 4, timeout.total: [10s, 20s]}, minimize: max, require: success_rate == 100%}"
	result := guarded(t, Options{Runs: 2}, filesOf(t, text)...)
	require.NotEmpty(t, result.Harms())
	assert.Equal(t, "10s", *result.Winner.Settings.Find("timeout.total"))
}

func TestABaselineThatPassesIsKeptWhenTheFinalistFails(t *testing.T) {
	tuner, err := problemOf(t, blip+patient+"tune: {vary: {retry.max_retries: [0, 4]}}").newTuner(t.Context(), Options{Runs: 2})
	require.NoError(t, err)
	assert.True(t, tuner.shouldKeep(t.Context(), tuner.search.trial([]int{0})))
}
