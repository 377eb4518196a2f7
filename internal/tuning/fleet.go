package tuning

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/metrics"
)

// A large scenario is searched with a smaller fleet, in which each client and each worker sees the same traffic. But fewer
// workers queue more at the same load, so the search's choice is checked on the whole, and is made again if the two disagree.
const (
	// enoughCalls in a run tell candidates apart, and enoughRate calls a second do so under a stress.
	enoughCalls, enoughRate = 25_000, 80
	// nearMisses is how many of the candidates that the smaller fleet refused are tried on the whole.
	nearMisses = 3
	// fleetGrowth is how many times larger the next fleet is.
	fleetGrowth = 3
)

// divisorLimits is how many times smaller a fleet may be made, in the search and under its stresses.
type divisorLimits struct{ searched, stressed int }

var wholeFleets = divisorLimits{1, 1}

// fleets is the baseline's variant in each goal, at each of the sizes that are run.
type fleets struct {
	whole, searched, stressed []simruns.Variant
	// searchSteps and wholeSteps are the work for one seed of every goal.
	searchSteps, wholeSteps uint64
	// fewestCalls is those of the smallest searched scenario.
	fewestCalls float64
	// divisors is how many times smaller each searched fleet is.
	divisors []int
	// shrunk is true if any fleet is smaller in the search, or under its stresses.
	shrunk bool
}

// sizeFleets divides the fleets that are larger than a search needs.
func (p *Problem) sizeFleets(ctx context.Context, most divisorLimits) fleets {
	f := fleets{fewestCalls: math.Inf(1)}
	for _, g := range p.goals {
		searched, divisor := g.Scenario, 1
		if g.isScaleFree() {
			searched, divisor = stress.Shrink(g.Scenario, min(most.searched, int(g.ExpectedCalls()/enoughCalls)))
		}
		stressed, _ := stress.Shrink(g.Scenario, min(most.stressed, int(g.PeakRate()/enoughRate)))
		f.shrunk = f.shrunk || searched != g.Scenario || stressed != g.Scenario
		plan := searched.Plan()
		plan.Wanted = g.plan.Wanted
		variant := simruns.Variant{Scenario: searched, Policy: p.baseline, Plan: &plan, FirstSeed: g.Seed}
		steps := variant.Calibrate(ctx)
		f.searched, f.whole = append(f.searched, variant), append(f.whole, variant.In(g.Scenario, plan.Wanted))
		f.stressed, f.divisors = append(f.stressed, variant.In(stressed, nil)), append(f.divisors, divisor)
		f.fewestCalls = min(f.fewestCalls, searched.ExpectedCalls())
		f.searchSteps, f.wholeSteps = f.searchSteps+steps, f.wholeSteps+steps*uint64(divisor)
	}
	return f
}

// isPerClient reports whether nothing that is tuned depends on the size of the fleet.
func (p *Problem) isPerClient() bool {
	run := []system.Policy{p.baseline}
	for _, g := range p.goals {
		for _, rival := range g.rivals {
			run = append(run, rival.Value)
		}
	}
	return !slices.ContainsFunc(run, sharesState) && !slices.ContainsFunc(p.block.Vary.Names(), func(path string) bool {
		return tunespec.IsScenarioValue(path) || strings.HasSuffix(conf.Fold(path), ".shared")
	})
}

// sharesState reports whether any layer serves the whole fleet, be it one that a preset or a configuration file stands for.
func sharesState(policy system.Policy) bool {
	for _, layers := range policy.Lists() {
		for node := range layers.Walk() {
			keys, _ := keysOf(node.Layer) // a layer that was read can be written
			if shared := keys.Find("shared"); shared != nil && string(*shared) == "true" {
				return true
			}
		}
	}
	return false
}

func growsWithFleet(ref metrics.Ref) bool {
	return slices.Contains([]metrics.Unit{metrics.Count, metrics.PerSecond, metrics.Dollars}, ref.Metric.Unit)
}

// isScaleFree reports whether each requirement means the same for a smaller fleet, as a bound on a count does not.
func (g *goal) isScaleFree() bool {
	return !slices.ContainsFunc(g.requirements, func(r requirement) bool {
		return growsWithFleet(r.Ref) && r.Rival == "" && cmp.Or(r.Bound, r.Upper) != 0
	})
}

// scaleUp is what a figure of one goal's runs must be multiplied by to stand for the whole fleet.
func (e *evaluator) scaleUp(goal int, ref metrics.Ref) metrics.Value {
	if growsWithFleet(ref) {
		return metrics.Value(e.divisors[goal])
	}
	return 1
}

// wasMisled reports whether the search ran smaller fleets that disagree with the whole about its choice.
func (t *tuner) wasMisled(ctx context.Context, best *trial) bool {
	if !t.shrunk || best == nil || ctx.Err() != nil {
		return false
	}
	meets := t.grade(best).tier <= marginal
	if t.failedProof[best] || !meets && t.rejected > 0 {
		return true
	}
	if slices.Max(t.search.divisors) == 1 {
		return false
	}
	whole := t.fresh.trial(best.point)
	t.fresh.runTo(ctx, 1, whole)
	misled := false
	if meets {
		misled = t.objectiveDiffers(best, whole) || t.refusedABetterOne(ctx, best, whole)
	} else {
		misled = t.mayBeFeasible(ctx)
	}
	return misled && ctx.Err() == nil
}

// objectiveDiffers reports whether a trial's objective on the whole is beyond chance, and over 5%, from that of the search.
func (t *tuner) objectiveDiffers(small, whole *trial) bool {
	const standardErrors, tolerance = 4, 0.05
	mean, deviation := stat.MeanStdDev(t.search.objectives(small, small.Seeds()), nil)
	actual := stat.Mean(t.fresh.objectives(whole, whole.Seeds()), nil)
	return math.Abs(mean-actual) > standardErrors*stat.StdErr(deviation, float64(small.Seeds()))+tolerance*t.scale(actual)
}

// refused returns the wanted candidates that came nearest to meeting the requirements in the search, and did not.
func (t *tuner) refused(wanted func(*trial) bool) []*trial {
	all := slicex.Filter(t.shortlist(t.failedProof), func(next *trial) bool {
		return (t.grade(next).tier == marginal || t.grade(next).tier == failing) && wanted(next)
	})
	return all[:min(len(all), nearMisses)]
}

// refusedABetterOne reports whether a near miss of the search passes on the whole, and beats the choice there.
func (t *tuner) refusedABetterOne(ctx context.Context, best, bestWhole *trial) bool {
	beats := func(e *evaluator, next, choice *trial) bool {
		return e.gap(next, choice) < -simplifyCost*t.scale(e.cost(choice, choice.Seeds()))
	}
	return slices.ContainsFunc(t.refused(func(next *trial) bool { return beats(t.search, next, best) }), func(next *trial) bool {
		if t.harms(ctx, next, best) {
			return false
		}
		whole := t.fresh.trial(next.point)
		t.fresh.runTo(ctx, 1, whole)
		return t.fresh.runWhile(ctx, whole, t.seeds.proof, func(whole *trial) bool {
			return t.fresh.grade(whole, t.criterion).tier == safe && beats(t.fresh, whole, bestWhole)
		})
	})
}

// mayBeFeasible reports whether a near miss of the search comes much nearer to the requirements on the whole.
func (t *tuner) mayBeFeasible(ctx context.Context) bool {
	const muchNearer = 0.75
	return slices.ContainsFunc(t.refused(func(*trial) bool { return true }), func(next *trial) bool {
		whole := t.fresh.trial(next.point)
		t.fresh.runTo(ctx, 1, whole)
		own := t.fresh.grade(whole, t.criterion)
		return own.tier < failing || own.tier == failing && own.amount < muchNearer*t.grade(next).amount
	})
}

// runLarger searches again with larger fleets, starting from the best that the smaller ones found. Runs of the whole are kept.
func (t *tuner) runLarger(ctx context.Context, best *trial, explain explainer) (*report.Result, error) {
	p := *t.Problem
	p.divisorLimits.searched = slices.Max(t.search.divisors) / fleetGrowth
	// Only a failed proof can mean that the stresses misled.
	if t.rejected > 0 {
		p.divisorLimits.stressed = p.divisorLimits.searched
	}
	p.notes = slicex.Unique(append(slices.Clone(p.notes), "A search of a smaller fleet did not hold for the whole, so a larger one was searched."))
	larger, err := p.newTuner(ctx, t.options)
	if err != nil {
		return nil, err
	}
	for _, next := range append(t.refused(func(next *trial) bool { return t.search.gap(next, best) < 0 }), best) {
		larger.search.trial(next.point[:len(t.space)])
	}
	larger.search.work, larger.fresh, larger.freshBaseline = t.search.work, t.fresh, t.freshBaseline
	larger.seeds.proof = max(larger.seeds.proof, t.seeds.proof)
	if larger.budget.steps > 0 {
		larger.budget.steps += t.search.work.Steps
	}
	*t = *larger
	return t.run(ctx, explain)
}
