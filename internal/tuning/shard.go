package tuning

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/document"
)

// A grid's cells are dealt to the shards in turn. Each shard chooses and proves the best of its own cells,
// on the same seeds as every other, so merging needs no run: it takes the result of the best finalist.

// cells returns the points of the grid that this process runs.
func (t *tuner) cells() []optimizer.Point {
	return harness.Deal(t.options.Shard, slices.Collect(t.space.All()))
}

// shard returns what a result must say about this shard, or nil if the grid is whole.
func (t *tuner) shard(version string) *document.Shard {
	if t.options.Shard == nil {
		return nil
	}
	job := [][]byte{[]byte(version), []byte(t.options.Command)}
	for _, g := range t.goals {
		resolved, _ := json.Marshal(g.Scenario) // a scenario that was read can be written
		job = append(job, resolved)
	}
	shard := t.options.Shard.Of(job...)
	shard.Grid = true
	return shard
}

// rank places a shard's finalist among those of the others.
func (t *tuner) rank(finalist *trial) *report.Rank {
	if t.options.Shard == nil {
		return nil
	}
	rank := &report.Rank{OnAverage: !t.criterion.everyRun(), Score: t.grade(finalist).score()}
	for axis, index := range finalist.point {
		rank.Cell = rank.Cell*t.space[axis].Size + index
	}
	return rank
}

// MergeShards reads every shard of one grid, and returns the result of the whole grid.
func MergeShards(files []string) (*report.Result, error) {
	shards := make([]*report.Result, len(files))
	for i, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if shards[i], err = report.ParseShard(data); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if err := harness.CheckShards(files, slicex.Map(shards, func(r *report.Result) *document.Shard { return r.Shard })); err != nil {
		return nil, err
	}
	slices.SortFunc(shards, func(a, b *report.Result) int { return a.Shard.Index - b.Shard.Index })
	merged := *slices.MinFunc(shards, byRank)
	merged.Shard, merged.Rank, merged.Grid = nil, nil, nil
	merged.Trials, merged.Candidates, merged.Simulated, merged.Steps = 0, 0, 0, 0
	total := 0
	for _, shard := range shards {
		merged.Trials, merged.Candidates = merged.Trials+shard.Trials, merged.Candidates+shard.Candidates
		merged.Simulated, merged.Steps, total = merged.Simulated+shard.Simulated, merged.Steps+shard.Steps, total+len(shard.Grid)
	}
	for i := range total {
		cells := shards[i%len(shards)].Grid
		if i/len(shards) >= len(cells) || !slices.Equal(cells[i/len(shards)].Settings.Names(), merged.Baseline.Names()) {
			return nil, errors.New("the shards do not hold each cell of one grid once; run them again")
		}
		merged.Grid = append(merged.Grid, cells[i/len(shards)])
	}
	markChoice(&merged)
	drawGrid(&merged)
	return &merged, nil
}

// byRank orders shards as one search would order their finalists.
func byRank(a, b *report.Result) int {
	last := func(isLast bool) int {
		if isLast {
			return 1
		}
		return 0
	}
	return cmp.Or(
		last(a.Winner == nil)-last(b.Winner == nil), last(a.Rank.OnAverage)-last(b.Rank.OnAverage),
		cmp.Compare(a.Rank.Score, b.Rank.Score), a.Rank.Cell-b.Rank.Cell,
	)
}

// markChoice marks the chosen cell of a merged grid, and keeps a reason only for the cells that seem to beat it.
func markChoice(r *report.Result) {
	choice := cmp.Or(r.Winner, r.Closest)
	for i := range r.Grid {
		r.Grid[i].Chosen = slices.Equal(r.Grid[i].Settings, choice.Settings)
	}
	chosen := report.Chosen(r.Grid)
	for i := range r.Grid {
		cell, lost := &r.Grid[i], ""
		if chosen != nil && r.Winner != nil && r.Objective.Gain(*cell, *chosen) > 0 && cell.Misses == "" {
			lost = cmp.Or(cell.Lost, "ranks lower over more seeds")
		}
		cell.Lost = lost
	}
}
