package reports_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

func (e element) strip(chart, policy string) element {
	return e.all(chartTitled(chart) + ` .plot[data-name="` + policy + `"]`)[0]
}

// total adds up a series of rates over steps of a given length.
func (e element) total(t *testing.T, series string, step float64) (count float64) {
	for _, text := range e.readings(series) {
		rate, err := strconv.ParseFloat(strings.TrimSuffix(text, "/s"), 64)
		require.NoError(t, err)
		count += rate * step
	}
	return count
}

func TestHTMLShowsWhoServedTheCalls(t *testing.T) {
	results := simulateFile(t, "everything", "runs=1")
	page := pageOf(t, results)
	for _, p := range results.Scenarios[0].Policies {
		strip := page.strip("Who served", p.Name)
		for name, figures := range p.Upstreams {
			assert.InDelta(t, float64(figures["succeeded"]), strip.total(t, "served by "+name, p.Timeline.Step), 1e-6, p.Name)
		}
		assert.InDelta(t, float64(p.Metrics["failed"]), strip.total(t, "did not succeed", p.Timeline.Step), 1e-6, p.Name)
	}
	assert.Len(t, page.strip("Who served", "failover").all("path.part0, path.part1"), 2)
}

func TestHTMLShowsTheLossOfABurstAndLiftsTheCapacity(t *testing.T) {
	results := simulateFile(t, "thundering-herd")
	page := pageOf(t, results)
	for _, p := range results.Scenarios[0].Policies {
		lost := page.strip("Calls lost", p.Name).readings("did not succeed")
		assert.Equal(t, metrics.Share.Format(p.Metrics["failed"]/p.Metrics["calls"]), lost[len(lost)-1], p.Name)
	}
	assert.Greater(t, heightOf(t, page.strip("Calls lost", "immediate").attributes("path.alarm", "d")[0]), 0.8)
	assert.Greater(t, heightOf(t, page.strip("Attempts a second", "immediate").attributes("path.limit", "d")[0]), 0.1)
}

const hanging = `
duration: 10s
load: {rate: 100/s, arrival: uniform}
upstreams:
  primary: {latency: 1ms, faults: [{kind: timeout, from: 2s, until: 7s}]}
policies:
  patient: [timeout: 6s]
  bare: [preset: openai-go, timeout: 1s]
expect:
  patient: [success_rate < 60%]
`

func TestHTMLShowsHangingCalls(t *testing.T) {
	assert.Equal(t, "500", pageOf(t, resultstest.SimulateText(t, hanging)).strip("Open calls", "patient").readings("open calls")[74])
}

func TestHTMLShadesLostCapacityAsAFault(t *testing.T) {
	results := simulateFile(t, "verdict-lost-capacity", "load.rate=10/s")
	assert.Equal(t, []document.Window{{Upstream: "primary", Label: "lost capacity", From: 20, Until: 50}}, results.Scenarios[0].Windows)
	assert.Contains(t, pageOf(t, results).texts(chartTitled("Attempts a second")+" .flag"), "fault: lost capacity")
}

func TestHTMLSpellsOutPresets(t *testing.T) {
	page := pageOf(t, resultstest.SimulateText(t, hanging))
	rows := strings.Join(page.texts(`.block:has(h4:contains("Settings")) tbody td`), "\n")
	assert.Regexp(t, `^total: 6s\nname: openai-go.*\n(.*\n)*.*max_retries: 2,`, rows)
}

func TestHTMLExplainsFailuresUnderPassed(t *testing.T) {
	results := simulateFile(t, "thundering-herd")
	assert.Regexp(t, `^PASSED means .* expected, .*the herd of "exponential"`, pageOf(t, results).texts("main > p")[0])
	assert.NotContains(t, resultstest.Report(t, simulateFile(t, "everything", "runs=1"), reports.HTML), "PASSED means")
}

func TestHTMLOfResultsWithoutTheNewerSeries(t *testing.T) {
	results := simulateFile(t, "everything", "runs=1")
	for _, p := range results.Scenarios[0].Policies {
		p.Timeline.OpenCalls = nil
		for name, seen := range p.Timeline.Upstreams {
			seen.Served = nil
			p.Timeline.Upstreams[name] = seen
		}
	}
	saved, err := loadText(t, resultstest.Report(t, results, reports.JSON))
	require.NoError(t, err)
	page := pageOf(t, saved)
	assert.Len(t, page.all(chartTitled("by result")+" .plot"), 3)
	assert.Empty(t, page.all(chartTitled("Open calls")))
}

func TestHTMLComparesCostWhereThereArePrices(t *testing.T) {
	const cost = `.block:has(h4:contains("Comparison")) td[data-column="cost"]`
	assert.Len(t, pageOf(t, simulateFile(t, "everything", "runs=1")).all(cost), 3)
	assert.Empty(t, pageOf(t, resultstest.SimulateText(t, hanging)).all(cost))
}

func TestHTMLMarksAStormAtTheUpstreamThatHadIt(t *testing.T) {
	page := pageOf(t, simulateFile(t, "services-nested-retries"))
	assert.Empty(t, page.texts(chartTitled("Attempts a second at primary")+` .name:contains("next-to-the-fault") em`))
	assert.Equal(t, []string{"storm"}, page.texts(chartTitled("Attempts a second at db")+` .name:contains("everywhere") em`))
}
