package tuning

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/report"
)

const (
	// chosenAt and comparedAt are the progress of the proof after those phases.
	chosenAt, comparedAt = 0.4, 0.5

	longestShortlist = 300
	mostFinalists    = 8
	// firstBackoff is the share of the objective that is given up after a second failure on the fresh seeds. It doubles each time.
	firstBackoff = 0.02
)

// conclude measures the winner, or else the closest candidate, against the baseline on the fresh seeds.
func (t *tuner) conclude(ctx context.Context, best *trial, result *report.Result, explain explainer) error {
	t.advance(chosenAt)
	if best == nil && ctx.Err() == nil && len(t.search.order) > 0 {
		last := t.search.order[len(t.search.order)-1]
		if last.Err != nil {
			return fmt.Errorf("none of the %d candidates could be run; the last: %s", len(t.search.order), last.whyBroken())
		}
	}
	// What lies around the choice may hold a better one, and the result is then made anew.
	for searched := *result; best != nil; {
		*result = searched
		result.Rank, result.Keep = t.rank(best), t.shouldKeep(ctx, best)
		if result.Keep && t.hasBaseline() {
			best = t.search.trial(t.start())
			t.selectBest(ctx, []*trial{best}, nil, t.seeds.full)
		}
		if err := t.compare(ctx, best, result); err != nil {
			return err
		}
		t.advance(comparedAt)
		best = explain(ctx, best, result)
	}
	return nil
}

// shortlist returns the best candidates that can be run, except those in the given sets.
func (t *tuner) shortlist(leftOut ...map[*trial]bool) []*trial {
	pool := slicex.Filter(t.search.order, func(next *trial) bool {
		return next.Err == nil && !slices.ContainsFunc(leftOut, func(set map[*trial]bool) bool { return set[next] })
	})
	t.sort(pool, t.leader)
	return pool[:min(len(pool), longestShortlist)]
}

// choose returns the best candidate that passes on the fresh seeds too. If none does in every run,
// it settles for one that does on average, and failing that returns the closest.
func (t *tuner) choose(ctx context.Context) *trial {
	failed, excluded := map[*trial]bool{}, map[*trial]bool{}
	clear(t.failedProof) // the criterion may have changed
	var best, fragile *trial
	fragileSetting, backoff := "", firstBackoff
	for range mostFinalists {
		best = t.selectBest(ctx, t.shortlist(failed, excluded), nil, t.seeds.full)
		if best == nil || t.grade(best).tier > safe {
			best = t.selectBest(ctx, t.shortlist(failed), nil, t.seeds.full)
		}
		if ctx.Err() != nil {
			return t.bestSoFar(failed)
		}
		if best == nil || t.grade(best).tier > harmful {
			break
		}
		// A setting that meets the requirements only on average, and does no harm, comes first.
		if t.grade(best).tier == harmful && t.criterion.everyRun() {
			break
		}
		if axis := t.fragileAxis(ctx, best); axis >= 0 {
			for _, other := range t.search.order {
				failed[other] = failed[other] || other.point[axis] == best.point[axis]
			}
			setting := t.search.settingsAt(best.point)[axis]
			fragile, fragileSetting = cmp.Or(fragile, best), cmp.Or(fragileSetting, setting.Name+" "+setting.Value)
			continue
		}
		if finalist := t.proveSimplest(ctx, best); finalist != nil {
			t.passedOver = fragileSetting
			return finalist
		}
		maps.Copy(failed, t.failedProof)
		// A second failure suggests that all candidates with about this score are near the same
		// limit. They are excluded, in a band of scores that widens with each further failure.
		t.rejected++
		if t.rejected > 1 {
			for _, other := range t.search.order {
				excluded[other] = other.Seeds() > 0 && t.search.gap(other, best) <= backoff*t.scale(t.search.cost(best, best.Seeds()))
			}
			backoff *= 2
		}
	}
	if fragile != nil && t.prove(ctx, fragile) {
		return fragile
	}
	if t.criterion.everyRun() {
		t.criterion.deviations = 0
		return t.choose(ctx)
	}
	return cmp.Or(fragile, best, t.bestSoFar(nil))
}

// fragileAxis returns a finely divided axis on which both of a trial's neighbours fail, or -1. Such a value
// is overfitted. An example is a breaker's open period that divides the outage exactly.
func (t *tuner) fragileAxis(ctx context.Context, of *trial) int {
	for axis, param := range t.search.parameters {
		if !t.options.Grid && param.isFineAt(of.point[axis]) && t.failingNeighbours(ctx, of, axis) == 2 {
			return axis
		}
	}
	return -1
}

func (t *tuner) bestSoFar(failed map[*trial]bool) *trial {
	if t.leader != nil && !failed[t.leader] && t.leader.Err == nil {
		return t.leader
	}
	if pool := t.shortlist(failed); len(pool) > 0 {
		return pool[0]
	}
	return nil
}

// proveSimplest returns a simpler trial beside the best, or else the best itself, if it passes on the fresh seeds. Otherwise it returns nil.
func (t *tuner) proveSimplest(ctx context.Context, best *trial) *trial {
	for _, finalist := range slices.Compact([]*trial{t.simplify(ctx, best), best}) {
		if !t.failedProof[finalist] && (t.prove(ctx, finalist) || ctx.Err() != nil) {
			return finalist
		}
		t.failedProof[finalist] = true
	}
	return nil
}

// prove reports whether a finalist passes on the fresh seeds, with no harm unless the search found some too.
func (t *tuner) prove(ctx context.Context, finalist *trial) bool {
	again := t.fresh.trial(finalist.point)
	passes := t.passes(ctx, t.fresh, again, t.seeds.proof) && (finalist.harm > 0 || !t.harmsWhenFresh(ctx, again))
	for passes && t.seeds.proof < t.seeds.mostProof && t.isProofNoisy(again) {
		t.seeds.proof = min(2*t.seeds.proof, t.seeds.mostProof)
		passes = t.passes(ctx, t.fresh, again, t.seeds.proof)
	}
	if !passes && ctx.Err() == nil {
		again.Samples, again.graded.seeds = nil, 0 // frees the summaries
	}
	return passes
}

// passes reports whether a trial meets the requirements over so many seeds.
func (t *tuner) passes(ctx context.Context, e *evaluator, of *trial, n int) bool {
	return e.runWhile(ctx, of, n, func(of *trial) bool {
		if e.grade(of, t.criterion).tier <= marginal {
			return true
		}
		// More seeds can still lift a mean, but they cannot undo the runs that missed.
		return of.Seeds() < n && (!t.criterion.everyRun() || slicex.Count(of.Samples, e.missed) <= rareMisses(n))
	})
}

func (t *tuner) failingNeighbours(ctx context.Context, of *trial, axis int) (count int) {
	for _, index := range []int{of.point[axis] - 1, of.point[axis] + 1} {
		if t.space[axis].Ordered && index >= 0 && index < t.space[axis].Size &&
			!t.passes(ctx, t.search, t.search.trial(of.point.With(axis, index)), t.seeds.probe) {
			count++
		}
	}
	return count
}
