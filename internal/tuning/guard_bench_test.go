package tuning

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/scenarios"
)

// scenarioSeed draws the scenarios. Change it after fitting the guard to them.
const scenarioSeed = 3

// randomScenario is a small service with some standing errors, one timed fault and a usual policy.
func randomScenario(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	rate, p50, length := 8+r.IntN(13), 30+r.IntN(170), 1+r.IntN(2)
	capacity := fmt.Sprintf(", capacity: {workers: %d, queue: %d}", 2+rate*p50*(3+r.IntN(4))/1000, 20+r.IntN(100))
	timed := pick("status: 503", "status: 503", "status: 500, probability: 50%", "kind: freeze", "kind: latency, delay: 1s", "kind: reset")
	return fmt.Sprintf(`duration: %ds
load: {rate: %d/s, clients: %d}
upstreams: {primary: {latency: {p50: %dms, p99: %dms}%s, faults: [{%s, from: 3s, until: %ds}, {%s, probability: %d%%}]}}
policies: {p: [%sretry: {max_retries: %d, base_delay: %s, max_delay: %s, jitter: %s}, %stimeout: %s]}
`, 8+r.IntN(5), rate, 1+r.IntN(10), p50, p50*(2+r.IntN(3)), pick("", capacity, capacity), timed, 3+length,
		pick("status: 500", "status: 503", "kind: timeout"), 1+r.IntN(4),
		pick("", "timeout: 20s, "), 2+r.IntN(5), pick("100ms", "250ms", "500ms", "1s"), pick("2s", "5s", "10s"), pick("full", "full", "equal", "none"),
		pick("", "", "", "breaker: {failure_threshold: 10, open_for: 2s}, "), pick("1s", "2s", "3s"))
}

// otherSizes draws each size from half of the guard's to twice it.
func otherSizes(r *rand.Rand) stressSizes {
	factor := func() float64 { return math.Round(100*math.Exp2(2*r.Float64()-1)) / 100 }
	around := func(d time.Duration) time.Duration {
		return time.Duration(float64(d) * factor()).Round(time.Millisecond)
	}
	return stressSizes{
		outages: []time.Duration{around(5 * time.Second), around(time.Second), around(30 * time.Second)}, freezes: []time.Duration{around(5 * time.Second)},
		slowdowns: []float64{2 * factor()}, bursts: []time.Duration{around(5 * time.Second)}, stretch: 2 * factor(),
	}
}

// BenchmarkNoHarm tunes random scenarios briefly until 30 have had a winner, with the guard and without. It judges
// each winner by the guard's limits, but under stresses of other sizes and on seeds of its own.
func BenchmarkNoHarm(b *testing.B) {
	const wanted, judgeSeeds = 30, 16
	for _, isGuarded := range []bool{true, false} {
		b.Run(fmt.Sprintf("guard=%t", isGuarded), func(b *testing.B) {
			for b.Loop() {
				r := rand.New(rand.NewPCG(scenarioSeed, 0))
				var winners, harmless, said, kept int
				for n := 1; winners < wanted; n++ {
					text, sizes, file := randomScenario(r), otherSizes(r), filepath.Join(b.TempDir(), "random.yaml")
					require.NoError(b, os.WriteFile(file, []byte(text), 0o600))
					t, err := openProblem(b, 1, tunespec.Tune{Guard: &isGuarded}, file).newTuner(b.Context(), Options{Trials: 80, Runs: 20})
					require.NoError(b, err)
					result, err := t.run(b.Context(), t.explain)
					require.NoError(b, err)
					if result.Winner == nil {
						continue
					}
					variant := t.fresh.variants[0]
					variant.FirstSeed = refereeSeed
					judge, err := t.newGuard(guard{sizes: sizes, variants: []simruns.Variant{variant}, limit: 1, leastSeeds: judgeSeeds, mostSeeds: judgeSeeds, work: &simruns.Cost{}})
					require.NoError(b, err)
					winner := &trial{policy: result.Winner.Layers}
					judge.settle(b.Context(), math.Inf(1), winner)
					winners++
					switch {
					case len(result.Harms()) > 0:
						said++
					case winner.harm == 0 && result.Unchanged:
						kept++
					case winner.harm == 0:
						harmless++
					case isGuarded:
						b.Logf("scenario %d: %s: %v\n%s", n, judge.worstHarm(winner), result.Winner.Settings, text)
					}
					b.Logf("of %d winners, %d are harmless, %d are the baseline and %d name their harm", winners, harmless, kept, said)
				}
				b.ReportMetric(float64(harmless), "changed-harmlessly")
				b.ReportMetric(float64(kept), "kept")
				b.ReportMetric(float64(said), "named-their-harm")
				if isGuarded {
					assert.GreaterOrEqual(b, harmless+kept+said, 28)
				}
			}
		})
	}
}

const productionSize = "testdata/production-size.yaml"

// BenchmarkProductionSize counts the whole of a default search in runs of its scenario.
func BenchmarkProductionSize(b *testing.B) {
	for b.Loop() {
		problem := openProblem(b, 1, tunespec.Tune{Guard: new(true)}, productionSize)
		result, err := problem.Run(b.Context(), Options{})
		require.NoError(b, err)
		require.True(b, result.Passed)
		runs := float64(result.Steps) / float64(problem.sizeFleets(b.Context(), wholeFleets).wholeSteps)
		b.ReportMetric(runs, "runs")
		var marginSteps uint64
		for _, policy := range result.Margins.Policies {
			for _, margin := range policy.Details {
				marginSteps += margin.Steps
			}
		}
		b.ReportMetric(runs*float64(marginSteps)/float64(result.Steps), "of-them-margins")
		b.Logf("%v gives %v, against %v", result.Winner.Settings, result.Objective.Tuned, result.Objective.Baseline)
		assert.LessOrEqual(b, runs, 100.0)
	}
}

// BenchmarkAgainstWholeFleet compares the search on a smaller fleet with one that has the whole fleet and
// four times the trials. Both winners' figures are from the whole of a copy that is small enough for that.
func BenchmarkAgainstWholeFleet(b *testing.B) {
	selection, err := scenarios.Open([]string{productionSize}, scenarios.Options{Set: []string{
		"duration=2m", "load.rate=640/s", "load.clients=64", "upstreams.primary.capacity={workers: 128, queue: 640}",
		"upstreams.primary.faults.2={status: 503, from: 30s, until: 34s}",
	}})
	require.NoError(b, err)
	problem, err := NewProblem(selection, tunespec.Tune{})
	require.NoError(b, err)
	for b.Loop() {
		quick := runBriefly(b, problem, Options{Runs: 4})
		slow, err := problem.newTuner(b.Context(), Options{Trials: 4 * quick.Trials, Runs: 4})
		require.NoError(b, err)
		guard := slow.search.guard
		slow.search = slow.newEvaluator(slow.search.parameters, slow.sizeFleets(b.Context(), wholeFleets).searched, 0)
		slow.search.guard = guard
		whole, err := slow.run(b.Context(), func(context.Context, *trial, *report.Result) *trial { return nil })
		require.NoError(b, err)
		b.Logf("%v gives %v, and %v gives %v", quick.Winner.Settings, quick.Objective.Tuned, whole.Winner.Settings, whole.Objective.Tuned)
		assert.GreaterOrEqual(b, quick.Objective.Tuned, 0.98*whole.Objective.Tuned)
	}
}
