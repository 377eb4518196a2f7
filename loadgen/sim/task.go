package sim

import (
	"context"
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// callState is what the tasks of one call share.
type callState struct {
	call      policies.Call
	record    recorder.Call
	histories []mockupstream.History // by upstream
	strayed   bool                   // an abandoned attempt may still refer to the histories
}

func (c *callState) forgetHistories() {
	if c.strayed {
		c.histories, c.strayed = nil, false
	}
	clear(c.histories)
}

// task is a thread that is used for one call, hedge or service's work after another. It is the layers' Env.
type task struct {
	engine    *engine
	coroutine *coroutine // nil before it runs, and while it is detached

	parked, woken, cancelled bool
	detached                 bool
	answered, overdue        bool // of its attempt
	timer                    timerheap.Timer

	// With neither spawned nor work, the task is a call's first.
	spawned func(policies.Env)
	work    *mockupstream.Work
	steps   *steps.Task // of the work
	own     callState

	exchange *mockupstream.Attempt
	awaited  string // the upstream that a detached task waits for
	deadline timerheap.Timer
}

func newTask(e *engine) *task {
	t := &task{engine: e, exchange: new(mockupstream.Attempt)}
	t.own.histories = make([]mockupstream.History, len(e.model.Upstreams))
	t.timer.Action, t.deadline.Action = (*wakeAction)(t), (*attemptDeadline)(t)
	return t
}

func (t *task) run() {
	switch e := t.engine; {
	case t.spawned != nil:
		t.spawned(t)
		t.spawned = nil
	case t.work != nil:
		e.runSteps(t)
	default:
		e.runCall(t)
	}
	if !t.detached {
		t.engine.release(t)
	}
}

func (t *task) Now() time.Duration { return t.engine.now }

func (t *task) Park(until time.Duration) {
	e := t.engine
	e.step()
	switch {
	case t.woken:
	case until <= e.now:
		e.ready.Push(t)
		t.suspend()
	case until >= policies.Forever:
		t.parked = true
		e.untimed++
		t.suspend()
		e.untimed--
	default:
		t.parked = true
		e.timers.Schedule(&t.timer, until)
		t.suspend()
		e.timers.Cancel(&t.timer)
	}
	t.woken = false
}

func (t *task) Wake() {
	t.woken = true
	if t.parked {
		t.parked = false
		t.engine.ready.Push(t)
	}
}

func (t *task) Spawn(run func(policies.Env)) policies.Env {
	child := t.engine.newTask()
	child.spawned = run
	t.engine.ready.Push(child)
	return child
}

func (t *task) Cancel() {
	t.cancelled = true
	t.Wake()
}

func (t *task) Cancelled() bool { return t.cancelled }

func (t *task) Context() context.Context { return t.engine.ctx }

// wakeAction is a task as the action of its timer, which spares a closure.
type wakeAction task

func (a *wakeAction) Fire(time.Duration) { (*task)(a).Wake() }
