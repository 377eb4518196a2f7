package compare_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

func catches(older, newer *reports.Results, policy string, metric metrics.Name) bool {
	return slices.ContainsFunc(diffOf(older, newer).ChangesThat(compare.Worse), func(c compare.Change) bool { return c.Policy == policy && c.Metric == metric })
}

func independentErrors(t testing.TB, seed, runs int, set ...string) *reports.Results {
	return resultstest.Run(t, harness.Options{}, resultstest.Case(t, "independent-errors", append(set, fmt.Sprint("seed=", seed), fmt.Sprint("runs=", runs))...))
}

const (
	// With 33% errors in place of 30%, no-retry succeeds 3 points less often.
	threePointsFewer = "upstreams.primary.faults.1.probability=18%"
	// With 45.8%, three-attempts sends 1 + p + p² = 1.668 attempts a call, which is 20% more than 1.39.
	aFifthMoreAttempts = "upstreams.primary.faults.1.probability=30.8%"
)

func TestDiffCatchesRegressionsAndNotNoise(t *testing.T) {
	var same []*reports.Results
	for seed := range 4 {
		same = append(same, independentErrors(t, seed, 10))
	}
	fewer, more := independentErrors(t, 100, 10, threePointsFewer), independentErrors(t, 101, 10, aFifthMoreAttempts)
	for i, older := range same {
		for j, newer := range same {
			assert.True(t, diffOf(older, newer).Passed, "seeds %d and %d", i, j)
		}
		assert.True(t, catches(older, fewer, "no-retry", "success_rate"))
		assert.True(t, catches(older, more, "three-attempts", "amplification"))
		assert.Empty(t, diffOf(fewer, older).ChangesThat(compare.Worse))
		assert.NotEmpty(t, diffOf(fewer, older).ChangesThat(compare.ScenarioChanged))
	}
}

// BenchmarkDiffErrorRates counts, in 100 pairs of jobs with different seeds, the false alarms and the regressions caught.
func BenchmarkDiffErrorRates(b *testing.B) {
	for _, runs := range []int{1, 3, 10} {
		b.Run(fmt.Sprint("runs=", runs), func(b *testing.B) {
			for b.Loop() {
				counts := map[string]float64{}
				for pair := range 100 {
					older := independentErrors(b, 4*pair, runs)
					for name, found := range map[string]bool{
						"false-alarms":      !diffOf(older, independentErrors(b, 4*pair+1, runs)).Passed,
						"caught-3-points":   catches(older, independentErrors(b, 4*pair+2, runs, threePointsFewer), "no-retry", "success_rate"),
						"caught-20pc-extra": catches(older, independentErrors(b, 4*pair+3, runs, aFifthMoreAttempts), "three-attempts", "amplification"),
					} {
						if found {
							counts[name]++
						}
						b.ReportMetric(counts[name], name)
					}
				}
			}
		})
	}
}

func standingIn(t *testing.T, d *compare.Diff, metric metrics.Name) compare.Standing {
	t.Helper()
	i := slices.IndexFunc(d.Changes, func(c compare.Change) bool { return c.Metric == metric })
	require.GreaterOrEqual(t, i, 0, metric)
	return d.Changes[i].Standing
}

func TestDiffStandings(t *testing.T) {
	type values = []metrics.Value
	for why, c := range map[string]struct {
		metric       metrics.Name
		older, newer values
		want         compare.Standing
	}{
		"one run, a small fall":               {"success_rate", values{0.9}, values{0.89}, compare.WithinNoise},
		"one run, a large fall":               {"success_rate", values{0.9}, values{0.75}, compare.Worse},
		"two runs, a large fall":              {"success_rate", values{0.9, 0.91}, values{0.7, 0.6}, compare.Worse},
		"five runs catch more than one":       {"success_rate", values{0.90, 0.91, 0.89, 0.9, 0.9}, values{0.86, 0.87, 0.86, 0.86, 0.86}, compare.Worse},
		"unless they vary as much":            {"success_rate", values{0.95, 0.90, 0.85}, values{0.86, 0.91, 0.80}, compare.Undecided},
		"one run within the old range":        {"success_rate", values{0.9, 0.5, 0.9}, values{0.5}, compare.Undecided},
		"real, but too small to matter":       {"ok_p99", values{1, 2, 3}, values{1.1, 2.1, 3.1}, compare.Tolerated},
		"slower":                              {"ok_p99", values{1, 2, 3}, values{1.5, 2.5, 3.5}, compare.Worse},
		"one run, a tail three times as long": {"ok_p99", values{0.06}, values{0.18}, compare.Worse},
		"one run, three times the median":     {"ok_p50", values{0.06}, values{0.18}, compare.Worse},
		"one run, like some of the new ones":  {"storm", values{0}, values{1, 1, 0, 1}, compare.Undecided},
		"one run, like none of the new ones":  {"storm", values{0}, values{1, 1, 1, 1}, compare.Worse},
		"a new herd":                          {"herd", values{0}, values{1}, compare.Worse},
		"a herd in one more run":              {"herd", values{0, 1, 0, 0}, values{1, 1, 0, 0}, compare.WithinNoise},
		"a bill where there was none":         {"cost", values{0}, values{2}, compare.Worse},
		"a figure that one side has not":      {"ttft_p99", values{metrics.NoData()}, values{1}, compare.Incomparable},
	} {
		d := diffOf(resultstest.LonePolicy(resultstest.RunsOf(c.metric, c.older...)...), resultstest.LonePolicy(resultstest.RunsOf(c.metric, c.newer...)...))
		assert.Equal(t, c.want, standingIn(t, d, c.metric), why)
		assert.Equal(t, c.want != compare.Worse, d.Passed, why)
	}
}

func TestAToleranceForgivesARegression(t *testing.T) {
	older, newer := resultstest.LonePolicy(resultstest.RunsOf("success_rate", 0.9)...), resultstest.LonePolicy(resultstest.RunsOf("success_rate", 0.7)...)
	assert.True(t, compare.NewDiff(older, newer, compare.Tolerances{Success: 0.21}).Passed)
	assert.False(t, compare.NewDiff(older, newer, compare.Tolerances{Success: 0.19}).Passed)
}

func TestNothingIsBetterForFailing(t *testing.T) {
	d := diffOf(
		resultstest.LonePolicy(metrics.Values{"success_rate": 1, "p99": 2, "amplification": 3, "cost": 9, "storm": 1}),
		resultstest.LonePolicy(metrics.Values{"success_rate": 0.1, "p99": 0.01, "amplification": 1, "cost": 1, "storm": 0}))
	assert.Len(t, d.ChangesThat(compare.ByFailing), 4)

	const system = "duration: 5s\nload: {rate: 40/s}\nupstreams: {primary: {steps: [db]}, db: {faults: [{status: 503, probability: 60%}]}}\n"
	d = diffOf(resultstest.SimulateText(t, system+"policies: {p: {services: {primary: [retry: {base_delay: 1ms}]}}}"), resultstest.SimulateText(t, system+"policies: {p: []}"))
	assert.Empty(t, d.ChangesThat(compare.Better))
	assert.True(t, slices.ContainsFunc(d.ChangesThat(compare.ByFailing), func(c compare.Change) bool { return c.Upstream == "db" }))
}

func TestAVerdictOfOneRunCountsOnlyIfTheLoadChanged(t *testing.T) {
	run := func(storm, amplification metrics.Value) *reports.Results {
		return resultstest.LonePolicy(metrics.Values{"success_rate": 1, "storm": storm, "amplification": amplification, "peak_rps": 200, "peak_retry_rps": 90})
	}
	assert.Equal(t, compare.Undecided, standingIn(t, diffOf(run(0, 1.74), run(1, 1.76)), metrics.Storm))
	assert.Equal(t, compare.Worse, standingIn(t, diffOf(run(0, 1.1), run(1, 1.76)), metrics.Storm))
}

func TestNoLongerRecoveringIsARegression(t *testing.T) {
	older, newer := resultstest.LonePolicy(resultstest.RunsOf("recovery", 0)...), resultstest.LonePolicy(resultstest.RunsOf("recovery", metrics.NoData())...)
	newer.Scenarios[0].Policies[0].NoData["recovery"] = metrics.NeverRecovered
	assert.Equal(t, compare.Worse, standingIn(t, diffOf(older, newer), "recovery"))
	assert.Equal(t, compare.Better, standingIn(t, diffOf(newer, older), "recovery"))
}

func TestARecoveryOfOneRunCountsOnlyIfItCostCalls(t *testing.T) {
	run := func(recovery, downtime metrics.Value) *reports.Results {
		results := resultstest.LonePolicy(metrics.Values{"success_rate": 0.99, "recovery": recovery, "downtime": downtime})
		p := &results.Scenarios[0].Policies[0]
		p.Metrics["downtime"] = downtime
		if !recovery.Known() {
			p.NoData["recovery"] = metrics.NeverRecovered
		}
		return results
	}
	for _, slower := range []metrics.Value{6, 400, metrics.NoData()} {
		assert.Equal(t, compare.Undecided, standingIn(t, diffOf(run(1, 5), run(slower, 10)), "recovery"), slower)
		assert.Equal(t, compare.Worse, standingIn(t, diffOf(run(1, 5), run(slower, 20)), "recovery"), slower)
	}
}

func TestRefusingFewerCallsIsNoRegression(t *testing.T) {
	passes := func(success, amplification metrics.Value) bool {
		older := resultstest.LonePolicy(metrics.Values{"success_rate": 0.5, "amplification": 0.6})
		return diffOf(older, resultstest.LonePolicy(metrics.Values{"success_rate": success, "amplification": amplification})).Passed
	}
	assert.True(t, passes(0.8, 0.9))
	assert.False(t, passes(0.5, 0.9), "the attempts saved nothing")
	assert.False(t, passes(0.8, 1.5), "these are repeats")
}

func TestManyRunsShowARegressionInUnderHalfOfThem(t *testing.T) {
	inSome := func(metric metrics.Name, bad metrics.Value, some, runs int) *reports.Results {
		values := make([]metrics.Value, runs)
		for i := range some {
			values[i] = bad
		}
		results := resultstest.LonePolicy(resultstest.RunsOf(metric, values...)...)
		if some > 0 && !bad.Known() {
			results.Scenarios[0].Policies[0].NoData[metric] = metrics.NeverRecovered
		}
		return results
	}
	for metric, bad := range map[metrics.Name]metrics.Value{metrics.Collapse: 1, metrics.Recovery: metrics.NoData()} {
		for _, c := range []struct {
			before, after, runs int
			want                compare.Standing
		}{
			{0, 40, 100, compare.Worse}, {40, 0, 100, compare.Better}, {30, 40, 100, compare.WithinNoise},
			{0, 3, 100, compare.WithinNoise}, {0, 4, 10, compare.WithinNoise}, {1, 10, 10, compare.Worse}, {10, 10, 10, compare.WithinNoise},
		} {
			d := diffOf(inSome(metric, bad, c.before, c.runs), inSome(metric, bad, c.after, c.runs))
			assert.Equal(t, c.want, standingIn(t, d, metric), "%s: %+v", metric, c)
		}
	}
}

func TestDiffSaysHowTheSidesDiffer(t *testing.T) {
	older := resultstest.Simulate(t, resultstest.Case(t, "dead-primary"))
	for note, change := range map[string]func(*reports.Scenario){
		"different scenarios under the name dead-primary": func(s *reports.Scenario) { s.Fingerprint = "other" },
		"different engines, sim and then live":            func(s *reports.Scenario) { s.Engine = document.Live },
		"Policy canned has gone":                          func(s *reports.Scenario) { s.Policies = s.Policies[:2] },
		"Policy renamed is new":                           func(s *reports.Scenario) { s.Policies[0].Name = "renamed" },
		"renamed was compared with dead-primary":          func(s *reports.Scenario) { s.Name = "renamed" },
		"an expectation that held now fails":              func(s *reports.Scenario) { s.Expectations[0].Status = document.Failed },
	} {
		newer := resultstest.Simulate(t, resultstest.Case(t, "dead-primary"))
		change(&newer.Scenarios[0])
		d := diffOf(older, newer)
		assert.Contains(t, strings.Join(d.Notes, "\n"), note)
		assert.True(t, d.Passed, note)
	}
}

func TestDiffDoesNotPassOnWhatItCouldNotCompare(t *testing.T) {
	sound := resultstest.Simulate(t, resultstest.Case(t, "dead-primary"))
	for _, c := range []struct {
		spoil func(*reports.Results)
		want  error
	}{
		{func(r *reports.Results) { r.Scenarios[0].Valid = false }, compare.ErrInvalidRun},
		{func(r *reports.Results) { r.Partial = true }, compare.ErrIncomplete},
		{func(r *reports.Results) { r.Shard = &document.Shard{Count: 2} }, compare.ErrIncomplete},
		{func(r *reports.Results) { r.Scenarios[0].Policies = nil }, compare.ErrNothingCompared},
		{func(r *reports.Results) { r.Scenarios[0].Name, r.Scenarios[0].Fingerprint = "other", "other" }, compare.ErrNothingCompared},
	} {
		spoilt := resultstest.Simulate(t, resultstest.Case(t, "dead-primary"))
		c.spoil(spoilt)
		for _, d := range []*compare.Diff{diffOf(sound, spoilt), diffOf(spoilt, sound)} {
			assert.False(t, d.Passed)
			assert.ErrorIs(t, d.Err(), c.want)
			assert.Contains(t, wording.DiffConclusion(d), "NO VERDICT")
		}
	}
}
