package policies

import (
	"context"
	"sync/atomic"
	"time"
)

// Forever is a time that never comes. Adding any setting to it does not overflow.
const Forever time.Duration = 1 << 61

// Env is one thread of control and its clock: a goroutine on the wall clock, or
// a coroutine in virtual time. Times count from a start that all the calls of a
// [Fleet] share. Layers reach it through [Call].
type Env interface {
	Now() time.Duration
	// Park blocks this thread until the given time, a Wake or a Cancel. It may
	// return early, and it lets others run even if the time has come. A thread
	// that is already cancelled still blocks, as when it waits for those it spawned.
	Park(until time.Duration)
	// Wake ends the present or the next Park. Any thread may call it.
	Wake()
	// Spawn starts run on a new thread, which it returns.
	Spawn(run func(Env)) Env
	// Cancel asks a spawned thread to give up. Any thread may call it until run has returned.
	Cancel()
	Cancelled() bool
	// Context is for the I/O of this thread. On the wall clock it ends when the thread is cancelled.
	Context() context.Context
}

// Signal lets another call end a [Call.Wait]. It fires once.
type Signal struct {
	waiter Env
	fired  atomic.Bool
}

// Fire ends the wait. It does not block, so it may be called under a lock.
func (s *Signal) Fire() {
	if !s.fired.Swap(true) {
		s.waiter.Wake()
	}
}

// Fired reports whether Fire was called. A wait can end for another reason in
// the same instant, so check it before giving up whatever the signal handed over.
func (s *Signal) Fired() bool { return s != nil && s.fired.Load() }

// WaitEnd is why a wait ended.
type WaitEnd uint8

// The reasons, in the order in which they win a tie.
const (
	WaitCancelled WaitEnd = iota
	WaitDeadline
	WaitSignalled
	WaitElapsed
)
