// Package agenda orders what is to happen by time, and by when it was scheduled within one instant.
package agenda

import "time"

// Action is what happens.
type Action interface{ Fire(now time.Duration) }

// Timer is an action's place in an [Agenda]. The zero value is not scheduled.
type Timer struct {
	Action Action
	place  int // its index in the heap, plus one
}

// Scheduled reports whether the timer is waiting to fire.
func (t *Timer) Scheduled() bool { return t.place != 0 }

// entry keeps the keys beside each other, so that ordering follows no pointers.
type entry struct {
	at    time.Duration
	order uint64
	timer *Timer
}

func (e *entry) before(other *entry) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

const arity = 4

// Agenda is a heap of timers. The zero value is empty. It is not safe for concurrent use.
//
// It is the simulator's inner loop, so it avoids container/heap's calls through an interface.
type Agenda struct {
	heap      []entry
	scheduled uint64
}

// Never is what [Agenda.Next] returns when nothing is scheduled.
const Never time.Duration = 1<<63 - 1

// Next returns the time of the earliest timer.
func (a *Agenda) Next() time.Duration {
	if len(a.heap) == 0 {
		return Never
	}
	return a.heap[0].at
}

// Schedule sets a timer that is not scheduled.
func (a *Agenda) Schedule(timer *Timer, at time.Duration) { a.insert(timer, at, 1<<63) }

// ScheduleFirst is [Agenda.Schedule] for a timer that wins ties, as deadlines do.
func (a *Agenda) ScheduleFirst(timer *Timer, at time.Duration) { a.insert(timer, at, 0) }

func (a *Agenda) insert(timer *Timer, at time.Duration, rank uint64) {
	a.scheduled++
	a.heap = append(a.heap, entry{})
	a.rise(len(a.heap)-1, entry{at: at, order: rank | a.scheduled, timer: timer})
}

// Cancel unsets a timer, if it is scheduled.
func (a *Agenda) Cancel(timer *Timer) {
	if timer.Scheduled() {
		a.remove(timer.place - 1)
	}
}

// FireThrough fires, each at its own time, every timer up to and including the given time.
func (a *Agenda) FireThrough(until time.Duration) {
	for len(a.heap) > 0 && a.heap[0].at <= until {
		first := a.heap[0]
		a.remove(0)
		first.timer.Action.Fire(first.at)
	}
}

func (a *Agenda) remove(hole int) {
	a.heap[hole].timer.place = 0
	size := len(a.heap) - 1
	last := a.heap[size]
	a.heap[size].timer = nil
	a.heap = a.heap[:size]
	if hole == size {
		return
	}
	// The last entry usually belongs near the bottom, so the hole sinks all the way first.
	heap := a.heap
	for child := hole*arity + 1; child < size; child = hole*arity + 1 {
		least := child
		for sibling, end := child+1, min(child+arity, size); sibling < end; sibling++ {
			if heap[sibling].before(&heap[least]) {
				least = sibling
			}
		}
		heap[hole] = heap[least]
		heap[hole].timer.place = hole + 1
		hole = least
	}
	a.rise(hole, last)
}

func (a *Agenda) rise(hole int, e entry) {
	heap := a.heap
	for hole > 0 {
		parent := (hole - 1) / arity
		if !e.before(&heap[parent]) {
			break
		}
		heap[hole] = heap[parent]
		heap[hole].timer.place = hole + 1
		hole = parent
	}
	heap[hole] = e
	e.timer.place = hole + 1
}
