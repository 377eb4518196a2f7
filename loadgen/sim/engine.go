// Package sim runs a job in virtual time: the same layers, upstream model,
// schedule and metrics as the live engine, with coroutines for threads and no I/O.
package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/fifo"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// longestDrain is how long open calls are waited for after the load.
const longestDrain = 24 * time.Hour

// Check reports a policy that cannot be simulated.
func Check(policy policies.Policy) error {
	for _, target := range policy.Targets("") {
		if target.Via != "" {
			return errors.New("sends through a real gateway or client, which cannot be simulated; use --engine live")
		}
	}
	return nil
}

// CheckUpstreams reports an upstream that cannot be simulated.
func CheckUpstreams(scenario *scenarios.Scenario) error {
	for _, upstream := range scenario.Upstreams {
		if upstream.Value.IsProxy() {
			err := errors.New(`a real service cannot be simulated; measure it with "drover run --engine live", and put the lines that the report gives in place of proxy`)
			return scenario.Locate(conf.Under(err, "upstreams", upstream.Name, "proxy"))
		}
	}
	return nil
}

type engine struct {
	ctx      context.Context
	job      *loadgen.Job
	schedule *loadgen.Schedule
	recorder *recorder.Recorder
	model    *mockupstream.Model
	fleet    *policies.Fleet
	runner   *steps.Runner // nil unless an upstream has steps
	detaches bool          // the client's policy ignores a success

	now    time.Duration
	timers timerheap.Heap

	coroutines, spare []*coroutine
	tasks, idle       []*task
	ready             fifo.Queue[*task] // to run at this instant
	running           *task             // the one that has control, or is about to get it
	busy              int               // tasks with work
	untimed           int               // those of them that are parked with no timer
	attempts, bounded int               // attempts that are waited for, and those of them with a deadline

	calls     int // that are open
	started   int64
	lastEnded time.Duration // of a call

	limits                limits
	steps, stepsAtInstant uint64
	givenUp, interrupted  bool
}

// failure carries an error out of the layers, which have no way to return one.
type failure struct{ error }

// Run simulates a job. If ctx ends first, the result is partial.
func Run(ctx context.Context, job loadgen.Job) (result loadgen.Result, err error) {
	if err := cmp.Or(Check(job.Policy.Client), CheckUpstreams(job.Scenario)); err != nil {
		return result, err
	}
	graph := job.NewGraph()
	e := &engine{ctx: ctx, job: &job, schedule: loadgen.NewSchedule(job.Scenario, job.Seed), recorder: recorder.New(job.Plan), limits: limitsOf(&job)}
	e.model = mockupstream.NewModel(job.Scenario.Upstreams, job.Seed, &e.timers, e.recorder)
	e.detaches = ignoresSuccess(job.Policy.Client)
	send := loadgen.OncePerTarget(e.newSender)
	e.fleet = job.NewFleet(send, e.recorder.Observe)
	if graph.HasSteps() {
		e.runner = steps.NewRunner(graph, steps.Config{Send: send, OnEvent: e.recorder.ObserveService})
		graph.Install(e.model, (*services)(e))
	}
	atOnce := job.Scenario.Load.LargestBurst()
	e.tasks, e.idle = make([]*task, 0, atOnce), make([]*task, 0, atOnce)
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

	for e.running = e.choose(); e.running != nil; {
		// A task that allocated the next one would often double its own stack to do so.
		if len(e.idle) == 0 {
			e.addTask()
		}
		e.resume(e.running)
	}
	if e.busy > 0 {
		return result, errors.New("a layer went on waiting after its call was cancelled")
	}
	end := e.now
	if !e.interrupted {
		end = job.End(e.lastEnded)
	}
	e.model.Drain(e.now)
	result.Partial = e.interrupted
	result.Summary, err = e.recorder.Finish(end)
	if err == nil {
		result.Memory = e.size(int(result.Summary.Metrics[metrics.PeakInflight]))
	}
	return result, err
}

// choose returns the task to run next, moving the clock if need be, or nil when the run is over.
// Within an instant, timers fire first, then the tasks that they woke run, then new calls start.
//
// A task that has to wait calls it itself, and often finds that it is next, which saves two switches.
func (e *engine) choose() *task {
	for {
		due := e.schedule.NextDue()
		switch {
		case e.ready.Len() > 0:
			t := e.ready.Pop()
			if !t.detached {
				return t
			}
			e.wakeDetached(t)
		case e.givenUp:
			return nil
		case due == e.now && e.timers.Next() > due:
			return e.startCall()
		case due != timerheap.Never:
			e.advance(min(due, e.timers.Next()))
		case e.busy == 0 && e.model.HeldAtServices() == 0:
			return nil
		default:
			e.drain()
		}
	}
}

// drain takes one step of the wait for open calls, and then for the services that still work for them.
func (e *engine) drain() {
	limit := e.job.GiveUpAt(e.schedule, longestDrain)
	if e.busy == e.untimed && e.bounded == 0 && (e.attempts == e.model.Hanging() || e.model.Idle()) {
		// Every open call hangs with no timeout to end it.
		limit = min(limit, e.job.End(e.now))
	}
	if e.calls == 0 {
		limit = min(limit, e.lastEnded+loadgen.ServicesDrain)
	}
	if e.now >= limit {
		e.giveUp()
	} else {
		e.advance(min(limit, e.timers.Next()))
	}
}

func (e *engine) advance(to time.Duration) {
	if to < e.now {
		panic(failure{errors.New("time went back, which is a bug in drover")})
	}
	if to > e.now {
		e.now, e.stepsAtInstant = to, e.steps
	}
	e.timers.FireThrough(to)
}

func (e *engine) startCall() *task {
	t := e.newTask()
	e.calls++
	e.started++
	e.schedule.Take(&t.own.record.Origin, &t.own.call.Request)
	e.recorder.CallDue(&t.own.record)
	return t
}

// runCall is the body of a call's first task.
func (e *engine) runCall(t *task) {
	c := &t.own
	e.step()
	c.record.Sent = e.now
	c.call.Begin(t, c.record.Call, c.call.Request)
	c.call.Driver = c
	result := e.fleet.Client(c.record.Client).Do(&c.call)
	if !t.detached {
		e.endCall(t, result)
	}
}

func (e *engine) endCall(t *task, result policies.Result) {
	c := &t.own
	e.job.Complete(&c.record, &c.call, result, e.givenUp)
	e.recorder.CallEnded(&c.record)
	c.forgetHistories()
	e.calls, e.lastEnded = e.calls-1, e.now
	// A batch comes to an end however little time it takes; an endless loop does not.
	if !e.schedule.Ended(&c.record) || e.job.Plan.Finite {
		e.stepsAtInstant = e.steps
	}
}

// giveUp ends the calls that are still open as unfinished.
func (e *engine) giveUp() {
	e.givenUp = true
	for _, t := range e.tasks {
		t.Cancel()
	}
}

func (e *engine) newTask() *task {
	e.busy++
	if e.busy > e.limits.tasks {
		e.stopPileUp()
	}
	if len(e.idle) == 0 {
		e.addTask()
	}
	t := e.idle[len(e.idle)-1]
	e.idle = e.idle[:len(e.idle)-1]
	t.cancelled, t.woken = e.givenUp, false
	return t
}

func (e *engine) release(t *task) {
	e.busy--
	e.idle = append(e.idle, t)
}

func (e *engine) addTask() {
	// One step can make a thousand tasks.
	if len(e.tasks)%int(memoryStride/taskSize) == 0 {
		e.checkMemory()
	}
	t := newTask(e)
	e.tasks, e.idle = append(e.tasks, t), append(e.idle, t)
}

func (e *engine) stopTasks() {
	for _, c := range e.coroutines {
		c.stop()
	}
	e.limits.release()
}
