package tuning

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/metrics"
)

const (
	longestFront = 6
	heatMapSide  = 7
	edgeSeeds    = 32
	// mostDrawn bounds the search's candidates in a chart, and those that the front is chosen from.
	mostDrawn = 1000
)

// explain adds how much each setting matters, the front and the heat map, all from the fresh seeds.
func (t *tuner) explain(ctx context.Context, best optimizer.Point, result *report.Result) {
	advance := func(done float64) { t.advance(comparedAt + done*(1-comparedAt)) }
	if t.options.Grid {
		t.explainGrid(best, result)
		return
	}
	steps, axes := float64(len(t.space)+2), t.widestAxes()
	if result.Winner != nil {
		all, weights := make([]report.Sensitivity, len(t.space)), make([]float64, len(t.space))
		for axis := range t.space {
			all[axis], weights[axis] = t.sensitivity(ctx, best, axis)
			advance(float64(axis+1) / steps)
		}
		if ctx.Err() != nil {
			return
		}
		result.Sensitivity = all
		for axis, s := range all {
			if t.fresh.parameters[axis].isFineAt(best[axis]) && s.Passing[0] == s.Passing[1] {
				result.Notes = append(result.Notes, "Warning: the values on both sides of "+s.Path+" "+s.Passing[0]+" fail, so it may fit this scenario alone.")
			}
		}
		// The heat map takes the settings that matter most, but prefers those with enough values to fill a side.
		slices.SortStableFunc(axes, func(a, b int) int {
			return cmp.Or(cmp.Compare(min(t.space[b].Size, heatMapSide), min(t.space[a].Size, heatMapSide)), cmp.Compare(weights[b], weights[a]))
		})
	}
	front := t.front(ctx, best, result)
	advance((steps - 1) / steps)
	heatMap := t.heatMap(best, axes, heatMapSide, func(points []optimizer.Point) []report.Candidate {
		cells, _ := t.fresh.measure(ctx, points, t.seeds.cell)
		return cells
	})
	if ctx.Err() == nil {
		result.Front, result.HeatMap = front, heatMap
	}
}

func indexesBelow(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// widestAxes lists the axes by their number of values, most first.
func (t *tuner) widestAxes() []int {
	axes := indexesBelow(len(t.space))
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(t.space[b].Size, t.space[a].Size) })
	return axes
}

// sensitivity varies one setting of the best point. The weight is higher for a setting that matters more.
func (t *tuner) sensitivity(ctx context.Context, best optimizer.Point, axis int) (s report.Sensitivity, weight float64) {
	param, n := &t.fresh.parameters[axis], min(t.seeds.probe, t.seeds.proof)
	s = report.Sensitivity{Path: param.path, Ordered: param.numbers != nil, Runs: n, Failing: report.Settings{}}
	meanObjective := func(of *trial) float64 { return stat.Mean(t.fresh.objectives(of, min(n, of.Seeds())), nil) }
	own := meanObjective(t.fresh.trial(best))
	probe := func(index int) *trial { return t.fresh.trial(best.With(axis, index)) }
	passes := func(index, n int) bool { return index == best[axis] || t.passes(ctx, t.fresh, probe(index), n) }
	// Rare misses are likeliest at the end of the passing range, so that value gets more seeds, from both series.
	surelyPasses := func(index int) bool {
		more := max(n, min(edgeSeeds, t.seeds.proof))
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
		if of := t.fresh.trials[keyOf(best.With(axis, index))]; of != nil && of.Seeds() >= n {
			change := metrics.Value(meanObjective(of) - own)
			s.Least, s.Most = min(s.Least, change), max(s.Most, change)
		}
	}
	fails := func(index int) {
		if index >= 0 && index < len(param.values) {
			failed := probe(index)
			if t.grade(failed).tier <= marginal {
				failed = t.search.trial(failed.point)
			}
			s.Failing = append(s.Failing, conf.Entry[string]{Name: param.values[index], Value: t.fresh.worstMiss(failed, t.criterion)})
		}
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
	swing := float64(s.Most-s.Least) / max(math.Abs(own), 1e-9)
	weight = 1 - float64(passing)/float64(len(param.values)) + swing
	switch {
	case weight >= 0.5:
		s.Matters = "much"
	case weight >= 0.05:
		s.Matters = "some"
	default:
		s.Matters = "little"
	}
	return s, weight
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

// heatMap spans the first two axes, with at most side values of each, the choice's own among them.
func (t *tuner) heatMap(best optimizer.Point, axes []int, side int, measure func([]optimizer.Point) []report.Candidate) *report.HeatMap {
	across := func(axis int) []int {
		indexes := spaced(indexesBelow(t.space[axis].Size), side)
		nearest := slices.MinFunc(indexes, func(a, b int) int { return cmp.Compare((a-best[axis])*(a-best[axis]), (b-best[axis])*(b-best[axis])) })
		indexes[slices.Index(indexes, nearest)] = best[axis]
		return indexes
	}
	heatMap, rows := &report.HeatMap{Column: t.fresh.parameters[axes[0]].path}, []optimizer.Point{best}
	if len(axes) > 1 {
		heatMap.Row = t.fresh.parameters[axes[1]].path
		rows = slicex.Map(across(axes[1]), func(index int) optimizer.Point { return best.With(axes[1], index) })
	}
	for _, row := range rows {
		points := slicex.Map(across(axes[0]), func(index int) optimizer.Point { return row.With(axes[0], index) })
		cells := measure(points)
		for i := range cells {
			cells[i].Chosen = slices.Equal(points[i], best)
		}
		heatMap.Cells = append(heatMap.Cells, cells)
	}
	return heatMap
}
