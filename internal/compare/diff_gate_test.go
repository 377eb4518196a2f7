package compare_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/jsonfile"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
)

func simulateText(t *testing.T, text string) *reports.Results {
	t.Helper()
	return resultstest.Run(t, harness.Options{}, scenariotest.Parse(t, text))
}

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

func TestASofterScenarioAndWeakerExpectationsEarnNoCredit(t *testing.T) {
	const flaky = "duration: 5s\nload: {rate: 100/s}\nupstreams: {primary: {faults: [{status: 503, probability: 50%}]}}\npolicies: {p: []}\n"
	older := simulateText(t, flaky+"expect: {p: [success_rate > 30%, p99 < 1s, herd == 0]}")
	newer := simulateText(t, strings.Replace(flaky, "50%", "1%", 1)+"expect: {p: [success_rate > 10%, p99 < 900ms]}")
	d := diffOf(older, newer)
	assert.False(t, d.Passed)
	assert.Empty(t, d.ChangesThat(compare.Better))
	assert.Equal(t, compare.ScenarioChanged, standingIn(t, d, metrics.SuccessRate))
	assert.Len(t, d.Weakened, 2)
	assert.Contains(t, diffText(t, d), "test, p: success_rate > 30% became success_rate > 10% • test, p: herd == 0 was deleted")

	accepting := compare.DefaultTolerances()
	accepting.WeakerExpectations = true
	assert.True(t, compare.NewDiff(older, newer, accepting).Passed)

	other := resultstest.Simulate(t, resultstest.Case(t, "dead-primary"))
	assert.Len(t, diffOf(resultstest.Of(&older.Scenarios[0], &other.Scenarios[0]), other).Weakened, 3, "they go with their scenario")
}

func TestDiffFormats(t *testing.T) {
	d := diffOf(resultstest.LonePolicy(resultstest.RunsOf("success_rate", 0.9)...), resultstest.LonePolicy(resultstest.RunsOf("success_rate", 0.7)...))
	written := func(format reports.Format) string {
		var text strings.Builder
		require.NoError(t, writeDiff(&text, d, format))
		return text.String()
	}
	assert.Regexp(t, `(?s)Worse: made-up \(sim\).*p +success_rate +90% +70% +-20 points.*REGRESSION \(1 worse`, written(reports.Table))
	assert.Contains(t, written(reports.Markdown), "| p | success_rate | 90% | 70% | **-20 points** |")
	var decoded compare.Diff
	require.NoError(t, json.Unmarshal([]byte(written(reports.JSON)), &decoded))
	assert.Equal(t, d.Changes, decoded.Changes)
	assert.Error(t, writeDiff(&strings.Builder{}, d, reports.CSV))
}

func writeDiff(w io.Writer, diff *compare.Diff, format reports.Format) error {
	if format == reports.JSON {
		return jsonfile.Write(w, diff)
	}
	return blocks.Write(w, format, wording.Diff(diff))
}
