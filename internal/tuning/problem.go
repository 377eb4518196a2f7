package tuning

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Problem is a policy, the settings of it to vary, and what must hold in each scenario. Get one from [NewProblem].
type Problem struct {
	selection *scenarios.Selection
	source    *scenarios.Scenario // the first scenario that has the policy
	name      string
	baseline  system.Policy
	block     tunespec.Tune // the ranges and the objective that apply
	goals     []*goal
	// guarded is true if a winner must do no harm. Each of remedies adds retry budgets, which may undo one.
	guarded       bool
	remedies      []report.Settings
	notes         []string
	divisorLimits divisorLimits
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
	keys, cause := conf.SplitProblem(err)
	if len(keys) == 2 && keys[0] == "require" {
		n, _ := strconv.Atoi(keys[1]) // from conf.Item
		keys = []string{keys[0], strconv.Quote(s.Require[n-1])}
	}
	return fmt.Errorf("--%s: %w", strings.Join(keys, " "), cause)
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
	p := &Problem{selection: selection, divisorLimits: wholeFleets}
	if err := p.choosePolicy(sources); err != nil {
		return nil, err
	}
	if err := p.chooseRanges(sources); err != nil {
		return nil, err
	}
	guard := p.choose(sources, "guard", func(s source) string {
		if s.Guard == nil {
			return ""
		}
		return strconv.FormatBool(*s.Guard)
	})
	p.guarded, p.remedies = guard.Guard == nil || *guard.Guard, budgetsFor(p.baseline, p.block.Vary)
	objective := p.choose(sources, "objective", func(s source) string { return s.Minimize + strings.ToUpper(s.Maximize) })
	p.block.Minimize, p.block.Maximize = objective.Minimize, objective.Maximize
	for _, scenario := range selection.Scenarios {
		// A scenario's own requirements come before those of the others.
		required := slices.Insert(slices.Clone(sources), 1, source{scenario.Tune, scenario})
		first := slices.IndexFunc(required, func(s source) bool { return s.Tune != nil && s.Require != nil })
		if err := p.addGoal(scenario, objective, required[max(first, 0)]); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(p.goals, func(g *goal) bool { return g.hasObjective }) {
		return nil, fmt.Errorf("%s needs a timed fault, and no scenario has one; add one, or choose another objective", p.goals[0].objective)
	}
	if p.isPerClient() {
		p.divisorLimits = divisorLimits{math.MaxInt, math.MaxInt}
	}
	return p, nil
}

// choose returns the first source for which stated is not empty. It notes each later tune block that says otherwise.
func (p *Problem) choose(sources []source, what string, stated func(source) string) source {
	stating := slices.DeleteFunc(slices.Clone(sources), func(s source) bool { return stated(s) == "" })
	if len(stating) == 0 {
		return sources[0]
	}
	first := stating[0]
	for _, other := range stating[1:] {
		if first.scenario != nil && stated(other) != stated(first) {
			p.notef("The %s in the tune block of %s was not used, because %s comes first and states another.", what, other.scenario.Name, first.scenario.Name)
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
	p.name = named.Policy
	if len(known) == 1 && (p.name == "" || replaced) {
		p.name = known[0]
	}
	for _, scenario := range p.selection.Scenarios {
		if err := sim.CheckUpstreams(scenario); err != nil {
			return err
		}
		switch i := scenario.Policies.Index(p.name); {
		case i < 0:
		case p.source == nil:
			p.source, p.name = scenario, scenario.Policies[i].Name
			p.baseline = scenario.Policies[i].Value
		case !sameJSON(p.baseline, scenario.Policies[i].Value):
			p.notef("%s has another policy named %s. The one from %s was used in every scenario.", scenario.Name, p.name, p.source.Name)
		}
	}
	switch {
	case p.source != nil:
		return p.source.Locate(conf.Under(sim.Check(p.baseline.Client), "policies", p.name))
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
	p.block.Vary = chosen.Vary
	if len(chosen.Vary) > 0 {
		return chosen.locate(cmp.Or(chosen.CheckVary(p.baseline), p.checkValues()))
	}
	p.block.Vary = defaultRanges(p.baseline)
	for _, deadline := range deadlines(p.baseline) {
		p.notef("The timeout of %s is a deadline for the whole call, so it was left as it is. Name it in --vary to tune it.", deadline.Value)
	}
	if len(p.block.Vary) == 0 {
		return fmt.Errorf("the policy %q has no layer with usual ranges; add a retry or a breaker to it, or name a setting with --vary", p.name)
	}
	return nil
}

// tunedName is the winner's name as a policy.
func (p *Problem) tunedName() string { return p.name + "-tuned" }

// sign turns the objective into a cost.
func (p *Problem) sign() float64 {
	if p.block.Maximize != "" {
		return -1
	}
	return 1
}

// scale is the size that gains in an objective are measured against. For a share that is maximized,
// it is what the share still lacks: 99% is not nearly as good as 99.9%.
func (p *Problem) scale(objective float64) float64 {
	if p.sign() < 0 && p.goals[0].objective.Metric.Unit == metrics.Share {
		return 1 - math.Abs(objective)
	}
	return math.Abs(objective)
}
