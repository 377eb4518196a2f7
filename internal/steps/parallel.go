package steps

import (
	"net/http"
	"sync"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// group is the requests of one parallel step. Only the task's own thread starts and cancels them.
// Groups are reused with their branches, so a parallel step allocates nothing.
type group struct {
	task     *Task
	parent   policies.Env
	branches []*branch

	mu      sync.Mutex
	running int
	awaited bool // the task has nothing left to do but wait for them
}

type branch struct {
	step    *step
	nth     int
	history *mockupstream.StepHistory
	request Request
	run     func(policies.Env)
	thread  policies.Env
	status  int // 0 while it runs; an ended thread may be reused, and must not be cancelled
}

// runParallel starts all the requests of some steps at once, and waits for them all. The status is that
// of the first in the list that failed. It returns the histories that it has not used.
func (t *Task) runParallel(env policies.Env, steps []step, histories []mockupstream.StepHistory) (int, []mockupstream.StepHistory) {
	g := t.runner.groups.Get().(*group)
	defer t.runner.groups.Put(g)
	g.task, g.parent = t, env
	count := 0
	for i := range steps {
		for nth := range steps[i].times(t.key) {
			b := g.branch(count)
			b.step, b.nth, b.history, b.status = &steps[i], nth, &histories[count], 0
			count++
		}
	}
	if count == 0 {
		return http.StatusOK, histories
	}
	// The first request runs on the task's own thread, which saves one.
	first, others := g.branches[0], g.branches[1:count]
	g.running = len(others)
	for _, b := range others {
		b.thread = env.Spawn(b.run)
	}
	status := t.request(env, &t.own, first.step, first.nth, first.history)
	for g.isRunning(others) {
		env.Park(policies.Forever)
	}
	for _, b := range others {
		if status == http.StatusOK {
			status = b.status
		}
	}
	return status, histories[count:]
}

// branch returns the ith branch, which it makes if it is the next.
func (g *group) branch(i int) *branch {
	if i == len(g.branches) {
		b := new(branch)
		b.run = func(env policies.Env) { g.end(b, g.task.request(env, &b.request, b.step, b.nth, b.history)) }
		g.branches = append(g.branches, b)
	}
	return g.branches[i]
}

func (g *group) end(b *branch, status int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	b.status = status
	g.running--
	if g.running == 0 && g.awaited {
		g.parent.Wake()
	}
}

// isRunning also passes a cancellation of the task on to its requests.
func (g *group) isRunning(branches []*branch) bool {
	cancelled := g.parent.Cancelled()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, b := range branches {
		if cancelled && b.status == 0 {
			b.thread.Cancel()
		}
	}
	g.awaited = g.running > 0
	return g.awaited
}
