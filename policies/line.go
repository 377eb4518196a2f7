package policies

import (
	"container/list"
	"sync"
	"time"
)

// demand is what one or more calls need of a [gate].
type demand struct{ requests, tokens int64 }

func (d demand) plus(other demand) demand {
	return demand{d.requests + other.requests, d.tokens + other.tokens}
}

func (d demand) minus(other demand) demand {
	return demand{d.requests - other.requests, d.tokens - other.tokens}
}

// gate is what a [line] waits for. Times never go back, and the line does the locking.
type gate interface {
	// delay is how long until need can be taken. It is at least soonest, which
	// allows for what the end of an attempt in flight could free.
	delay(now time.Duration, need demand) (delay, soonest time.Duration)
	take(now time.Duration, need demand)
}

// timerSlack is how late a wake-up on the wall clock may be and still count as
// on time. Otherwise each late one would push back all who wait behind it.
const timerSlack = 5 * time.Millisecond

// line lets calls through a gate, first come first served. Only the first in
// line keeps a timer, and nothing is taken for a call until its turn has come.
type line struct {
	gate    gate
	maxWait time.Duration
	room    int // the most that may wait

	mu      sync.Mutex
	waiting list.List // of *waiter
	queued  demand
	clock   time.Duration // the latest time that the gate has seen
	due     time.Duration // when the first in line expects its turn
}

type waiter struct {
	env      Env
	need     demand
	lastTurn time.Duration // the latest time at which it would still go
	deadline time.Duration
	signal   *Signal       // fired when there is news for it
	place    *list.Element // nil once it is out of the line
	admitted bool
}

// enter waits for the call's turn. It returns false at once if that must come too late.
func (l *line) enter(call *Call, need demand) (admitted, waited bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := call.Now()
	l.advance(now)
	// A deadline wins a tie, and max_wait loses one.
	lastTurn := min(now+l.maxWait, call.Deadline-1)
	delay, soonest := l.gate.delay(now, l.queued.plus(need))
	switch {
	case now+soonest > lastTurn || call.Cancelled():
		return false, false
	case delay == 0 && l.waiting.Len() == 0:
		l.gate.take(now, need)
		return true, false
	case l.waiting.Len() >= l.room || l.maxWait == 0:
		return false, false
	}
	w := &waiter{env: call.env, need: need, lastTurn: lastTurn, deadline: call.Deadline}
	w.place, l.queued = l.waiting.PushBack(w), l.queued.plus(need)
	if w.place == l.waiting.Front() {
		l.due = now + delay
	}
	l.await(call, w, min(Forever, now+l.maxWait))
	return w.admitted, true
}

// await is entered and left with the lock held, but does not wait with it.
func (l *line) await(call *Call, w *waiter, giveUp time.Duration) {
	for w.place != nil {
		until := giveUp
		if w.place == l.waiting.Front() {
			until = min(until, l.due)
		}
		signal := call.NewSignal()
		w.signal = signal
		l.unlocked(func() { call.Wait(signal, until) })
		w.signal = nil
		now := call.Now()
		l.advance(now)
		if w.place != nil && (now >= giveUp || w.hasLeft(now)) {
			l.remove(w)
			l.advance(now)
		}
	}
}

func (l *line) unlocked(run func()) {
	l.mu.Unlock()
	defer l.mu.Lock()
	run()
}

func (w *waiter) hasLeft(now time.Duration) bool { return now >= w.deadline || w.env.Cancelled() }

func (w *waiter) wake() {
	if w.signal != nil {
		w.signal.Fire()
	}
}

func (l *line) remove(w *waiter) {
	if w.place == l.waiting.Front() {
		l.due = -1 // so that the next in line is told when it is due
	}
	l.waiting.Remove(w.place)
	w.place, l.queued = nil, l.queued.minus(w.need)
	w.wake()
}

// advance admits those whose turn has come, and drops those at the front who can no longer have one.
func (l *line) advance(now time.Duration) {
	at := max(l.clock, now-timerSlack)
	l.clock = now
	for l.waiting.Len() > 0 {
		first := l.waiting.Front().Value.(*waiter)
		delay, soonest := l.gate.delay(at, first.need)
		due := min(Forever, at+delay)
		switch {
		case first.hasLeft(now) || at+soonest > first.lastTurn:
			at = now
			l.remove(first)
		case delay == 0:
			l.gate.take(at, first.need)
			first.admitted = true
			l.remove(first)
		case due <= now:
			at = due
		default:
			if due != l.due {
				l.due = due
				first.wake()
			}
			return
		}
	}
}

// update changes the gate, and lets through whoever that frees.
func (l *line) update(call *Call, change func(now time.Duration)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := call.Now()
	l.advance(now)
	change(now)
	l.advance(now)
}
