package live

import (
	"fmt"
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/reports/metrics"
)

// LongestDrain is how long open calls are waited for after the load.
const LongestDrain = 15 * time.Minute

// MaxOpenCalls is the most calls that a live run may have open at once.
const MaxOpenCalls = 50_000

const (
	superviseEvery = 25 * time.Millisecond
	maxLateShare   = 0.01            // of the calls
	maxLag         = 5 * time.Second // behind the schedule
)

const keepUpRemedy = "lower the rate, use a quieter machine, or use --engine sim"

// supervise waits for the attack, and gives up the open calls when the run is over.
func (e *engine) supervise(done <-chan struct{}) {
	ticker := time.NewTicker(superviseEvery)
	defer ticker.Stop()
	for givenUp, seenHanging := e.ctx.Done(), 0; ; {
		select {
		case <-done:
			return
		case <-givenUp:
			givenUp = nil
			e.closeConnections()
		case <-ticker.C:
			overdue, hanging := e.inspect()
			// The counts are not read in one instant, so a hang must show on several ticks in a row.
			seenHanging++
			if !hanging {
				seenHanging = 0
			}
			if overdue || seenHanging > 2 {
				e.giveUp()
			}
		}
	}
}

// inspect reports whether the wait after the load is over, and whether every open call hangs with no timeout to end it.
func (e *engine) inspect() (overdue, hanging bool) {
	var held int
	e.server.With(func(now time.Duration, model *mockupstream.Model) {
		held = model.Held()
		e.job.Reach(now)
		e.calls.table.Expire(now)
		if e.schedule.NextDue() != timerheap.Never || e.handedOut.Len() > 0 {
			return
		}
		overdue = now >= e.job.GiveUpAt(e.schedule, LongestDrain)
		var unbounded int64
		for _, pool := range e.pools {
			unbounded += pool.unbounded.Load()
		}
		hanging = now >= e.job.End(0) && e.threads.Load() == e.untimed.Load()+unbounded && unbounded == int64(model.Hanging())
	})
	if held > mockupstream.MaxHeld {
		e.invalidate("%v", mockupstream.ErrTooManyHeld)
	}
	return overdue, hanging
}

// audit lists what makes a finished run invalid.
func (e *engine) audit(summary *metrics.Summary) (problems []string) {
	if calls := float64(summary.Metrics["calls"]); float64(summary.Late) > maxLateShare*calls && len(e.problems) == 0 {
		problems = append(problems, fmt.Sprintf("the harness could not keep up: %d of %.0f calls left more than %s late; %s",
			summary.Late, calls, recorder.LateAfter, keepUpRemedy))
	}
	if e.calls.lost > 0 && len(e.problems) == 0 {
		problems = append(problems, fmt.Sprintf("%d attempts failed on this machine without reaching the upstream; %s", e.calls.lost, keepUpRemedy))
	}
	return problems
}
