package expect_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/reports/metrics"
)

var names = expect.Vocabulary{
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
		e, err := expect.Parse(text, names)
		require.NoError(t, err, text)
		assert.Equal(t, passes, e.Judge(own, rival).Passed, text)
	}
}

func TestMistakesInExpectationsAreExplained(t *testing.T) {
	for text, remedy := range mistakes {
		_, err := expect.Parse(text, names)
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
		e, err := expect.Parse(text, names)
		if err != nil {
			return
		}
		require.False(t, math.IsNaN(e.Bound) || math.IsInf(e.Bound, 0) || math.IsInf(e.Upper, 0), "%+v", e)
		for _, ref := range e.Refs() {
			again, err := expect.ParseRef(ref.String(), names)
			require.NoError(t, err)
			require.Equal(t, ref.String(), again.String())
		}
		require.False(t, e.Judge(&metrics.Summary{}, &metrics.Summary{}).Passed, "it passed on no data")
	})
}

func TestImplies(t *testing.T) {
	parse := func(text string) expect.Expectation {
		e, err := expect.Parse(text, expect.Vocabulary{Policies: []string{"other"}})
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
		var now []expect.Expectation
		for _, text := range c.now {
			now = append(now, parse(text))
		}
		assert.Equal(t, c.want, expect.Implies(now, parse(c.old)), "%+v", c)
	}
}
