package tuning

import (
	"cmp"
	"context"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/lattice"
	"github.com/drover/drover/reports/metrics"
)

const (
	// runsAtOnce bounds the whole summaries that a grid holds in memory.
	runsAtOnce       = 500
	widestGridInAMap = 12
)

// sweep measures every cell on the scenarios' own seeds, so that each is what "drover run" would give.
func (t *tuner) sweep(ctx context.Context, result *Result) {
	laps := cmp.Or(t.options.Runs, gridRuns)
	for points := range slices.Chunk(slices.Collect(t.space.All()), max(1, runsAtOnce/(laps*len(t.arenas)))) {
		cells, trials := t.search.measure(ctx, points, laps)
		result.Grid = append(result.Grid, cells...)
		for _, done := range trials {
			t.search.trials[keyOf(done.point)], t.search.order = done, append(t.search.order, done)
		}
		if t.advance(float64(len(result.Grid)) / t.space.Size()); len(cells) < len(points) {
			return
		}
	}
}

func (t *tuner) explainGrid(best lattice.Point, result *Result) {
	cells := map[string]Candidate{}
	for i := range result.Grid {
		point := t.search.order[i].point
		result.Grid[i].Chosen = slices.Equal(point, best)
		cells[keyOf(point)], result.tried = result.Grid[i], append(result.tried, result.Grid[i].tradeOff())
	}
	result.Front, result.tried = frontOf(result.Grid), spaced(result.tried, mostDrawn)
	if len(result.Grid) == int(t.space.Size()) {
		result.HeatMap = t.heatMap(best, t.widestAxes(), widestGridInAMap, func(points []lattice.Point) []Candidate {
			return mapped(points, func(point lattice.Point) Candidate { return cells[keyOf(point)] })
		})
	}
}

// measure pools so many laps of each point. If ctx ends first, it returns those before the first that is incomplete.
func (c *course) measure(ctx context.Context, points []lattice.Point, laps int) (candidates []Candidate, trials []*trial) {
	trials = mapped(points, c.newTrial)
	for _, t := range trials {
		t.keep = true
	}
	c.runTo(ctx, laps, trials...)
	for _, t := range trials {
		if t.broken == nil && len(t.laps) < laps {
			break
		}
		candidates, t.keep = append(candidates, c.candidate(t)), false
		for _, lap := range t.laps {
			for i := range lap {
				lap[i].whole = nil
			}
		}
	}
	return candidates, trials[:len(candidates)]
}

func (c *course) candidate(t *trial) Candidate {
	candidate := Candidate{Settings: c.settingsAt(t.point), Metrics: metrics.Values{}}
	if t.broken != nil {
		candidate.Misses = c.worstMiss(t, standard{})
		return candidate
	}
	pooled, shownIn := make([]*metrics.Summary, len(c.arenas)), map[string]metrics.Value{}
	for scenario, a := range c.arenas {
		pooled[scenario] = t.series(scenario).pooled
		candidate.Unfinished = candidate.Unfinished || pooled[scenario].Get(metrics.Unfinished.Ref()) > 0
		for _, ref := range a.shown() {
			candidate.Metrics[metrics.Name(ref.String())] += pooled[scenario].Get(ref)
			shownIn[ref.String()]++
			if pooled[scenario].Figure(ref).IsLowerBound() {
				candidate.LowerBounds = slicex.Unique(append(candidate.LowerBounds, metrics.Name(ref.String())))
			}
		}
		rivals := c.pooledRivals(scenario, len(t.laps))
		for _, r := range a.requirements {
			if candidate.Misses == "" && !r.judge(pooled[scenario], rivals).Passed {
				candidate.Misses = c.where(r, a)
			}
		}
	}
	for name, scenarios := range shownIn {
		candidate.Metrics[metrics.Name(name)] /= scenarios
	}
	candidate.Metrics[metrics.Name(c.arenas[0].objective.String())] = metrics.Value(c.objectiveOf(func(i int) metrics.Value { return pooled[i].Get(c.arenas[i].objective) }))
	candidate.Runs, candidate.MissedRuns = len(t.laps), len(filtered(t.laps, c.missed))
	return candidate
}
