package scenarios_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/scenarios"
)

var seeds = flag.Uint64("seeds", 20, "how many seeds the built-in scenarios and the starter must pass on")

func simulate(t testing.TB, scenario *scenarios.Scenario) *reports.Scenario {
	t.Helper()
	return &resultstest.Simulate(t, scenario).Scenarios[0]
}

func builtins(t *testing.T) []*scenarios.Scenario {
	t.Helper()
	selection, err := scenarios.Open([]string{"all"}, scenarios.Options{})
	require.NoError(t, err)
	return selection.Scenarios
}

func assertClaimsHold(t testing.TB, scenario scenarios.Scenario, seed uint64) {
	t.Helper()
	require.NotEmpty(t, scenario.Claims)
	scenario.Seed = seed
	for _, e := range resultstest.Judge(t, &scenario) {
		assert.Equal(t, document.Passed, e.Status, "%s, seed %d: %s: %s (%s)", scenario.Name, seed, e.Policy, e.Text, e.Measured())
	}
}

func referenceCases(t testing.TB) []*scenarios.Scenario {
	t.Helper()
	selection, err := scenarios.Open([]string{"testdata/cases"}, scenarios.Options{})
	require.NoError(t, err)
	require.Len(t, selection.Scenarios, 26)
	return selection.Scenarios
}

func TestAcceptanceCasesPassInTheSimulator(t *testing.T) {
	for _, scenario := range referenceCases(t) {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			assertClaimsHold(t, *scenario, scenario.Seed)
		})
	}
}

// BenchmarkVerdictsHoldOnAnySeed judges the cases of verdicts and of published results. -benchtime sets the number of seeds, as in 20x.
func BenchmarkVerdictsHoldOnAnySeed(b *testing.B) {
	cases := referenceCases(b)
	for seed := uint64(1); b.Loop(); seed++ {
		for _, scenario := range cases {
			if strings.HasPrefix(scenario.Name, "verdict-") || strings.HasPrefix(scenario.Name, "published-") {
				assertClaimsHold(b, *scenario, seed)
			}
		}
	}
}

func TestShippedScenariosPassOnAnySeed(t *testing.T) {
	starter, err := scenarios.Parse("starter", scenarios.Starter(), scenarios.Options{})
	require.NoError(t, err)
	for _, scenario := range append(builtins(t), starter) {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			for seed := range *seeds {
				assertClaimsHold(t, *scenario, seed+1)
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
