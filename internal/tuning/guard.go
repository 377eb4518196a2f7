package tuning

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/drover/drover/internal/cmdline"
	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/report"
)

// guard runs candidates under stresses that their scenarios do not have, and compares them with the baseline there.
// Stresses cost more than the scenario itself, so only a candidate that would otherwise take the lead meets them.
type guard struct {
	*Problem
	sizes stressSizes
	// variants are the baseline's in the scenarios that the stresses are made from, by goal.
	variants []simruns.Variant
	// limit is the share of each limit on harm that a candidate may use.
	limit float64
	// leastSeeds and mostSeeds bound the runs of one stress that settle a verdict.
	leastSeeds, mostSeeds int
	work                  *simruns.Cost

	baseline []*exposure
}

// searchLimit leaves room for chance, and for stresses of sizes between the guard's own.
const searchLimit = 0.7

// exposure is one candidate's runs under one stress.
type exposure struct {
	simruns.Series[response]
	name, scenario string
	changes        []string
}

func (p *Problem) newGuard(g guard) (*guard, error) {
	g.Problem = p
	var err error
	if g.baseline, err = g.expose(&trial{policy: p.baseline}); err != nil {
		return nil, fmt.Errorf("the guard cannot make its stresses, so tune with --guard=false: %w", err)
	}
	return &g, nil
}

// expose returns a trial's series, with no runs yet. Its scenario values must leave the list of stresses as it is.
func (g *guard) expose(t *trial) (all []*exposure, err error) {
	if g.baseline != nil && len(t.values) == 0 {
		return slicex.Map(g.baseline, func(own *exposure) *exposure {
			copied := *own
			copied.Series = simruns.Series[response]{Variants: slices.Clone(own.Variants), Reduce: responseOf}
			copied.Variants[0].Policy = t.policy
			return &copied
		}), nil
	}
	for i, variant := range g.variants {
		s, err := variant.Scenario.With(t.values...)
		if err != nil {
			return nil, err
		}
		cases, err := g.sizes.cases(s, g.Problem.baseline)
		if err != nil {
			return nil, err
		}
		for _, c := range cases {
			stressed, err := c.Scenario()
			if err != nil {
				return nil, err
			}
			const retriesInAnOutage = 4 // the limit on steps was set for a scenario that may be calm
			under := variant.In(stressed, nil)
			under.Policy, under.MaxSteps = t.policy, retriesInAnOutage*under.MaxSteps
			all = append(all, &exposure{
				Series: simruns.Series[response]{Variants: []simruns.Variant{under}, Reduce: responseOf},
				name:   c.name, scenario: g.goals[i].Name, changes: slices.Concat(t.values, c.Changes()),
			})
		}
	}
	if g.baseline != nil && len(all) != len(g.baseline) {
		return nil, fmt.Errorf("its values leave %d stresses to compare, and the baseline has %d", len(all), len(g.baseline))
	}
	return all, nil
}

// screen runs each stress once, and stops with a trial as soon as its harm is over tolerated.
func (g *guard) screen(ctx context.Context, tolerated float64, trials ...*trial) {
	for _, t := range trials {
		if t.exposures == nil && t.Err == nil {
			t.exposures, t.Err = g.expose(t)
		}
	}
	for i := range g.baseline {
		trials = slicex.Filter(trials, func(t *trial) bool { return t.Err == nil && t.harm <= tolerated })
		g.extend(ctx, trials, func(stress int, _ *trial) int {
			// A lone trial takes two stresses at once, to use as many cores as a batch does.
			if stress == i || stress == i+1 && len(trials) == 1 && i%batchSize == 0 {
				return 1
			}
			return 0
		})
	}
}

// settle adds seeds to each stress until chance could not change its verdict, or the harm is over tolerated.
func (g *guard) settle(ctx context.Context, tolerated float64, t *trial) {
	g.screen(ctx, tolerated, t)
	for n := g.leastSeeds; n <= g.mostSeeds && t.Err == nil && t.harm <= tolerated; n *= 2 {
		g.extend(ctx, []*trial{t}, func(stress int, _ *trial) int {
			if n > g.leastSeeds && t.exposures[stress].against(g.baseline[stress]).isSettled(g.limit) {
				return 0
			}
			return n
		})
	}
}

// extend gives each stress of each trial the seeds that are wanted, and the baseline as many.
func (g *guard) extend(ctx context.Context, trials []*trial, wanted func(stress int, of *trial) int) {
	var requests []simruns.Request[response]
	for i, baseline := range g.baseline {
		most := 0
		for _, t := range trials {
			if n := wanted(i, t); baseline.Err == nil {
				requests, most = append(requests, simruns.Request[response]{Series: &t.exposures[i].Series, Seeds: n}), max(most, n)
			}
		}
		requests = append(requests, simruns.Request[response]{Series: &baseline.Series, Seeds: most})
	}
	simruns.Extend(ctx, requests, g.work)
	for _, t := range trials {
		t.harm = 0
		for i, own := range t.exposures {
			t.harm += own.against(g.baseline[i]).harm(g.limit)
		}
	}
}

// describe gives the figures of each stress that a trial has been run under.
func (g *guard) describe(t *trial) (all []report.Stress) {
	for i := range t.exposures {
		if described := g.describeOne(t, i); described.Runs > 0 || described.Error != "" {
			all = append(all, described)
		}
	}
	return all
}

func (g *guard) describeOne(t *trial, stress int) report.Stress {
	own := t.exposures[stress]
	pair := own.against(g.baseline[stress])
	described := report.Stress{
		Scenario: own.scenario, Name: own.name, Runs: len(pair.own), Set: slicex.Map(own.changes, cmdline.Setting), Figures: pair.figures(g.limit),
	}
	if pair.broken {
		described.Error = own.Err.Error()
	}
	return described
}

// worstHarm words the greatest harm that has been found in a trial.
func (g *guard) worstHarm(t *trial) string {
	worst, most := "", 0.0
	for i, own := range t.exposures {
		if harm := own.against(g.baseline[i]).harm(g.limit); harm > most {
			worst, most = g.within(g.describeOne(t, i).Brief(), own.scenario), harm
		}
	}
	return worst
}

// unguarded lists the stresses under which the baseline itself cannot be run.
func (g *guard) unguarded() []*exposure {
	return slicex.Filter(g.baseline, func(own *exposure) bool { return own.Err != nil })
}

// tolerated is the harm past which a candidate cannot beat the leader, which may be nil.
func (t *tuner) tolerated(leader *trial) float64 {
	if leader == nil || t.grade(leader).tier > harmful {
		return math.Inf(1)
	}
	return leader.harm
}
