package scenarios_test

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

var seeds = flag.Uint64("seeds", 20, "how many seeds the built-in scenarios and the starter must pass on")

func simulate(t *testing.T, scenario *scenarios.Scenario) *reports.Scenario {
	t.Helper()
	selection := &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenario}}
	results, err := runner.Run(t.Context(), selection, runner.Options{Engine: scenarios.Sim})
	require.NoError(t, err)
	return &results.Scenarios[0]
}

func builtins(t *testing.T) []*scenarios.Scenario {
	t.Helper()
	selection, err := scenarios.Open([]string{"all"}, scenarios.Options{})
	require.NoError(t, err)
	return selection.Scenarios
}

// assertClaimsHold judges a scenario on its own runs alone, without the further ones that measure noise.
func assertClaimsHold(t *testing.T, scenario *scenarios.Scenario, seed uint64) {
	t.Helper()
	summaries, plan := map[string]*metrics.Summary{}, scenario.Plan()
	for _, policy := range scenario.Policies {
		var runs []*metrics.Summary
		for run := range scenario.Runs {
			result, err := sim.Run(t.Context(), loadgen.Job{Scenario: scenario, Policy: policy.Value, Seed: harness.SeedOf(seed, run), Plan: plan})
			require.NoError(t, err)
			runs = append(runs, result.Summary)
		}
		summaries[policy.Name] = metrics.Pool(runs)
	}
	for _, claim := range scenario.Claims {
		judgement := claim.Judge(summaries[claim.Policy], summaries[claim.Rival])
		assert.True(t, judgement.Passed, "seed %d: %s: %s: %v against %v", seed, claim.Policy, claim.Text, judgement.Value, judgement.Bound)
	}
}

func TestShippedScenariosPassOnAnySeed(t *testing.T) {
	starter, err := scenarios.Parse("starter", scenarios.Starter(), scenarios.Options{})
	require.NoError(t, err)
	for _, scenario := range append(builtins(t), starter) {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			require.NotEmpty(t, scenario.Claims)
			for seed := range *seeds {
				assertClaimsHold(t, scenario, seed+1)
			}
		})
	}
}

func TestBuiltinsKeepTheConventions(t *testing.T) {
	names := scenarios.BuiltinNames()
	var warned []string
	for i, scenario := range builtins(t) {
		assert.Equal(t, names[i], scenario.Name)
		assert.NotEmpty(t, scenario.Description, scenario.Name)
		assert.Equal(t, "primary", scenario.DefaultUpstream(), scenario.Name)
		for _, policy := range scenario.Policies {
			if len(scenario.Review(policy.Value).Warnings) > 0 {
				warned = append(warned, scenario.Name+" "+policy.Name)
			}
		}
		if scenario.DefaultEngine() != scenarios.Sim {
			for _, policy := range simulate(t, scenario).Policies {
				assert.Less(t, float64(policy.Metrics.Get("elapsed")), 30.0, "%s %s", scenario.Name, policy.Name)
			}
		}
	}
	assert.Equal(t, []string{"hanging-primary one-deadline", "provider-outage best-first", "provider-outage cheapest-first"}, warned,
		"only a warning that is the lesson, or that the providers speak different APIs")
}

func TestAReviewNamesAFallbackBetweenAPIs(t *testing.T) {
	const text = `
upstreams: {primary: {}, same: {}, other: {api: anthropic}}
load: {rate: 1/s}
duration: 1s
policies: {alike: [fallback: {to: [primary, same]}], mixed: [fallback: {to: [primary, same, other]}]}`
	scenario, err := scenarios.Parse("apis", []byte(text), scenarios.Options{})
	require.NoError(t, err)
	assert.Empty(t, scenario.Review(scenario.Policies[0].Value).Warnings)
	warnings := scenario.Review(scenario.Policies[1].Value).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].String(), "fallback: primary speaks the openai API and other speaks the anthropic API")
}
