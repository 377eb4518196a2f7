package tuning

import (
	"cmp"
	"context"
	"slices"

	"github.com/drover/drover/internal/tuning/optimizer"
)

const (
	// simplifyCost is the share of the objective that rounder and safer values may cost.
	simplifyCost = 0.015
	// simplifyReach is how many values away such a value may be.
	simplifyReach = 3
)

// simplify gives up a little of the objective, one setting at a time. It prefers a value
// whose neighbours pass too, and among those the baseline's own value or a round one.
func (t *tuner) simplify(ctx context.Context, best *trial) *trial {
	if t.options.Grid || t.grade(best).tier != safe {
		return best
	}
	allowed, simplified, warnings := simplifyCost*t.scale(t.grade(best).amount), best, best.warnings
	nearlyAsGood := func(next *trial) bool {
		noise := 0.0
		if next.Seeds() < t.seeds.full {
			noise = t.standardError(next, best)
		}
		return next.warnings <= warnings && t.grade(next).tier == safe && t.search.gap(next, best) <= allowed+noise
	}
	holds := func(next *trial) bool {
		if t.search.guard != nil {
			t.search.guard.settle(ctx, 0, next)
		}
		return t.search.runWhile(ctx, next, t.seeds.full, nearlyAsGood)
	}
	// A budget that helped a neighbour may be needless here.
	if t.search.remedyOf(best.point) >= 0 {
		plain := t.search.trial(best.point[:len(t.space)])
		if t.search.runWhile(ctx, plain, t.seeds.probe, nearlyAsGood) && holds(plain) {
			simplified = plain
		}
	}
	// move takes the first of some values of one setting that will do.
	move := func(axis int, indexes []int) {
		var bothSides, oneSide *trial
		for _, index := range indexes {
			next := t.search.trial(simplified.point.With(axis, index))
			if !t.search.runWhile(ctx, next, t.seeds.probe, nearlyAsGood) || t.harms(ctx, next, best) {
				continue
			}
			// A value with a warning may have no effect, and then its neighbours pass only because they have none either.
			failing := t.failingNeighbours(ctx, next, axis)
			if (failing == 0 || failing == 1 && next.warnings < warnings) && holds(next) {
				bothSides = next
				break
			}
			if failing == 1 && oneSide == nil && holds(next) {
				oneSide = next
			}
		}
		simplified = cmp.Or(bothSides, oneSide, simplified)
		warnings = simplified.warnings
	}
	for axis, param := range t.search.parameters {
		move(axis, append(t.warningFixes(simplified.point, axis), param.near(simplified.point[axis])...))
	}
	// A later setting may have moved so that an earlier one can now lose its warning.
	for axis := range t.search.parameters {
		move(axis, t.warningFixes(simplified.point, axis))
	}
	return t.withoutCollapse(ctx, simplified)
}

// warningFixes lists the nearest values on an axis that remove a warning, such as that of a base_delay over its max_delay.
func (t *tuner) warningFixes(point optimizer.Point, axis int) (indexes []int) {
	warnings := t.search.trial(point).warnings
	for distance := 1; warnings > 0 && distance < t.space[axis].Size && len(indexes) < simplifyReach; distance++ {
		for _, index := range []int{point[axis] - distance, point[axis] + distance} {
			if index >= 0 && index < t.space[axis].Size {
				if next := t.search.newTrial(point.With(axis, index)); next.Err == nil && next.warnings < warnings {
					indexes = append(indexes, index)
				}
			}
		}
	}
	param := &t.search.parameters[axis]
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(param.complexity(a), param.complexity(b)) })
	return indexes
}
