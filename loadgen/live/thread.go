package live

import (
	"time"

	"github.com/drover/drover/policies"
)

// thread is the layers' Env: a goroutine on the wall clock that tells the engine when it waits without end.
type thread struct {
	*policies.WallEnv
	engine *engine
}

func (t *thread) Park(until time.Duration) {
	if until >= policies.Forever {
		t.engine.untimed.Add(1)
		defer t.engine.untimed.Add(-1)
	}
	t.WallEnv.Park(until)
}

func (t *thread) Spawn(run func(policies.Env)) policies.Env {
	child := &thread{engine: t.engine}
	t.engine.threads.Add(1)
	return t.WallEnv.Spawn(func(env policies.Env) {
		defer child.engine.threads.Add(-1)
		child.WallEnv = env.(*policies.WallEnv)
		run(child)
	})
}

// driver is what the engine keeps in a call for its senders.
type driver struct {
	call   *openCall
	client *ownClient // set by a [Client] layer above
}

func driverOf(call *policies.Call) *driver { return call.Driver.(*driver) }

// deadline turns a time of the run into one for a socket or a context. Forever is the zero time.
func (e *engine) deadline(at time.Duration) time.Time {
	if at >= policies.Forever {
		return time.Time{}
	}
	return e.start.Add(at)
}

// whyGivenUp is why a thread that was cancelled leaves its attempt.
func (e *engine) whyGivenUp() policies.Outcome {
	if e.ctx.Err() != nil {
		return policies.Unfinished
	}
	return policies.Cancelled
}
