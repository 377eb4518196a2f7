package live

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover/drover/internal/memory"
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
	var attemptsBefore int64
	for givenUp, seenHanging := e.ctx.Done(), 0; ; {
		select {
		case <-done:
			return
		case <-givenUp:
			givenUp = nil
			e.closeConnections()
		case <-ticker.C:
			overdue, hanging, attempts := e.inspect()
			// The counts are not read in one instant, so a hang must show on several ticks in a row.
			seenHanging++
			if !hanging || attempts != attemptsBefore {
				seenHanging = 0
			}
			attemptsBefore = attempts
			if overdue || seenHanging > 2 {
				e.giveUp()
			}
		}
	}
}

// inspect reports whether the wait after the load is over, and whether every open call hangs with no timeout to end it.
// It also returns how many attempts have arrived.
func (e *engine) inspect() (overdue, hanging bool, attempts int64) {
	var held int
	e.server.With(func(now time.Duration, model *mockupstream.Model) {
		e.stalls.tick(now)
		held = model.Held()
		_, attempts = e.recorder.Progress()
		e.job.Reach(now)
		e.calls.table.Expire(now)
		if e.schedule.NextDue() != timerheap.Never || e.handedOut.Len() > 0 {
			return
		}
		overdue = now >= e.job.GiveUpAt(e.schedule, LongestDrain)
		unbounded, active := e.waiting()
		stuck := unbounded == int64(model.Hanging())
		if e.services != nil {
			// An attempt may also wait at a service, for steps that hang or for the workers that they hold.
			ofServices, activeServices := e.services.waiting()
			stuck = activeServices == 0 && (unbounded+ofServices == int64(model.Hanging()) || model.Hanging() > 0 && model.Idle())
		}
		hanging = now >= e.job.End(0) && active == 0 && stuck
	})
	if held > mockupstream.MaxHeld {
		e.invalidate("%v", mockupstream.ErrTooManyHeld)
	}
	if !memory.Fits(0, memory.Limit()) {
		e.invalidate("%v (drover may use %s); %s", memory.ErrExhausted, memory.Limit(), keepUpRemedy)
	}
	return overdue, hanging, attempts
}

// audit lists what makes a finished run invalid, and takes a doubtful herd out of its figures.
func (e *engine) audit(summary *metrics.Summary) (problems []string) {
	if calls := float64(summary.Metrics[metrics.Calls]); float64(summary.Late) > maxLateShare*calls && len(e.problems) == 0 {
		problems = append(problems, fmt.Sprintf("the harness could not keep up: %d of %.0f calls left more than %s late; %s",
			summary.Late, calls, recorder.LateAfter, keepUpRemedy))
	}
	if e.calls.lost > 0 && len(e.problems) == 0 {
		problems = append(problems, fmt.Sprintf("%d attempts failed on this machine without reaching the upstream; %s", e.calls.lost, keepUpRemedy))
	}
	if problem := e.stalls.explain(summary.Evidence.Herd); problem != "" && len(e.problems)+len(problems) == 0 {
		// A herd that may be the harness's own is no data. It spoils the run only if the user asked about herds.
		forgetHerd(summary, problem)
		if slices.ContainsFunc(e.job.Plan.Wanted, func(ref metrics.Ref) bool { return ref.Metric.Name == metrics.Herd }) {
			problems = append(problems, problem)
		}
	}
	return problems
}
