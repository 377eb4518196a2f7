package wording_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

const someHang = `
duration: 20s
load: {rate: 25/s}
upstreams: {primary: {latency: 100ms, faults: [{kind: timeout, probability: 3%}]}}
`

func TestALowerBoundIsNotRanked(t *testing.T) {
	results := resultstest.SimulateText(t, someHang+"policies: {limited: [timeout: 60s], none: []}\nexpect: {limited: [p99 > none.p99]}")
	s := &results.Scenarios[0]
	assert.Empty(t, compare.Rank(s, metrics.P99).Leaders)
	assert.NotRegexp(t, `[*=] ?≥`, resultstest.Prose(t, results))
	assert.Contains(t, s.Expectations[0].Measured(), "the figure of none is only a lower bound")
	assert.False(t, results.Passed)
	assert.Contains(t, resultstest.Report(t, results, reports.CSV), ",p99 p999 max elapsed\n")
}

func TestEveryFormatSaysWhenNothingWasJudged(t *testing.T) {
	skipped := resultstest.Among(resultstest.MadeUp("p", resultstest.RunsOf(metrics.OKP99, 1)...))
	skipped.Expectations = []document.Expectation{{Policy: "q", Text: "herd == 0", Status: document.NotJudged}}
	for _, results := range []*reports.Results{resultstest.Of(skipped), resultstest.Of(resultstest.Among(skipped.Policies...))} {
		assert.True(t, results.Passed)
		for _, format := range []reports.Format{reports.Table, reports.Markdown, reports.JUnit, reports.HTML} {
			assert.Contains(t, resultstest.Report(t, results, format), "NOTHING JUDGED", format)
			assert.NotContains(t, resultstest.Report(t, results, format), "PASSED", format)
		}
		assert.Contains(t, resultstest.Report(t, results, reports.JSON), `"judged": 0`)
		assert.Regexp(t, `judged_expectations,lower_bounds\n.*,0,\n`, resultstest.Report(t, results, reports.CSV))
	}
}

func TestTheHeadlineSaysWhatTheFiguresSay(t *testing.T) {
	policy := func(name string, success metrics.Value, metric metrics.Name, value metrics.Value) reports.Policy {
		return resultstest.MadeUp(name, metrics.Values{metrics.SuccessRate: success, metric: value}, metrics.Values{metrics.SuccessRate: success, metric: value})
	}
	for want, s := range map[string]*reports.Scenario{
		`"c" succeeded most often (100% against 50% for "now"), with quicker successes (ok_p99 1s against 3s).`: resultstest.Among(
			policy("now", 0.5, metrics.OKP99, 3), policy("b", 0.9, metrics.OKP99, 1), policy("c", 1, metrics.OKP99, 1)),
		`"b" and "c" tie for the best success rate (100%, against 50% for "now").`: resultstest.Among(
			policy("now", 0.5, metrics.OKP99, 1), policy("b", 1, metrics.OKP99, 1), policy("c", 1, metrics.OKP99, 1)),
		"at the cost of slower first tokens (ttft_p99 30s against 7s)": resultstest.Among(policy("a", 0.5, metrics.TTFTP99, 7), policy("b", 1, metrics.TTFTP99, 30)),
		"at the cost of a later finish (elapsed 300s against 60s)":     resultstest.Among(policy("a", 0.5, metrics.Elapsed, 60), policy("b", 1, metrics.Elapsed, 300)),
		"at no clear cost": resultstest.Among(policy("a", 0.5, metrics.Amplification, 0.93), policy("b", 0.9, metrics.Amplification, 0.96)),
	} {
		assert.Contains(t, wording.Answer(s), want)
	}
}

func TestRunsThatDidNotRecoverAreCounted(t *testing.T) {
	p := resultstest.MadeUp("p", resultstest.RunsOf(metrics.Recovery, 1, metrics.NoData(), 1, metrics.NoData(), 1)...)
	p.NoData[metrics.Recovery] = metrics.NeverRecovered
	prose := resultstest.Prose(t, resultstest.Of(resultstest.Among(p)))
	assert.Contains(t, prose, `"p" did not recover in 2 of 5 runs`)
	assert.NotContains(t, prose, "never recovered")
}

func TestAnIntervalStaysWithinWhatIsPossible(t *testing.T) {
	assert.Equal(t, "(0s–7s)", wording.IntervalText(2, metrics.Interval{Low: 0, High: 7}, metrics.Seconds))
	assert.Equal(t, "(97%–100%)", wording.IntervalText(0.99, metrics.Interval{Low: 0.97, High: 1}, metrics.Share))
	assert.Equal(t, "±1s", wording.IntervalText(2, metrics.Interval{Low: 1, High: 3}, metrics.Seconds))
}

func TestEnginesDoNotDisagreeOnAPercentileOfAFewCalls(t *testing.T) {
	agree := func(calls int, metric metrics.Name) bool {
		text := fmt.Sprintf("load: {calls: %d}\nupstreams: {primary: {latency: {p50: 1s, p99: 2s}}}\npolicies: {p: []}", calls)
		results := resultstest.Of(&resultstest.SimulateText(t, text).Scenarios[0], &resultstest.SimulateText(t, text).Scenarios[0])
		results.Scenarios[0].Engine = document.Live
		results.Scenarios[0].Policies[0].Metrics[metric] *= 2
		return compare.AgreementAt(results, 1).Agree()
	}
	assert.True(t, agree(200, metrics.OKP99))
	assert.False(t, agree(200, metrics.OKP50))
	assert.False(t, agree(2000, metrics.OKP99))
}

func TestWithNoNoiseRunsOnlyALargeGapCounts(t *testing.T) {
	many := func(rate metrics.Value) metrics.Values {
		return metrics.Values{metrics.SuccessRate: rate, metrics.Calls: 1e6}
	}
	near := resultstest.Among(resultstest.MadeUp("a", many(0.60)), resultstest.MadeUp("b", many(0.65)))
	assert.Len(t, compare.Rank(near, metrics.SuccessRate).Leaders, 2)
	far := resultstest.Prose(t, resultstest.Of(resultstest.Among(resultstest.MadeUp("a", many(0.6)), resultstest.MadeUp("b", many(0.9)))))
	assert.Contains(t, far, "clearly ahead in this one run")
	assert.NotContains(t, far, "beyond noise")

	for i, rate := range []metrics.Value{0.60, 0.65} {
		near.Policies[i].Noise = document.Noise{
			Seeds: []uint64{1, 2, 3, 4}, Metrics: map[metrics.Name][]metrics.Value{metrics.SuccessRate: slices.Repeat([]metrics.Value{rate}, 4)},
		}
	}
	assert.Len(t, compare.Rank(near, metrics.SuccessRate).Leaders, 1, "other seeds show the same gap")
}

func TestTheSummaryRanksByDowntimeAgainstTheBudget(t *testing.T) {
	scenario := func(name string) *reports.Scenario {
		s := resultstest.Among(resultstest.MadeUp("now", resultstest.RunsOf(metrics.Downtime, 648)...), resultstest.MadeUp("next", resultstest.RunsOf(metrics.Downtime, 1)...))
		s.Name, s.SLO = name, 0.999
		return s
	}
	results := resultstest.Of(scenario("a"), scenario("b"))
	assert.Regexp(t, `Downtime over all scenarios policy downtime of monthly budget .* next \* 2s 0.0772% now 1296s 50%`, resultstest.Prose(t, results))
	assert.Contains(t, resultstest.Report(t, results, reports.HTML), "Downtime over all scenarios")
}

func TestAnswers(t *testing.T) {
	good := func() metrics.Values { return metrics.Values{"success_rate": 0.99, "ok_p99": 2, "amplification": 1.5} }
	invalid := resultstest.Among(resultstest.MadeUp("a", good()), resultstest.MadeUp("b", metrics.Values{"success_rate": 0.1}))
	invalid.Valid = false
	for want, s := range map[string]*reports.Scenario{
		`"a" succeeded in 99% of its calls, had an ok_p99 of 2s and sent 1.5× as many attempts as calls.`: resultstest.Among(resultstest.MadeUp("a", good())),
		`"a" and "b" tie on success rate (99%), and none is clearly ahead on latency or attempts.`:        resultstest.Among(resultstest.MadeUp("a", good()), resultstest.MadeUp("b", good())),
		`"b" succeeded most often (99% against 60% for "a"), with fewer attempts (amplification 1.5 against 4) ` +
			`but slower successes (ok_p99 2s against 100ms). "a" caused a herd and a collapse.`: resultstest.Among(
			resultstest.MadeUp("a", metrics.Values{"success_rate": 0.6, "ok_p99": 0.1, "amplification": 4, "herd": 1, "collapse": 1}), resultstest.MadeUp("b", good())),
		"No call succeeded under any policy.":         resultstest.Among(resultstest.MadeUp("a", resultstest.RunsOf("success_rate", 0)...), resultstest.MadeUp("b", resultstest.RunsOf("success_rate", 0)...)),
		"The run is invalid, so no policy is ranked.": invalid,
	} {
		assert.Equal(t, want, wording.Answer(s))
	}
}

func TestEnginesAgreeWithinTheirLimits(t *testing.T) {
	both := func(metric metrics.Name, live, sim metrics.Value) *reports.Results {
		const calls = 1e7 // so many that no gap is put down to the size of the sample
		results := resultstest.Of(resultstest.Among(resultstest.MadeUp("p", metrics.Values{metrics.Calls: calls, metric: live})), resultstest.Among(resultstest.MadeUp("p", metrics.Values{metrics.Calls: calls, metric: sim})))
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
		assert.Contains(t, resultstest.Prose(t, both(c.metric, c.live, c.near)), "The engines agree", c.metric)
		assert.Contains(t, resultstest.Prose(t, both(c.metric, c.live, c.tooFar)), "The engines DISAGREE on "+string(c.metric)+" of p.")
	}
	invalid := both("herd", 1, 1)
	invalid.Scenarios[0].Valid = false
	assert.False(t, compare.AgreementAt(invalid, 1).Agree())
	assert.Nil(t, compare.AgreementAt(invalid, 0))
}

func TestAgreementMentionsABurstOnlyWhereOneOverflowed(t *testing.T) {
	for name, mentioned := range map[string]bool{"thundering-herd": true, "dead-primary": false} {
		s := resultstest.Simulate(t, resultstest.Case(t, name)).Scenarios[0]
		results := resultstest.Of(&s, &s)
		results.Scenarios[0].Engine = document.Live
		if statement := wording.AgreementStatement(compare.AgreementAt(results, 1)); mentioned {
			assert.Contains(t, statement, "A live burst takes some milliseconds")
		} else {
			assert.NotContains(t, statement, "burst")
		}
	}
}

func TestManyMoreFailuresAreNoTieHoweverFewTheSeeds(t *testing.T) {
	answer := func(calls, a, b metrics.Value) string {
		return wording.Answer(resultstest.Among(
			resultstest.MadeUp("a", metrics.Values{metrics.SuccessRate: a, metrics.Calls: calls}, metrics.Values{metrics.SuccessRate: a - 0.0004, metrics.Calls: calls}),
			resultstest.MadeUp("b", metrics.Values{metrics.SuccessRate: b, metrics.Calls: calls}, metrics.Values{metrics.SuccessRate: b, metrics.Calls: calls})))
	}
	assert.Contains(t, answer(50_000, 0.993, 1), `"b" succeeded most often`)
	assert.Contains(t, answer(5000, 0.993, 1), "too few runs to tell which policy succeeds most often")
	assert.Contains(t, answer(50_000, 0.993, 0.997), "too few runs to tell which policy succeeds most often")
}

func TestAGapOfUnknownNoiseIsNotHidden(t *testing.T) {
	live := func(success metrics.Value) *reports.Scenario {
		policy := func(name string, success, amplification metrics.Value) reports.Policy {
			return resultstest.MadeUp(name, metrics.Values{metrics.SuccessRate: success, metrics.Amplification: amplification})
		}
		s := resultstest.Among(policy("a", success, 1.95), policy("b", 0.9, 2.24))
		s.Engine = document.Live
		return s
	}
	assert.Contains(t, wording.Answer(live(0.5)), `for "a"), perhaps with more attempts (amplification 2.24 against 1.95); use --runs 10 to tell.`)
	assert.Contains(t, wording.Answer(live(0.9)), "too few runs to rank them on amplification (1.95 to 2.24)")
	assert.Contains(t, resultstest.Prose(t, resultstest.Of(live(0.83), live(0.83))), "? too few runs to tell which is best; use --runs 10")

	// The simulator shows no such gap, which does not disprove the live one.
	s := live(0.5)
	s.Policies[0].Metrics[metrics.Amplification] = 1.89
	for i := range s.Policies {
		s.Policies[i].Noise = document.Noise{Seeds: []uint64{1, 2, 3, 4, 5}, Metrics: map[metrics.Name][]metrics.Value{metrics.Amplification: {1.9, 2, 2.1, 2, 1.9}}}
	}
	assert.Contains(t, wording.Answer(s), "perhaps with more attempts (amplification 2.24 against 1.89)")
}

func TestAWorseFigureNeverTiesWhereABetterOneIsBehind(t *testing.T) {
	policy := func(name string, values ...metrics.Value) reports.Policy {
		return resultstest.MadeUp(name, resultstest.RunsOf(metrics.Cost, values...)...)
	}
	s := resultstest.Among(policy("steady", 12, 12, 12), policy("erratic", 10, 13, 16), policy("best", 10, 10, 10), policy("close", 9, 11, 13))
	ranking := compare.Rank(s, metrics.Cost)
	assert.Equal(t, compare.Unmarked, ranking.Mark(s.Policy("erratic")))
	assert.Contains(t, wording.Answer(s), `"best" and "close" had the smallest bill (cost $10 to $11, against $12)`)
}

func TestOneAttemptIsNotPlural(t *testing.T) {
	s := resultstest.Among(resultstest.MadeUp("client", metrics.Values{metrics.Attempts: 1}))
	assert.Equal(t, `"client" sent 1 attempt, which could not be matched to calls.`, wording.Answer(s))
}

func TestARunWithNoDataIsNotCountedAmongThoseWithAVerdict(t *testing.T) {
	results := resultstest.LonePolicy(resultstest.RunsOf(metrics.Herd, 1, metrics.NoData(), metrics.NoData(), 0)...)
	assert.Contains(t, resultstest.Prose(t, results), "caused a herd in 1 of 4 runs")
}

func TestExtraAttemptsAtAnUpstreamWithNoLimitAreQualified(t *testing.T) {
	const scenario = "duration: 6s\nload: {rate: 20/s}\nupstreams: {primary: {%s faults: [{status: 503, probability: %s}]}}\n" +
		"policies: {none: [], eager: [retry: {base_delay: 1ms}]}"
	for _, c := range []struct {
		limit, errors string
		qualified     bool
	}{{"", "40%", true}, {"", "100%", true}, {"", "1%", false}, {"capacity: {workers: 100},", "40%", false},
		{"phases: [{at: 0s, goodput: 5/s}],", "40%", false}} {
		prose := resultstest.Prose(t, resultstest.SimulateText(t, fmt.Sprintf(scenario, c.limit, c.errors)))
		assert.Equal(t, c.qualified, strings.Contains(prose, "sets no capacity or rate_limit for primary"), c)
	}
}
