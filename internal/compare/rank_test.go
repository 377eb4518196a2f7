package compare_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

func TestCompareTellsADifferenceFromNoise(t *testing.T) {
	type values = []metrics.Value
	for why, c := range map[string]struct {
		metric metrics.Name
		a, b   values
		want   compare.Standing
	}{
		"a steady gap under shared faults": {"success_rate", values{0.71, 0.91, 0.52}, values{0.70, 0.90, 0.51}, compare.Better},
		"a gap that comes and goes":        {"success_rate", values{0.75, 0.88, 0.56}, values{0.70, 0.90, 0.51}, compare.Tie},
		"one call in each of two runs":     {"success_rate", values{1, 1}, values{0.999, 0.999}, compare.Tie},
		"equal runs":                       {"ok_p99", values{1, 2}, values{1, 2}, compare.Tie},
		"finer than a histogram":           {"ok_p99", values{1, 1, 1}, values{1.01, 1.01, 1.01}, compare.Tie},
		"one run, counts that are close":   {"success_rate", values{0.72}, values{0.70}, compare.Tie},
		"one run, counts that are not":     {"success_rate", values{0.70}, values{0.85}, compare.Worse},
		"one run, a few more attempts":     {"amplification", values{1.05}, values{1}, compare.Tie},
		"one run, many more attempts":      {"amplification", values{1.2}, values{1}, compare.Worse},
		"one run, no clear margin":         {"ok_p99", values{1}, values{1.2}, compare.Undecided},
		"one run, a clear margin":          {"ok_p99", values{1}, values{2.1}, compare.Better},
		"no data":                          {"ok_p99", values{metrics.NoData()}, values{1}, compare.Incomparable},
	} {
		s := resultstest.Among(resultstest.MadeUp("a", resultstest.RunsOf(c.metric, c.a...)...), resultstest.MadeUp("b", resultstest.RunsOf(c.metric, c.b...)...))
		assert.Equal(t, c.want, compare.Policies(s, &s.Policies[0], &s.Policies[1], c.metric).Standing, why)
	}
}

func TestTheMarginIsThePairedInterval(t *testing.T) {
	s := resultstest.Among(resultstest.MadeUp("a", resultstest.RunsOf("cost", 110, 212, 314)...), resultstest.MadeUp("b", resultstest.RunsOf("cost", 100, 200, 300)...))
	assert.InDelta(t, 11.4602, float64(compare.Policies(s, &s.Policies[0], &s.Policies[1], "cost").Margin), 1e-4)
}

func TestAFewMillisecondsAreATieOnlyWhenLive(t *testing.T) {
	s := resultstest.Among(resultstest.MadeUp("a", resultstest.RunsOf("ok_p99", 0.005, 0.005)...), resultstest.MadeUp("b", resultstest.RunsOf("ok_p99", 0.015, 0.015)...))
	assert.Len(t, compare.Rank(s, "ok_p99").Leaders, 1)
	s.Engine = document.Live
	assert.Len(t, compare.Rank(s, "ok_p99").Leaders, 2)
}

func TestOneOfManyEqualPoliciesIsSeldomPutAhead(t *testing.T) {
	const trials = 300
	r, claims := rand.New(rand.NewPCG(1, 1)), 0
	for range trials {
		var field []reports.Policy
		for i := range 8 {
			rates := make([]metrics.Value, 5)
			for run := range rates {
				rates[run] = metrics.Value(0.7 + 0.02*r.NormFloat64())
			}
			field = append(field, resultstest.MadeUp(fmt.Sprint(i), resultstest.RunsOf("success_rate", rates...)...))
		}
		if len(compare.Rank(resultstest.Among(field...), "success_rate").Behind) > 0 {
			claims++
		}
	}
	assert.LessOrEqual(t, claims, trials/20)
}

func TestFailingFastWinsNothing(t *testing.T) {
	s := resultstest.Among(
		resultstest.MadeUp("fails-fast", metrics.Values{"success_rate": 0.2, "ok_p99": 0.01, "amplification": 0.2}),
		resultstest.MadeUp("slow", metrics.Values{"success_rate": 1, "ok_p99": 3, "amplification": 1.5}),
		resultstest.MadeUp("quick", metrics.Values{"success_rate": 0.999, "ok_p99": 1, "amplification": 2}),
	)
	latency := compare.Rank(s, "ok_p99")
	assert.Equal(t, compare.Unmarked, latency.Mark(&s.Policies[0]))
	assert.Equal(t, compare.Best, latency.Mark(&s.Policies[2]))
	assert.Equal(t, compare.Tied, compare.Rank(s, "success_rate").Mark(&s.Policies[1]))
	assert.Equal(t, `"slow" and "quick" tie for the best success rate (99.9% to 100%, which one run cannot tell apart, `+
		`against 20% for "fails-fast"); of these, `+
		`"quick" had the quickest successes (ok_p99 1s against 3s), and "slow" had the fewest attempts (amplification 1.5 against 2).`, wording.Answer(s))
}
