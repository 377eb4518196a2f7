package reports_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

func diffText(t *testing.T, d *compare.Diff) string {
	var text strings.Builder
	require.NoError(t, writeDiff(&text, d, reports.Table))
	return strings.Join(strings.Fields(text.String()), " ")
}

const someHang = `
duration: 20s
load: {rate: 25/s}
upstreams: {primary: {latency: 100ms, faults: [{kind: timeout, probability: 3%}]}}
`

func TestRemovingATimeoutIsNoImprovement(t *testing.T) {
	older, newer := simulateText(t, someHang+"policies: {p: [timeout: 60s]}"), simulateText(t, someHang+"policies: {p: []}")
	d := diffOf(older, newer)
	assert.False(t, d.Passed)
	assert.Empty(t, d.ChangesThat(compare.Better))
	assert.Equal(t, compare.Unproven, standingIn(t, d, metrics.P99))
	assert.Equal(t, compare.Worse, standingIn(t, d, metrics.Unfinished))
	assert.Contains(t, diffText(t, d), "p p99 60s ≥")
	assert.True(t, diffOf(newer, older).Passed, "adding one is no regression")
	assert.True(t, diffOf(newer, newer).Passed)
}

func TestALowerBoundIsNotRanked(t *testing.T) {
	results := simulateText(t, someHang+"policies: {limited: [timeout: 60s], none: []}\nexpect: {limited: [p99 > none.p99]}")
	s := &results.Scenarios[0]
	assert.Empty(t, compare.Rank(s, metrics.P99).Leaders)
	assert.NotRegexp(t, `[*=] ?≥`, proseOf(t, results))
	assert.Contains(t, s.Expectations[0].Measured(), "the figure of none is only a lower bound")
	assert.False(t, results.Passed)
	assert.Contains(t, reportOf(t, results, reports.CSV), ",p99 p999 max elapsed\n")
}

func TestASofterScenarioAndWeakerExpectationsEarnNoCredit(t *testing.T) {
	const flaky = "duration: 5s\nload: {rate: 100/s}\nupstreams: {primary: {faults: [{status: 503, probability: 50%}]}}\npolicies: {p: []}\n"
	older := simulateText(t, flaky+"expect: {p: [success_rate > 30%, p99 < 1s, herd == 0]}")
	newer := simulateText(t, strings.Replace(flaky, "50%", "1%", 1)+"expect: {p: [success_rate > 10%, p99 < 900ms]}")
	d := diffOf(older, newer)
	assert.False(t, d.Passed)
	assert.Empty(t, d.ChangesThat(compare.Better))
	assert.Equal(t, compare.ScenarioChanged, standingIn(t, d, metrics.SuccessRate))
	assert.Len(t, d.Weakened, 2)
	assert.Contains(t, diffText(t, d), "text, p: success_rate > 30% became success_rate > 10% • text, p: herd == 0 was deleted")

	accepting := compare.DefaultTolerances()
	accepting.WeakerExpectations = true
	assert.True(t, compare.NewDiff(older, newer, accepting).Passed)

	other := simulateFile(t, "dead-primary")
	assert.Len(t, diffOf(resultsOf(&older.Scenarios[0], &other.Scenarios[0]), other).Weakened, 3, "they go with their scenario")
}

func TestEveryFormatSaysWhenNothingWasJudged(t *testing.T) {
	skipped := among(madeUp("p", runsOf(metrics.OKP99, 1)...))
	skipped.Expectations = []document.Expectation{{Policy: "q", Text: "herd == 0", Status: document.NotJudged}}
	for _, results := range []*reports.Results{resultsOf(skipped), resultsOf(among(skipped.Policies...))} {
		assert.True(t, results.Passed)
		for _, format := range []reports.Format{reports.Table, reports.Markdown, reports.JUnit, reports.HTML} {
			assert.Contains(t, reportOf(t, results, format), "NOTHING JUDGED", format)
			assert.NotContains(t, reportOf(t, results, format), "PASSED", format)
		}
		assert.Contains(t, reportOf(t, results, reports.JSON), `"judged": 0`)
		assert.Regexp(t, `judged_expectations,lower_bounds\n.*,0,\n`, reportOf(t, results, reports.CSV))
	}
}

func TestTheHeadlineSaysWhatTheFiguresSay(t *testing.T) {
	policy := func(name string, success metrics.Value, metric metrics.Name, value metrics.Value) reports.Policy {
		return madeUp(name, metrics.Values{metrics.SuccessRate: success, metric: value}, metrics.Values{metrics.SuccessRate: success, metric: value})
	}
	for want, s := range map[string]*reports.Scenario{
		`"c" succeeded most often (100% against 50% for "now"), with quicker successes (ok_p99 1s against 3s).`: among(
			policy("now", 0.5, metrics.OKP99, 3), policy("b", 0.9, metrics.OKP99, 1), policy("c", 1, metrics.OKP99, 1)),
		`"b" and "c" tie for the best success rate (100%, against 50% for "now").`: among(
			policy("now", 0.5, metrics.OKP99, 1), policy("b", 1, metrics.OKP99, 1), policy("c", 1, metrics.OKP99, 1)),
		"at the cost of slower first tokens (ttft_p99 30s against 7s)": among(policy("a", 0.5, metrics.TTFTP99, 7), policy("b", 1, metrics.TTFTP99, 30)),
		"at the cost of a later finish (elapsed 300s against 60s)":     among(policy("a", 0.5, metrics.Elapsed, 60), policy("b", 1, metrics.Elapsed, 300)),
		"at no clear cost": among(policy("a", 0.5, metrics.Amplification, 0.93), policy("b", 0.9, metrics.Amplification, 0.96)),
	} {
		assert.Contains(t, wording.Answer(s), want)
	}
}

func TestRunsThatDidNotRecoverAreCounted(t *testing.T) {
	p := madeUp("p", runsOf(metrics.Recovery, 1, metrics.NoData(), 1, metrics.NoData(), 1)...)
	p.NoData[metrics.Recovery] = metrics.NeverRecovered
	prose := proseOf(t, resultsOf(among(p)))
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
		results := resultsOf(&simulateText(t, text).Scenarios[0], &simulateText(t, text).Scenarios[0])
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
	near := among(madeUp("a", many(0.60)), madeUp("b", many(0.65)))
	assert.Len(t, compare.Rank(near, metrics.SuccessRate).Leaders, 2)
	far := proseOf(t, resultsOf(among(madeUp("a", many(0.6)), madeUp("b", many(0.9)))))
	assert.Contains(t, far, "far ahead in this one run")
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
		s := among(madeUp("now", runsOf(metrics.Downtime, 648)...), madeUp("next", runsOf(metrics.Downtime, 1)...))
		s.Name, s.SLO = name, 0.999
		return s
	}
	results := resultsOf(scenario("a"), scenario("b"))
	assert.Regexp(t, `Downtime over all scenarios policy downtime of monthly budget .* next \* 2s 0.0772% now 1296s 50%`, proseOf(t, results))
	assert.Contains(t, reportOf(t, results, reports.HTML), "Downtime over all scenarios")
}
