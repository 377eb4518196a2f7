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

const (
	// usualSteps is the work that a search is sized for by default.
	usualSteps = 20_000_000
	// heavySteps is the work for one seed past which the proof takes only the seeds that its noise calls for.
	heavySteps = 500_000
	// enoughCalls in a run tell candidates apart, and enoughRate calls a second do so under a stress.
	enoughCalls, enoughRate = 25_000, 80
)

// seedCounts is how many seeds each kind of decision rests on.
type seedCounts struct {
	full  int // for a candidate to take the lead
	probe int // to say that a neighbouring value passes
	cell  int // for a cell of a search's heat map
	// proof is for the winner's reported figures. It grows to mostProof if they are too noisy.
	proof, mostProof int
	// stress is the least for the winner's figures under one stress.
	stress int
}

// seedCountsFor takes fewer seeds for a heavy scenario, where each run also has more calls to average over.
// It is given the steps for one seed of the search, and for one of the proof.
func seedCountsFor(searchSteps, wholeSteps uint64) seedCounts {
	share := func(steps uint64, part, least, most int) int {
		return min(max(int(usualSteps/steps)/part, least), most)
	}
	counts := seedCounts{
		full: share(searchSteps, 100, 8, 48), probe: share(searchSteps, 150, 4, 16), cell: share(searchSteps, 1000, 1, 4),
		proof: 10 * share(wholeSteps, 200, 2, 10), stress: 4,
	}
	counts.mostProof = counts.proof
	if wholeSteps > heavySteps {
		counts.full, counts.probe, counts.proof, counts.mostProof, counts.stress = 4, 2, 3, 12, 2
	}
	return counts
}

// isProofNoisy reports whether more fresh seeds could change a requirement's verdict, or the objective by over 1%.
func (t *tuner) isProofNoisy(of *trial) bool {
	const sureDeviations, precision = 6, 0.01
	for scenario, g := range t.goals {
		for i := range g.requirements {
			mean, deviation := stat.MeanStdDev(slicex.Map(of.Column(scenario), func(s sample) float64 { return s.checks[i].slack }), nil)
			if mean < sureDeviations*deviation {
				return true
			}
		}
	}
	mean, deviation := stat.MeanStdDev(t.fresh.objectives(of, of.Seeds()), nil)
	return stat.StdErr(deviation, float64(of.Seeds())) > precision*t.scale(mean)
}

// sizes is the baseline's variant in each goal, at each of the sizes that are run.
type sizes struct {
	whole, searched, stressed []simruns.Variant
	// searchSteps and wholeSteps are the work for one seed of every goal.
	searchSteps, wholeSteps uint64
	// divisors is how many times smaller each searched fleet is.
	divisors []int
	// shrunk is true if any fleet is smaller in the search, or under its stresses.
	shrunk bool
}

// size shrinks the fleets that are larger than a search needs. The proof is always on the whole.
func (p *Problem) size(ctx context.Context, mayShrink bool) (z sizes) {
	mayShrink = mayShrink && !p.keepWhole && p.isPerClient()
	for _, g := range p.goals {
		searched, stressed, divisor := g.Scenario, g.Scenario, 1
		if mayShrink && g.isScaleFree() {
			searched, divisor = stress.Shrink(g.Scenario, int(g.ExpectedCalls()/enoughCalls))
		}
		if mayShrink {
			stressed, _ = stress.Shrink(g.Scenario, int(g.PeakRate()/enoughRate))
		}
		z.shrunk = z.shrunk || searched != g.Scenario || stressed != g.Scenario
		plan := searched.Plan()
		plan.Wanted = g.plan.Wanted
		variant := simruns.Variant{Scenario: searched, Policy: p.baseline, Plan: &plan, FirstSeed: g.Seed}
		steps := variant.Calibrate(ctx)
		z.searched, z.whole = append(z.searched, variant), append(z.whole, variant.In(g.Scenario, plan.Wanted))
		z.stressed, z.divisors = append(z.stressed, variant.In(stressed, nil)), append(z.divisors, divisor)
		z.searchSteps, z.wholeSteps = z.searchSteps+steps, z.wholeSteps+steps*uint64(divisor)
	}
	return z
}

// isPerClient reports whether nothing that is tuned depends on the size of the fleet.
func (p *Problem) isPerClient() bool {
	run := []system.Policy{p.baseline}
	for _, g := range p.goals {
		for _, rival := range g.rivals {
			run = append(run, rival.Value)
		}
	}
	if slices.ContainsFunc(run, sharesState) {
		return false
	}
	return !slices.ContainsFunc(p.block.Vary, func(varied conf.Entry[tunespec.Range]) bool {
		return tunespec.IsScenarioValue(varied.Name) || strings.HasSuffix(conf.Fold(varied.Name), ".shared")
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

// wasMisled reports whether the search ran smaller fleets that disagree with the whole about its choice.
func (t *tuner) wasMisled(ctx context.Context, best *trial) bool {
	switch {
	case !t.shrunk || best == nil || ctx.Err() != nil:
		return false
	case t.grade(best).tier <= marginal:
		return t.failedProof[best]
	}
	whole := t.fresh.trial(best.point)
	return t.rejected > 0 || t.passes(ctx, t.fresh, whole, t.seeds.proof)
}

// runWhole starts again with no fleet made smaller.
func (t *tuner) runWhole(ctx context.Context, explain explainer) (*report.Result, error) {
	p := *t.Problem
	p.keepWhole, p.notes = true, slices.Clone(p.notes)
	p.notef("A search of a smaller fleet did not hold for the whole, so the whole was searched.")
	whole, err := p.newTuner(ctx, t.options)
	if err != nil {
		return nil, err
	}
	whole.search.work, whole.fresh.work = t.search.work, t.fresh.work
	if whole.budget.steps > 0 {
		whole.budget.steps += t.search.work.Steps
	}
	*t = *whole
	return t.run(ctx, explain)
}

// isScaleFree reports whether each requirement means the same for a smaller fleet, as a bound on a count does not.
func (g *goal) isScaleFree() bool {
	return !slices.ContainsFunc(g.requirements, func(r requirement) bool {
		unit := r.Ref.Metric.Unit
		counted := unit == metrics.Count || unit == metrics.PerSecond || unit == metrics.Dollars
		return counted && r.Rival == "" && cmp.Or(r.Bound, r.Upper) != 0
	})
}

// scale is the size that gains in an objective are measured against. For a share that is maximized,
// it is what the share still lacks: 99% is not nearly as good as 99.9%.
func (p *Problem) scale(objective float64) float64 {
	if p.sign() < 0 && p.goals[0].objective.Metric.Unit == metrics.Share {
		return 1 - math.Abs(objective)
	}
	return math.Abs(objective)
}
