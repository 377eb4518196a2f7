package harness

import (
	"fmt"
	"sync/atomic"

	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/reports/metrics"
)

// What a figure and a bucket of a histogram take, and how many times as much again while they are written out as JSON.
const (
	figureSize, bucketSize memory.Bytes = 56, 16
	timesWhenWritten                    = 8
)

// kept estimates the memory that the results of all the runs will take.
type kept struct {
	limit memory.Bytes
	bytes atomic.Int64
}

// expect adds so many runs like one, and fails if the results cannot fit. A shard writes all that it keeps, and any other job only the whole run's figures.
func (k *kept) expect(like *metrics.Summary, runs int, isShard bool) error {
	size := memory.Bytes(len(like.Metrics)) * figureSize
	written := size
	for _, family := range []map[string]metrics.Values{like.Upstreams, like.Classes, like.Spans} {
		for _, values := range family {
			size += memory.Bytes(len(values)) * figureSize
		}
	}
	for _, l := range like.Histograms {
		size += memory.Bytes(len(l.OK.Counts)+len(l.Other.Counts)+len(l.Unfinished.Counts)+len(l.FirstContent.Counts)) * bucketSize
	}
	if isShard {
		written += size
	}
	// The figures that are not written are let go first.
	total := memory.Bytes(k.bytes.Add(int64(runs) * int64(max(size*3/2, written*timesWhenWritten))))
	if total > memory.Target(k.limit) {
		return fmt.Errorf("%w: the results of so many runs would take over %s, and drover may use %s; lower --runs, or choose fewer scenarios or policies",
			memory.ErrExhausted, total, k.limit)
	}
	return nil
}
