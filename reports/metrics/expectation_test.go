package metrics_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

var names = metrics.Vocabulary{
	Policies: []string{"rival", "v1.2"}, Upstreams: []string{"primary", "backup"}, Classes: []string{"chat", "batch"},
}

var (
	own = &metrics.Summary{
		Metrics: metrics.Values{
			"calls": 100, "success_rate": 0.674, "p99": 0.25, "amplification": 0.1 + 0.2, "peak_rps": 100, "cost": 2.5, "herd": 0,
			"outcome(503)": 3, "ok_p99": metrics.NoData(),
		},
		Classes: map[string]metrics.Values{"chat": {"p99": 2}},
		Spans:   map[string]metrics.Values{"1.5s..1m": {"calls": 7}},
	}
	rival = &metrics.Summary{
		Metrics: metrics.Values{"calls": 100, "p99": 0.5, "p50": 0.1, "success_rate": metrics.NoData()},
		Spans:   map[string]metrics.Values{"1.5s..1m": {"calls": 7}},
	}
)

var judgements = map[string]bool{
	"success_rate >= 67.4%": true, "success_rate > 67.4%": false, "success_rate == 0.674": true, "Success-Rate ≥ 67%": true,
	"p99 < 250ms": false, "p99<=0.25s": true, "p99(chat) > 1s": true, "calls(1500ms..60s) = 7": true,
	"amplification == 0.3": true, "amplification < 1.2x": true, "peak_rps <= 6000/m": true, "cost < $2.50": false, "herd == 0": true,
	"calls between 100 and 200": true, "calls between 0 and 100": true, "calls BETWEEN 101 AND 200": false, "calls between 0 and 99": false,
	"outcome(503) == 3": true, "outcome(timeout) == 0": true,
	"p99 < rival.p99": true, "p99 < 0.5 * rival.p99": false, "p99 <= 50% * v1.2.p99": true, "p99 > 2 × rival.p50": true,
	"calls(1.5s..1m) == v1.2.calls(1.5s..1m)": true,
	// No data fails, whichever way the claim points.
	"ok_p99 < 1s": false, "ok_p99 >= 0": false, "ok_p99 == 0": false, "ok_p99 between 0 and 1h": false, "p99(batch) < 1h": false,
	"success_rate > rival.success_rate": false, "success_rate <= rival.success_rate": false, "outcome(503, batch) == 0": false,
}

var mistakes = map[string]string{
	"":                             "not an expectation",
	"p99 != 1s":                    "not an expectation",
	"p99 <":                        "not an expectation",
	"success_rat > 99%":            `did you mean "success_rate"?`,
	"p99 < 250":                    "needs a unit",
	"success_rate > 99":            "did you mean 99%?",
	"calls > NaN":                  "not a number",
	"calls > 1,000":                "comma",
	"calls between 5":              "both ends",
	"calls between 5 and 1":        "range is empty",
	"p99 < rivel.p99":              `did you mean "rival"?`,
	"p99 < rival.p98":              "unknown metric",
	"p99 < rival.calls":            "different units",
	"attempts(bakup) == 0":         `did you mean "backup"?`,
	"calls(5s..1s) == 0":           "span is empty",
	"recovery(primary) < 1s":       "not measured by upstream",
	"outcome == 0":                 "needs an outcome",
	"outcome(timout) == 0":         `did you mean "timeout"?`,
	"p99 < 1s and p50 < 100ms":     "not a duration",
	"success_rate > 99% and p99<1": "not a share",
}

func TestExpectationsAreJudged(t *testing.T) {
	for text, passes := range judgements {
		e, err := metrics.ParseExpectation(text, names)
		require.NoError(t, err, text)
		assert.Equal(t, passes, e.Judge(own, rival).Passed, text)
	}
}

func TestMistakesInExpectationsAreExplained(t *testing.T) {
	for text, remedy := range mistakes {
		_, err := metrics.ParseExpectation(text, names)
		assert.ErrorContains(t, err, remedy, text)
	}
}

func FuzzParseExpectation(f *testing.F) {
	for text := range judgements {
		f.Add(text)
	}
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := metrics.ParseExpectation(text, names)
		if err != nil {
			return
		}
		require.False(t, math.IsNaN(e.Bound) || math.IsInf(e.Bound, 0) || math.IsInf(e.Upper, 0), "%+v", e)
		for _, ref := range e.Refs() {
			again, err := metrics.ParseRef(ref.String(), names)
			require.NoError(t, err)
			require.Equal(t, ref.String(), again.String())
		}
		require.False(t, e.Judge(&metrics.Summary{}, &metrics.Summary{}).Passed, "it passed on no data")
	})
}

func TestValuesAreWrittenForPeople(t *testing.T) {
	for want, got := range map[string]string{
		"97.3%": metrics.Share.Format(0.97312), "99.996%": metrics.Share.Format(0.99996), "100%": metrics.Share.Format(1),
		"850ms": metrics.Seconds.Format(0.85), "1s": metrics.Seconds.Format(0.9996), "0s": metrics.Seconds.Format(0),
		"12346/s": metrics.PerSecond.Format(12345.6), "$2.90": metrics.Dollars.Format(2.9), "$0.00123": metrics.Dollars.Format(0.001234),
		"1.20001": metrics.Ratio.FormatExactly(1.20001), "no data": metrics.Count.Format(metrics.NoData()),
	} {
		assert.Equal(t, want, got)
	}
}

// withUnfinished returns a run of 1,000 calls that took 100 ms, but for some that had not ended after 10 s.
func withUnfinished(t *testing.T, unfinished int) *metrics.Summary {
	h := newHistory(second)
	for i := range 1000 {
		if i < unfinished {
			h.call(0, 10*second, policies.Unfinished)
		} else {
			h.call(0, 100*ms, policies.OK)
		}
	}
	return h.record(t)
}

func TestOnlyWhatUnfinishedCallsCouldRaiseIsALowerBound(t *testing.T) {
	summary := withUnfinished(t, 30)
	for name, want := range map[metrics.Name]bool{
		metrics.P50: false, metrics.P99: true, metrics.Max: true, metrics.Elapsed: true, metrics.OKP99: false, metrics.SuccessRate: false,
	} {
		figure := summary.Figure(name.Ref())
		assert.Equal(t, want, figure.IsLowerBound(), name)
		assert.Equal(t, want, !figure.Exact().Known(), name)
	}
	assert.Equal(t, "≥10s", summary.Figure(metrics.P99.Ref()).Format(metrics.Seconds))
}

func TestALowerBoundProvesNothingOnEitherSide(t *testing.T) {
	hanging, slow := withUnfinished(t, 30), withUnfinished(t, 0)
	slow.Metrics[metrics.P99] = 60
	for _, c := range []struct {
		own, rival *metrics.Summary
		text       string
		passed     bool
	}{
		{slow, hanging, "p99 > other.p99", false},
		{hanging, slow, "p99 < other.p99", false},
		{hanging, hanging, "p99 == other.p99", false},
		{hanging, hanging, "p99 >= other.p99", false},
		{slow, hanging, "p99 < 7 * other.p99", true},
		{hanging, slow, "p99 > 0.1 * other.p99", true},
		{hanging, nil, "p99 between 1s and 1h", false},
		{hanging, nil, "elapsed < 1h", false},
		{hanging, nil, "p50 < 1s", true},
	} {
		e, err := metrics.ParseExpectation(c.text, metrics.Vocabulary{Policies: []string{"other"}})
		require.NoError(t, err)
		judgement := e.Judge(c.own, c.rival)
		assert.Equal(t, c.passed, judgement.Passed, c.text)
		assert.Equal(t, !c.passed, strings.Contains(judgement.Reason, "only a lower bound"), c.text)
	}
}

func TestAGuessOrAMarkedBoundPassesNoGate(t *testing.T) {
	summary := withUnfinished(t, 0)
	summary.Withhold("it would be a guess", metrics.SuccessRate)
	summary.MarkLowerBound("some were not seen", metrics.Calls)
	for text, reason := range map[string]string{"success_rate > 0%": "it would be a guess", "calls < 5000": "some were not seen"} {
		e, err := metrics.ParseExpectation(text, names)
		require.NoError(t, err)
		judgement := e.Judge(metrics.Pool([]*metrics.Summary{summary}), nil)
		assert.False(t, judgement.Passed, text)
		assert.Contains(t, judgement.Reason, reason)
	}
}

func TestImplies(t *testing.T) {
	parse := func(text string) metrics.Expectation {
		e, err := metrics.ParseExpectation(text, metrics.Vocabulary{Policies: []string{"other"}})
		require.NoError(t, err)
		return e
	}
	for _, c := range []struct {
		old  string
		now  []string
		want bool
	}{
		{"p99 < 1s", []string{"p99<1000ms"}, true},
		{"p99 < 1s", []string{"p99 <= 1s"}, false},
		{"p99 < 1s", []string{"p99 between 1ms and 900ms"}, true},
		{"p99 < 1s", []string{"p50 < 1s"}, false},
		{"p99 < 1s", nil, false},
		{"p99 between 1s and 2s", []string{"p99 > 1s", "p99 < 2s"}, true},
		{"p99 between 1s and 2s", []string{"p99 < 2s"}, false},
		{"success_rate >= 99%", []string{"success_rate >= 90%"}, false},
		{"success_rate == 100%", []string{"success_rate >= 100%"}, true},
		{"herd == 0", []string{"herd <= 0"}, true},
		{"p99 < other.p99", []string{"p99 < 0.5 * other.p99"}, true},
		{"p99 < other.p99", []string{"p99 < 2 * other.p99"}, false},
	} {
		var now []metrics.Expectation
		for _, text := range c.now {
			now = append(now, parse(text))
		}
		assert.Equal(t, c.want, metrics.Implies(now, parse(c.old)), "%+v", c)
	}
}
