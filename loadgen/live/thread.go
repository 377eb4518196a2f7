package live

import (
	"time"

	"github.com/drover/drover/policies"
)

// thread is the layers' Env: a goroutine on the wall clock that tells the engine when it waits without end.
type thread struct {
	*policies.WallEnv
	network *network
}

func (t *thread) Park(until time.Duration) {
	if until >= policies.Forever {
		t.network.untimed.Add(1)
		defer t.network.untimed.Add(-1)
	}
	t.WallEnv.Park(until)
}

func (t *thread) Spawn(run func(policies.Env)) policies.Env {
	child := &thread{network: t.network}
	t.network.threads.Add(1)
	return t.WallEnv.Spawn(func(env policies.Env) {
		defer child.network.threads.Add(-1)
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
