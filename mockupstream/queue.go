package mockupstream

import (
	"container/list"
	"net/http"
	"time"

	"github.com/drover/drover/internal/ratelimit"
)

// replica is what each replica of an upstream has to itself.
type replica struct {
	number           int // from 1
	requests, tokens ratelimit.Meter
	serving          int
	queue            list.List // of *Attempt, oldest first
}

func (u *Upstream) chooseReplica(a *Attempt) {
	index := max(0, a.Replica-1)
	if a.Replica == 0 && len(u.replicas) > 1 {
		index = int(a.key.With(forReplica).Uniform() * float64(len(u.replicas)))
	}
	a.replica = &u.replicas[index]
}

func (u *Upstream) enqueue(now time.Duration, a *Attempt) {
	capacity := &u.Config.Capacity
	switch {
	case a.abandoned && capacity.DropAbandoned:
		u.end(now, a)
	case a.replica.serving < u.workers:
		u.serve(now, a)
	case a.replica.queue.Len() < u.maxQueued:
		a.hold()
		a.stage, a.waited, a.element = queued, true, a.replica.queue.PushBack(a)
		if capacity.MaxWait != nil {
			a.wait(queued, now+capacity.MaxWait.Std())
		}
		u.queueChanged(now, 1)
	default:
		u.shed(now, a)
	}
}

// shed answers an attempt for which there is no room or no time.
func (u *Upstream) shed(now time.Duration, a *Attempt) {
	a.refuse(http.StatusServiceUnavailable, OverloadedCode)
	a.record.Overloaded = true
	u.respond(now, a)
}

// dequeue gives a replica's free workers to the attempts that wait there.
func (u *Upstream) dequeue(now time.Duration, r *replica) {
	for r.queue.Len() > 0 && r.serving < u.workers {
		next := r.queue.Front()
		if u.Config.Capacity.Order == LIFO {
			next = r.queue.Back()
		}
		a := next.Value.(*Attempt)
		u.leaveQueue(now, a)
		u.serve(now, a)
	}
}

func (u *Upstream) leaveQueue(now time.Duration, a *Attempt) {
	a.replica.queue.Remove(a.element)
	u.model.timers.Cancel(&a.timer)
	u.queueChanged(now, -1)
}

func (u *Upstream) queueChanged(now time.Duration, by int) {
	u.queued += by
	if !u.model.draining {
		u.model.observer.QueueChanged(u.index, now, u.queued)
	}
}
