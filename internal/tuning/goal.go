package tuning

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// goal is one scenario with what is asked of the policy there.
type goal struct {
	*scenarios.Scenario
	plan         recorder.Plan
	objective    metrics.Ref
	hasObjective bool // the objective can be measured here
	requirements []requirement
	rivals       conf.Named[system.Policy] // the policies that requirements compare with
}

type requirement struct {
	expect.Expectation
	// implied marks the requirement from successFloor, which need only hold on average.
	implied bool
}

func (p *Problem) addGoal(scenario *scenarios.Scenario, objective, required source) error {
	g, names := &goal{Scenario: scenario, plan: scenario.Plan()}, scenario.Vocabulary()
	if err := scenario.CheckPolicy(p.baseline); err != nil {
		return fmt.Errorf("the policy %q does not fit %s: %w", p.name, scenario.Name, err)
	}
	names.Policies = append([]string{p.name}, names.Policies...)
	var err error
	g.objective, err = objective.ParseObjective(names)
	if err != nil {
		return p.inScenario(scenario, objective.locate(err))
	}
	switch g.objective.Metric.Name {
	case metrics.TimeToOpen, metrics.TimeToClose:
		g.hasObjective = len(g.plan.Outages) > 0
	case metrics.Recovery, metrics.LatencyRecovery:
		g.hasObjective = g.plan.Disturbed != nil
	default:
		g.hasObjective = true
	}
	expectations, err := required.ParseRequirements(names)
	if err != nil {
		return p.inScenario(scenario, required.locate(err))
	}
	g.plan.Wanted = []metrics.Ref{g.objective}
	for _, expectation := range expectations {
		g.requirements = append(g.requirements, requirement{Expectation: expectation})
		g.plan.Wanted = append(g.plan.Wanted, expectation.Refs()...)
	}
	if !slices.ContainsFunc(g.plan.Wanted, isAboutSuccess) {
		g.requirements = append(g.requirements, successFloor(p.name))
	}
	for _, r := range g.requirements {
		switch {
		case r.Rival == "" || g.rivals.Index(r.Rival) >= 0:
		case r.Rival == p.name:
			g.rivals = append(g.rivals, conf.Entry[system.Policy]{Name: r.Rival, Value: p.baseline})
		default:
			g.rivals = append(g.rivals, scenario.Policies[scenario.Policies.Index(r.Rival)])
		}
	}
	p.goals = append(p.goals, g)
	return nil
}

func (p *Problem) inScenario(scenario *scenarios.Scenario, err error) error {
	if len(p.selection.Scenarios) > 1 {
		return fmt.Errorf("%w (in %s)", err, scenario.Name)
	}
	return err
}

func isAboutSuccess(ref metrics.Ref) bool {
	return slices.Contains([]metrics.Name{metrics.SuccessRate, metrics.Succeeded, metrics.Failed}, ref.Metric.Name)
}

// successFloor is required when nothing else is asked of success. Without it, failing every call at once would win on latency and load.
func successFloor(baseline string) requirement {
	return requirement{implied: true, Expectation: expect.Expectation{
		Text: "success_rate >= 0.99 * " + baseline + ".success_rate",
		Ref:  successRate, Operator: expect.AtLeast, Bound: 0.99, Rival: baseline, RivalRef: successRate,
	}}
}

// The three figures of the trade-off front.
var (
	successRate   = metrics.SuccessRate.Ref()
	tailLatency   = metrics.P99.Ref()
	amplification = metrics.Amplification.Ref()
)

// nameOf returns the name under which a figure is reported, with its scope.
func nameOf(ref metrics.Ref) metrics.Name { return metrics.Name(ref.String()) }
