package tuning

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/drover/drover/internal/tuning/lattice"
)

const (
	longestShortlist = 300
	mostFinalists    = 8
	// firstRetreat is the share of the objective that is given up after a second failure on the fresh seeds. It doubles each time.
	firstRetreat = 0.02
	// tidyCost is the share of the objective that rounder and safer values may cost.
	tidyCost = 0.015
	// tidyReach is how many rungs away such a value may be.
	tidyReach = 3
)

// conclude picks the winner, or else the closest candidate, and measures it against the baseline on the fresh seeds.
func (t *tuner) conclude(ctx context.Context, result *Result) error {
	const chosenAt, comparedAt = 0.4, 0.5
	best := t.choose(ctx)
	t.advance(chosenAt)
	if best == nil && ctx.Err() == nil && len(t.search.order) > 0 {
		last := t.search.order[len(t.search.order)-1]
		if last.broken != nil {
			return fmt.Errorf("none of the %d candidates could be run; the last: %s", len(t.search.order), last.whyBroken())
		}
	}
	if best == nil {
		return nil
	}
	if err := t.compare(ctx, best, result); err != nil {
		return err
	}
	t.advance(comparedAt)
	if !t.options.Brief {
		t.explain(ctx, best.point, result, func(done float64) { t.advance(comparedAt + done*(1-comparedAt)) })
	}
	return nil
}

// shortlist is the best candidates that could be run, without those left out.
func (t *tuner) shortlist(leftOut ...map[*trial]bool) []*trial {
	pool := filtered(t.search.order, func(next *trial) bool {
		return next.broken == nil && !slices.ContainsFunc(leftOut, func(set map[*trial]bool) bool { return set[next] })
	})
	t.sort(pool, t.leader)
	return pool[:min(len(pool), longestShortlist)]
}

// choose returns the best candidate that passes on the fresh seeds too. If none does in every run,
// it settles for one that does on average, and failing that returns the closest.
func (t *tuner) choose(ctx context.Context) *trial {
	failed, shunned := map[*trial]bool{}, map[*trial]bool{}
	var best, perched *trial
	perch, retreat := "", firstRetreat
	for range mostFinalists {
		if best = t.race(ctx, t.shortlist(failed, shunned), nil, t.effort.full); best == nil || t.standing(best).tier > holds {
			best = t.race(ctx, t.shortlist(failed), nil, t.effort.full)
		}
		if ctx.Err() != nil {
			return t.bestSoFar(failed)
		}
		if best == nil || t.standing(best).tier > holds {
			break
		}
		if axis := t.knifeEdge(ctx, best); axis >= 0 {
			for _, other := range t.search.order {
				failed[other] = failed[other] || other.point[axis] == best.point[axis]
			}
			setting := t.search.settingsAt(best.point)[axis]
			perched, perch = cmp.Or(perched, best), cmp.Or(perch, setting.Name+" "+setting.Value)
			continue
		}
		for _, finalist := range slices.Compact([]*trial{t.tidy(ctx, best), best}) {
			if !failed[finalist] && (t.prove(ctx, finalist) || ctx.Err() != nil) {
				if perched != nil {
					t.caveat = perch + " scored better, but was passed over: it fits the scenario so closely that the values on both sides of it fail."
				}
				return finalist
			}
			failed[finalist] = true
		}
		// A second failure suggests that all that score much the same stand on one edge, so each backs further away from it.
		if t.rejected++; t.rejected > 1 {
			for _, other := range t.search.order {
				shunned[other] = len(other.laps) > 0 && t.search.gap(other, best) <= retreat*math.Abs(t.standing(best).amount)
			}
			retreat *= 2
		}
	}
	if perched != nil && t.prove(ctx, perched) {
		return perched
	}
	if t.standard.everyRun() {
		t.standard.deviations = 0
		return t.choose(ctx)
	}
	return cmp.Or(perched, best, t.bestSoFar(nil))
}

// knifeEdge returns a finely divided axis on which both of a trial's neighbours fail, or -1.
// An open period that divides an outage exactly is such a winner, and no real outage is so punctual.
func (t *tuner) knifeEdge(ctx context.Context, of *trial) int {
	for axis, l := range t.search.ladders {
		if !t.options.Grid && l.isFineAt(of.point[axis]) && t.failingNeighbours(ctx, of, axis) == 2 {
			return axis
		}
	}
	return -1
}

func (t *tuner) bestSoFar(failed map[*trial]bool) *trial {
	if t.leader != nil && !failed[t.leader] && t.leader.broken == nil {
		return t.leader
	}
	if pool := t.shortlist(failed); len(pool) > 0 {
		return pool[0]
	}
	return nil
}

// prove reports whether a finalist passes on the fresh seeds.
func (t *tuner) prove(ctx context.Context, finalist *trial) bool {
	again := t.fresh.trial(finalist.point)
	again.keep = true
	passes := t.passes(ctx, t.fresh, again, t.effort.proof)
	if !passes && ctx.Err() == nil {
		again.laps, again.judged.laps = nil, 0 // frees the summaries
	}
	return passes
}

// passes reports whether a trial meets the requirements over so many seeds.
func (t *tuner) passes(ctx context.Context, c *course, of *trial, laps int) bool {
	return c.runWhile(ctx, of, laps, func(of *trial) bool {
		if c.standing(of, t.standard).tier <= thin {
			return true
		}
		// A mean can still recover, but runs that missed stay missed.
		return len(of.laps) < laps && (!t.standard.everyRun() || len(filtered(of.laps, c.missed)) <= rareMisses(laps))
	})
}

// tidy trades a little of the objective, one setting at a time, for a value whose neighbours pass too,
// and then for the baseline's own value or a round one.
func (t *tuner) tidy(ctx context.Context, best *trial) *trial {
	if t.options.Grid {
		return best
	}
	allowed, tidied, warnings := tidyCost*math.Abs(t.standing(best).amount), best, best.warnings
	nearlyAsGood := func(next *trial) bool {
		doubt := 0.0
		if len(next.laps) < t.effort.full {
			doubt = t.doubt(next, best)
		}
		return next.warnings <= warnings && t.standing(next).tier == holds && t.search.gap(next, best) <= allowed+doubt
	}
	for axis, l := range t.search.ladders {
		from := tidied.point
		var fragile *trial
		tidied = nil
		for _, index := range append(t.cures(from, axis), l.near(from[axis])...) {
			next := t.search.trial(from.With(axis, index))
			switch {
			case !t.search.runWhile(ctx, next, t.effort.probe, nearlyAsGood):
			case t.failingNeighbours(ctx, next, axis) == 0:
				if t.search.runWhile(ctx, next, t.effort.full, nearlyAsGood) {
					tidied = next
				}
			case fragile == nil && t.failingNeighbours(ctx, next, axis) == 1 && t.search.runWhile(ctx, next, t.effort.full, nearlyAsGood):
				fragile = next
			}
			if tidied != nil {
				break
			}
		}
		tidied = cmp.Or(tidied, fragile, t.search.trial(from))
		warnings = tidied.warnings
	}
	return tidied
}

// cures lists the nearest values on an axis that rid a point of a warning, as of a base_delay over its max_delay.
func (t *tuner) cures(point lattice.Point, axis int) (indexes []int) {
	warnings := t.search.trial(point).warnings
	for distance := 1; warnings > 0 && distance < t.space[axis].Size && len(indexes) < tidyReach; distance++ {
		for _, index := range []int{point[axis] - distance, point[axis] + distance} {
			if index >= 0 && index < t.space[axis].Size {
				if next := t.search.newTrial(point.With(axis, index)); next.broken == nil && next.warnings < warnings {
					indexes = append(indexes, index)
				}
			}
		}
	}
	l := &t.search.ladders[axis]
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(l.oddness(a), l.oddness(b)) })
	return indexes
}

// near lists an index, the baseline's and those within reach: the plainest first, and then the nearest to the baseline's.
func (l *ladder) near(index int) (indexes []int) {
	distance := func(other int) int { return max(other-index, index-other) }
	for other := range l.values {
		if other == index || other == l.home || l.numbers != nil && distance(other) <= tidyReach {
			indexes = append(indexes, other)
		}
	}
	if l.home >= 0 {
		index = l.home
	}
	slices.SortStableFunc(indexes, func(a, b int) int {
		return cmp.Or(cmp.Compare(l.oddness(a), l.oddness(b)), cmp.Compare(distance(a), distance(b)))
	})
	return indexes
}

func (t *tuner) failingNeighbours(ctx context.Context, of *trial, axis int) (count int) {
	for _, index := range []int{of.point[axis] - 1, of.point[axis] + 1} {
		if t.space[axis].Ordered && index >= 0 && index < t.space[axis].Size &&
			!t.passes(ctx, t.search, t.search.trial(of.point.With(axis, index)), t.effort.probe) {
			count++
		}
	}
	return count
}
