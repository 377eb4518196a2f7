package tuning

import (
	"context"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/optimizer"
)

// A point has an index for each parameter. The search may give it one more, which picks one of
// [Problem.remedies]. The optimizer never sees that index, so a budget is added only to undo a harm.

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
	curable := slicex.Filter(added, func(next *trial) bool {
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
	t.sort(curable, t.leader)
	had := len(t.search.order)
	for i, next := range curable {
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
