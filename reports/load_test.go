package reports_test

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"pgregory.net/rapid"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/jsonfile"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
)

func TestSavedResultsGiveTheSameReports(t *testing.T) {
	for _, options := range []harness.Options{{}, {Shard: &harness.Shard{Index: 1, Count: 2}}} {
		results := resultstest.Run(t, options, scenarioFile(t, "everything", "duration=12s", "runs=2"), scenarioFile(t, "thundering-herd"), scenarioFile(t, "dead-primary"))
		loaded, err := loadText(t, resultstest.Report(t, results, reports.JSON))
		require.NoError(t, err)
		for _, format := range textFormats {
			assert.Equal(t, resultstest.Report(t, results, format), resultstest.Report(t, loaded, format), format)
		}
	}
}

func TestJSONKeepsEachSeriesOnOneLine(t *testing.T) {
	text := resultstest.Report(t, simulateFile(t, "thundering-herd"), reports.JSON)
	assert.Regexp(t, `(?m)^ +"first_tries": \[\d+(, \d+){99,}\],$`, text)
	assert.Contains(t, text, `"text": "success_rate >= 99%"`)
}

func TestJSONLayoutChangesNoValue(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune("[]{}\", \n\\1")))
	for seed := range 200 {
		document := rapid.SliceOf(rapid.MapOfN(word, word, 0, 3)).Example(seed)
		var text strings.Builder
		require.NoError(t, jsonfile.Write(&text, &document))
		want, err := json.Marshal(document)
		require.NoError(t, err)
		require.JSONEq(t, string(want), text.String())
	}
}

func TestLoadExplainsABadFile(t *testing.T) {
	sound := resultstest.Report(t, simulateFile(t, "dead-primary"), reports.JSON)
	with := func(path, value string) string {
		changed, err := sjson.SetRaw(sound, path, value)
		require.NoError(t, err)
		return changed
	}
	const policy = "scenarios.0.policies.0."
	for text, why := range map[string]string{
		"":                               "the file is empty",
		sound[:len(sound)/2]:             "truncated",
		sound + sound:                    "not one JSON document",
		"name: a-scenario":               "not a drover results file",
		"[1]":                            "not a drover results file",
		"null":                           "not a drover results file",
		`{"latencies": {}, "format": 1}`: "not a drover results file",
		`{"format": 2, "scenarios": 7}`:  "format 2 and this drover reads format 1; upgrade",

		with("scenarios.0.runs", `"many"`):                   "scenarios.runs cannot be string",
		with("scenarios.0.engine", `"steam"`):                "unknown engine",
		with("scenarios.0.valid", "false"):                   "they say that they passed",
		with("scenarios.0.expectations.0.status", `"maybe"`): "unknown status",
		with("shard", `{"index": 2, "count": 2}`):            "no shard 2 of 2",
		with(policy+"name", `"canned"`):                      "there twice",
		with(policy+"metrics", "{}"):                         "no metrics",
		with(policy+"metrics.success_rate", "1.5"):           "success_rate cannot be 1.5",
		with(policy+"metrics.failed", "3"):                   "there were 100 calls, but 103",
		with(policy+"runs.0.index", "1"):                     "run 1 is out of order",
		with(policy+"timeline.succeeded", "[1]"):             "timeline",
		with(policy+"histograms.all.ok.counts", "[1,2,3,4]"): "histogram",
	} {
		_, err := loadText(t, text)
		assert.ErrorContains(t, err, why)
		assert.ErrorContains(t, err, "results.json: ")
	}
}

func TestLoadRefusesAnOversizedFileUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.json")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, 513<<20))
	_, err := document.Load(path)
	assert.ErrorContains(t, err, "over 512 MB")
}

// smallResults has every part of the document, in few bytes.
func smallResults(t testing.TB) string {
	scenario := scenarioFile(t, "everything", "duration=600ms", "runs=2", "upstreams.primary.faults.1.from=200ms", "upstreams.primary.faults.1.until=400ms")
	scenario.Policies = scenario.Policies[2:]
	s := resultstest.Run(t, harness.Options{}, scenario).Scenarios[0]
	s.Resolved = nil
	data, err := json.Marshal(resultstest.Of(&s))
	require.NoError(t, err)
	return string(data)
}

// renderIfLoaded fails only by a panic, or by an error in a report of results that Load let through.
func renderIfLoaded(t *testing.T, text string) {
	results, err := loadText(t, text)
	if err != nil {
		return
	}
	for _, format := range reports.FormatNames() {
		require.NoError(t, reports.Write(io.Discard, results, reports.Format(format)))
	}
	require.NoError(t, jsonfile.Write(io.Discard, compare.NewDiff(results, results, compare.DefaultTolerances())))
}

var repetitive = regexp.MustCompile(`intervals$|histograms\.(class|upstream)|backup$|first_content$`)

// pathsIn lists the places in a document, with the first item of each list standing for the rest.
func pathsIn(node gjson.Result, prefix string) (paths []string) {
	node.ForEach(func(key, value gjson.Result) bool {
		path := prefix + gjson.Escape(key.String())
		if paths = append(paths, path); value.IsArray() || value.IsObject() && !value.Get("attempts").Exists() && !repetitive.MatchString(path) {
			paths = append(paths, pathsIn(value, path+".")...)
		}
		return !node.IsArray()
	})
	return paths
}

func TestNoDamageMakesAReportPanic(t *testing.T) {
	sound := smallResults(t)
	for _, path := range pathsIn(gjson.Parse(sound), "") {
		damages := []string{"null"}
		if gjson.Get(sound, path).Type == gjson.Number {
			damages = append(damages, "-1", "1e29")
		}
		for _, damage := range damages {
			damaged, err := sjson.SetRaw(sound, path, damage)
			require.NoError(t, err)
			t.Run(path+"="+damage, func(t *testing.T) { renderIfLoaded(t, damaged) })
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(smallResults(f))
	f.Add(`{"format":1,"scenarios":[{"engine":"mock","runs":1,"policies":[{"metrics":{"calls":1},"runs":[{}]}]}]}`)
	f.Fuzz(renderIfLoaded)
}

func TestFormatsByNameAndExtension(t *testing.T) {
	for path, want := range map[string]reports.Format{
		"a.json": reports.JSON, "a.b/R.HTML": reports.HTML, "a.md": reports.Markdown, "a.Csv": reports.CSV, "a.xml": reports.JUnit,
	} {
		byExtension, err := reports.FormatOf(path)
		require.NoError(t, err)
		byName, err := reports.ParseFormat(strings.ToUpper(string(want)))
		require.NoError(t, err)
		assert.Equal(t, []reports.Format{want, want}, []reports.Format{byExtension, byName})
	}
	_, err := reports.FormatOf("report.pdf")
	assert.ErrorContains(t, err, "end its name in .json")
	_, err = reports.ParseFormat("markdwn")
	assert.ErrorContains(t, err, `did you mean "markdown"?`)
}

// The file was written by the first release, and is never regenerated.
func TestResultsOfTheFirstReleaseOpenWithTheirFigures(t *testing.T) {
	saved, err := document.Load("testdata/first-release.json")
	require.NoError(t, err)
	for _, format := range reports.FormatNames() {
		assert.Contains(t, resultstest.Report(t, saved, reports.Format(format)), "retry", format)
	}
	assert.Contains(t, resultstest.Prose(t, saved), `"retry" succeeded in 60% of its calls, had an ok_p99 of 50ms and sent 0.783× as many attempts as calls.`)

	again := resultstest.SimulateText(t, string(saved.Scenarios[0].Resolved))
	assert.Equal(t, saved.Scenarios[0].Fingerprint, again.Scenarios[0].Fingerprint, "diff would take the scenario to have changed")
	assert.True(t, compare.NewDiff(saved, again, compare.DefaultTolerances()).Passed)
	worse := resultstest.SimulateText(t, strings.Replace(string(saved.Scenarios[0].Resolved), `"50ms"`, `"500ms"`, 1))
	assert.False(t, compare.NewDiff(saved, worse, compare.DefaultTolerances()).Passed)
}
