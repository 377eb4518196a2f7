package reports_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// scenarioFile reads a scenario of this package's testdata, or else one of the reference cases.
func scenarioFile(t testing.TB, name string, set ...string) *scenarios.Scenario {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	if err != nil {
		text, err = os.ReadFile(filepath.Join("..", "scenarios", "testdata", "cases", name+".yaml"))
	}
	require.NoError(t, err)
	scenario, err := scenarios.Parse(name+".yaml", text, scenarios.Options{Set: set})
	require.NoError(t, err)
	return scenario
}

func simulateWith(t testing.TB, options harness.Options, list ...*scenarios.Scenario) *reports.Results {
	t.Helper()
	options.Engine = scenarios.Sim
	results, err := harness.Run(context.Background(), &scenarios.Selection{Scenarios: list}, options)
	require.NoError(t, err)
	return results
}

func simulateFile(t testing.TB, name string, set ...string) *reports.Results {
	t.Helper()
	return simulateWith(t, harness.Options{}, scenarioFile(t, name, set...))
}

var textFormats = []reports.Format{reports.Table, reports.JSON, reports.Markdown, reports.CSV, reports.JUnit}

func reportOf(t testing.TB, results *reports.Results, format reports.Format) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, reports.Write(&text, results, format))
	return text.String()
}

// proseOf is the terminal report with its wrapping undone.
func proseOf(t testing.TB, results *reports.Results) string {
	t.Helper()
	return strings.Join(strings.Fields(reportOf(t, results, reports.Table)), " ")
}

func loadText(t testing.TB, text string) (*reports.Results, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "results.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return document.Load(path)
}

// madeUp returns a policy with these figures in its runs, whose seeds count from 0, and 1,000 calls in each unless it says otherwise.
func madeUp(name string, runs ...metrics.Values) reports.Policy {
	whole := make([]document.Run, len(runs))
	for i, values := range runs {
		if !values.Get("calls").Known() {
			values["calls"] = 1000
		}
		whole[i] = document.Run{Index: i, Seed: uint64(i), Whole: &metrics.Summary{Metrics: values}}
	}
	return harness.Pool(name, whole, false)
}

func runsOf(metric metrics.Name, values ...metrics.Value) []metrics.Values {
	runs := make([]metrics.Values, len(values))
	for i, value := range values {
		runs[i] = metrics.Values{"success_rate": 1, metric: value}
	}
	return runs
}

func among(policies ...reports.Policy) *reports.Scenario {
	return &reports.Scenario{Name: "made-up", Engine: document.Sim, Valid: true, Runs: len(policies[0].Runs), Policies: policies}
}

func resultsOf(list ...*reports.Scenario) *reports.Results {
	results := &reports.Results{Format: document.FormatVersion}
	for _, s := range list {
		results.Scenarios = append(results.Scenarios, *s)
	}
	harness.Conclude(results)
	return results
}
