package reports_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/scenarios"
)

// scenarioFile reads a scenario of this package's testdata, or else one of the reference cases.
func scenarioFile(t testing.TB, name string, set ...string) *scenarios.Scenario {
	t.Helper()
	path := filepath.Join("testdata", name+".yaml")
	if _, err := os.Stat(path); err != nil {
		return resultstest.Case(t, name, set...)
	}
	return resultstest.File(t, path, set...)
}

func simulateFile(t testing.TB, name string, set ...string) *reports.Results {
	t.Helper()
	return resultstest.Simulate(t, scenarioFile(t, name, set...))
}

var textFormats = []reports.Format{reports.Table, reports.JSON, reports.Markdown, reports.CSV, reports.JUnit}

func loadText(t testing.TB, text string) (*reports.Results, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "results.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return document.Load(path)
}
