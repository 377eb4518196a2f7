package policies

import (
	"container/list"
	"sync"
	"time"
)

// demand is what one or more calls need of a [resource]. unknown counts the requests whose output is not in tokens yet.
type demand struct{ requests, tokens, unknown int64 }

func (d demand) plus(other demand) demand {
	return demand{d.requests + other.requests, d.tokens + other.tokens, d.unknown + other.unknown}
}

func (d demand) minus(other demand) demand {
	return demand{d.requests - other.requests, d.tokens - other.tokens, d.unknown - other.unknown}
}

// resource is what a [waitQueue] waits for. Times never go back, and the queue does the locking.
type resource interface {
	// delay is how long until need can be taken. It is at least soonest, which
	// allows for what the end of an attempt in flight could free.
	delay(now time.Duration, need demand) (delay, soonest time.Duration)
	// take returns what it took, with its estimate for any unknown output.
	take(now time.Duration, need demand) demand
}

// timerSlack is how late a wake-up on the wall clock may be and still count as
// on time. Otherwise each late one would push back all who wait behind it.
const timerSlack = 5 * time.Millisecond

// waitQueue admits calls to a resource, first come first served. The limiter and
// the bulkhead both use it.
//
// It has no goroutine. Whichever call holds the lock runs advance, which admits
// every waiter whose turn has come and signals it. That happens when a call arrives,
// when one ends and frees something, and when the first waiter's timer fires; the
// others need a timer only for giving up. Nothing is taken for a call until its turn
// comes, so one that leaves has nothing to give back. A call is refused on arrival
// if the demand ahead of it shows that its turn must come too late.
type waitQueue struct {
	resource resource

	mu         sync.Mutex
	maxWait    time.Duration
	capacity   int       // the most that may wait
	mostTokens int64     // a call that needs more can never be admitted
	waiting    list.List // of *waiter
	queued     demand
	clock      time.Duration // the latest time that the resource has seen
	due        time.Duration // when the first waiter expects its turn
}

type waiter struct {
	env      Env
	need     demand
	admitBy  time.Duration // the latest time at which it would still go
	deadline time.Duration
	signal   *Signal       // fired when there is news for it
	place    *list.Element // nil once it is out of the queue
	taken    demand        // nothing unless it was admitted
}

// enter waits for the call's turn. It takes nothing, and returns at once, if that must come too late.
func (q *waitQueue) enter(call *Call, need demand) (taken demand, waited bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := call.Now()
	q.advance(now)
	// A deadline wins a tie, and max_wait loses one.
	admitBy := min(now+q.maxWait, call.Deadline-1)
	delay, soonest := q.resource.delay(now, q.queued.plus(need))
	switch {
	case now+soonest > admitBy || need.tokens > q.mostTokens || call.Cancelled():
		return demand{}, false
	case delay == 0 && q.waiting.Len() == 0:
		return q.resource.take(now, need), false
	case q.waiting.Len() >= q.capacity || q.maxWait == 0:
		return demand{}, false
	}
	w := &waiter{env: call.env, need: need, admitBy: admitBy, deadline: call.Deadline}
	w.place, q.queued = q.waiting.PushBack(w), q.queued.plus(need)
	if w.place == q.waiting.Front() {
		q.due = now + delay
	}
	q.await(call, w, min(Forever, now+q.maxWait))
	return w.taken, true
}

// await is entered and left with the lock held, but does not wait with it.
func (q *waitQueue) await(call *Call, w *waiter, giveUp time.Duration) {
	for w.place != nil {
		until := giveUp
		if w.place == q.waiting.Front() {
			until = min(until, q.due)
		}
		signal := call.NewSignal()
		w.signal = signal
		q.unlocked(func() { call.Wait(signal, until) })
		w.signal = nil
		now := call.Now()
		q.advance(now)
		if w.place != nil && (now >= giveUp || w.hasLeft(now)) {
			q.remove(w)
			q.advance(now)
		}
	}
}

func (q *waitQueue) unlocked(run func()) {
	q.mu.Unlock()
	defer q.mu.Lock()
	run()
}

func (w *waiter) hasLeft(now time.Duration) bool { return now >= w.deadline || w.env.Cancelled() }

func (w *waiter) wake() {
	if w.signal != nil {
		w.signal.Fire()
	}
}

func (q *waitQueue) remove(w *waiter) {
	if w.place == q.waiting.Front() {
		q.due = -1 // so that the next waiter is told when it is due
	}
	q.waiting.Remove(w.place)
	w.place, q.queued = nil, q.queued.minus(w.need)
	w.wake()
}

// advance admits those whose turn has come, and drops those at the front who can no longer have one.
func (q *waitQueue) advance(now time.Duration) {
	at := max(q.clock, now-timerSlack)
	q.clock = now
	for q.waiting.Len() > 0 {
		first := q.waiting.Front().Value.(*waiter)
		delay, soonest := q.resource.delay(at, first.need)
		due := min(Forever, at+delay)
		switch {
		case first.hasLeft(now) || at+soonest > first.admitBy || first.need.tokens > q.mostTokens:
			at = now
			q.remove(first)
		case delay == 0:
			first.taken = q.resource.take(at, first.need)
			q.remove(first)
		case due <= now:
			at = due
		default:
			if due != q.due {
				q.due = due
				first.wake()
			}
			return
		}
	}
}

// update changes the resource, and lets through whoever that frees.
func (q *waitQueue) update(call *Call, change func(now time.Duration)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := call.Now()
	q.advance(now)
	change(now)
	q.advance(now)
}

// reconfigure is update for a caller that has no clock. The first waiter looks again, and so lets the others through.
func (q *waitQueue) reconfigure(change func(now time.Duration)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change(q.clock)
	if first := q.waiting.Front(); first != nil {
		first.Value.(*waiter).wake()
	}
}
