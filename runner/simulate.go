package runner

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

// simulate spreads the runs of all the entries over the cores.
func simulate(ctx context.Context, entries []*entry, progress Progress) error {
	var runs []*run
	for _, e := range entries {
		runs = append(runs, e.runs()...)
	}
	length := func(r *run) time.Duration { return cmp.Or(r.entry.scenario.Duration.Std(), time.Minute) }
	defer follow(progress, fmt.Sprintf("simulating %d runs", len(runs)), runs, length)()

	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	workers := runtime.GOMAXPROCS(0)
	for _, e := range entries {
		workers = min(workers, WorkersFor(e.scenario))
	}
	for range workers {
		group.Go(func() error {
			for i := taken.Add(1) - 1; i < int64(len(runs)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				r := runs[i]
				if err := r.complete(sim.Run(ctx, r.job())); err != nil {
					return err
				}
				r.reached.Store(int64(policies.Forever))
			}
			return nil
		})
	}
	return group.Wait()
}

// WorkersFor is a worker for each core, but no more than can hold their bursts in the memory of one largest run.
func WorkersFor(scenario *scenarios.Scenario) int {
	const openCallsAtOnce = 150_000
	return max(1, min(runtime.GOMAXPROCS(0), openCallsAtOnce/max(1, scenario.Load.LargestBurst())))
}
