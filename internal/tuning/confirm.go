package tuning

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// confirm runs the baseline and the winner live, once each in each scenario.
func (t *tuner) confirm(ctx context.Context, result *report.Result) error {
	selection := &scenarios.Selection{}
	for i, g := range t.goals {
		scenario := t.proofScenario(g, result.Winner, 1)
		if result.Scenarios[i].Policy(t.name) == nil {
			scenario.Policies = scenario.Policies[1:] // a baseline that runs away must not do so live
		}
		// The recorder counts what the claims name, and the objective is shown too.
		scenario.Claims = append(scenario.Claims, spec.Claim{Policy: result.Winner.Name, Expectation: expect.Expectation{Ref: g.objective}})
		selection.Scenarios = append(selection.Scenarios, scenario)
	}
	live, err := harness.Run(ctx, selection, harness.Options{Engine: scenarios.Live, Progress: t.options.Progress})
	if err != nil {
		return fmt.Errorf("--confirm: %w", err)
	}
	result.Skipped = append(result.Skipped, live.Skipped...)
	for _, ran := range live.Scenarios {
		ran.Expectations, ran.Command = ran.Expectations[:len(ran.Expectations)-1], t.options.Command
		i := slices.IndexFunc(result.Scenarios, func(s document.Scenario) bool { return s.Name == ran.Name })
		result.Scenarios = slices.Insert(result.Scenarios, i, ran)
		if !ran.Valid || ran.Partial {
			continue
		}
		g := t.goals[slices.IndexFunc(t.goals, func(g *goal) bool { return g.Name == ran.Name })]
		summaries := slicex.Map(ran.Policies, func(p document.Policy) conf.Entry[*metrics.Summary] {
			return conf.Entry[*metrics.Summary]{Name: p.Name, Value: &p.Summary}
		})
		of := func(name string) pooledRuns {
			if p := ran.Policy(name); p != nil {
				return pooledRuns{[]*metrics.Summary{&p.Summary}, &p.Summary}
			}
			return pooledRuns{}
		}
		comparison := g.compare(of(t.name), of(result.Winner.Name), summaries)
		comparison.Engine, comparison.Seed = document.Live, ran.Seed
		// The implied requirement is about a mean, which one run cannot judge.
		comparison.Requirements = slicex.Filter(comparison.Requirements, func(check report.Check) bool { return !check.Implied })
		for j := range comparison.Requirements {
			if check := &comparison.Requirements[j]; !check.Passed {
				check.MissedRuns = 1
			}
		}
		result.Comparisons = append(result.Comparisons, comparison)
	}
	return nil
}
