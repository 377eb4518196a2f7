// Package timerheap orders timers by when they fire, and by when they were set within one instant.
package timerheap

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

// Action is what happens.
type Action interface{ Fire(now time.Duration) }

// Timer is an action's place in a [Heap]. The zero value is not scheduled.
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

// Heap is a heap of up to 16 million timers, at times from 0. The zero value
// is empty. It is not safe for concurrent use.
//
// It is the simulator's inner loop. Unlike container/heap, it calls through no
// interface and touches no timer's memory while it sifts.
type Heap struct {
	entries   []entry // size entries, then at least arity of padding
	size      int
	places    []int32  // by slot: the index in entries
	timers    []*Timer // by slot
	free      []uint32
	scheduled uint64
}

// Never is what [Heap.Next] returns when nothing is scheduled.
const Never time.Duration = math.MaxInt64

// Next returns the time of the earliest timer.
func (h *Heap) Next() time.Duration {
	if h.size == 0 {
		return Never
	}
	return time.Duration(h.entries[0].at)
}

// Schedule sets a timer that is not scheduled.
func (h *Heap) Schedule(timer *Timer, at time.Duration) { h.insert(timer, at, laterRank) }

// ScheduleFirst is [Heap.Schedule] for a timer that wins ties, as deadlines do.
func (h *Heap) ScheduleFirst(timer *Timer, at time.Duration) { h.insert(timer, at, 0) }

func (h *Heap) insert(timer *Timer, at time.Duration, rank uint64) {
	if len(h.free) == 0 {
		h.grow()
	}
	slot := h.free[len(h.free)-1]
	h.free = h.free[:len(h.free)-1]
	h.timers[slot], timer.slot = timer, slot+1
	h.scheduled++
	h.size++
	h.rise(h.size-1, entry{uint64(at), rank | h.scheduled<<slotBits | uint64(slot)})
}

// grow doubles the room. Appending one by one would leave several times as much garbage.
func (h *Heap) grow() {
	slots := len(h.timers)
	more := max(slots, arity)
	h.timers, h.places = slices.Concat(h.timers, make([]*Timer, more)), slices.Concat(h.places, make([]int32, more))
	h.entries = slices.Concat(h.entries[:slots], slices.Repeat([]entry{padding}, more+arity))
	h.free = make([]uint32, more, slots+more)
	for i := range h.free {
		h.free[i] = uint32(slots + more - 1 - i)
	}
}

// When returns the time of a timer that is scheduled.
func (h *Heap) When(timer *Timer) time.Duration {
	return time.Duration(h.entries[h.places[timer.slot-1]].at)
}

// Cancel unsets a timer, if it is scheduled.
func (h *Heap) Cancel(timer *Timer) {
	if timer.Scheduled() {
		h.remove(int(h.places[timer.slot-1]))
	}
}

// FireThrough fires, each at its own time, every timer up to and including the given time.
func (h *Heap) FireThrough(until time.Duration) {
	for h.size > 0 && h.entries[0].at <= uint64(until) {
		at := time.Duration(h.entries[0].at)
		h.remove(0).Action.Fire(at)
	}
}

func (h *Heap) remove(hole int) *Timer {
	heap, places := h.entries, h.places
	slot := uint32(heap[hole].order & slotMask)
	timer := h.timers[slot]
	h.timers[slot], timer.slot, h.free = nil, 0, append(h.free, slot)
	h.size--
	size, last := h.size, heap[h.size]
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
	h.rise(hole, last)
	return timer
}

func (h *Heap) rise(hole int, e entry) {
	heap, places := h.entries, h.places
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
