package tuning

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
)

const (
	benchSeeds = 10
	// No search uses the referee's seeds.
	refereeSeed  = 5_000_000
	refereeSeeds = 64
)

// referee judges every search of one problem on the same seeds.
type referee struct{ *tuner }

func newReferee(b *testing.B, file string) referee {
	t, err := openProblem(b, refereeSeed, tunespec.Tune{}, file).newTuner(b.Context(), Options{})
	require.NoError(b, err)
	return referee{t}
}

// objective is that of a search's winner, or infinite if there is none or its runs together miss a requirement.
func (r referee) objective(b *testing.B, result *report.Result) float64 {
	if result.Winner == nil {
		return math.Inf(1)
	}
	point := make(optimizer.Point, len(r.space))
	for i, setting := range result.Winner.Settings {
		point[i] = slices.Index(r.search.parameters[i].values, setting.Value)
	}
	winner := r.search.trial(point)
	if r.search.runTo(b.Context(), refereeSeeds, winner); r.search.grade(winner, criterion{}).tier > marginal {
		return math.Inf(1)
	}
	return r.search.cost(winner, refereeSeeds)
}

// optimum tries every combination. It drops one only when it misses a requirement, or
// is over three standard errors behind the best.
func (r referee) optimum(b *testing.B) float64 {
	all := slicex.Map(slices.Collect(r.space.All()), r.search.trial)
	r.search.runTo(b.Context(), 1, all...)
	r.sort(all, nil)
	var best *trial
	for _, next := range all {
		inTheRunning := func(next *trial) bool {
			if next.Seeds() < refereeSeeds {
				return r.grade(next).tier <= marginal &&
					(best == nil || r.search.gap(next, best) <= 3*r.standardError(next, best))
			}
			return r.grade(next).tier == safe && (best == nil || r.search.gap(next, best) < 0)
		}
		if r.search.runWhile(b.Context(), next, refereeSeeds, inTheRunning) {
			best = next
		}
	}
	require.NotNil(b, best)
	return r.search.cost(best, refereeSeeds)
}

// BenchmarkAgainstExhaustive gives a search a tenth of the combinations, and compares its winner with the best of all.
func BenchmarkAgainstExhaustive(b *testing.B) {
	const forNeighbours = 12 // candidates that are tried around the finalists, after the search
	for _, name := range []string{"herd", "outage", "rate-limit"} {
		b.Run(name, func(b *testing.B) {
			file := "testdata/" + name + ".yaml"
			for b.Loop() {
				r := newReferee(b, file)
				optimum, tenth := r.optimum(b), int(r.space.Size()/10)
				var gaps []float64
				var within, candidates, runs int
				for seed := range uint64(benchSeeds) {
					result := runBriefly(b, openProblem(b, seed+1, tunespec.Tune{}, file), Options{Trials: tenth - forNeighbours})
					gap := r.objective(b, result)/optimum - 1
					if gap <= 0.05 && result.Candidates <= tenth {
						within++
					}
					gaps, candidates, runs = append(gaps, math.Round(1000*gap)/10), max(candidates, result.Candidates), max(runs, result.Simulated)
				}
				b.Logf("optimum %.4g of %.0f combinations; percent over it, by seed: %v", optimum, r.space.Size(), gaps)
				b.ReportMetric(float64(within), "of-10-within-5%")
				b.ReportMetric(float64(candidates), "most-candidates")
				b.ReportMetric(float64(runs), "most-runs")
				assert.GreaterOrEqual(b, within, 9)
			}
		})
	}
}

// BenchmarkAgainstRandom gives random search the same trials, the same use of seeds and the same proof.
func BenchmarkAgainstRandom(b *testing.B) {
	const file, trials, seeds = "testdata/six-settings.yaml", 240, 7
	for b.Loop() {
		r := newReferee(b, file)
		var ours, theirs []float64
		wins := 0
		for seed := range uint64(seeds) {
			found := func(strategy optimizer.Strategy) float64 {
				result := runBriefly(b, openProblem(b, seed+1, tunespec.Tune{}, file), Options{Trials: trials, Strategy: strategy})
				return r.objective(b, result)
			}
			ours, theirs = append(ours, found(nil)), append(theirs, found(optimizer.Random))
			if ours[seed] < theirs[seed] {
				wins++
			}
		}
		b.Logf("p99 by seed: search %.3g, random %.3g", ours, theirs)
		median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[seeds/2] }
		b.ReportMetric(float64(wins), "wins-of-7")
		b.ReportMetric(median(ours), "search-p99-s")
		b.ReportMetric(median(theirs), "random-p99-s")
		assert.Less(b, median(ours), median(theirs))
	}
}
