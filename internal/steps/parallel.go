package steps

import (
	"net/http"
	"sync"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// group is the requests of one parallel step. Only the task's own thread starts and cancels them.
type group struct {
	parent policies.Env

	mu       sync.Mutex
	branches []branch
	running  int
}

type branch struct {
	step   *step
	nth    int
	thread policies.Env
	status int // 0 while it runs; an ended thread may be reused, and must not be cancelled
}

// runParallel starts all the requests of some steps at once, and waits for them all. The status is that
// of the first in the list that failed. It returns the histories that it has not used.
func (t *Task) runParallel(env policies.Env, steps []step, histories []mockupstream.StepHistory) (int, []mockupstream.StepHistory) {
	g := &group{parent: env}
	for i := range steps {
		g.running += steps[i].times(t.key)
	}
	g.branches = make([]branch, 0, g.running)
	for i := range steps {
		for nth := range steps[i].times(t.key) {
			g.branches = append(g.branches, branch{step: &steps[i], nth: nth})
		}
	}
	for i := range g.branches {
		b := &g.branches[i]
		b.thread = env.Spawn(func(env policies.Env) { g.end(b, t.request(env, b.step, b.nth, &histories[i])) })
	}
	for g.isRunning() {
		env.Park(policies.Forever)
	}
	for i := range g.branches {
		if status := g.branches[i].status; status != http.StatusOK {
			return status, nil
		}
	}
	return http.StatusOK, histories[len(g.branches):]
}

func (g *group) end(b *branch, status int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	b.status = status
	g.running--
	if g.running == 0 {
		g.parent.Wake()
	}
}

// isRunning also passes a cancellation of the task on to its requests.
func (g *group) isRunning() bool {
	cancelled := g.parent.Cancelled()
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range g.branches {
		if b := &g.branches[i]; cancelled && b.status == 0 {
			b.thread.Cancel()
		}
	}
	return g.running > 0
}
