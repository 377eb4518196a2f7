package tuning

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// The searches leave little alive, so the default setting would spend much of their time collecting.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

// blip has 20 calls and no randomness. Those due from 1s to 2s fail until 2s.
const blip = `duration: 4s
load: {rate: 5/s, arrival: uniform}
upstreams: {primary: {latency: 10ms, faults: [{status: 503, from: 1s, until: 2s}]}}
`

// coin has 100 calls, whose attempts each fail one time in five.
const coin = `duration: 2s
load: {rate: 50/s, arrival: uniform}
upstreams: {primary: {latency: {mean: 20ms}, faults: [{status: 503, probability: 20%}]}}
`

const steady = "policies: {p: [retry: {max_retries: 1, base_delay: 300ms, multiplier: 1, jitter: none}]}\n"

func filesOf(t *testing.T, texts ...string) (paths []string) {
	for i, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprintf("s%d.yaml", i+1)))
		require.NoError(t, os.WriteFile(paths[i], []byte(text), 0o600))
	}
	return paths
}

func openProblem(t testing.TB, seed uint64, flags tunespec.Tune, names ...string) *Problem {
	t.Helper()
	selection, err := scenarios.Open(names, scenarios.Options{Seed: &seed})
	require.NoError(t, err)
	flags.Guard = cmp.Or(flags.Guard, new(false)) // most tests are about the search alone
	problem, err := NewProblem(selection, flags)
	require.NoError(t, err)
	return problem
}

func problemOf(t *testing.T, texts ...string) *Problem {
	t.Helper()
	return openProblem(t, 1, tunespec.Tune{}, filesOf(t, texts...)...)
}

func tune(t *testing.T, options Options, texts ...string) *report.Result {
	t.Helper()
	result, err := problemOf(t, texts...).Run(t.Context(), options)
	require.NoError(t, err)
	return result
}

// runBriefly saves time by leaving out the phase that explains the choice.
func runBriefly(t testing.TB, problem *Problem, options Options) *report.Result {
	t.Helper()
	tuner, err := problem.newTuner(t.Context(), options)
	require.NoError(t, err)
	result, err := tuner.run(t.Context(), func(context.Context, *trial, *report.Result) *trial { return nil })
	require.NoError(t, err)
	return result
}

func tuneBriefly(t *testing.T, options Options, texts ...string) *report.Result {
	t.Helper()
	return runBriefly(t, problemOf(t, texts...), options)
}

func rendered(t *testing.T, result *report.Result, format reports.Format) string {
	var text bytes.Buffer
	require.NoError(t, result.Write(&text, format))
	return text.String()
}

// replay runs a policy as "drover run --engine sim" would.
func replay(t *testing.T, file string, policy policies.Policy, seed uint64, runs int) *reports.Policy {
	options := scenarios.Options{Seed: &seed, Runs: &runs, Only: []string{"replayed"}}
	options.AddPolicy("replayed", policy)
	selection, err := scenarios.Open([]string{file}, options)
	require.NoError(t, err)
	results, err := harness.Run(t.Context(), selection, harness.Options{Engine: scenarios.Sim})
	require.NoError(t, err)
	return &results.Scenarios[0].Policies[0]
}

func TestTheHerdIsCuredOnFiftyUnseenSeeds(t *testing.T) {
	result := runBriefly(t, openProblem(t, 1, tunespec.Tune{Policy: "exponential"}, "thundering-herd"), Options{Trials: 40, Runs: 30})
	require.True(t, result.Passed)
	unseen := replay(t, "thundering-herd", result.Winner.Layers.Client, 777, 50)
	assert.GreaterOrEqual(t, unseen.Metrics["success_rate"], metrics.Value(0.99))
	assert.Zero(t, unseen.Metrics["herd"])
	assert.Less(t, result.Objective.Tuned, result.Objective.Baseline/3)
}

func TestFindsTheKnownOptimumAndTheRangeThatPasses(t *testing.T) {
	// The call due at 1s needs 4 retries of 300ms to outlast the fault. A fifth costs nothing, and its neighbours pass too.
	result := tune(t, Options{Runs: 4}, blip+steady+"tune: {vary: {retry.max_retries: 0..8}, require: success_rate == 100%}")
	assert.Equal(t, "p-tuned:\n  - retry: {max_retries: 5, base_delay: 300ms, multiplier: 1, jitter: none}\n", result.Winner.YAML)
	assert.Equal(t, []string{"4", "8"}, result.Sensitivity[0].Passing)
	assert.Equal(t, report.Settings{{Name: "3", Value: "success_rate == 100%"}}, result.Sensitivity[0].Failing[:1])
}

func TestFiguresComeFromFreshSeedsAndReplay(t *testing.T) {
	files := filesOf(t, coin+steady+"tune: {vary: {retry.max_retries: 0..8}, require: success_rate >= 95%, minimize: amplification}")
	result := runBriefly(t, openProblem(t, 1, tunespec.Tune{}, files...), Options{})
	// One retry passes on average, at 96%, but misses in one run of five.
	assert.GreaterOrEqual(t, result.Winner.Settings[0].Value, "2")
	comparison := result.Comparisons[0]
	assert.Zero(t, comparison.Requirements[0].MissedRuns)
	assert.EqualValues(t, 1+freshOffset, comparison.Seed)
	again := replay(t, files[0], result.Winner.Layers.Client, comparison.Seed, comparison.Runs)
	for _, figure := range comparison.Figures {
		assert.Equal(t, again.Metrics[figure.Metric], figure.Tuned.Value, figure.Metric)
		assert.Equal(t, again.Intervals[figure.Metric], *figure.Tuned.Interval, figure.Metric)
	}
}

func TestAFinalistThatFailsOnFreshSeedsIsNotTheWinner(t *testing.T) {
	tuner, err := problemOf(t, coin+steady+"tune: {vary: {retry.max_retries: [3, 9]}, require: success_rate == 100%, minimize: attempts}").
		newTuner(t.Context(), Options{})
	require.NoError(t, err)
	// Three retries lose a call in one run of seven, which a search of one seed does not see.
	tuner.seeds.full, tuner.seeds.probe = 1, 1
	require.Equal(t, safe, tuner.grade(tuner.selectBest(t.Context(), []*trial{tuner.search.trial([]int{0})}, nil, 1)).tier)
	tuner.explore(t.Context())
	assert.Equal(t, 1, tuner.choose(t.Context()).point[0])
	assert.Equal(t, 1, tuner.rejected)
}

func TestSettlesForTheAverageAndSaysSo(t *testing.T) {
	result := tuneBriefly(t, Options{}, coin+steady+"tune: {vary: {retry.max_retries: 0..1}, require: success_rate >= 94%}")
	assert.True(t, result.Passed)
	assert.Positive(t, result.Comparisons[0].Requirements[0].MissedRuns)
	assert.Contains(t, result.Conclusion(), "on average")
}

func TestPoorCandidatesGetFewSeeds(t *testing.T) {
	tuner, err := problemOf(t, coin+steady).newTuner(t.Context(), Options{Trials: 60})
	require.NoError(t, err)
	tuner.explore(t.Context())
	assert.Len(t, tuner.search.order, 60)
	assert.Len(t, tuner.leader.Samples, tuner.seeds.full)
	assert.Less(t, tuner.search.work.Runs, 60*tuner.seeds.full/4)
}

func TestTheResultDoesNotDependOnTheCores(t *testing.T) {
	with := func(cores int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return rendered(t, tune(t, Options{Trials: 30, Runs: 8}, coin+steady+"tune: {vary: {retry.max_retries: 0..8, retry.base_delay: 1ms..1s}}"), reports.JSON)
	}
	assert.Equal(t, with(1), with(7))
}

func TestRequirementsHoldInEveryScenario(t *testing.T) {
	longer := strings.Replace(blip, "until: 2s", "until: 2.7s", 1) + "policies: {other: []}\n"
	result := tuneBriefly(t, Options{Runs: 2}, longer, blip+steady+"tune: {policy: p, vary: {retry.max_retries: 0..8}, require: success_rate == 100%, minimize: attempts}")
	assert.Len(t, result.Comparisons, 2)
	assert.Equal(t, "7", result.Winner.Settings[0].Value, "the 6 that the longer fault needs, and one to spare")
}

func TestNothingFeasibleGivesTheClosest(t *testing.T) {
	result := tune(t, Options{Runs: 2}, blip+steady+"tune: {vary: {retry.max_retries: 0..2}}")
	assert.False(t, result.Passed)
	assert.Nil(t, result.Winner)
	assert.Equal(t, "2", result.Closest.Settings[0].Value)
	assert.Contains(t, rendered(t, result, reports.Table), "The closest candidate misses success_rate >= 99% in s1 (measured 90%).")
}

func TestNoDataFailsItsRequirement(t *testing.T) {
	result := tuneBriefly(t, Options{Runs: 2}, blip+steady+"tune: {vary: {retry.max_retries: 0..2}, require: [success_rate > 1%, ttft_p50 < 1s]}")
	assert.Contains(t, rendered(t, result, reports.Table), "misses ttft_p50 < 1s in s1 (no data)")
}

func TestFailingEveryCallAtOnceDoesNotWin(t *testing.T) {
	result := tuneBriefly(t, Options{Runs: 2}, blip+"policies: {p: [timeout: 1s]}\ntune: {vary: {timeout.total: [1ms, 50ms]}, require: herd == 0}")
	assert.Equal(t, "50ms", result.Winner.Settings[0].Value)
}

func TestLeavingCallsUnfinishedDoesNotWin(t *testing.T) {
	// With a delay of an hour the run gives up at 4s, which makes p99 look like 3s.
	result := tuneBriefly(t, Options{Runs: 2}, strings.Replace(blip, "latency: 10ms", "latency: 0", 1)+steady+
		"drain: 0s\ntune: {vary: {retry.base_delay: [1h, 2h]}, require: [success_rate > 50%, p99 < 10s]}")
	assert.Nil(t, result.Winner)
	assert.Contains(t, rendered(t, result, reports.Table), "≥3s")
}

func TestAValueThatOnlyFitsTheOutageIsPassedOver(t *testing.T) {
	// One retry after 1s just outlasts the fault, and by 1.05s the last call meets the next.
	faults := strings.Replace(blip, "}]}}", "}, {status: 503, from: 2.85s, until: 2.95s}, {status: 503, from: 2.88s, until: 2.99s}, {status: 503, from: 3.02s, until: 3.19s}]}}", 1)
	result := tuneBriefly(t, Options{Runs: 2}, faults+steady+"tune: {vary: {retry.base_delay: 500ms..5s}, require: success_rate == 100%}")
	assert.Contains(t, strings.Join(result.Notes, "\n"), "retry.base_delay 1s scored better, but was passed over")
	assert.Greater(t, result.Objective.Tuned, metrics.Value(1.2))
}

func TestADelayThatIsCutGivesWayToTheOneThatIsUsed(t *testing.T) {
	// Four waits of 260ms just outlast the fault, so the next shorter delay fails. A max_delay of 258ms must first be rounded.
	tuner, err := problemOf(t, blip+"policies: {p: [retry: {max_retries: 4, base_delay: 5s, max_delay: 260ms, multiplier: 1, jitter: none}]}\n"+
		"tune: {vary: {retry.base_delay: [200ms, 260ms, 5s], retry.max_delay: [258ms, 260ms]}, minimize: attempts, require: success_rate == 100%}").newTuner(t.Context(), Options{Runs: 2})
	require.NoError(t, err)
	tuner.seeds.full, tuner.seeds.probe = 1, 1
	for maxDelay := range 2 {
		cut := tuner.selectBest(t.Context(), []*trial{tuner.search.trial([]int{2, maxDelay})}, nil, 1)
		require.Equal(t, 1, cut.warnings)
		assert.EqualValues(t, []int{1, 1}, tuner.simplify(t.Context(), cut).point)
	}
}

func TestBrokenCandidatesAreFree(t *testing.T) {
	result := tuneBriefly(t, Options{Trials: 3, Runs: 2}, blip+"policies: {p: [retry: {max_retries: unlimited, jitter: none}]}\n"+
		"tune: {vary: {retry.base_delay: [0s, 1ns, 300ms], retry.multiplier: 0..1, retry.max_delay: [1ns, 1s]}}")
	assert.True(t, result.Passed)
	assert.Equal(t, 1, result.Trials, "a multiplier of 0 is invalid, and a delay of 1ns or less runs away")
	assert.Contains(t, strings.Join(result.Notes, "\n"), "11 candidates could not be run")
}

func TestARequirementMayCompareWithAnotherPolicy(t *testing.T) {
	result := tuneBriefly(t, Options{Runs: 2}, blip+strings.Replace(steady, "{p:", "{bare: [], p:", 1)+
		"tune: {policy: p, vary: {retry.max_retries: 0..8}, maximize: success_rate, require: attempts <= 1.5 * bare.attempts}")
	assert.Equal(t, "2", result.Winner.Settings[0].Value)
}

func TestAGridCellIsWhatARunGives(t *testing.T) {
	files := filesOf(t, coin+steady+"tune: {vary: {retry.max_retries: [0, 5], retry.jitter: [none, full, equal]}}")
	problem := openProblem(t, 1, tunespec.Tune{}, files...)
	result, err := problem.Run(t.Context(), Options{Grid: true, Runs: 3})
	require.NoError(t, err)
	require.Len(t, result.Grid, 6)
	for _, cell := range result.Grid {
		policy, err := problem.baseline.With("", slicex.Map(cell.Settings, func(s conf.Entry[string]) policies.Setting { return tunespec.SettingOf(s.Name, s.Value) })...)
		require.NoError(t, err)
		run := replay(t, files[0], policy.Client, 1, 3)
		for name, value := range cell.Metrics {
			assert.Equal(t, run.Metrics[name], value, name)
		}
	}
	assert.Len(t, result.HeatMap.Cells, 2)
	assert.Equal(t, 7, strings.Count(rendered(t, result, reports.CSV), "\n"))
}

// interrupter ends a context once the search has come so far.
type interrupter struct {
	harness.Progress
	at     float64
	cancel func()
}

func (interrupter) Begin(string) {}
func (interrupter) End()         {}
func (i interrupter) Advance(done float64) {
	if done >= i.at {
		i.cancel()
	}
}

func TestAnInterruptGivesTheBestSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	result, err := problemOf(t, blip+steady).Run(ctx, Options{Trials: 1000, Runs: 2, Progress: interrupter{at: 0.05, cancel: cancel}})
	require.NoError(t, err)
	assert.True(t, result.Partial)
	assert.False(t, result.Passed)
	assert.Less(t, result.Trials, 100)
	assert.NotNil(t, cmp.Or(result.Winner, result.Closest))

	result, err = problemOf(t, blip+steady).Run(ctx, Options{})
	require.NoError(t, err)
	assert.Contains(t, rendered(t, result, reports.Table), "INTERRUPTED")
}

func TestASearchOutOfTimeStillEnds(t *testing.T) {
	result := tuneBriefly(t, Options{Time: time.Nanosecond, Runs: 2}, blip+steady)
	assert.False(t, result.Partial)
	assert.Len(t, result.Comparisons, 1)
}

func TestReportsFitAndKeepTextAsText(t *testing.T) {
	name := "<b>" + strings.Repeat("long-", 15)
	result := tune(t, Options{Trials: 30, Runs: 2}, blip+"policies: {'"+name+"': [timeout: 9s, retry: {}, breaker: {}, limiter: {rate: 50/s}]}")
	for line := range strings.Lines(rendered(t, result, reports.Table)) {
		assert.LessOrEqual(t, utf8.RuneCountInString(line), 101, line)
	}
	page := rendered(t, result, reports.HTML)
	assert.NotContains(t, page, "<b>long")
	assert.Contains(t, page, "Success against tail latency")
	assert.Contains(t, page, "p99 by ")
}

func TestTheFrontHoldsNoDominatedItem(t *testing.T) {
	front := paretoFront([]report.TradeOff{{0, 3, 1}, {0, 2, 2}, {0, 3, 2}, {1, 1, 1}, {1, 1, 1}, {2, 1, 1}}, func(f report.TradeOff) report.TradeOff { return f })
	assert.Equal(t, []report.TradeOff{{0, 2, 2}, {0, 3, 1}, {1, 1, 1}}, front)
}

func TestLastPassingFindsEveryEdge(t *testing.T) {
	for edge := range 41 {
		assert.Equal(t, edge, lastPassing(40, func(step int) bool { return step <= edge }))
	}
}

func TestFailuresOnFreshSeedsBackAwayFromTheEdge(t *testing.T) {
	// The delay changes nothing here. With two retries each passes a lucky seed, and then fails the proof.
	tuner, err := problemOf(t, coin+steady+"tune: {vary: {retry.max_retries: [2, 9], retry.base_delay: 1ms..20ms},"+
		" require: success_rate >= 99%, minimize: attempts}").newTuner(t.Context(), Options{})
	require.NoError(t, err)
	tuner.seeds.full, tuner.seeds.probe = 1, 1
	all := slicex.Map(slices.Collect(tuner.space.All()), tuner.search.trial)
	tuner.search.runTo(t.Context(), 1, all...)
	for _, next := range all {
		next.Samples[0][0].checks[0].slack, next.Samples[0][0].objective = 1, metrics.Value(100+10*next.point[0])
	}
	assert.Equal(t, 1, tuner.choose(t.Context()).point[0])
	assert.Equal(t, 2, tuner.rejected)
}

func TestASampleOfTheFrontKeepsTheLeastLoadAtFullSuccess(t *testing.T) {
	front := []report.TradeOff{{0, 2, 3}, {0, 3, 2}, {0, 9, 1.5}, {0.1, 1, 4}, {0.5, 0.5, 1}}
	assert.Equal(t, []report.TradeOff{{0, 2, 3}, {0, 9, 1.5}, {0.5, 0.5, 1}}, sampleFront(front, func(f report.TradeOff) report.TradeOff { return f }, 2))
}

// oneHangs has 1,031 calls, of which the one that is due at 5s never finishes.
const oneHangs = `duration: 10.31s
drain: 1s
load: {rate: 100/s, arrival: uniform}
upstreams: {primary: {latency: 10ms, faults: [{kind: connect_hang, from: 5s, until: 5.005s}]}}
`

func TestRunAndTuneJudgeAnUnfinishedCallAlike(t *testing.T) {
	for claim, want := range map[string]bool{"p50 < 1s": true, "ok_p99 < 1s": true, "max < 1h": false, "elapsed < 1h": false} {
		files := filesOf(t, oneHangs+steady+"expect: {p: ["+claim+"]}\ntune: {vary: {retry.max_retries: 1}, minimize: p50, require: "+claim+"}")
		problem := openProblem(t, 1, tunespec.Tune{}, files...)
		ran, err := harness.Run(t.Context(), problem.selection, harness.Options{Engine: scenarios.Sim})
		require.NoError(t, err)
		figures := ran.Scenarios[0].Policies[0].Metrics
		require.Equal(t, []metrics.Value{1031, 1}, []metrics.Value{figures[metrics.Calls], figures[metrics.Failed]})
		assert.Equal(t, want, ran.Passed, claim)
		tuned, err := problem.Run(t.Context(), Options{Grid: true, Runs: 1})
		require.NoError(t, err)
		assert.Equal(t, want, tuned.Passed, claim)
	}
}

func TestALowerBoundDoesNotWinAsTheObjective(t *testing.T) {
	// Under the timeout of an hour, the call that hangs is timed only until the run ends.
	result := tune(t, Options{Grid: true, Runs: 1}, strings.Replace(oneHangs, "drain: 1s", "drain: 0s", 1)+
		"policies: {p: [timeout: 1h]}\ntune: {vary: {timeout.total: [5s, 1h]}, maximize: max}")
	assert.Equal(t, "5s", result.Winner.Settings[0].Value)
	assert.Contains(t, result.Grid[1].LowerBounds, metrics.Max)
	assert.False(t, result.Objective.Baseline.Known())
}
