package harness

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/loadgen/live"
)

// These limits keep runs that share the machine from disturbing one another.
const (
	maxParallel     = 12
	requestsPerCore = 2500 // requests a second; a core can do some ten times that
	maxStagger      = 230 * time.Millisecond
	warmUpTime      = 100 * time.Millisecond
)

// runLive makes an entry's runs in real time, in groups that the machine can carry.
func runLive(ctx context.Context, e *entry) error {
	runs := e.runs()
	if len(runs) == 0 || ctx.Err() != nil {
		return nil
	}
	needs := forecast(ctx, e)
	sockets := socketsLeft()
	e.Problems = checkFit(e, needs, sockets)
	if len(e.Problems) > 0 {
		return nil
	}
	groups := groupRuns(runs, needs, sockets)
	title := e.Name + ": " + text.Counted(len(runs), "run") + " live"
	if len(groups) > 1 {
		title += fmt.Sprintf(", in %d turns", len(groups))
	} else if len(runs) > 1 {
		title += ", side by side"
	}
	defer follow(e.options.Progress, title, runs, func(r *run) time.Duration { return needs[r.policy].length })()

	exceeded := e.options.forwarding.Exceeded()
	for _, group := range groups {
		if !exceeded && e.options.forwarding.Exceeded() {
			break // the run that reached the limit has made the entry invalid
		}
		if err := runGroup(ctx, group, needs, sockets); err != nil || ctx.Err() != nil {
			return err
		}
	}
	return nil
}

func groupRuns(runs []*run, needs []need, sockets int) (groups [][]*run) {
	alone := runs[0].entry.Service != "" || hasFixedPort(runs[0].entry.scenario) || hasProxy(runs[0].entry.scenario)
	var work float64
	var used int
	for _, r := range runs {
		next, last := needs[r.policy], len(groups)-1
		work, used = work+next.work, used+next.sockets()
		if last < 0 || alone || len(groups[last]) == maxParallel || used > sockets || work > float64(requestsPerCore*runtime.GOMAXPROCS(0)) {
			groups, last, work, used = append(groups, nil), last+1, next.work, next.sockets()
		}
		groups[last] = append(groups[last], r)
	}
	return groups
}

// runGroup starts its runs apart, within one second, so that bursts and waves on whole seconds do not coincide.
func runGroup(ctx context.Context, group []*run, needs []need, sockets int) error {
	stagger := min(maxStagger, time.Second/time.Duration(len(group)))
	first := time.Now().Add(warmUpTime)
	running, ctx := errgroup.WithContext(ctx)
	for i, r := range group {
		options := live.Options{
			Warm:        needs[r.policy].warm(sockets / len(group)),
			StartAt:     first.Add(time.Duration(i) * stagger),
			AllowRemote: r.entry.options.AllowRemote,
			Service:     r.entry.options.Service.forRun(r),
			Forwarding:  r.entry.options.forwarding,
		}
		running.Go(func() error { return r.complete(live.Run(ctx, r.job(), options)) })
	}
	return running.Wait()
}
