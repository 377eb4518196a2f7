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
)

// simulate spreads the runs of all the entries over the cores.
func simulate(ctx context.Context, entries []*entry, progress Progress) error {
	var runs []*run
	for _, e := range entries {
		runs = append(runs, e.runs()...)
	}
	length := func(r *run) time.Duration { return cmp.Or(r.entry.scenario.Duration.Std(), time.Minute) }
	defer follow(progress, "simulating "+runCount(len(runs)), runs, length)()

	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range runtime.GOMAXPROCS(0) {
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

func runCount(n int) string {
	if n == 1 {
		return "1 run"
	}
	return fmt.Sprintf("%d runs", n)
}
