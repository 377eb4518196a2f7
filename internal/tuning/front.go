package tuning

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
)

// dominates reports whether a is at least as good as b in all three figures.
func dominates(a, b report.TradeOff) bool { return a[0] <= b[0] && a[1] <= b[1] && a[2] <= b[2] }

// paretoFront returns the items that no other dominates, the most successful first. Of equals it keeps the first.
func paretoFront[Item any](items []Item, figures func(Item) report.TradeOff) (front []Item) {
	items = slicex.Filter(items, func(item Item) bool {
		own := figures(item)
		return !slices.ContainsFunc(own[:], math.IsNaN)
	})
	slices.SortStableFunc(items, func(a, b Item) int {
		x, y := figures(a), figures(b)
		return slices.Compare(x[:], y[:])
	})
	for _, item := range items {
		if !slices.ContainsFunc(front, func(kept Item) bool { return dominates(figures(kept), figures(item)) }) {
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

// sampleFront returns about n evenly spaced items of the front. It always includes the one
// that users look for: the least load at which success is still the highest.
func sampleFront[Item any](items []Item, figures func(Item) report.TradeOff, n int) []Item {
	front := paretoFront(items, figures)
	if len(front) == 0 {
		return nil
	}
	const failures, amplification = report.FailureRate, report.Amplification
	mostSuccessful := slicex.Filter(front, func(item Item) bool { return figures(item)[failures] == figures(front[0])[failures] })
	leastLoad := slices.MinFunc(mostSuccessful, func(a, b Item) int { return cmp.Compare(figures(a)[amplification], figures(b)[amplification]) })
	return paretoFront(append(slices.Clone(spaced(front, n)), leastLoad), figures)
}

// front measures some of the search's best candidates again on other seeds, since their first figures were partly chance.
func (t *tuner) front(ctx context.Context, best optimizer.Point, result *report.Result) []report.Candidate {
	tried := spaced(slicex.Filter(t.search.order, func(next *trial) bool {
		return next.Err == nil && next.Seeds() > 0 && t.search.remedyOf(next.point) == t.search.remedyOf(best)
	}), mostDrawn)
	figures := map[*trial]report.TradeOff{}
	for _, next := range tried {
		figures[next] = next.meanTradeOff()
		result.Tried = append(result.Tried, figures[next])
	}
	points := []optimizer.Point{best}
	for _, next := range sampleFront(tried, func(next *trial) report.TradeOff { return figures[next] }, 2*longestFront) {
		points = append(points, next.point)
	}
	candidates, _ := t.tables.measure(ctx, points, t.seeds.front)
	if len(candidates) > 0 {
		candidates[0].Chosen = true
	}
	return frontOf(candidates)
}

// frontOf always keeps the chosen candidate, so that the others can be compared with it.
func frontOf(candidates []report.Candidate) []report.Candidate {
	few := sampleFront(candidates, report.Candidate.TradeOff, longestFront)
	if chosen := report.Chosen(candidates); chosen != nil && report.Chosen(few) == nil {
		return slices.Insert(few, 0, *chosen)
	}
	return few
}
