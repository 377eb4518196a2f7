// Package scenariotest shortens the tests that run scenarios.
package scenariotest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/scenarios"
)

// Parse reads a scenario that must be valid, with any PATH=VALUE changes.
func Parse(tb testing.TB, text string, set ...string) *scenarios.Scenario {
	tb.Helper()
	scenario, err := scenarios.Parse("test.yaml", []byte(text), scenarios.Options{Set: set})
	require.NoError(tb, err)
	return scenario
}

// Job returns the first run of a scenario's first policy.
func Job(tb testing.TB, text string, set ...string) loadgen.Job {
	tb.Helper()
	scenario := Parse(tb, text, set...)
	return loadgen.Job{Scenario: scenario, Policy: scenario.Policies[0].Value, Seed: scenario.Seed, Plan: scenario.Plan()}
}
