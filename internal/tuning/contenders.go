package tuning

import (
	"cmp"
	"context"
	"slices"

	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
)

// mostLateProofs bounds the proofs that go to candidates from the report's own tables.
const mostLateProofs = 4

// contender is a row or a cell of the report that seems to beat the winner.
type contender struct {
	point optimizer.Point
	gain  float64
	// lost is where the report says why it did not win.
	lost *string
}

// contenders returns those of the candidates that pass and have a better objective than the chosen one among them.
func (t *tuner) contenders(objective report.Objective, candidates []report.Candidate, chosen *report.Candidate) (all []contender) {
	for i := range candidates {
		c := &candidates[i]
		if gain := objective.Gain(*c, *chosen); gain > 0 && c.Misses == "" {
			all = append(all, contender{t.pointOf(c.Settings), gain, &c.Lost})
		}
	}
	return all
}

// pointOf undoes [evaluator.settingsAt].
func (t *tuner) pointOf(settings report.Settings) optimizer.Point {
	point := indexesOf(t.search.parameters, settings)
	added := settings[len(point):]
	if remedy := slices.IndexFunc(t.remedies, func(own report.Settings) bool { return slices.Equal(own, added) }); remedy >= 0 {
		point = append(point, remedy)
	}
	return point
}

// reconsider runs each contender as fully as a leader of the search, the most promising first.
// It returns one that is a better winner, or else writes down why each of them lost.
func (t *tuner) reconsider(ctx context.Context, best *trial, all []contender) *trial {
	slices.SortStableFunc(all, func(a, b contender) int { return cmp.Compare(b.gain, a.gain) })
	for _, c := range all {
		next := t.search.trial(c.point)
		*c.lost = t.whyNot(ctx, next, best)
		if *c.lost != "" || ctx.Err() != nil {
			continue
		}
		if !t.failedProof[next] && t.lateProofs < mostLateProofs {
			t.lateProofs++
			if finalist := t.proveSimplest(ctx, next); finalist != nil {
				return finalist
			}
		}
		*c.lost = "was found too late to be proven; give the search more --trials"
		if t.failedProof[next] {
			*c.lost = "failed on the fresh seeds"
		}
	}
	return nil
}

// whyNot says why a candidate does not beat the winner on the search's seeds. It returns "" if it does.
func (t *tuner) whyNot(ctx context.Context, next, best *trial) string {
	if t.harms(ctx, next, best) {
		return "does harm: " + t.search.guard.worstHarm(next)
	}
	t.selectBest(ctx, []*trial{next}, best, t.seeds.full)
	// If the winner does harm too, less harm wins, and between equal harms the objective decides.
	if t.grade(best).tier == harmful && t.grade(next).tier == harmful {
		t.search.runTo(ctx, t.seeds.full, next)
		t.search.guard.settle(ctx, best.harm, next)
	}
	gainsLittle := t.search.gap(next, best) >= -simplifyCost*t.scale(t.search.cost(next, next.Seeds()))
	switch own := t.grade(next); {
	case own.tier == harmful && (t.grade(best).tier != harmful || next.harm > best.harm):
		return "does harm: " + t.search.guard.worstHarm(next)
	case own.tier == marginal:
		return "meets the requirements too narrowly"
	case own.tier > marginal:
		return "misses " + t.search.worstMiss(next, t.criterion) + " in other runs"
	case next.warnings > best.warnings && gainsLittle:
		return `gets a warning from "drover check"`
	case t.grade(best).tier <= harmful && next.harm == best.harm && (next.Seeds() < t.seeds.full || gainsLittle):
		return "gains under 1.5% over more seeds"
	case t.collapsesMore(ctx, next, best):
		return "collapses under more of the stresses"
	case t.fragileAxis(ctx, next) >= 0:
		return "fits this scenario alone, as the values beside it fail"
	}
	return ""
}

// harms reports whether a candidate of the search does more harm than the winner.
func (t *tuner) harms(ctx context.Context, next, best *trial) bool {
	if t.search.guard != nil {
		t.search.guard.screen(ctx, best.harm, next)
	}
	return next.harm > best.harm
}
