package tuning

import (
	"cmp"
	"context"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
)

const (
	longestFront = 6
	heatMapSide  = 7
	// mostDrawn bounds the search's candidates in a chart, and those that the front is chosen from.
	mostDrawn = 1000
)

// explain adds how far each setting can move, the front and the heat map. It returns a better choice if they show one.
func (t *tuner) explain(ctx context.Context, best *trial, result *report.Result) *trial {
	advance := func(done float64) { t.advance(comparedAt + done*(1-comparedAt)) }
	if t.options.Grid {
		t.explainGrid(ctx, best, result)
		return nil
	}
	steps, axes := float64(len(t.space)+2), widestAxes(t.search.parameters)
	if result.Winner != nil {
		all, weights := make([]report.Sensitivity, len(t.space)), make([]float64, len(t.space))
		var contenders []contender
		for axis := range t.space {
			var better contender
			all[axis], weights[axis], better = t.sensitivity(ctx, best, axis)
			better.lost = &all[axis].Lost
			if better.point != nil {
				contenders = append(contenders, better)
			}
			advance(float64(axis+1) / steps)
		}
		better := t.reconsider(ctx, best, contenders)
		if ctx.Err() != nil {
			return nil
		}
		if better != nil {
			return better
		}
		result.Sensitivity = all
		for axis, s := range all {
			if t.search.parameters[axis].isFineAt(best.point[axis]) && s.Passing[0] == s.Passing[1] && t.failingNeighbours(ctx, best, axis) == 2 {
				result.Notes = append(result.Notes, "Warning: the values on both sides of "+s.Path+" "+s.Passing[0]+" fail, so it may fit this scenario alone.")
			}
		}
		// The heat map takes the settings that matter most, but prefers those with enough values to fill a side.
		slices.SortStableFunc(axes, func(a, b int) int {
			return cmp.Or(cmp.Compare(min(t.space[b].Size, heatMapSide), min(t.space[a].Size, heatMapSide)), cmp.Compare(weights[b], weights[a]))
		})
	}
	front := t.front(ctx, best.point, result)
	advance((steps - 1) / steps)
	heatMap := heatMapOf(t.search.parameters, best.point, axes, heatMapSide, func(points []optimizer.Point) []report.Candidate {
		cells, _ := t.tables.measure(ctx, points, t.seeds.cell)
		return cells
	})
	if result.Winner != nil && ctx.Err() == nil {
		contenders := t.contenders(result.Objective, front, report.Chosen(front))
		for _, row := range heatMap.Cells {
			contenders = append(contenders, t.contenders(result.Objective, row, report.Chosen(slices.Concat(heatMap.Cells...)))...)
		}
		if better := t.reconsider(ctx, best, contenders); better != nil && ctx.Err() == nil {
			return better
		}
	}
	if ctx.Err() == nil {
		result.Front, result.HeatMap = front, heatMap
	}
	return nil
}

func indexesBelow(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// widestAxes lists the axes by their number of values, most first.
func widestAxes(parameters []parameter) []int {
	axes := indexesBelow(len(parameters))
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(len(parameters[b].values), len(parameters[a].values)) })
	return axes
}

// heatMapOf spans the first two axes, with at most side values of each, the choice's own among them.
func heatMapOf(parameters []parameter, best optimizer.Point, axes []int, side int, measure func([]optimizer.Point) []report.Candidate) *report.HeatMap {
	across := func(axis int) []int {
		indexes := spaced(indexesBelow(len(parameters[axis].values)), side)
		nearest := slices.MinFunc(indexes, func(a, b int) int { return cmp.Compare((a-best[axis])*(a-best[axis]), (b-best[axis])*(b-best[axis])) })
		indexes[slices.Index(indexes, nearest)] = best[axis]
		return indexes
	}
	heatMap, rows := &report.HeatMap{Column: parameters[axes[0]].path}, []optimizer.Point{best}
	if len(axes) > 1 {
		heatMap.Row = parameters[axes[1]].path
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
