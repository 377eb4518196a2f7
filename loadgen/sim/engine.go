// Package sim runs a job in virtual time: the same layers, upstream model,
// schedule and metrics as the live engine, with coroutines for threads and no I/O.
package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drover/drover/internal/agenda"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/metrics"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

// longestDrain is how long open calls are waited for after the load.
const longestDrain = 24 * time.Hour

// A run is taken to be looping when one instant has more steps than this, which
// leaves room for every open call to retry a thousand times without a pause.
const (
	stepsInAnInstant = 1_000_000
	stepsForEachTask = 2500
)

// Check reports a policy that cannot be simulated.
func Check(policy policies.Policy) error {
	for _, target := range policy.Targets("") {
		if target.Via != "" {
			return errors.New("sends through a real gateway or client, which cannot be simulated; use --engine live")
		}
	}
	return nil
}

type engine struct {
	ctx      context.Context
	job      *loadgen.Job
	schedule *loadgen.Schedule
	recorder *metrics.Recorder
	model    *mockupstream.Model
	fleet    *policies.Fleet

	now    time.Duration
	agenda agenda.Agenda

	tasks, idle       []*task
	ready, spare      []*task // to run at this instant, in order
	busy              int     // tasks with work
	untimed           int     // those of them that are parked with no timer
	attempts, bounded int     // attempts that are waited for, and those of them with a deadline

	steps, stepsAtInstant uint64
	givenUp, interrupted  bool
}

// failure carries an error out of the layers, which have no way to return one.
type failure struct{ error }

// Run simulates a job. If ctx ends first, the result is partial.
func Run(ctx context.Context, job loadgen.Job) (result loadgen.Result, err error) {
	if err := Check(job.Policy); err != nil {
		return result, err
	}
	e := &engine{ctx: ctx, job: &job, schedule: loadgen.NewSchedule(job.Scenario, job.Seed), recorder: metrics.NewRecorder(job.Plan)}
	e.model = mockupstream.NewModel(job.Scenario.Upstreams, job.Seed, &e.agenda, e.recorder)
	e.fleet = job.NewFleet(e.newSender, e.recorder.Observe)
	defer e.stopTasks()
	defer func() {
		result.Steps = e.steps
		if cause := recover(); cause != nil {
			failed, known := cause.(failure)
			if !known {
				panic(cause)
			}
			err = fmt.Errorf("at %s of simulated time: %w", units.Duration(e.now.Round(time.Millisecond)), failed.error)
		}
	}()

	e.loop()
	e.giveUp()
	end := e.now
	if !e.interrupted {
		end = job.End(end)
	}
	e.model.Drain()
	result.Partial = e.interrupted
	result.Summary, err = e.recorder.Finish(end)
	return result, err
}

func (e *engine) loop() {
	for !e.interrupted {
		due, next := e.schedule.NextDue(), e.agenda.Next()
		if due == agenda.Never {
			limit := e.job.GiveUpAt(e.schedule.LastDue(), longestDrain)
			switch {
			case e.busy == 0:
				return
			case e.busy == e.untimed && e.bounded == 0 && e.attempts == e.model.Hanging():
				// Every open call hangs with no timeout to end it.
				e.advance(e.job.End(e.now))
				return
			case next > limit:
				e.advance(limit)
				return
			}
		}
		e.advance(min(due, next))
		for e.schedule.NextDue() == e.now && !e.interrupted {
			e.startCall()
		}
		e.runReady()
	}
}

// advance moves the clock, and runs what was waiting for that time.
func (e *engine) advance(to time.Duration) {
	if to < e.now {
		panic(failure{errors.New("time went back, which is a bug in drover")})
	}
	if to > e.now {
		e.now, e.stepsAtInstant = to, e.steps
	}
	e.agenda.FireThrough(to)
	e.runReady()
}

func (e *engine) runReady() {
	for len(e.ready) > 0 {
		batch := e.ready
		e.ready = e.spare[:0]
		for _, t := range batch {
			t.resume()
		}
		e.spare = batch
	}
}

func (e *engine) startCall() {
	t := e.newTask()
	t.state = &t.own
	e.schedule.Take(&t.own.record.Origin, &t.own.request)
	e.recorder.CallDue(&t.own.record)
	t.resume()
}

// runCall is the body of a call's first task.
func (e *engine) runCall(t *task) {
	c := &t.own
	c.record.Sent = e.now
	c.call.Begin(t, c.record.Call, c.request)
	result := e.fleet.Client(c.record.Client).Do(&c.call)
	e.job.Complete(&c.record, &c.call, result, e.givenUp)
	e.recorder.CallEnded(&c.record)
	c.forgetHistories()
	// A batch comes to an end however little time it takes; an endless loop does not.
	if !e.schedule.Ended(&c.record) || e.job.Plan.Finite {
		e.stepsAtInstant = e.steps
	}
}

// step counts one wait or attempt, to notice an interrupt and a loop in which no time passes.
func (e *engine) step() {
	const stepsBetweenChecks = 1 << 12
	if e.steps++; e.steps%stepsBetweenChecks != 0 {
		return
	}
	e.job.Reach(e.now)
	if e.ctx.Err() != nil && !e.interrupted {
		e.interrupted = true
		e.cancelAll()
	}
	if most := e.job.MaxSteps; most > 0 && e.steps > most {
		panic(failure{fmt.Errorf("the run takes more than %d waits and attempts", most)})
	}
	if e.steps-e.stepsAtInstant > stepsInAnInstant+stepsForEachTask*uint64(e.busy) {
		panic(failure{errors.New("the policy or the load loops without letting time pass; " +
			"give the retries a base_delay or a limit, the clients a think time, or the upstream a network delay")})
	}
}

// giveUp ends the calls that are still open as unfinished.
func (e *engine) giveUp() {
	e.cancelAll()
	e.runReady()
	if e.busy > 0 {
		panic(failure{errors.New("a layer went on waiting after its call was cancelled")})
	}
}

func (e *engine) cancelAll() {
	e.givenUp = true
	for _, t := range e.tasks {
		t.Cancel()
	}
}

func (e *engine) newTask() *task {
	if e.busy++; e.busy > scenarios.MaxOpenCalls {
		panic(failure{loadgen.ErrTooManyOpenCalls})
	}
	if len(e.idle) == 0 {
		e.tasks = append(e.tasks, newTask(e))
		e.idle = append(e.idle, e.tasks[len(e.tasks)-1])
	}
	t := e.idle[len(e.idle)-1]
	e.idle = e.idle[:len(e.idle)-1]
	t.cancelled, t.woken = e.givenUp, false
	return t
}

func (e *engine) stopTasks() {
	for _, t := range e.tasks {
		t.stop()
	}
}
