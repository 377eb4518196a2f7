package reports_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

var oddNames = []string{
	"<script>alert(1)</script>", "a|b", "=1+1", "ลองใหม่ที่นี่", "指数退避重试", `"a",b`, "```", "@someone",
	"red\x1b[31m\r\n\u202eend\x00", strings.Repeat("long", 40), strings.Repeat("น้ำหนัก", 12), strings.Repeat("宽", 45),
}

// withOddNames gives results in which everything that a user can name has one of the odd names.
func withOddNames(t *testing.T) *reports.Results {
	base := simulateFile(t, "everything", "duration=12s", "runs=2").Scenarios[0]
	var list []*reports.Scenario
	for _, name := range []string{oddNames[0], oddNames[len(oddNames)-1]} {
		s := base
		s.Name, s.Description, s.Command, s.Policies, s.Expectations = name, strings.Join(oddNames, " "), strings.Join(oddNames, " "), nil, nil
		s.Classes, s.Upstreams = oddNames[8:10], []document.Upstream{{Name: name}, {Name: "backup"}}
		s.Windows = []document.Window{{Upstream: oddNames[8], Label: oddNames[6], From: 1, Until: metrics.NoData()}}
		for i, name := range oddNames {
			policy := base.Policies[i%len(base.Policies)]
			policy.Name = name
			s.Policies = append(s.Policies, policy)
			s.Expectations = append(s.Expectations, document.Expectation{Policy: name, Text: "p99 < 1s", Status: document.Failed, Unit: metrics.Seconds, Value: 2, Bound: 1})
		}
		list = append(list, &s)
	}
	results := resultstest.Of(list...)
	results.Skipped = []document.Skipped{{Name: oddNames[8], Reason: oddNames[9]}}
	return results
}

// columnsOf counts as a terminal does, for the scripts in these tests.
func columnsOf(line string) (n int) {
	for _, r := range line {
		if unicode.Is(unicode.Han, r) {
			n += 2
		} else if !unicode.Is(unicode.Mn, r) {
			n++
		}
	}
	return n
}

func TestTheTableFitsAndIsHarmlessWhateverTheNames(t *testing.T) {
	text := resultstest.Report(t, withOddNames(t), reports.Table)
	for line := range strings.SplitSeq(text, "\n") {
		assert.LessOrEqual(t, columnsOf(line), 100, line)
		assert.False(t, strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }), "%q", line)
	}
	assert.Contains(t, text, `red\x1b[31m\r \u202eend\x00`)
	for _, name := range oddNames[:8] {
		assert.Regexp(t, `(?m)^`+regexp.QuoteMeta(name)+` +[*= ]*\d`, text)
	}
}

func TestFiguresStayAlignedUnderWideAndThaiNames(t *testing.T) {
	var field []reports.Policy
	for _, name := range oddNames {
		field = append(field, resultstest.MadeUp(name, metrics.Values{"success_rate": 0.5, "amplification": 7}))
	}
	widths := map[int]int{}
	for line := range strings.SplitSeq(resultstest.Report(t, resultstest.Of(resultstest.Among(field...)), reports.Table), "\n") {
		if strings.HasSuffix(line, " 7") || strings.HasSuffix(line, " amplification") {
			widths[columnsOf(line)]++
		}
	}
	assert.Equal(t, map[int]int{61: 1 + len(oddNames)}, widths)
}

func TestTheTableIsTheSameInAnEastAsianLocale(t *testing.T) {
	results := simulateFile(t, "thundering-herd")
	usual := resultstest.Report(t, results, reports.Table)
	twwidth.SetEastAsian(true) // as tablewriter does by itself under LANG=ja_JP.UTF-8
	assert.Equal(t, usual, resultstest.Report(t, results, reports.Table))
}

func TestSparklinesShareOneScaleAndAxis(t *testing.T) {
	loaded := func(name string, step float64, peaks ...int64) reports.Policy {
		p := resultstest.MadeUp(name, metrics.Values{"success_rate": 1, "peak_rps": 70})
		p.Timeline = &metrics.Timeline{Step: step, Calls: make([]int64, len(peaks)), Upstreams: map[string]metrics.UpstreamTimeline{"primary": {PeakRPS: peaks}}}
		return p
	}
	s := resultstest.Among(loaded("fine", 1, 10, 10, 10, 70, 0, 0, 30, 20), loaded("coarse", 2, 10, 40, 10, 10, 0, 20))
	s.Duration, s.Windows = 8, []document.Window{{Label: "9 calls"}, {Upstream: "primary", Label: "503", From: 4, Until: 8}}
	assert.Contains(t, resultstest.Report(t, resultstest.Of(s), reports.Table), `
Upstream load (█ is about 70/s, 2s a bar)
policy  0s      peak_rps  verdict
──────  ──────  ────────  ───────
fine    ▂█ ▄        70/s  -
coarse  ▂▅▂▂ ▃      70/s  -
        ^ ~~
~ timed fault: 503 at primary  ^ burst: 9 calls
`)
}

func TestTheFlagshipShowsTheHerdAndNothingThatDoesNotApply(t *testing.T) {
	text := resultstest.Prose(t, resultstest.Run(t, harness.Options{}, scenarioFile(t, "thundering-herd")))
	for _, part := range []string{
		`thundering-herd · simulator`, `"full-jitter" succeeded most often`, `policy success_rate ok_p50 ok_p99`, `full-jitter \* (100|99\.\d+)%`,
		`"exponential" caused a herd: its retries came back together`, `no-retry \d+ of \d+ 503: \d+`, `PASSED \(expectations: 7 passed\)$`,
	} {
		assert.Regexp(t, part, text)
	}
	assert.NotRegexp(t, `cost\b|Breakers|By class|By upstream|ttft|±|Summary|"full-jitter" caused`, strings.ReplaceAll(text, "the cost of", ""))
}

func TestEverythingThatAppliesIsShown(t *testing.T) {
	results := simulateFile(t, "everything")
	text := resultstest.Prose(t, results)
	for _, part := range []string{
		`3 runs from seed 1`, `±\d`, `peak_retry_rps cost`, `ttft_p50 ttft_p99 wasted early_retries recovery`, `By class .* chat .* batch`,
		`share of calls .* backup \d\d(\.\d)?%`, `breaker_opens false_opens time_to_open time_to_close`, `storm in 3 of 3 runs`,
		`FAILED retry: amplification < 1.2 \(measured 2\.\d+; its worst run \(2\.\d+\) replays with --seed \d+ --runs 1\)`,
		`p99\(chat\) \(measured [\d.]+s against a bound of \d+ms\)`, `Replay with: drover run everything.yaml --engine sim --seed 1 --runs 3`,
	} {
		assert.Regexp(t, part, text)
	}

	seed := regexp.MustCompile(`replays with --seed (\d+)`).FindStringSubmatch(text)[1]
	replayed := simulateFile(t, "everything", "runs=1", "seed="+seed).Scenarios[0].Policy("retry").Metrics["amplification"]
	assert.Greater(t, replayed, results.Scenarios[0].Policy("retry").Metrics["amplification"])
}

func TestAValueThatJustMissedShowsEnoughDigits(t *testing.T) {
	e := document.Expectation{Status: document.Failed, Metric: "success_rate", Unit: metrics.Share, Value: 0.98997, Bound: 0.99}
	assert.Equal(t, "measured 98.997%", e.Measured())
}

func TestTroubleIsMarkedPlainly(t *testing.T) {
	for want, change := range map[string]func(*reports.Results, *reports.Scenario){
		`INVALID: these figures measure the harness.* out of sockets.* INVALID \(`: func(_ *reports.Results, s *reports.Scenario) {
			s.Valid, s.Problems = false, []string{"out of sockets"}
		},
		`PARTIAL: the run was cut short.* PARTIAL \(`: func(r *reports.Results, s *reports.Scenario) { r.Partial, s.Partial = true, true },
		`SHARD: .* one shard of 4.* SHARD \(`:         func(r *reports.Results, _ *reports.Scenario) { r.Shard = &document.Shard{Count: 4} },
		`UNFINISHED: 5 of the 1000 calls of "p".* p 50% ≥2s`: func(_ *reports.Results, s *reports.Scenario) {
			s.Policies[0].Metrics["outcome(unfinished)"] = 5
		},
		`"p" never recovered.* p never`: func(_ *reports.Results, s *reports.Scenario) {
			s.Policies[0].NoData["recovery"] = metrics.NeverRecovered
		},
		`Recovery was not measured: under 10 calls`: func(_ *reports.Results, s *reports.Scenario) {
			s.Policies[0].NoData["recovery"] = metrics.TooFewBefore
		},
		`skipped q: herd == 0 \(q was not selected\)`: func(_ *reports.Results, s *reports.Scenario) {
			s.Expectations = []document.Expectation{{Policy: "q", Text: "herd == 0", Status: document.NotJudged, Reason: "q was not selected"}}
		},
		`Skipped scenarios • other: it needs a backup`: func(r *reports.Results, _ *reports.Scenario) {
			r.Skipped = []document.Skipped{{Name: "other", Reason: "it needs a backup"}}
		},
	} {
		results := resultstest.LonePolicy(metrics.Values{"success_rate": 0.5, "p99": 2})
		change(results, &results.Scenarios[0])
		assert.Regexp(t, want, resultstest.Prose(t, results))
	}
}

func TestWhatAMockSawLeavesOutFiguresWithNoData(t *testing.T) {
	s := resultstest.Among(resultstest.MadeUp("client", metrics.Values{"calls": 10, "attempts": 30, "amplification": 3, "futile_retries": 4, "ok_p99": metrics.NoData()}))
	s.Engine = document.Mock
	text := resultstest.Prose(t, resultstest.Of(s))
	assert.Regexp(t, `as the mock upstream saw it.* policy calls attempts amplification ─.* client 10 30 3 .*futile_retries`, text)
	assert.NotRegexp(t, `no data|NaN|ok_p99`, text)
}

func TestSeveralScenariosEndWithOneSummary(t *testing.T) {
	apart := resultstest.Run(t, harness.Options{}, scenarioFile(t, "dead-primary"), scenarioFile(t, "half-open"))
	assert.Regexp(t, `Summary \(simulator\) scenario policy success_rate .* dead-primary fallback = 100% .* storm .* half-open breaker \d+% [^━]*$`, resultstest.Prose(t, apart))

	var list []*reports.Scenario
	for i := range 3 {
		s := resultstest.Among(resultstest.MadeUp("old", metrics.Values{"success_rate": 0.5, "amplification": 3, "herd": 1}), resultstest.MadeUp("new", metrics.Values{"success_rate": 1, "amplification": 1.2}))
		s.Name, list = fmt.Sprint("scenario-", i), append(list, s)
	}
	list[2].Engine, list[2].Valid = document.Live, false
	_, summary, found := strings.Cut(resultstest.Report(t, resultstest.Of(list...), reports.Table), "Summary\n")
	require.True(t, found)
	assert.Contains(t, summary, `scenario    engine            old          new
──────────  ──────  ─────────────  ───────────
scenario-0  sim            50% 3×  * 100% 1.2×
                             herd
scenario-1  sim            50% 3×  * 100% 1.2×
                             herd
scenario-2  live           50% 3×    100% 1.2×
                    INVALID, herd      INVALID
`)
}
