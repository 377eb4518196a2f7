package harness

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
)

// simulate spreads the runs of all the entries over the cores.
func simulate(ctx context.Context, entries []*entry, progress Progress) error {
	var runs []*run
	for _, e := range entries {
		runs = append(runs, e.runs()...)
	}
	length := func(r *run) time.Duration { return sim.NominalLength(r.entry.scenario) }
	defer follow(progress, "simulating "+text.Counted(len(runs), "run"), runs, length)()

	err := onAllCores(ctx, len(runs), func(ctx context.Context, i int) error {
		r := runs[i]
		defer r.reached.Store(int64(policies.Forever))
		if r.followsFailure() {
			return nil
		}
		result, err := sim.Run(ctx, r.job())
		if err == nil {
			return r.complete(result, nil)
		}
		// The policy fails alone, so that the others keep their results.
		r.fail(err)
		return nil
	})
	for _, e := range entries {
		e.dropFailed()
	}
	return err
}

// followsFailure reports whether an earlier run of the policy has failed, which makes this one needless.
func (r *run) followsFailure() bool {
	r.entry.mu.Lock()
	defer r.entry.mu.Unlock()
	failed := r.entry.failed[r.policy]
	return failed != nil && failed.index < r.index
}

// fail notes that the simulator gave the run up. Of a policy's failures the earliest is kept, whichever core came first.
func (r *run) fail(err error) {
	e := r.entry
	e.mu.Lock()
	defer e.mu.Unlock()
	r.err = err
	if failed := e.failed[r.policy]; failed == nil || r.index < failed.index {
		e.failed[r.policy] = r
	}
}

// dropFailed leaves out every policy with a run that failed. The runs that it survived would make it look better than it is.
func (e *entry) dropFailed() {
	for policy, r := range e.failed {
		if r != nil {
			e.done[policy] = nil
			e.NotRun = append(e.NotRun, document.NotRun{Policy: r.name(), Reason: fmt.Sprintf("with seed %d, %v", r.seed(), r.err)})
		}
	}
}

// whyNothingRan returns the first failure if every policy of every entry has failed, so that there are no results to keep.
func whyNothingRan(entries []*entry) error {
	if slices.ContainsFunc(entries, func(e *entry) bool { return slices.Contains(e.failed, nil) }) {
		return nil
	}
	first := entries[0].failed[0]
	return first.explain(first.err)
}

// onAllCores calls do for each number under n, in order, and stops at the first error or when ctx ends.
func onAllCores(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if ctx.Err() == nil {
				return do(ctx, i)
			}
			return nil
		})
	}
	return group.Wait()
}
