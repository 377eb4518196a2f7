package sim

import "iter"

// coroutine is the stack on which a task runs. It is used by one task after another.
type coroutine struct {
	engine *engine
	next   func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

// unwinding ends the coroutine of a run that has failed.
type unwinding struct{}

// resume runs a task until it has to wait, on a spare coroutine if it has none yet.
// Only the run's own goroutine makes coroutines, since a task that did so would often double its stack.
func (e *engine) resume(t *task) {
	switch last := len(e.spare) - 1; {
	case t.coroutine != nil:
	case last >= 0:
		t.coroutine, e.spare = e.spare[last], e.spare[:last]
	default:
		c := &coroutine{engine: e}
		c.next, c.stop = iter.Pull(c.loop)
		t.coroutine, e.coroutines = c, append(e.coroutines, c)
	}
	t.coroutine.next()
}

func (c *coroutine) loop(yield func(struct{}) bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (unwinding{}) {
			panic(cause)
		}
	}()
	c.yield = yield
	for e := c.engine; ; {
		t := e.running
		t.coroutine = c
		t.run()
		t.coroutine = nil
		// A task that has not begun can have this coroutine, with no switch.
		e.running = e.choose()
		if e.running == nil || e.running.coroutine != nil {
			e.spare = append(e.spare, c)
			if !yield(struct{}{}) {
				return
			}
		}
	}
}

// suspend hands control back until something wakes the task.
func (t *task) suspend() {
	e := t.engine
	e.running = e.choose()
	if e.running != t && !t.coroutine.yield(struct{}{}) {
		panic(unwinding{})
	}
}
