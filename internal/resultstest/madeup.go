package resultstest

import (
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// MadeUp returns a policy with these figures in its runs, whose seeds count from 0, and 1,000 calls in each unless it says otherwise.
func MadeUp(name string, runs ...metrics.Values) document.Policy {
	whole := make([]document.Run, len(runs))
	for i, values := range runs {
		if !values.Get(metrics.Calls).Known() {
			values[metrics.Calls] = 1000
		}
		whole[i] = document.Run{Index: i, Seed: uint64(i), Whole: &metrics.Summary{Metrics: values}}
	}
	return harness.Pool(name, whole, false)
}

// RunsOf returns a run for each value of a metric. Their calls all succeed, unless that is the metric.
func RunsOf(metric metrics.Name, values ...metrics.Value) []metrics.Values {
	runs := make([]metrics.Values, len(values))
	for i, value := range values {
		runs[i] = metrics.Values{metrics.SuccessRate: 1, metric: value}
	}
	return runs
}

// Among returns a valid simulated scenario with these policies.
func Among(policies ...document.Policy) *document.Scenario {
	return &document.Scenario{Name: "made-up", Engine: document.Sim, Valid: true, Runs: len(policies[0].Runs), Policies: policies}
}

// Of returns the results of some scenarios.
func Of(list ...*document.Scenario) *document.Results {
	results := &document.Results{Format: document.FormatVersion}
	for _, s := range list {
		results.Scenarios = append(results.Scenarios, *s)
	}
	harness.Conclude(results)
	return results
}

// LonePolicy is results with one made-up policy.
func LonePolicy(runs ...metrics.Values) *document.Results {
	return Of(Among(MadeUp("p", runs...)))
}
