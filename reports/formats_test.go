package reports_test

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
)

type junitReport struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
	Cases    []struct {
		Name    string `xml:"name,attr"`
		Class   string `xml:"classname,attr"`
		Failure struct {
			Message string `xml:"message,attr"`
		} `xml:"failure"`
	} `xml:"testsuite>testcase"`
}

func junitOf(t *testing.T, results *reports.Results) (report junitReport) {
	t.Helper()
	require.NoError(t, xml.Unmarshal([]byte(resultstest.Report(t, results, reports.JUnit)), &report))
	require.Len(t, report.Cases, report.Tests)
	return report
}

func TestJUnitHasACaseForEachExpectation(t *testing.T) {
	report := junitOf(t, simulateFile(t, "everything"))
	assert.Equal(t, []int{3, 2, 0, 0}, []int{report.Tests, report.Failures, report.Errors, report.Skipped})
	assert.Equal(t, "retry: amplification < 1.2", report.Cases[0].Name)
	assert.Equal(t, "everything (sim)", report.Cases[0].Class)
	assert.Regexp(t, `^measured 2\.\d+$`, report.Cases[0].Failure.Message)
}

func TestJUnitIsNotGreenForAnInvalidOrPartialRun(t *testing.T) {
	for _, spoil := range []func(*reports.Results){
		func(r *reports.Results) { r.Scenarios[0].Valid = false },
		func(r *reports.Results) { r.Scenarios[0].Partial = true },
		func(r *reports.Results) { r.Partial, r.Scenarios = true, nil },
	} {
		results := simulateFile(t, "dead-primary")
		spoil(results)
		report := junitOf(t, results)
		assert.Equal(t, 1, report.Errors)
		assert.Equal(t, report.Tests, report.Errors+report.Skipped, "no case passes")
	}
}

func csvOf(t *testing.T, results *reports.Results) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(resultstest.Report(t, results, reports.CSV))).ReadAll()
	require.NoError(t, err)
	return rows
}

func TestCSVHasARowForEachPolicy(t *testing.T) {
	rows := csvOf(t, simulateFile(t, "dead-primary"))
	require.Len(t, rows, 4)
	for column, want := range map[string]string{
		"engine": "sim", "policy": "with-breaker", "valid": "true", "success_rate": "1", "amplification": "1.05", "ttft_p50": "", "outcome(degraded)": "0",
	} {
		assert.Equal(t, want, rows[2][slices.Index(rows[0], column)], column)
	}
}

func TestOddNamesStayTextInFiles(t *testing.T) {
	results := withOddNames(t)
	rows, cases := csvOf(t, results), junitOf(t, results).Cases
	loaded, err := loadText(t, resultstest.Report(t, results, reports.JSON))
	require.NoError(t, err)
	for i, name := range oddNames[:8] {
		assert.Equal(t, name, loaded.Scenarios[0].Policies[i].Name)
		assert.Equal(t, name+": p99 < 1s", cases[i].Name)
		if name[0] == '=' || name[0] == '@' {
			name = "'" + name
		}
		assert.Equal(t, name, rows[i+1][2])
	}

	markdown := resultstest.Report(t, results, reports.Markdown)
	for _, row := range []string{`| &lt;script&gt;alert(1)&lt;/script&gt; | `, `| a\|b | `, `| =1+1 | `, "| \\`\\`\\` | ", "| @&#8288;someone | ", "````text\n"} {
		assert.Contains(t, markdown, "\n"+row)
	}
}

func TestMarkdownFitsACommentAndKeepsWhatFailed(t *testing.T) {
	sound, failing := simulateFile(t, "thundering-herd").Scenarios[0], simulateFile(t, "everything").Scenarios[0]
	var list []*reports.Scenario
	for i := range 40 {
		s := sound
		s.Name, list = fmt.Sprint("scenario-", i), append(list, &s)
	}
	markdown := resultstest.Report(t, resultstest.Of(append(list, &failing)...), reports.Markdown)
	assert.Less(t, len([]rune(markdown)), 65536)
	assert.True(t, strings.HasPrefix(markdown, "## drover: FAILED"))
	assert.Contains(t, markdown, "| scenario-39 | full-jitter |")
	assert.Contains(t, markdown, "<details open><summary>everything (sim): FAILED</summary>")
	assert.Regexp(t, `The details of \d+ scenarios are left out`, markdown)
}
