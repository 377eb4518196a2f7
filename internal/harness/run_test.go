package harness_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

var inSimulator = harness.Options{Engine: scenarios.Sim}

const mixed = `
duration: 20s
runs: 5
load:
  rate: 40/s
  clients: 5
  classes: {chat: {share: 70%, request: {stream: true}}, batch: {share: 30%}}
upstreams:
  primary:
    latency: {p50: 80ms, p99: 900ms}
    price: 8
    capacity: {workers: 10, queue: 10}
    faults: [{status: 503, from: 5s, until: 9s}, {kind: reset, probability: 4%}]
  backup: {latency: {mean: 200ms}, price: 2.5}
policies:
  bare: []
  guarded: [fallback: {to: [primary, backup]}, retry: {max_retries: 2}, breaker: {open_for: 2s}, hedge: {after: 400ms}, timeout: 700ms]
expect:
  guarded: [p99(chat) < 100 * bare.p99(chat), success_rate(5s..9s) > 90%, attempts(backup) == 0]`

func simulateAll(t *testing.T, options harness.Options, all ...*scenarios.Scenario) *reports.Results {
	t.Helper()
	results, err := harness.Run(t.Context(), &scenarios.Selection{Scenarios: all}, options)
	require.NoError(t, err)
	return results
}

func jsonOf(t *testing.T, results *reports.Results) string {
	t.Helper()
	return resultstest.Report(t, results, reports.JSON)
}

func TestOnlyTheSeedChangesASimulatedFigure(t *testing.T) {
	first := simulateAll(t, inSimulator, scenariotest.Parse(t, mixed))
	for _, cores := range []int{1, 7} {
		before := runtime.GOMAXPROCS(cores)
		again := simulateAll(t, inSimulator, scenariotest.Parse(t, mixed))
		runtime.GOMAXPROCS(before)
		assert.Equal(t, jsonOf(t, first), jsonOf(t, again), "on %d cores", cores)
	}

	scenario := scenariotest.Parse(t, mixed)
	slices.Reverse(scenario.Policies)
	slices.Reverse(scenario.Upstreams)
	slices.Reverse(scenario.Load.Classes)
	reordered := simulateAll(t, inSimulator, scenario)
	slices.Reverse(reordered.Scenarios[0].Policies)
	figures := func(results *reports.Results) string {
		return jsonOf(t, &reports.Results{Scenarios: []reports.Scenario{{Policies: results.Scenarios[0].Policies}}})
	}
	assert.Equal(t, figures(first), figures(reordered))
	assert.Equal(t, first.Scenarios[0].Fingerprint, reordered.Scenarios[0].Fingerprint)
	assert.NotEqual(t, figures(first), figures(simulateAll(t, inSimulator, scenariotest.Parse(t, mixed, "seed=2"))))
}

func TestALaterRunIsReplayedByItsSeed(t *testing.T) {
	run := simulateAll(t, inSimulator, scenariotest.Parse(t, mixed)).Scenarios[0].Policies[1].Runs[3]
	replayed := simulateAll(t, inSimulator, scenariotest.Parse(t, mixed, "runs=1", fmt.Sprint("seed=", run.Seed)))
	assert.Equal(t, fmt.Sprint(run.Metrics), fmt.Sprint(replayed.Scenarios[0].Policies[1].Metrics))
}

func TestEveryPolicyMeetsTheSameScheduleAndFaults(t *testing.T) {
	scenario := scenariotest.Parse(t, `
duration: 10s
load: {rate: 100/s}
upstreams: {primary: {latency: {mean: 50ms}, faults: [{status: 503, probability: 20%}, {kind: reset, probability: 10%}]}}
policies: {none: [], once: [retry: {max_retries: 1}]}`)
	policies := simulateAll(t, inSimulator, scenario).Scenarios[0].Policies
	none, once := policies[0], policies[1]
	assert.Equal(t, none.Timeline.Calls[:100], once.Timeline.Calls[:100])
	assert.Equal(t, none.Metrics["calls"]+none.Metrics["failed"], once.Metrics["attempts"])
}

func TestIntervalsCoverTheTruthNineteenTimesInTwenty(t *testing.T) {
	covered := 0
	for seed := range 200 {
		scenario := scenariotest.Parse(t, "runs: 5\nload: {calls: 100}\nupstreams: {primary: {faults: [{status: 503, probability: 30%}]}}\npolicies: {p: []}",
			fmt.Sprint("seed=", seed))
		if interval := resultstest.Simulate(t, scenario).Scenarios[0].Policies[0].Intervals["success_rate"]; interval.Low <= 0.7 && 0.7 <= interval.High {
			covered++
		}
	}
	assert.InDelta(t, 190, covered, 9)
}

func TestExpectationsCarryTheirMeasuredValues(t *testing.T) {
	results := simulateAll(t, inSimulator, scenariotest.Parse(t, mixed))
	failed := results.Scenarios[0].ExpectationsThat(document.Failed)
	assert.False(t, results.Passed)
	require.Len(t, failed, 1)
	assert.Equal(t, results.Scenarios[0].Policies[1].Upstreams["backup"]["attempts"], failed[0].Value)
	assert.Greater(t, failed[0].Value, metrics.Value(100))
}

func TestAnInterruptedJobJudgesNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	selection := &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenariotest.Parse(t, mixed)}}
	results, err := harness.Run(ctx, selection, harness.Options{Engine: scenarios.Both})
	require.NoError(t, err)
	assert.True(t, results.Partial)
	assert.False(t, results.Passed)
	for _, scenario := range results.Scenarios {
		assert.Len(t, scenario.ExpectationsThat(document.NotJudged), 3)
	}
}

// light is the mixed scenario with fewer calls, for tests that run it many times.
func light(t *testing.T, set ...string) *scenarios.Scenario {
	t.Helper()
	return scenariotest.Parse(t, mixed, append(set, "load.rate=10/s")...)
}

// shardsOf goes through files, as real shards do.
func shardsOf(t *testing.T, count int, all ...*scenarios.Scenario) (files []harness.Saved) {
	t.Helper()
	for index := range count {
		results := simulateAll(t, harness.Options{Engine: scenarios.Sim, Shard: &harness.Shard{Index: index, Count: count}}, all...)
		require.True(t, results.Passed, "a shard judges nothing")
		path := filepath.Join(t.TempDir(), fmt.Sprintf("%d.json", index))
		require.NoError(t, os.WriteFile(path, []byte(jsonOf(t, results)), 0o600))
		loaded, err := document.Load(path)
		require.NoError(t, err)
		files = append(files, harness.Saved{File: filepath.Base(path), Results: loaded})
	}
	return files
}

func TestMergedShardsEqualTheUnshardedRun(t *testing.T) {
	all := []*scenarios.Scenario{light(t), light(t, "name=other", "runs=1")}
	whole := jsonOf(t, simulateAll(t, inSimulator, all...))
	for _, count := range []int{1, 2, 4, 8} {
		files := shardsOf(t, count, all...)
		slices.Reverse(files)
		merged, err := harness.Merge(files)
		require.NoError(t, err)
		assert.Equal(t, whole, jsonOf(t, merged), "%d shards", count)
	}
}

func TestShardsThatDoNotBelongTogetherAreRefused(t *testing.T) {
	scenario := light(t)
	three, two, reseeded := shardsOf(t, 3, scenario), shardsOf(t, 2, scenario), shardsOf(t, 2, light(t, "seed=9"))
	whole := harness.Saved{File: "whole.json", Results: simulateAll(t, inSimulator, scenario)}
	for want, files := range map[string][]harness.Saved{
		"shard 1/3 is missing": {three[0], three[2]},
		"are both shard 0/2":   {two[0], two[0], two[1]},
		"use the same N":       {two[0], three[1]},
		"different jobs":       {two[0], reseeded[1]},
		"is not a shard":       {whole, two[0], two[1]},
		"both hold scenario":   {whole, whole},
	} {
		_, err := harness.Merge(files)
		assert.ErrorContains(t, err, want)
	}
}

func TestALowerBoundPassesNoLimitOnLatency(t *testing.T) {
	results := simulateAll(t, inSimulator, scenariotest.Parse(t, `
duration: 10s
load: {rate: 100/s}
upstreams: {primary: {latency: 10ms, faults: [{kind: timeout, probability: 5%}]}}
policies: {p: []}
expect: {p: [p50 < 20ms, ok_p99 < 20ms, p99 > 1s, p99 < 1h]}`))
	failed := results.Scenarios[0].ExpectationsThat(document.Failed)
	require.Len(t, failed, 1)
	assert.Equal(t, "p99 < 1h", failed[0].Text)
	assert.Contains(t, jsonOf(t, results), "only a lower bound")
}

func TestABatchWhoseClientsAreAllStuckSaysWhatWasNeverSent(t *testing.T) {
	const batch = "load: {calls: 100, clients: 2}\nupstreams: {primary: {latency: 1s, faults: [{kind: timeout, from: 5s}]}}\n" +
		"policies: {stuck: [], bounded: [timeout: 2s]}"
	s := simulateAll(t, inSimulator, scenariotest.Parse(t, batch)).Scenarios[0]
	assert.True(t, s.Valid)
	require.Len(t, s.Problems, 1)
	assert.Contains(t, s.Problems[0], "stuck, seed 1: only 12 of the batch's 100 calls")
}

func TestNoGatePassesWhereThereWereNoCalls(t *testing.T) {
	results := simulateAll(t, inSimulator, scenariotest.Parse(t, `
duration: 10s
load: {rate: 10/s}
upstreams: {primary: {}, backup: {}}
policies: {p: []}
expect: {p: [failed(20s..30s) == 0, herd(20s..30s) == 0, calls(20s..30s) == 0, wasted(backup) == 0]}`))
	var statuses []document.Status
	for _, expectation := range results.Scenarios[0].Expectations {
		statuses = append(statuses, expectation.Status)
	}
	assert.Equal(t, []document.Status{document.Failed, document.Failed, document.Passed, document.Passed}, statuses)
}

func TestNoiseRunsAreTheNextSeedsAndChangeNoFigure(t *testing.T) {
	one := simulateAll(t, inSimulator, scenariotest.Parse(t, mixed, "runs=1")).Scenarios[0].Policies[1]
	ten := simulateAll(t, inSimulator, scenariotest.Parse(t, mixed, "runs=10")).Scenarios[0].Policies[1]
	assert.Equal(t, ten.Runs[0].Metrics[metrics.Attempts], one.Metrics[metrics.Attempts])
	assert.Empty(t, ten.Noise.Seeds)
	require.Len(t, one.Noise.Seeds, 9)
	for i, run := range ten.Runs[1:] {
		assert.Equal(t, run.Seed, one.Noise.Seeds[i])
		assert.Equal(t, run.Metrics[metrics.Attempts], one.Noise.Metrics[metrics.Attempts][i])
	}
}

func TestNoiseRunsAreAllThatTheTestsShortcutLacks(t *testing.T) {
	scenario := scenariotest.Parse(t, mixed, "runs=2", "duration=10s")
	whole, short := simulateAll(t, inSimulator, scenario), resultstest.Simulate(t, scenario)
	for _, p := range whole.Scenarios[0].EachPolicy() {
		p.Noise = document.Noise{}
	}
	short.Version = whole.Version
	assert.Equal(t, jsonOf(t, whole), jsonOf(t, short))
}

func TestNoiseRunsAreMadeOnlyWhereTheyCanDecideSomething(t *testing.T) {
	const lone = "load: {calls: 20}\nupstreams: {primary: {faults: [{status: 503, probability: 30%}]}}\npolicies: {p: [retry: {}]"
	unsaved := harness.Options{Engine: scenarios.Sim, Unsaved: true}
	with, without := simulateAll(t, inSimulator, scenariotest.Parse(t, lone+"}")), simulateAll(t, unsaved, scenariotest.Parse(t, lone+"}"))
	assert.Len(t, with.Scenarios[0].Policies[0].Noise.Seeds, 9)
	assert.Empty(t, without.Scenarios[0].Policies[0].Noise.Seeds)
	for _, format := range []reports.Format{reports.Table, reports.HTML} {
		assert.Equal(t, resultstest.Report(t, with, format), resultstest.Report(t, without, format))
	}
	assert.Len(t, simulateAll(t, unsaved, scenariotest.Parse(t, lone+", rival: []}")).Scenarios[0].Policies[0].Noise.Seeds, 9)
	inBoth := scenariotest.Parse(t, "engine: both\nload: {calls: 5}\nupstreams: {primary: {latency: 1ms}}\npolicies: {p: []}")
	assert.Len(t, simulateAll(t, harness.Options{Unsaved: true}, inBoth).Scenarios[1].Policies[0].Noise.Seeds, 9)
}

func TestALiveRunLearnsItsNoiseInTheSimulator(t *testing.T) {
	scenario := scenariotest.Parse(t, "load: {calls: 5}\nupstreams: {primary: {latency: 1ms}}\npolicies: {p: []}")
	policy := simulateAll(t, harness.Options{Engine: scenarios.Live}, scenario).Scenarios[0].Policies[0]
	assert.Len(t, policy.Runs, 1)
	assert.Equal(t, slices.Repeat([]metrics.Value{5}, 10), policy.Noise.Metrics[metrics.Calls])
}

func TestNothingToRunOrMergeIsAnError(t *testing.T) {
	for _, selection := range []*scenarios.Selection{nil, {}} {
		_, err := harness.Run(t.Context(), selection, inSimulator)
		assert.ErrorContains(t, err, "no scenario is selected")
	}
	_, err := harness.Merge(nil)
	assert.Error(t, err)
}

func TestShardsWithAnUnknownMetricAreRefused(t *testing.T) {
	files := shardsOf(t, 2, light(t))
	files[1].Results.Scenarios[0].Policies[0].Runs[0].Whole.Metrics["novel"] = 1
	_, err := harness.Merge(files)
	assert.ErrorContains(t, err, `has the metric "novel"`)
}
