// Package resultstest makes results for tests, from simulated runs or from made-up figures.
package resultstest

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/scenarios"
)

// Simulate returns what [harness.Run] would in the simulator, less the noise runs, which cost up to
// nine times as much as the reported ones. Only a test of a close ranking or of a diff needs those.
func Simulate(tb testing.TB, list ...*scenarios.Scenario) *document.Results {
	tb.Helper()
	return Of(slicex.Map(list, func(s *scenarios.Scenario) *document.Scenario { return simulate(tb, s, true) })...)
}

// Run makes every run that a command would, in the simulator.
func Run(tb testing.TB, options harness.Options, list ...*scenarios.Scenario) *document.Results {
	tb.Helper()
	options.Engine = scenarios.Sim
	results, err := harness.Run(tb.Context(), &scenarios.Selection{Scenarios: list}, options)
	require.NoError(tb, err)
	return results
}

// Judge simulates a scenario and returns its expectations. It saves the cost of the timelines, which only reports need.
func Judge(tb testing.TB, scenario *scenarios.Scenario) []document.Expectation {
	tb.Helper()
	return simulate(tb, scenario, false).Expectations
}

func simulate(tb testing.TB, scenario *scenarios.Scenario, detailed bool) *document.Scenario {
	tb.Helper()
	s, err := harness.Describe(scenario, document.Sim)
	require.NoError(tb, err)
	s.Command = harness.Command(scenario, document.Sim, scenarios.Options{})
	plan := scenario.Plan()
	for _, policy := range scenario.Policies {
		runs := make([]document.Run, scenario.Runs)
		for i := range runs {
			plan.Detailed = detailed && i == 0
			seed := harness.SeedOf(scenario.Seed, i)
			result, err := sim.Run(tb.Context(), loadgen.Job{Scenario: scenario, Policy: policy.Value, Seed: seed, Plan: plan})
			require.NoError(tb, err)
			require.Empty(tb, result.Problems)
			runs[i] = document.Run{Index: i, Seed: seed, Whole: result.Summary}
		}
		s.Policies = append(s.Policies, harness.Pool(policy.Name, runs, false))
	}
	s.Expectations = harness.Judge(&s, scenario.Claims, false)
	return &s
}

// Case reads one of the reference cases in scenarios/testdata/cases, with any PATH=VALUE changes.
func Case(tb testing.TB, name string, set ...string) *scenarios.Scenario {
	tb.Helper()
	_, here, _, _ := runtime.Caller(0)
	return File(tb, filepath.Join(filepath.Dir(here), "..", "..", "scenarios", "testdata", "cases", name+".yaml"), set...)
}

// File reads a scenario as if it lay in the working folder, with any PATH=VALUE changes.
func File(tb testing.TB, path string, set ...string) *scenarios.Scenario {
	tb.Helper()
	text, err := os.ReadFile(path)
	require.NoError(tb, err)
	scenario, err := scenarios.Parse(filepath.Base(path), text, scenarios.Options{Set: set})
	require.NoError(tb, err)
	return scenario
}

// SimulateText is [Simulate] for the text of one scenario.
func SimulateText(tb testing.TB, text string) *document.Results {
	tb.Helper()
	return Simulate(tb, scenariotest.Parse(tb, text))
}

// Report renders results.
func Report(tb testing.TB, results *document.Results, format reports.Format) string {
	tb.Helper()
	var report strings.Builder
	require.NoError(tb, reports.Write(&report, results, format))
	return report.String()
}

// Prose is the terminal report with its wrapping undone.
func Prose(tb testing.TB, results *document.Results) string {
	tb.Helper()
	return strings.Join(strings.Fields(Report(tb, results, reports.Table)), " ")
}
