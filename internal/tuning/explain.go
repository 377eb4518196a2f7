package tuning

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/tuning/lattice"
	"github.com/drover/drover/reports/metrics"
)

const (
	longestFront = 6
	heatMapSide  = 7
	edgeLaps     = 32
	// mostDrawn bounds the search's candidates in a chart, and those that the front is chosen from.
	mostDrawn = 1000
)

// explain adds how much each setting matters, the front and the heat map, all from the fresh seeds.
func (t *tuner) explain(ctx context.Context, best lattice.Point, result *Result, advance func(float64)) {
	if t.options.Grid {
		t.explainGrid(best, result)
		return
	}
	steps, axes := float64(len(t.space)+2), t.widestAxes()
	if result.Winner != nil {
		var all []Sensitivity
		for axis := range t.space {
			all = append(all, t.sensitivity(ctx, best, axis))
			advance(float64(axis+1) / steps)
		}
		if ctx.Err() != nil {
			return
		}
		result.Sensitivity = all
		for axis, s := range all {
			if t.fresh.ladders[axis].isFineAt(best[axis]) && s.Passing[0] == s.Passing[1] {
				result.Notes = append(result.Notes, "Warning: the values on both sides of "+s.Path+" "+s.Passing[0]+" fail, so it may fit this scenario alone.")
			}
		}
		// A few choices make a poor axis, however much they matter.
		slices.SortStableFunc(axes, func(a, b int) int {
			return cmp.Or(cmp.Compare(min(t.space[b].Size, heatMapSide), min(t.space[a].Size, heatMapSide)), cmp.Compare(all[b].weight, all[a].weight))
		})
	}
	front := t.front(ctx, best, result)
	advance((steps - 1) / steps)
	heatMap := t.heatMap(best, axes, heatMapSide, func(points []lattice.Point) []Candidate {
		cells, _ := t.fresh.measure(ctx, points, t.effort.cell)
		return cells
	})
	if ctx.Err() == nil {
		result.Front, result.HeatMap = front, heatMap
	}
}

func (t *tuner) widestAxes() []int {
	axes := make([]int, len(t.space))
	for i := range axes {
		axes[i] = i
	}
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(t.space[b].Size, t.space[a].Size) })
	return axes
}

func (t *tuner) sensitivity(ctx context.Context, best lattice.Point, axis int) Sensitivity {
	l, laps := &t.fresh.ladders[axis], min(t.effort.probe, t.effort.proof)
	s := Sensitivity{Path: l.path, Ordered: l.numbers != nil, Runs: laps, Failing: Settings{}}
	meanObjective := func(of *trial) float64 { return stat.Mean(t.fresh.objectives(of, min(laps, len(of.laps))), nil) }
	own := meanObjective(t.fresh.trial(best))
	probe := func(index int) *trial { return t.fresh.trial(best.With(axis, index)) }
	passes := func(index, laps int) bool { return index == best[axis] || t.passes(ctx, t.fresh, probe(index), laps) }
	// An edge is where a rare miss is likely, so the last value before one gets more seeds, and the search's too.
	surelyPasses := func(index int) bool {
		more := max(laps, min(edgeLaps, t.effort.proof))
		return index == best[axis] || passes(index, more) && t.passes(ctx, t.search, t.search.trial(best.With(axis, index)), more)
	}
	edge := func(direction, most int) int {
		steps := lastPassing(most, func(step int) bool { return passes(best[axis]+direction*step, laps) })
		for steps < most && !surelyPasses(best[axis]+direction*steps) {
			steps--
		}
		return best[axis] + direction*steps
	}
	// note takes in the objective of a value that passes, if that value was tried.
	note := func(index int) {
		if of := t.fresh.trials[keyOf(best.With(axis, index))]; of != nil && len(of.laps) >= laps {
			change := metrics.Value(meanObjective(of) - own)
			s.Least, s.Most = min(s.Least, change), max(s.Most, change)
		}
	}
	fails := func(index int) {
		if index >= 0 && index < len(l.values) {
			failed := probe(index)
			if t.standing(failed).tier <= thin {
				failed = t.search.trial(failed.point)
			}
			s.Failing = append(s.Failing, conf.Entry[string]{Name: l.values[index], Value: t.fresh.worstMiss(failed, t.standard)})
		}
	}
	var passing int
	if s.Ordered {
		low, high := edge(-1, best[axis]), edge(1, len(l.values)-1-best[axis])
		for index := low; index <= high; index++ {
			note(index)
		}
		s.Passing, passing = []string{l.values[low], l.values[high]}, high-low+1
		fails(low - 1)
		fails(high + 1)
	} else {
		for index, value := range l.values {
			if passes(index, laps) {
				note(index)
				s.Passing, passing = append(s.Passing, value), passing+1
			} else {
				fails(index)
			}
		}
	}
	// A setting matters if much of its range fails, or if it moves the objective.
	swing := float64(s.Most-s.Least) / max(math.Abs(own), 1e-9)
	s.weight = 1 - float64(passing)/float64(len(l.values)) + swing
	switch {
	case s.weight >= 0.5:
		s.Matters = "much"
	case s.weight >= 0.05:
		s.Matters = "some"
	default:
		s.Matters = "little"
	}
	return s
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

// beats reports whether a is at least as good as b in all three figures.
func (a tradeOff) beats(b tradeOff) bool { return a[0] <= b[0] && a[1] <= b[1] && a[2] <= b[2] }

func (a tradeOff) known() bool { return !math.IsNaN(a[0] + a[1] + a[2]) }

// unbeaten returns the items that no other beats, the most successful first. Of equals it keeps the first.
func unbeaten[Item any](items []Item, figures func(Item) tradeOff) (front []Item) {
	items = filtered(items, func(item Item) bool { return figures(item).known() })
	slices.SortStableFunc(items, func(a, b Item) int {
		x, y := figures(a), figures(b)
		return slices.Compare(x[:], y[:])
	})
	for _, item := range items {
		if !slices.ContainsFunc(front, func(kept Item) bool { return figures(kept).beats(figures(item)) }) {
			front = append(front, item)
		}
	}
	return front
}

// spaced returns at most n items, evenly spaced, with the first and the last.
func spaced[Item any](items []Item, n int) []Item {
	if len(items) <= n {
		return slices.Clone(items)
	}
	picked := make([]Item, n)
	for i := range picked {
		picked[i] = items[i*(len(items)-1)/(n-1)]
	}
	return picked
}

// outline returns some n items of the front, evenly spaced. Spacing alone would miss
// the one that users look for: the least load at which success is still the highest.
func outline[Item any](items []Item, figures func(Item) tradeOff, n int) []Item {
	front := unbeaten(items, figures)
	if len(front) == 0 {
		return nil
	}
	const failures, amplification = 0, 2
	surest := filtered(front, func(item Item) bool { return figures(item)[failures] == figures(front[0])[failures] })
	lightest := slices.MinFunc(surest, func(a, b Item) int { return cmp.Compare(figures(a)[amplification], figures(b)[amplification]) })
	return unbeaten(append(slices.Clone(spaced(front, n)), lightest), figures)
}

// front measures again some of the candidates that led in the search, since luck helped them there.
func (t *tuner) front(ctx context.Context, best lattice.Point, result *Result) []Candidate {
	tried := spaced(filtered(t.search.order, func(next *trial) bool { return next.broken == nil && len(next.laps) > 0 }), mostDrawn)
	figures := map[*trial]tradeOff{}
	for _, next := range tried {
		figures[next] = next.meanTradeOff()
		result.tried = append(result.tried, figures[next])
	}
	points := []lattice.Point{best}
	for _, next := range outline(tried, func(next *trial) tradeOff { return figures[next] }, 2*longestFront) {
		points = append(points, next.point)
	}
	candidates, _ := t.fresh.measure(ctx, points, max(2, t.effort.probe/2))
	if len(candidates) > 0 {
		candidates[0].Chosen = true
	}
	return frontOf(candidates)
}

func frontOf(candidates []Candidate) []Candidate {
	front := unbeaten(candidates, Candidate.tradeOff)
	few := outline(front, Candidate.tradeOff, longestFront)
	isChosen := func(c Candidate) bool { return c.Chosen }
	if i := slices.IndexFunc(front, isChosen); i >= 0 && !slices.ContainsFunc(few, isChosen) {
		return unbeaten(append(few, front[i]), Candidate.tradeOff)
	}
	return few
}

func (c Candidate) tradeOff() tradeOff {
	if slices.Contains(c.LowerBounds, metrics.P99) {
		return tradeOff{math.NaN()}
	}
	value := func(ref metrics.Ref) float64 { return float64(c.Metrics.Get(metrics.Name(ref.String()))) }
	return tradeOff{1 - value(successRate), value(tailLatency), value(amplification)}
}

// heatMap spans the first two axes, with at most side values of each, the choice's own among them.
func (t *tuner) heatMap(best lattice.Point, axes []int, side int, measure func([]lattice.Point) []Candidate) *HeatMap {
	across := func(axis int) []int {
		indexes := make([]int, t.space[axis].Size)
		for i := range indexes {
			indexes[i] = i
		}
		indexes = spaced(indexes, side)
		nearest := slices.MinFunc(indexes, func(a, b int) int { return cmp.Compare((a-best[axis])*(a-best[axis]), (b-best[axis])*(b-best[axis])) })
		indexes[slices.Index(indexes, nearest)] = best[axis]
		return indexes
	}
	heatMap, rows := &HeatMap{Column: t.fresh.ladders[axes[0]].path}, []lattice.Point{best}
	if len(axes) > 1 {
		heatMap.Row = t.fresh.ladders[axes[1]].path
		rows = mapped(across(axes[1]), func(index int) lattice.Point { return best.With(axes[1], index) })
	}
	for _, row := range rows {
		points := mapped(across(axes[0]), func(index int) lattice.Point { return row.With(axes[0], index) })
		cells := measure(points)
		for i := range cells {
			cells[i].Chosen = slices.Equal(points[i], best)
		}
		heatMap.Cells = append(heatMap.Cells, cells)
	}
	return heatMap
}
