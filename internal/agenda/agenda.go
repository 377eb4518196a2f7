// Package agenda orders what is to happen by time, and by when it was scheduled within one instant.
package agenda

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

// Action is what happens.
type Action interface{ Fire(now time.Duration) }

// Timer is an action's place in an [Agenda]. The zero value is not scheduled.
type Timer struct {
	Action Action
	slot   uint32 // plus one
}

// Scheduled reports whether the timer is waiting to fire.
func (t *Timer) Scheduled() bool { return t.slot != 0 }

// entry sorts as one 128-bit number. Its second half is a rank, a serial number and the timer's slot.
type entry struct{ at, order uint64 }

const (
	slotBits  = 24
	slotMask  = 1<<slotBits - 1
	laterRank = 1 << 63
	arity     = 4
)

// padding fills out the last group of siblings, and sorts after everything.
var padding = entry{math.MaxUint64, math.MaxUint64}

// before is 1 or 0. It has no branch, since the processor could not predict one.
func (e entry) before(other entry) int {
	_, borrow := bits.Sub64(e.order, other.order, 0)
	_, borrow = bits.Sub64(e.at, other.at, borrow)
	return int(borrow)
}

// Agenda is a heap of up to 16 million timers, at times from 0. The zero value
// is empty. It is not safe for concurrent use.
//
// It is the simulator's inner loop. Unlike container/heap, it calls through no
// interface and touches no timer's memory while it sifts.
type Agenda struct {
	heap      []entry // size entries, then at least arity of padding
	size      int
	places    []int32  // by slot: the index in heap
	timers    []*Timer // by slot
	free      []uint32
	scheduled uint64
}

// Never is what [Agenda.Next] returns when nothing is scheduled.
const Never time.Duration = math.MaxInt64

// Next returns the time of the earliest timer.
func (a *Agenda) Next() time.Duration {
	if a.size == 0 {
		return Never
	}
	return time.Duration(a.heap[0].at)
}

// Schedule sets a timer that is not scheduled.
func (a *Agenda) Schedule(timer *Timer, at time.Duration) { a.insert(timer, at, laterRank) }

// ScheduleFirst is [Agenda.Schedule] for a timer that wins ties, as deadlines do.
func (a *Agenda) ScheduleFirst(timer *Timer, at time.Duration) { a.insert(timer, at, 0) }

func (a *Agenda) insert(timer *Timer, at time.Duration, rank uint64) {
	if len(a.free) == 0 {
		a.grow()
	}
	slot := a.free[len(a.free)-1]
	a.free = a.free[:len(a.free)-1]
	a.timers[slot], timer.slot = timer, slot+1
	a.scheduled++
	a.size++
	a.rise(a.size-1, entry{uint64(at), rank | a.scheduled<<slotBits | uint64(slot)})
}

// grow doubles the room. Appending one by one would leave several times as much garbage.
func (a *Agenda) grow() {
	slots := len(a.timers)
	more := max(slots, arity)
	a.timers, a.places = slices.Concat(a.timers, make([]*Timer, more)), slices.Concat(a.places, make([]int32, more))
	a.heap = slices.Concat(a.heap[:slots], slices.Repeat([]entry{padding}, more+arity))
	a.free = make([]uint32, more, slots+more)
	for i := range a.free {
		a.free[i] = uint32(slots + more - 1 - i)
	}
}

// When returns the time of a timer that is scheduled.
func (a *Agenda) When(timer *Timer) time.Duration {
	return time.Duration(a.heap[a.places[timer.slot-1]].at)
}

// Cancel unsets a timer, if it is scheduled.
func (a *Agenda) Cancel(timer *Timer) {
	if timer.Scheduled() {
		a.remove(int(a.places[timer.slot-1]))
	}
}

// FireThrough fires, each at its own time, every timer up to and including the given time.
func (a *Agenda) FireThrough(until time.Duration) {
	for a.size > 0 && a.heap[0].at <= uint64(until) {
		at := time.Duration(a.heap[0].at)
		a.remove(0).Action.Fire(at)
	}
}

func (a *Agenda) remove(hole int) *Timer {
	heap, places := a.heap, a.places
	slot := uint32(heap[hole].order & slotMask)
	timer := a.timers[slot]
	a.timers[slot], timer.slot, a.free = nil, 0, append(a.free, slot)
	a.size--
	size, last := a.size, heap[a.size]
	heap[size] = padding
	if hole == size {
		return timer
	}
	// The last entry usually belongs near the bottom, so the hole sinks all the way first.
	for child := hole*arity + 1; child < size; child = hole*arity + 1 {
		siblings := (*[arity]entry)(heap[child:])
		left, right := siblings[1].before(siblings[0]), 2+siblings[3].before(siblings[2])
		least := left + (right-left)*siblings[right&3].before(siblings[left&3])
		heap[hole] = siblings[least&3]
		places[heap[hole].order&slotMask] = int32(hole)
		hole = child + least
	}
	a.rise(hole, last)
	return timer
}

func (a *Agenda) rise(hole int, e entry) {
	heap, places := a.heap, a.places
	for hole > 0 {
		parent := (hole - 1) / arity
		if e.before(heap[parent]) == 0 {
			break
		}
		heap[hole] = heap[parent]
		places[heap[hole].order&slotMask] = int32(hole)
		hole = parent
	}
	heap[hole] = e
	places[e.order&slotMask] = int32(hole)
}
