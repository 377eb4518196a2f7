// Package tuning searches, in the simulator, for the settings of a policy that
// meet some requirements at the least cost, and proves them on fresh seeds.
package tuning

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Problem is a policy, the settings of it to vary, and what must hold in each scenario. Get one from [NewProblem].
type Problem struct {
	selection *scenarios.Selection
	home      *scenarios.Scenario // the first that has the policy
	name      string
	baseline  policies.Policy
	block     tunespec.Tune // the ranges and the objective that apply
	arenas    []*arena
	notes     []string
}

// arena is one scenario with what is asked of the policy there.
type arena struct {
	*scenarios.Scenario
	plan         metrics.Plan
	objective    metrics.Ref
	counts       bool // the objective can be measured here
	requirements []requirement
	rivals       conf.Named[policies.Policy] // the policies that requirements compare with
}

type requirement struct {
	metrics.Expectation
	// implied is true of the floor under the success rate, which need only hold on average.
	implied bool
}

// source is a tune block, or the flags that stand for one.
type source struct {
	*tunespec.Tune
	scenario *scenarios.Scenario // nil for the flags
}

// locate places an error whose keys start at the block's.
func (s source) locate(err error) error {
	switch {
	case err == nil:
		return nil
	case s.scenario != nil:
		return s.scenario.Locate(conf.Under(err, "tune"))
	}
	keys, message, _ := strings.Cut(err.Error(), ": ")
	flag, item, _ := strings.Cut(keys, ".")
	if n, err := strconv.Atoi(item); err == nil && flag == "require" {
		item = strconv.Quote(s.Require[n-1])
	}
	return fmt.Errorf("%s: %s", strings.TrimSpace("--"+flag+" "+item), message)
}

// NewProblem checks what is asked. Each key that flags sets replaces that of the scenarios' tune blocks.
// The selection must have been opened with all its policies.
func NewProblem(selection *scenarios.Selection, flags tunespec.Tune) (*Problem, error) {
	sources := []source{{Tune: &flags}}
	if err := sources[0].locate(flags.Validate()); err != nil {
		return nil, err
	}
	for _, scenario := range selection.Scenarios {
		if scenario.Tune != nil {
			sources = append(sources, source{scenario.Tune, scenario})
		}
	}
	p := &Problem{selection: selection}
	if err := p.choosePolicy(sources); err != nil {
		return nil, err
	}
	if err := p.chooseRanges(sources); err != nil {
		return nil, err
	}
	goal := p.choose(sources, "objective", func(s source) string { return s.Minimize + strings.ToUpper(s.Maximize) })
	p.block.Minimize, p.block.Maximize = goal.Minimize, goal.Maximize
	for _, scenario := range selection.Scenarios {
		// A scenario's own requirements come before those of the others.
		demands := slices.Insert(slices.Clone(sources), 1, source{scenario.Tune, scenario})
		first := slices.IndexFunc(demands, func(s source) bool { return s.Tune != nil && s.Require != nil })
		if err := p.addArena(scenario, goal, demands[max(first, 0)]); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(p.arenas, func(a *arena) bool { return a.counts }) {
		return nil, fmt.Errorf("%s needs a timed fault, and no scenario has one; add one, or choose another objective", p.arenas[0].objective)
	}
	return p, nil
}

// choose returns the first source that states something, and points out a later block that it overrules.
func (p *Problem) choose(sources []source, what string, stated func(source) string) source {
	stating := slices.DeleteFunc(slices.Clone(sources), func(s source) bool { return stated(s) == "" })
	if len(stating) == 0 {
		return sources[0]
	}
	first := stating[0]
	for _, other := range stating[1:] {
		if first.scenario != nil && stated(other) != stated(first) {
			p.notef("The %s of %s's tune block gave way to that of %s.", what, other.scenario.Name, first.scenario.Name)
		}
	}
	return first
}

func (p *Problem) notef(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *Problem) choosePolicy(sources []source) error {
	named := p.choose(sources, "policy", func(s source) string { return s.Policy })
	var known []string
	for _, scenario := range p.selection.Scenarios {
		known = append(known, scenario.Policies.Names()...)
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	// A block is about the scenario's own policies, which a policies file has replaced.
	replaced := named.scenario != nil && p.selection.Options.PoliciesFile != ""
	if p.name = named.Policy; len(known) == 1 && (p.name == "" || replaced) {
		p.name = known[0]
	}
	for _, scenario := range p.selection.Scenarios {
		switch i := scenario.Policies.Index(p.name); {
		case i < 0:
		case p.home == nil:
			p.home, p.name, p.baseline = scenario, scenario.Policies[i].Name, scenario.Policies[i].Value
		case !sameJSON(p.baseline, scenario.Policies[i].Value):
			p.notef("%s has another policy named %s; that of %s was used throughout.", scenario.Name, p.name, p.home.Name)
		}
	}
	switch {
	case p.home != nil:
		return p.home.Locate(conf.Under(sim.Check(p.baseline), "policies", p.name))
	case p.name == "" || replaced:
		return fmt.Errorf("name the policy to tune with --policy; %s", conf.Suggest("", known))
	}
	return named.locate(conf.Problem("policy", "unknown policy %q; %s", p.name, conf.Suggest(p.name, known)))
}

func (p *Problem) chooseRanges(sources []source) error {
	sources = slices.DeleteFunc(slices.Clone(sources), func(s source) bool {
		other := s.scenario != nil && s.Policy != "" && !strings.EqualFold(s.Policy, p.name)
		if other && len(s.Vary) > 0 && len(sources[0].Vary) == 0 {
			p.notef("The ranges in %s's tune block are for %s, so they were not used.", s.scenario.Name, s.Policy)
		}
		return other
	})
	chosen := p.choose(sources, "list of ranges", func(s source) string {
		text, _ := s.Vary.MarshalJSON() // a tree of strings
		return strings.Trim(string(text), "{}")
	})
	if p.block.Vary = chosen.Vary; len(chosen.Vary) > 0 {
		return chosen.locate(chosen.CheckVary(p.baseline))
	}
	if p.block.Vary = defaultRanges(p.baseline); len(p.block.Vary) == 0 {
		return fmt.Errorf("the policy %q has no layer with usual ranges; add a retry or a breaker to it, or name a setting with --vary", p.name)
	}
	return nil
}

func (p *Problem) addArena(scenario *scenarios.Scenario, goal, demands source) error {
	a, names := &arena{Scenario: scenario, plan: scenario.Plan()}, scenario.Vocabulary()
	if err := scenario.CheckPolicy(p.baseline); err != nil {
		return fmt.Errorf("the policy %q does not fit %s: %w", p.name, scenario.Name, err)
	}
	names.Policies = append([]string{p.name}, names.Policies...)
	var err error
	if a.objective, err = goal.ParseObjective(names); err != nil {
		return p.inScenario(scenario, goal.locate(err))
	}
	switch a.objective.Metric.Name {
	case "time_to_open", "time_to_close":
		a.counts = len(a.plan.Outages) > 0
	case "recovery", "latency_recovery":
		a.counts = a.plan.Disturbed != nil
	default:
		a.counts = true
	}
	expectations, err := demands.ParseRequirements(names)
	if err != nil {
		return p.inScenario(scenario, demands.locate(err))
	}
	a.plan.Wanted = []metrics.Ref{a.objective}
	for _, expectation := range expectations {
		a.requirements = append(a.requirements, requirement{Expectation: expectation})
		a.plan.Wanted = append(a.plan.Wanted, expectation.Refs()...)
	}
	if !slices.ContainsFunc(a.plan.Wanted, isAboutSuccess) {
		a.requirements = append(a.requirements, successFloor(p.name))
	}
	for _, r := range a.requirements {
		if r.Rival == p.name && a.rivals.Index(r.Rival) < 0 {
			a.rivals = append(a.rivals, conf.Entry[policies.Policy]{Name: r.Rival, Value: p.baseline})
		} else if r.Rival != "" && a.rivals.Index(r.Rival) < 0 {
			a.rivals = append(a.rivals, scenario.Policies[scenario.Policies.Index(r.Rival)])
		}
	}
	p.arenas = append(p.arenas, a)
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

// successFloor stands in when nothing else is asked of success, since failing every call at once would win on latency and load.
func successFloor(baseline string) requirement {
	return requirement{implied: true, Expectation: metrics.Expectation{
		Text: "success_rate >= 0.99 * " + baseline + ".success_rate",
		Ref:  successRate, Operator: metrics.AtLeast, Bound: 0.99, Rival: baseline, RivalRef: successRate,
	}}
}

// The three figures of the trade-off front.
var (
	successRate   = metrics.Ref{Metric: metrics.Lookup("success_rate")}
	tailLatency   = metrics.Ref{Metric: metrics.Lookup("p99")}
	amplification = metrics.Ref{Metric: metrics.Lookup("amplification")}
)

// tunedName is the winner's name as a policy.
func (p *Problem) tunedName() string { return p.name + "-tuned" }

// sign turns the objective into a cost.
func (p *Problem) sign() float64 {
	if p.block.Maximize != "" {
		return -1
	}
	return 1
}
