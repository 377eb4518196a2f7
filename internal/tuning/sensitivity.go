package tuning

import (
	"context"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/metrics"
)

// sensitivity varies one setting of the best point. The weight is higher for a setting that matters more.
// The contender is the passing value with the best objective. Its point is nil if none gains enough to count.
func (t *tuner) sensitivity(ctx context.Context, winner *trial, axis int) (s report.Sensitivity, weight float64, better contender) {
	best, param, n := winner.point, &t.tables.parameters[axis], min(t.seeds.probe, t.seeds.proof)
	t.tables.runTo(ctx, n, t.tables.trial(best))
	s = report.Sensitivity{Path: param.path, Ordered: param.numbers != nil, Runs: n, Failing: report.Settings{}}
	meanObjective := func(of *trial) float64 { return stat.Mean(t.tables.objectives(of, min(n, of.Seeds())), nil) }
	own := meanObjective(t.tables.trial(best))
	probe := func(index int) *trial { return t.tables.trial(best.With(axis, index)) }
	harms := func(index int) bool { return t.harms(ctx, t.search.trial(best.With(axis, index)), winner) }
	passes := func(index, n int) bool {
		return index == best[axis] || !harms(index) && t.passes(ctx, t.tables, probe(index), n)
	}
	// Rare misses are likeliest at the end of the passing range, so that value gets more seeds, from both series.
	surelyPasses := func(index int) bool {
		more := max(n, min(2*t.seeds.probe, t.seeds.proof))
		return index == best[axis] || passes(index, more) && t.passes(ctx, t.search, t.search.trial(best.With(axis, index)), more)
	}
	edge := func(direction, most int) int {
		steps := lastPassing(most, func(step int) bool { return passes(best[axis]+direction*step, n) })
		for steps < most && !surelyPasses(best[axis]+direction*steps) {
			steps--
		}
		return best[axis] + direction*steps
	}
	// note records the change in the objective at a passing value, if that value was run.
	note := func(index int) {
		if of := t.tables.trials[keyOf(best.With(axis, index))]; of != nil && of.Seeds() >= n {
			change := metrics.Value(meanObjective(of) - own)
			s.Least, s.Most = min(s.Least, change), max(s.Most, change)
			if gain := -t.sign() * float64(change); gain > max(better.gain, simplifyCost*t.scale(own)) {
				better, s.Better = contender{point: of.point, gain: gain}, param.values[index]
			}
		}
	}
	fails := func(index int) {
		if index < 0 || index >= len(param.values) {
			return
		}
		failed := probe(index)
		t.tables.runTo(ctx, 1, failed)
		if t.grade(failed).tier <= marginal {
			failed = t.search.trial(failed.point)
		}
		why := t.tables.worstMiss(failed, t.criterion)
		if failed.harm > winner.harm {
			why = t.search.guard.worstHarm(failed)
		}
		s.Failing = append(s.Failing, conf.Entry[string]{Name: param.values[index], Value: why})
	}
	var passing int
	if s.Ordered {
		low, high := edge(-1, best[axis]), edge(1, len(param.values)-1-best[axis])
		for index := low; index <= high; index++ {
			note(index)
		}
		s.Passing, passing = []string{param.values[low], param.values[high]}, high-low+1
		fails(low - 1)
		fails(high + 1)
	} else {
		for index, value := range param.values {
			if passes(index, n) {
				note(index)
				s.Passing, passing = append(s.Passing, value), passing+1
			} else {
				fails(index)
			}
		}
	}
	// A setting matters if much of its range fails, or if it moves the objective.
	swing := float64(s.Most-s.Least) / max(t.scale(own), 1e-9)
	weight = 1 - float64(passing)/float64(len(param.values)) + swing
	switch {
	case weight >= 0.5:
		s.Matters = "much"
	case weight >= 0.05:
		s.Matters = "some"
	default:
		s.Matters = "little"
	}
	return s, weight, better
}

// lastPassing returns how many steps, up to most, pass before the first that is found to fail. It doubles, then bisects.
func lastPassing(most int, passes func(step int) bool) int {
	good, bad := 0, most+1
	for bad-good > 1 {
		step := (good + bad) / 2
		if bad > most {
			step = min(max(1, 3*good), most)
		}
		if passes(step) {
			good = step
		} else {
			bad = step
		}
	}
	return good
}
