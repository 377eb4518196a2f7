package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/internal/ratelimit"
)

// replica is what each replica of an upstream has to itself.
type replica struct {
	number           int // from 1
	requests, tokens ratelimit.Meter
	serving          int
	queue            queue
}

// queue is a list that is linked through its attempts, so that joining it allocates nothing.
type queue struct {
	oldest, newest *Attempt
	length         int
}

func (q *queue) push(a *Attempt) {
	a.older, a.newer = q.newest, nil
	if q.newest == nil {
		q.oldest = a
	} else {
		q.newest.newer = a
	}
	q.newest = a
	q.length++
}

func (q *queue) remove(a *Attempt) {
	if a.older == nil {
		q.oldest = a.newer
	} else {
		a.older.newer = a.newer
	}
	if a.newer == nil {
		q.newest = a.older
	} else {
		a.newer.older = a.older
	}
	a.older, a.newer = nil, nil
	q.length--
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
	case a.replica.queue.length < u.maxQueued:
		a.hold()
		a.stage, a.waited = queued, true
		a.replica.queue.push(a)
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
	for r.queue.length > 0 && r.serving < u.workers {
		a := r.queue.oldest
		if u.Config.Capacity.Order == LIFO {
			a = r.queue.newest
		}
		u.leaveQueue(now, a)
		u.serve(now, a)
	}
}

func (u *Upstream) leaveQueue(now time.Duration, a *Attempt) {
	a.replica.queue.remove(a)
	u.model.timers.Cancel(&a.timer)
	u.queueChanged(now, -1)
}

func (u *Upstream) queueChanged(now time.Duration, by int) {
	u.queued += by
	if !u.model.draining {
		u.model.observer.QueueChanged(u.index, now, u.queued)
	}
}
