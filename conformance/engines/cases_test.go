package engines

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

const cases = "../../scenarios/testdata/cases"

// untimedSystems are the built-in systems with no timeout, quota or timed fault, whose counts a busy machine cannot move.
var untimedSystems = []string{"agent-task", "bad-replica"}

// runBoth returns a scenario's live and simulated results.
func runBoth(t *testing.T, scenario *scenarios.Scenario) (live, sim reports.Scenario) {
	t.Helper()
	selection := &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenario}}
	results, err := runner.Run(t.Context(), selection, runner.Options{Engine: scenarios.Both})
	require.NoError(t, err)
	return results.Scenarios[0], results.Scenarios[1]
}

// disagreements holds the live engine to counts, verdicts and broad bounds, since a latency needs a quiet machine.
func disagreements(live, sim reports.Scenario) (found []string) {
	found = live.Problems
	for _, e := range live.Expectations {
		if e.Status == document.Failed && e.Unit != metrics.Seconds {
			found = append(found, fmt.Sprintf("%s: %s, but it is %v", e.Policy, e.Text, e.Value))
		}
	}
	for i, policy := range live.Policies {
		if exact := sim.Policies[i]; live.Name == "independent-errors" && !assert.ObjectsAreEqual(
			[]metrics.Values{exact.Outcomes, exact.Answers}, []metrics.Values{policy.Outcomes, policy.Answers}) {
			found = append(found, fmt.Sprintf("%s: %v and %v live, but %v and %v simulated", policy.Name, policy.Outcomes, policy.Answers, exact.Outcomes, exact.Answers))
		}
		if got, want := policy.Metrics["p90"], sim.Policies[i].Metrics["p90"]; got < want/2 || got > 2*want+0.5 {
			found = append(found, fmt.Sprintf("%s: p90 is %v live and %v simulated", policy.Name, got, want))
		}
	}
	return found
}

func TestACallOutlivesVegetasDefaultTimeout(t *testing.T) {
	t.Parallel()
	scenario, err := scenarios.Parse("slow", []byte("load: {calls: 1}\nupstreams: {primary: {latency: 31s}}\npolicies: {none: []}"), scenarios.Options{})
	require.NoError(t, err)
	live, _ := runBoth(t, scenario)
	assert.Equal(t, metrics.Values{"ok": 1}, live.Policies[0].Outcomes)
}

func TestAcceptanceCasesPassLive(t *testing.T) {
	t.Parallel()
	selection, err := scenarios.Open(slices.Concat([]string{cases}, untimedSystems), scenarios.Options{})
	require.NoError(t, err)
	for _, scenario := range selection.Scenarios {
		if scenario.DefaultEngine() == scenarios.Sim {
			continue
		}
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			live, sim := runUntilValid(func() (live, sim reports.Scenario) { return runBoth(t, scenario) })
			assert.Empty(t, disagreements(live, sim))
		})
	}
}

// runUntilValid tries again only after an invalid run, which measured the machine.
// Trying again after a disagreement would hide a bug that shows in only some runs.
func runUntilValid(run func() (live, sim reports.Scenario)) (live, sim reports.Scenario) {
	for range 3 {
		if live, sim = run(); live.Valid {
			break
		}
	}
	return live, sim
}

func TestOnlyAnInvalidRunIsMadeAgain(t *testing.T) {
	runs := 0
	live, sim := runUntilValid(func() (live, sim reports.Scenario) {
		runs++
		return reports.Scenario{Valid: runs > 1, Expectations: []document.Expectation{{Status: document.Failed}}}, sim
	})
	assert.Equal(t, 2, runs)
	assert.NotEmpty(t, disagreements(live, sim))
}
