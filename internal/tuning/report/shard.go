package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/drover/drover/reports/metrics"
)

// Rank places one shard's finalist among those of the other shards. Lower is better in each field, in order.
type Rank struct {
	// OnAverage is true if it meets the requirements only on average, or does harm.
	OnAverage bool    `json:"on_average"`
	Score     float64 `json:"score"`
	Cell      int     `json:"cell"`
}

// ParseShard reads one shard of a grid, and refuses one that a report could not be trusted on.
func ParseShard(data []byte) (*Result, error) {
	r := &Result{}
	err := json.Unmarshal(data, r)
	switch {
	case err == nil && (r.Shard == nil || !r.Shard.Grid):
		return nil, errors.New("is not a shard of a tuning grid, and others are; report it apart")
	case err == nil && r.Partial:
		return nil, errors.New("this shard was interrupted; run it again")
	case err == nil && !r.isSound():
		err = errors.New("they lack figures")
	}
	if err != nil {
		return nil, fmt.Errorf("the results are damaged: %w; run this shard again", err)
	}
	return r, nil
}

// isSound checks what the reports of a grid take for granted.
func (r *Result) isSound() bool {
	choice := r.choice()
	if r.Rank == nil || choice == nil || len(choice.Settings) == 0 || len(choice.Settings) != len(r.Baseline) || len(r.Sensitivity) > 0 || r.Harmful != (len(r.Harms()) > 0) {
		return false
	}
	lacksFigure := func(c Comparison) bool {
		return slices.ContainsFunc(c.Requirements, func(check Check) bool {
			return !slices.ContainsFunc(c.Figures, func(f Figure) bool { return f.Metric == check.Metric })
		})
	}
	isOdd := func(s Stress) bool {
		return len(s.Figures) != len(r.Stresses[0].Figures) || slices.ContainsFunc(s.Figures, func(f StressFigure) bool { return metrics.Lookup(f.Metric) == nil })
	}
	return metrics.Lookup(r.Objective.Metric) != nil && (r.Winner == nil || len(r.simulated()) > 0) && r.HeatMap == nil && len(r.Front) == 0 &&
		!slices.ContainsFunc(r.Comparisons, lacksFigure) && !slices.ContainsFunc(r.Stresses, isOdd)
}
