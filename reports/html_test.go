package reports_test

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// element is a part of a parsed page.
type element struct{ *html.Node }

func pageOf(t *testing.T, results *reports.Results) element {
	t.Helper()
	root, err := html.Parse(strings.NewReader(resultstest.Report(t, results, reports.HTML)))
	require.NoError(t, err)
	return element{root}
}

func (e element) all(selector string) (found []element) {
	for _, node := range cascadia.QueryAll(e.Node, cascadia.MustCompile(selector)) {
		found = append(found, element{node})
	}
	return found
}

func (e element) texts(selector string) (texts []string) {
	for _, found := range e.all(selector) {
		var text strings.Builder
		for node := range found.Descendants() {
			if node.Type == html.TextNode {
				text.WriteString(node.Data)
			}
		}
		texts = append(texts, strings.TrimSpace(text.String()))
	}
	return texts
}

func (e element) attributes(selector, name string) (values []string) {
	for _, found := range e.all(selector) {
		if i := slices.IndexFunc(found.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
			values = append(values, found.Attr[i].Val)
		}
	}
	return values
}

func chartTitled(title string) string { return `figure:has(h4:contains("` + title + `"))` }

// readings gives a series of a strip as it is shown on hover.
func (e element) readings(series string) []string {
	values := strings.Split(e.attributes(`data[data-name="`+series+`"]`, "value")[0], "|")
	for i := range values {
		if values[i] == "" {
			values[i] = values[i-1]
		}
	}
	return values
}

func TestHTMLLeadsWithTheAnswerAndEndsWithTheScenario(t *testing.T) {
	results := simulateFile(t, "everything")
	page, s := pageOf(t, results), &results.Scenarios[0]

	assert.Equal(t, []string{wording.Answer(s)}, page.texts(".answer"))
	assert.Equal(t, []string{wording.Conclusion(results)}, page.texts(".status.bad"))
	assert.Equal(t, []string{
		"Comparison simulator", "Settings, outermost layer first", "Expectations: " + wording.Score(s) + " simulator",
		"Who served the calls simulator, first run", "Attempts a second at primary simulator, first run", "Attempts a second at backup simulator, first run",
		"Calls lost so far simulator, first run", "Open calls simulator, first run", "Latency of successes simulator, first run", "Queue at primary simulator, first run",
		"Breaker states simulator, first run", "Breakers simulator", "Breaker health in the first run simulator",
		"Latency of successes, by percentile simulator", "Latency of all calls, by percentile simulator",
		"Outcomes by cause simulator", "Other figures simulator", "Success rate by class simulator", "By class simulator",
		"Each upstream's share of the calls simulator", "Cost simulator", "By upstream (mean of the runs) simulator",
		"The command that repeats it", "The scenario, with every default filled in",
	}, page.texts("h4"))
	code := page.texts("pre")
	assert.Equal(t, s.Command, code[0])
	assert.Contains(t, code[1], "name: everything\n")
	assert.Len(t, slices.Compact(page.attributes(".rows", "data-end")), 1, "every chart has the same time axis")
	assert.Equal(t, []string{"fault: 503 at primary"}, page.texts(chartTitled("Calls lost")+" .flag"))
	assert.Empty(t, page.texts(chartTitled("at backup")+" .flag"))
}

func TestHTMLOfSavedResultsIsTheSame(t *testing.T) {
	results := resultstest.Run(t, harness.Options{}, scenarioFile(t, "everything"), scenarioFile(t, "thundering-herd"))
	saved, err := loadText(t, resultstest.Report(t, results, reports.JSON))
	require.NoError(t, err)
	assert.True(t, resultstest.Report(t, results, reports.HTML) == resultstest.Report(t, saved, reports.HTML))
}

func TestHTMLChartsAddUpToTheFigures(t *testing.T) {
	results := simulateFile(t, "thundering-herd")
	plots := pageOf(t, results).all(chartTitled("Attempts a second") + " .plot")
	require.Len(t, plots, len(results.Scenarios[0].Policies))
	for i, p := range results.Scenarios[0].Policies {
		assert.InDelta(t, float64(p.Metrics["calls"]), plots[i].total(t, "first tries", p.Timeline.Step), 1e-6, p.Name)
		assert.InDelta(t, float64(p.Metrics["attempts"]-p.Metrics["calls"]), plots[i].total(t, "retries", p.Timeline.Step), 1e-6, p.Name)
		assert.Equal(t, plots[0].texts(".y"), plots[i].texts(".y"), "one scale")
	}
}

func TestHTMLShowsTheHerdBesideAFarHigherSpike(t *testing.T) {
	page := pageOf(t, simulateFile(t, "thundering-herd"))
	strip := func(name string) element {
		return page.all(chartTitled("Attempts a second") + ` .plot[data-name="` + name + `"]`)[0]
	}
	assert.Regexp(t, `^▲ \d{5}/s, off the scale$`, strip("immediate").texts(".flag")[0])
	assert.Empty(t, strip("exponential").texts(".flag"))
	waves := 0
	for wave := range strings.SplitSeq(strip("exponential").attributes("path.solid", "d")[0], "M") {
		if heightOf(t, wave) > 0.4 {
			waves++
		}
	}
	assert.Equal(t, 5, waves)
}

// heightOf is how far up its strip a shape reaches, from 0 to 1.
func heightOf(t *testing.T, path string) (height float64) {
	numbers := strings.Fields(strings.ReplaceAll(path, "M", " "))
	for i := 1; i < len(numbers); i += 2 {
		y, err := strconv.ParseFloat(numbers[i], 64)
		require.NoError(t, err)
		height = max(height, 1-y/999)
	}
	return height
}

func TestHTMLOfADayIsSmallAndKeepsASpike(t *testing.T) {
	results := simulateFile(t, "day")
	assert.Less(t, len(resultstest.Report(t, results, reports.HTML)), 1<<20)

	plot := pageOf(t, results).all(chartTitled("Attempts a second") + " .plot")[0]
	noon := int(12 * 3600 / results.Scenarios[0].Policies[0].Timeline.Step)
	assert.Equal(t, "3000/s", plot.readings("busiest 100 ms")[noon])
	assert.Greater(t, heightOf(t, plot.attributes("path.pale", "d")[0]), 0.8)
}

func BenchmarkHTMLOfADay(b *testing.B) {
	results := simulateFile(b, "day")
	for b.Loop() {
		require.NoError(b, reports.Write(io.Discard, results, reports.HTML))
	}
}

func TestHTMLAxisLeavesOutOnlyStragglersAndSaysSo(t *testing.T) {
	timeline := func(step float64, steps int, lastRepeats int64) *metrics.Timeline {
		none, calls := make([]int64, steps), make([]int64, steps)
		calls[0] = 1000
		repeats := append(slices.Clone(none[1:]), lastRepeats)
		seen := metrics.UpstreamTimeline{FirstTries: calls, Repeats: repeats, PeakRPS: append(slices.Clone(calls[:steps-1]), lastRepeats), PeakRetryRPS: repeats, Queue: none}
		latencies := make([]metrics.Value, steps)
		return &metrics.Timeline{Step: step, Calls: calls, Succeeded: calls, OKP50: latencies, OKP99: latencies, Upstreams: map[string]metrics.UpstreamTimeline{"api": seen}}
	}
	for lastRepeats, end := range map[int64]string{5: "10.1", 50: "101"} {
		s := resultstest.Among(resultstest.MadeUp("fine", metrics.Values{}), resultstest.MadeUp("coarse", metrics.Values{}), resultstest.MadeUp("none", metrics.Values{}))
		s.Duration, s.Upstreams = 10, []document.Upstream{{Name: "api"}}
		s.Policies[0].Timeline, s.Policies[1].Timeline = timeline(0.1, 100, 0), timeline(0.5, 200, lastRepeats)
		chart := pageOf(t, resultstest.Of(s)).all(chartTitled("Attempts a second"))[0]
		assert.Equal(t, []string{end}, chart.attributes(".rows", "data-end"))
		assert.Equal(t, []string{"0.1", "0.5"}, chart.attributes(".plot", "data-step"))
		assert.Equal(t, lastRepeats == 5, strings.Contains(chart.texts("figcaption p")[0], "after the axis ends, until 100s"))
	}
}

func TestHTMLKeepsNamesAsText(t *testing.T) {
	results := withOddNames(t)
	page := pageOf(t, results)
	assert.Len(t, page.all("script"), 1)
	names := page.texts(chartTitled("Latency of successes ") + " .name b")
	assert.Equal(t, oddNames[:8], names[:8])
	for _, control := range []string{"\x1b", "\r", "\u202e", "\x00"} {
		assert.False(t, strings.Contains(resultstest.Report(t, results, reports.HTML), control), "%q", control)
	}
}

func TestHTMLSummaryLinksToEachScenario(t *testing.T) {
	page := pageOf(t, resultstest.Simulate(t, scenarioFile(t, "everything", "runs=1"), scenarioFile(t, "thundering-herd")))
	links := page.attributes("main > .block a", "href")
	require.Len(t, links, 2)
	for i, name := range page.texts("main > .block a") {
		assert.Equal(t, []string{name}, page.texts(links[i]+" h2"))
	}
}

func TestHTMLGivesAPolicyOneLookThatNoRivalHas(t *testing.T) {
	field := func(name string, policies ...string) *reports.Scenario {
		var list []reports.Policy
		for _, policy := range policies {
			list = append(list, resultstest.MadeUp(policy, metrics.Values{"success_rate": 1}))
		}
		s := resultstest.Among(list...)
		s.Name = name
		return s
	}
	page := pageOf(t, resultstest.Of(field("one", "a", "b"), field("two", "c", "d"), field("three", strings.Split("dcbaefghijkl", "")...)))
	looks, owners := map[string]string{}, map[string]string{}
	for _, cell := range page.all("th > div:has(.marker)") {
		name, look := cell.LastChild.Data, cell.attributes(".marker", "class")[0]
		if _, seen := looks[name]; !seen {
			looks[name], owners[look] = look, name
		}
		assert.Equal(t, looks[name], look, name)
	}
	assert.Len(t, owners, 12)
}

func TestHTMLSetsTheEnginesSideBySide(t *testing.T) {
	sim := simulateFile(t, "thundering-herd").Scenarios[0]
	live := simulateFile(t, "thundering-herd", "load.rate=200/s").Scenarios[0]
	live.Engine, live.Fingerprint = document.Live, sim.Fingerprint
	page := pageOf(t, resultstest.Of(&live, &sim))

	assert.Len(t, page.all("section"), 1)
	assert.Equal(t, []string{"live engine", "simulator"}, page.texts(`.block:has(h4:contains("Comparison")) tbody th:nth-child(2)`)[:2])
	assert.Contains(t, page.texts(".warning")[0], "DISAGREE")
	for _, title := range []string{"Attempts a second", "Latency of successes "} {
		pair := page.all(".beside > div > " + chartTitled(title))
		require.Len(t, pair, 2)
		assert.Equal(t, pair[0].texts(".y"), pair[1].texts(".y"))
		assert.Equal(t, pair[0].texts(".x"), pair[1].texts(".x"))
	}
}

func TestHTMLMarksWhatCannotBeTrusted(t *testing.T) {
	for word, spoil := range map[string]func(*reports.Results){
		"INVALID":    func(r *reports.Results) { r.Scenarios[0].Valid = false },
		"PARTIAL":    func(r *reports.Results) { r.Scenarios[0].Partial = true },
		"SHARD":      func(r *reports.Results) { r.Shard = &document.Shard{Count: 2} },
		"UNFINISHED": func(r *reports.Results) { r.Scenarios[0].Policies[0].Metrics["outcome(unfinished)"] = 3 },
	} {
		results := simulateFile(t, "thundering-herd")
		spoil(results)
		page := pageOf(t, results)
		assert.Contains(t, page.texts(".warning")[0], word)
		if word == "INVALID" || word == "PARTIAL" {
			assert.Equal(t, []string{"simulator, " + word}, slices.Compact(page.texts(".tag")))
			assert.Empty(t, page.all(".best, .tied"))
		}
	}
}

func TestHTMLOfNextToNothing(t *testing.T) {
	s := resultstest.Among(resultstest.MadeUp("client", metrics.Values{"calls": 0, "attempts": 0, "success_rate": metrics.NoData()}))
	s.Engine, s.Upstreams = document.Mock, []document.Upstream{{Name: "primary"}}
	page := pageOf(t, resultstest.Of(s))
	assert.Equal(t, []string{wording.Answer(s)}, page.texts(".answer"))
	assert.Empty(t, page.all("figure"))
	assert.Equal(t, []string{"NOTHING RAN (no expectations)"}, pageOf(t, resultstest.Of()).texts(".status"))
}

func TestTheSettingsSayWhatOpensABreaker(t *testing.T) {
	for _, layer := range []string{
		"breaker", "by_class: {default: [breaker]}", "by_upstream: {primary: [breaker]}",
		"fallback: {to: [primary, {model: small, with: [by_class: {default: [breaker]}]}]}", "balance: {to: [primary, {model: small, with: [breaker]}]}",
	} {
		results := resultstest.SimulateText(t, "load: {calls: 1}\nupstreams: {primary: {}}\npolicies: {p: ["+layer+"]}")
		assert.Contains(t, resultstest.Report(t, results, reports.HTML), "failure_threshold: 5", layer)
	}
}
