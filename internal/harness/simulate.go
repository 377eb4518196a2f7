package harness

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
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

	return onAllCores(ctx, len(runs), func(ctx context.Context, i int) error {
		r := runs[i]
		defer r.reached.Store(int64(policies.Forever))
		return r.complete(sim.Run(ctx, r.job()))
	})
}

// onAllCores calls do for each number under n, in order, and stops at the first error or when ctx ends.
func onAllCores(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			return do(ctx, i)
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
