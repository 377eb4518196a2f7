package compare_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

func diffOf(older, newer *reports.Results) *compare.Diff {
	return compare.NewDiff(older, newer, compare.DefaultTolerances())
}

// drawBurner passes for a layer of some kind and only uses up that kind's first draws, so the real layers get others.
type drawBurner struct{ kind string }

func (b *drawBurner) Kind() string { return b.kind }

func (*drawBurner) Build(site *policies.Site) policies.Handler {
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		for range 10 {
			call.Random(site)
		}
		return next.Do(call)
	})
}

func withOtherDraws(policy policies.Policy) policies.Policy {
	return slices.Concat(policies.Policy{&drawBurner{"retry"}, &drawBurner{"breaker"}, &drawBurner{"throttle"}, &drawBurner{"limiter"}}, policy)
}

// falseAlarms counts, over so many seeds, the claims made between policies that differ only in their draws.
type falseAlarms struct {
	winners int // the most for any one policy against its twin
	diffs   int // of the whole scenario against the twins of its policies
	// reseeded is diffs against the same policies under another seed, so that the faults and arrivals differ too.
	reseeded int
}

func countFalseAlarms(t testing.TB, name string, seeds int, withNoise bool) (found falseAlarms) {
	winners := map[string]int{}
	var previous *reports.Results
	for seed := range seeds {
		run := func(change func(policies.Policy) policies.Policy) *reports.Results {
			selection, err := scenarios.Open([]string{name}, scenarios.Options{Set: []string{fmt.Sprint("seed=", seed+1)}})
			require.NoError(t, err)
			s := selection.Scenarios[0]
			for i := range s.Policies {
				s.Policies[i].Value.Client = change(s.Policies[i].Value.Client)
			}
			if withNoise {
				return resultstest.Run(t, harness.Options{}, s)
			}
			return resultstest.Simulate(t, s)
		}
		original, twins := run(slices.Clone), run(withOtherDraws)
		if !diffOf(original, twins).Passed {
			found.diffs++
		}
		if previous != nil && !diffOf(previous, original).Passed {
			found.reseeded++
		}
		previous = original
		for i, p := range original.Scenarios[0].Policies {
			pair := original.Scenarios[0]
			pair.Policies = []reports.Policy{p, twins.Scenarios[0].Policies[i]}
			if slices.ContainsFunc(rankedMetrics, func(metric metrics.Name) bool { return len(compare.Rank(&pair, metric).Behind) > 0 }) {
				winners[p.Name]++
				found.winners = max(found.winners, winners[p.Name])
			}
		}
	}
	return found
}

// rankedMetrics are those on which the headline or the main table can name a winner.
var rankedMetrics = []metrics.Name{
	metrics.SuccessRate, metrics.OKP50, metrics.OKP99, metrics.P99, metrics.TTFTP99,
	metrics.Amplification, metrics.PeakRetryRPS, metrics.Cost, metrics.Elapsed,
}

func TestChanceNamesNoWinnerAndFailsNoDiff(t *testing.T) {
	assert.Zero(t, countFalseAlarms(t, "breakers-in-step", 4, true))
}

// These two scenarios have a tail, and a storm, that come and go with the seed.
func TestChanceFailsNoDiffOfResultsWithoutNoiseRuns(t *testing.T) {
	for name, seeds := range map[string]int{"breakers-in-step": 12, "batch-quota": 7} {
		found := countFalseAlarms(t, name, seeds, false)
		assert.Zero(t, found.diffs+found.reseeded, name)
	}
}

func TestTwinsDifferInTheirDraws(t *testing.T) {
	selection, err := scenarios.Open([]string{"thundering-herd"}, scenarios.Options{})
	require.NoError(t, err)
	s := selection.Scenarios[0]
	original := resultstest.Run(t, harness.Options{}, s).Scenarios[0]
	assert.Equal(t, compare.Best, compare.Rank(&original, metrics.SuccessRate).Mark(original.Policy("full-jitter")))
	s.Policies.Find("full-jitter").Client = withOtherDraws(s.Policies.Find("full-jitter").Client)
	twin := resultstest.Simulate(t, s).Scenarios[0]
	assert.NotEqual(t, original.Policy("full-jitter").Metrics[metrics.OKP50], twin.Policy("full-jitter").Metrics[metrics.OKP50])
}

// BenchmarkFalseAlarms prints the percentage of seeds with a false claim, for each built-in scenario.
// -benchtime sets the number of seeds, as in 200x.
func BenchmarkFalseAlarms(b *testing.B) {
	all, err := scenarios.Open([]string{"all"}, scenarios.Options{})
	require.NoError(b, err)
	for _, withNoise := range []bool{true, false} {
		for _, s := range all.Scenarios {
			b.Run(fmt.Sprintf("noise=%t/%s", withNoise, s.Name), func(b *testing.B) {
				found := countFalseAlarms(b, s.Name, b.N, withNoise)
				b.ReportMetric(100*float64(found.winners)/float64(b.N), "%winner")
				b.ReportMetric(100*float64(found.diffs)/float64(b.N), "%diff")
				b.ReportMetric(100*float64(found.reseeded)/float64(max(1, b.N-1)), "%diff-reseeded")
			})
		}
	}
}
