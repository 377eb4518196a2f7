package tuning

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/slicex"
)

// shouldKeep reports whether the baseline is the better advice on the fresh seeds: it meets the
// requirements as surely as the finalist, and the finalist fails, does harm or gains nothing beyond chance.
func (t *tuner) shouldKeep(ctx context.Context, finalist *trial) bool {
	tuned, baseline := t.fresh.trial(finalist.point), t.freshBaseline
	t.fresh.runTo(ctx, t.seeds.proof, tuned, baseline)
	if ctx.Err() != nil || tuned.Err != nil || t.fresh.grade(baseline, criterion{}).tier > marginal {
		return false
	}
	if t.fresh.grade(tuned, criterion{}).tier > marginal {
		return t.hasBaseline() // otherwise the user asked about values that all fail
	}
	if t.harmsWhenFresh(ctx, tuned) {
		return true
	}
	if t.fresh.isSurer(tuned, baseline, t.criterion) {
		return false
	}
	n := min(tuned.Seeds(), baseline.Seeds())
	noise := 0.0
	if n > 1 {
		differences := floats.SubTo(make([]float64, n), t.fresh.objectives(tuned, n), t.fresh.objectives(baseline, n))
		noise = standardErrors * stat.StdErr(stat.StdDev(differences, nil), float64(n))
	}
	return -t.fresh.gap(tuned, baseline) <= math.Max(noise, leastGain*t.scale(t.fresh.cost(baseline, n)))
}

// isSurer reports whether a trial meets the requirements more surely than one that missed them in some runs.
// If it has little margin itself, a run or so between them is chance.
func (e *evaluator) isSurer(t, other *trial, by criterion) bool {
	own, otherMisses := e.grade(t, by).tier, slicex.Count(other.Samples, e.missed)
	if otherMisses == 0 || own >= e.grade(other, by).tier {
		return false
	}
	return own == safe || otherMisses-slicex.Count(t.Samples, e.missed) > rareMisses(t.Seeds())
}

// harmsWhenFresh settles every stress for a trial of the fresh seeds.
func (t *tuner) harmsWhenFresh(ctx context.Context, tuned *trial) bool {
	if t.fresh.guard != nil && !t.isBaseline(tuned) {
		t.fresh.guard.settle(ctx, math.Inf(1), tuned)
	}
	return tuned.harm > 0
}

// isBaseline reports whether a trial has the baseline's own values.
func (t *tuner) isBaseline(of *trial) bool {
	return t.hasBaseline() && slices.Equal(of.point, t.start())
}

// hasBaseline reports whether the ranges hold the baseline's own values.
func (t *tuner) hasBaseline() bool {
	return !slices.ContainsFunc(t.search.parameters, func(param parameter) bool { return param.baselineIndex < 0 })
}
