package reports_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/compare"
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
		"a steady gap under shared luck": {"success_rate", values{0.71, 0.91, 0.52}, values{0.70, 0.90, 0.51}, compare.Better},
		"a gap that comes and goes":      {"success_rate", values{0.75, 0.88, 0.56}, values{0.70, 0.90, 0.51}, compare.Tie},
		"one call in each of two runs":   {"success_rate", values{1, 1}, values{0.999, 0.999}, compare.Tie},
		"equal runs":                     {"ok_p99", values{1, 2}, values{1, 2}, compare.Tie},
		"finer than a histogram":         {"ok_p99", values{1, 1, 1}, values{1.01, 1.01, 1.01}, compare.Tie},
		"one run, counts that are close": {"success_rate", values{0.72}, values{0.70}, compare.Tie},
		"one run, counts that are not":   {"success_rate", values{0.70}, values{0.85}, compare.Worse},
		"one run, a few more attempts":   {"amplification", values{1.05}, values{1}, compare.Tie},
		"one run, many more attempts":    {"amplification", values{1.2}, values{1}, compare.Worse},
		"one run, no clear margin":       {"ok_p99", values{1}, values{1.2}, compare.Tie},
		"one run, a clear margin":        {"ok_p99", values{1}, values{2.1}, compare.Better},
		"no data":                        {"ok_p99", values{metrics.NoData()}, values{1}, compare.Incomparable},
	} {
		s := among(madeUp("a", runsOf(c.metric, c.a...)...), madeUp("b", runsOf(c.metric, c.b...)...))
		assert.Equal(t, c.want, compare.Policies(s, &s.Policies[0], &s.Policies[1], c.metric).Standing, why)
	}
}

func TestTheMarginIsThePairedInterval(t *testing.T) {
	s := among(madeUp("a", runsOf("cost", 110, 212, 314)...), madeUp("b", runsOf("cost", 100, 200, 300)...))
	assert.InDelta(t, 11.4602, float64(compare.Policies(s, &s.Policies[0], &s.Policies[1], "cost").Margin), 1e-4)
}

func TestAFewMillisecondsAreATieOnlyWhenLive(t *testing.T) {
	s := among(madeUp("a", runsOf("ok_p99", 0.005, 0.005)...), madeUp("b", runsOf("ok_p99", 0.015, 0.015)...))
	assert.Len(t, compare.Rank(s, "ok_p99").Leaders, 1)
	s.Engine = document.Live
	assert.Len(t, compare.Rank(s, "ok_p99").Leaders, 2)
}

func TestTheLuckiestOfManyEqualPoliciesIsSeldomPutAhead(t *testing.T) {
	const trials = 300
	r, claims := rand.New(rand.NewPCG(1, 1)), 0
	for range trials {
		var field []reports.Policy
		for i := range 8 {
			rates := make([]metrics.Value, 5)
			for run := range rates {
				rates[run] = metrics.Value(0.7 + 0.02*r.NormFloat64())
			}
			field = append(field, madeUp(fmt.Sprint(i), runsOf("success_rate", rates...)...))
		}
		if len(compare.Rank(among(field...), "success_rate").Behind) > 0 {
			claims++
		}
	}
	assert.LessOrEqual(t, claims, trials/20)
}

func TestFailingFastWinsNothing(t *testing.T) {
	s := among(
		madeUp("fails-fast", metrics.Values{"success_rate": 0.2, "ok_p99": 0.01, "amplification": 0.2}),
		madeUp("slow", metrics.Values{"success_rate": 1, "ok_p99": 3, "amplification": 1.5}),
		madeUp("quick", metrics.Values{"success_rate": 0.999, "ok_p99": 1, "amplification": 2}),
	)
	latency := compare.Rank(s, "ok_p99")
	assert.Equal(t, compare.Unmarked, latency.Mark(&s.Policies[0]))
	assert.Equal(t, compare.Best, latency.Mark(&s.Policies[2]))
	assert.Equal(t, compare.Tied, compare.Rank(s, "success_rate").Mark(&s.Policies[1]))
	assert.Equal(t, `"slow" and "quick" tie for the best success rate (99.9% to 100%, which one run cannot tell apart, `+
		`against 20% for "fails-fast"); of these, `+
		`"quick" had the quickest successes (ok_p99 1s against 3s), and "slow" had the fewest attempts (amplification 1.5 against 2).`, wording.Answer(s))
}

func TestAnswers(t *testing.T) {
	good := func() metrics.Values { return metrics.Values{"success_rate": 0.99, "ok_p99": 2, "amplification": 1.5} }
	invalid := among(madeUp("a", good()), madeUp("b", metrics.Values{"success_rate": 0.1}))
	invalid.Valid = false
	for want, s := range map[string]*reports.Scenario{
		`"a" succeeded in 99% of its calls, had an ok_p99 of 2s and sent 1.5× as many attempts as calls.`: among(madeUp("a", good())),
		`"a" and "b" tie on success rate (99%), and none is clearly ahead on latency or attempts.`:        among(madeUp("a", good()), madeUp("b", good())),
		`"b" succeeded most often (99% against 60% for "a"), with fewer attempts (amplification 1.5 against 4) ` +
			`but slower successes (ok_p99 2s against 100ms). "a" caused a herd and a collapse.`: among(
			madeUp("a", metrics.Values{"success_rate": 0.6, "ok_p99": 0.1, "amplification": 4, "herd": 1, "collapse": 1}), madeUp("b", good())),
		"No call succeeded under any policy.":         among(madeUp("a", runsOf("success_rate", 0)...), madeUp("b", runsOf("success_rate", 0)...)),
		"The run is invalid, so no policy is ranked.": invalid,
	} {
		assert.Equal(t, want, wording.Answer(s))
	}
}

func TestEnginesAgreeWithinTheirLimits(t *testing.T) {
	both := func(metric metrics.Name, live, sim metrics.Value) *reports.Results {
		const calls = 1e7 // so many that no gap is put down to the size of the sample
		results := resultsOf(among(madeUp("p", metrics.Values{metrics.Calls: calls, metric: live})), among(madeUp("p", metrics.Values{metrics.Calls: calls, metric: sim})))
		results.Scenarios[0].Engine = document.Live
		return results
	}
	for _, c := range []struct {
		metric             metrics.Name
		live, near, tooFar metrics.Value
	}{
		{"success_rate", 0.9, 0.92, 0.921}, {"amplification", 2, 1.9, 1.89}, {"ok_p50", 0.02, 0.005, 0.004},
		{"ok_p99", 2, 1.8, 1.79}, {"ok_p99", metrics.NoData(), metrics.NoData(), 1}, {"herd", 1, 1, 0}, {"collapse", 0, 0, 1},
	} {
		assert.Contains(t, proseOf(t, both(c.metric, c.live, c.near)), "The engines agree", c.metric)
		assert.Contains(t, proseOf(t, both(c.metric, c.live, c.tooFar)), "The engines DISAGREE on "+string(c.metric)+" of p.")
	}
	invalid := both("herd", 1, 1)
	invalid.Scenarios[0].Valid = false
	assert.False(t, compare.AgreementAt(invalid, 1).Agree())
	assert.Nil(t, compare.AgreementAt(invalid, 0))
}

func TestAgreementMentionsABurstOnlyWhereOneOverflowed(t *testing.T) {
	for name, mentioned := range map[string]bool{"thundering-herd": true, "dead-primary": false} {
		s := simulateFile(t, name).Scenarios[0]
		results := resultsOf(&s, &s)
		results.Scenarios[0].Engine = document.Live
		if statement := wording.AgreementStatement(compare.AgreementAt(results, 1)); mentioned {
			assert.Contains(t, statement, "A live burst takes some milliseconds")
		} else {
			assert.NotContains(t, statement, "burst")
		}
	}
}
