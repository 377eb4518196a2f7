package tuning

import (
	"cmp"
	"context"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/metrics"
)

const (
	// runsAtOnce bounds the whole summaries that a grid holds in memory.
	runsAtOnce       = 500
	widestGridInAMap = 12
)

// runGrid measures every cell on the scenarios' own seeds, so that each is what "drover run" would give.
func (t *tuner) runGrid(ctx context.Context, result *report.Result) {
	n := cmp.Or(t.options.Runs, gridRuns)
	all := t.cells()
	for points := range slices.Chunk(all, max(1, runsAtOnce/(n*len(t.goals)))) {
		cells, trials := t.search.measure(ctx, points, n)
		result.Grid = append(result.Grid, cells...)
		for _, done := range trials {
			t.search.remember(done)
		}
		t.advance(float64(len(result.Grid)) / float64(len(all)))
		if len(cells) < len(points) {
			return
		}
	}
}

func (t *tuner) explainGrid(ctx context.Context, best *trial, result *report.Result) {
	for i := range result.Grid {
		result.Grid[i].Chosen = slices.Equal(t.search.order[i].point, best.point)
	}
	if chosen := report.Chosen(result.Grid); chosen != nil && result.Winner != nil {
		for _, c := range t.contenders(result.Objective, result.Grid, chosen) {
			*c.lost = cmp.Or(t.whyNot(ctx, t.search.trial(c.point), best), "failed on the fresh seeds")
		}
	}
	if result.Shard == nil {
		drawGrid(result)
	}
}

// drawGrid adds the front and, if the grid is whole, the heat map. It needs only the cells, so it serves merged shards too.
func drawGrid(result *report.Result) {
	result.Front = frontOf(result.Grid)
	result.Tried = spaced(slicex.Map(result.Grid, report.Candidate.TradeOff), mostDrawn)
	chosen := report.Chosen(result.Grid)
	if chosen == nil {
		return
	}
	parameters := make([]parameter, len(chosen.Settings))
	for axis := range parameters {
		values := slicex.Unique(slicex.Map(result.Grid, func(c report.Candidate) string { return c.Settings[axis].Value }))
		parameters[axis] = parameter{path: chosen.Settings[axis].Name, values: values}
	}
	if len(result.Grid) != int(spaceOf(parameters).Size()) {
		return
	}
	cells := map[string]report.Candidate{}
	for _, cell := range result.Grid {
		cells[keyOf(indexesOf(parameters, cell.Settings))] = cell
	}
	result.HeatMap = heatMapOf(parameters, indexesOf(parameters, chosen.Settings), widestAxes(parameters), widestGridInAMap, func(points []optimizer.Point) []report.Candidate {
		return slicex.Map(points, func(point optimizer.Point) report.Candidate { return cells[keyOf(point)] })
	})
}

// measure pools n seeds of each point. If ctx ends first, it returns the points before the first incomplete one.
func (e *evaluator) measure(ctx context.Context, points []optimizer.Point, n int) (candidates []report.Candidate, trials []*trial) {
	trials = slicex.Map(points, e.newTrial)
	for _, t := range trials {
		t.Detailed = true
	}
	e.runTo(ctx, n, trials...)
	for _, t := range trials {
		if t.Err == nil && t.Seeds() < n {
			break
		}
		candidates, t.Detailed = append(candidates, e.candidate(t)), false
		for _, samples := range t.Samples {
			for i := range samples {
				samples[i].whole = nil
			}
		}
	}
	return candidates, trials[:len(candidates)]
}

func (e *evaluator) candidate(t *trial) report.Candidate {
	candidate := report.Candidate{Settings: e.settingsAt(t.point), Metrics: metrics.Values{}}
	if t.Err != nil {
		candidate.Misses = e.worstMiss(t, criterion{})
		return candidate
	}
	pooled, shownIn := make([]*metrics.Summary, len(e.goals)), metrics.Values{}
	for scenario, g := range e.goals {
		pooled[scenario] = t.pool(scenario).pooled
		candidate.Unfinished = candidate.Unfinished || pooled[scenario].Get(metrics.Unfinished.Ref()) > 0
		for _, ref := range g.shown() {
			candidate.Metrics[nameOf(ref)] += pooled[scenario].Get(ref) * e.scaleUp(scenario, ref)
			shownIn[nameOf(ref)]++
			if pooled[scenario].Figure(ref).IsLowerBound() {
				candidate.LowerBounds = slicex.Unique(append(candidate.LowerBounds, nameOf(ref)))
			}
		}
		rivals := e.pooledRivals(scenario, t.Seeds())
		for _, r := range g.requirements {
			if candidate.Misses == "" && !r.judge(pooled[scenario], rivals).Passed {
				candidate.Misses = e.where(r, g)
			}
		}
	}
	for name, scenarios := range shownIn {
		candidate.Metrics[name] /= scenarios
	}
	candidate.Metrics[nameOf(e.goals[0].objective)] = metrics.Value(e.objectiveOf(func(i int) metrics.Value {
		return pooled[i].Get(e.goals[i].objective) * e.scaleUp(i, e.goals[i].objective)
	}))
	candidate.Runs, candidate.MissedRuns = t.Seeds(), slicex.Count(t.Samples, e.missed)
	return candidate
}
