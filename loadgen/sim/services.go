package sim

import (
	"net/http"
	"time"

	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/mockupstream"
)

// services is the engine as the backend of the upstreams that have steps. Each piece of work gets a task.
type services engine

// Start implements mockupstream.Backend.
func (s *services) Start(_ time.Duration, work *mockupstream.Work) {
	e := (*engine)(s)
	t := e.newTask()
	t.work, work.State = work, t
	if t.steps == nil {
		t.steps = new(steps.Task)
	}
	e.runner.Prepare(t.steps, work)
	e.ready.Push(t)
}

// Cancel implements mockupstream.Backend.
func (s *services) Cancel(_ time.Duration, work *mockupstream.Work) {
	if t, running := work.State.(*task); running {
		t.Cancel()
	}
}

// runSteps is the body of a service's task. Work that is cancelled is for the model to end.
func (e *engine) runSteps(t *task) {
	work, status := t.work, t.steps.Run(t)
	t.work, work.State = nil, nil
	switch {
	case t.cancelled:
	case status == http.StatusOK:
		work.Succeed(e.now)
	default:
		work.Fail(e.now, status)
	}
	work.Release()
}
