package tuning

import (
	"context"
	"math"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/reports/metrics"
)

// A point has an index for each parameter. The search may give it one more, which picks one of
// [Problem.remedies]. The optimizer never sees that index, so a budget is added only to undo a harm or to end a collapse.

func (e *evaluator) withRemedy(point optimizer.Point, remedy int) optimizer.Point {
	return append(slices.Clone(point[:len(e.parameters)]), remedy)
}

// remedyOf returns the index of a point's remedy, or -1.
func (e *evaluator) remedyOf(point optimizer.Point) int {
	if len(point) > len(e.parameters) {
		return point[len(e.parameters)]
	}
	return -1
}

// remedy tries retry budgets on those new candidates that would lead if they added less load under stress.
func (t *tuner) remedy(ctx context.Context, added []*trial) {
	if len(t.remedies) == 0 || t.search.guard == nil || t.leader == nil {
		return
	}
	overloading := slicex.Filter(added, func(next *trial) bool {
		if t.grade(next).tier != harmful || t.grade(t.leader).tier == safe && t.search.gap(next, t.leader) >= 0 {
			return false
		}
		for i, own := range next.exposures {
			if own.against(t.search.guard.baseline[i]).addsLoad(searchLimit) {
				return true
			}
		}
		return false
	})
	t.sort(overloading, t.leader)
	had := len(t.search.order)
	for i, next := range overloading {
		for remedy := range t.remedies {
			// Until a budget has helped, only the least harmful candidate is worth the runs.
			if i == 0 || remedy == t.search.remedyOf(t.leader.point) {
				t.search.trial(t.search.withRemedy(next.point, remedy))
			}
		}
	}
	t.remedied += len(t.search.order) - had
	t.leader = t.selectBest(ctx, t.search.order[had:], t.leader, t.seeds.full)
}

// bestAt returns the best trial at one of the optimizer's points, with or without a remedy. It is nil if there is none.
func (t *tuner) bestAt(point optimizer.Point) *trial {
	best := t.search.trials[keyOf(point)]
	for remedy := range t.remedies {
		if next := t.search.trials[keyOf(t.search.withRemedy(point, remedy))]; next != nil && t.score(next, t.leader) < t.score(best, t.leader) {
			best = next
		}
	}
	return best
}

const (
	// budgetCost is the share of a finalist's gain over the baseline that a budget may cost if it ends a collapse.
	budgetCost = 0.1
	// leastFall is the fall in [collapses] that is more than chance.
	leastFall = 0.5
)

// withoutCollapse gives a safe finalist the retry budget that ends most of its collapses under stress, if one does.
// A collapse that the baseline has too is no harm, but it is still bad advice.
func (t *tuner) withoutCollapse(ctx context.Context, finalist *trial) *trial {
	guard := t.search.guard
	if guard == nil || !t.hasBaseline() {
		return finalist
	}
	guard.settle(ctx, 0, finalist)
	baseline, best := t.search.trial(t.start()), finalist
	for remedy := range t.remedies {
		if collapses(best) <= leastFall {
			break
		}
		t.search.runTo(ctx, t.seeds.probe, baseline)
		if baseline.Err != nil || ctx.Err() != nil {
			break
		}
		allowed := max(budgetCost*math.Abs(t.search.gap(baseline, finalist)), simplifyCost*t.scale(t.grade(finalist).amount))
		costsLittle := func(next *trial) bool { return t.grade(next).tier == safe && t.search.gap(next, finalist) <= allowed }
		next := t.search.trial(t.search.withRemedy(finalist.point, remedy))
		if !t.search.runWhile(ctx, next, t.seeds.probe, costsLittle) {
			continue
		}
		guard.settle(ctx, 0, next)
		if collapses(next) < collapses(best)-leastFall && t.search.runWhile(ctx, next, t.seeds.full, costsLittle) {
			best = next
		}
	}
	return best
}

// collapses sums, over the stresses that a trial has met, the share of its runs that ended in a collapse.
func collapses(of *trial) (sum float64) {
	for figure, limit := range harmLimits {
		for _, own := range of.exposures {
			if limit.name == metrics.Collapse && own.Seeds() > 0 {
				sum += meanOf(own.Column(0), figure)
			}
		}
	}
	return sum
}

// collapsesMore reports whether a candidate has collapses that the winner's added budget has ended.
func (t *tuner) collapsesMore(ctx context.Context, next, best *trial) bool {
	if t.search.remedyOf(best.point) < 0 || t.grade(best).tier != safe {
		return false
	}
	t.search.guard.settle(ctx, 0, next)
	return collapses(next) > collapses(best)+leastFall
}
