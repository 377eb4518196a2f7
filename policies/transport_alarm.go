package policies

import (
	"context"
	"sync"
	"time"
)

// alarm cancels an attempt at its deadline. A deadline that moves later, as it
// does with each piece of a stream and from one call to the next, leaves the
// timer alone: when that fires early it is set again.
type alarm struct {
	start time.Time // of call time

	mu      sync.Mutex
	cancel  context.CancelCauseFunc
	due     time.Duration
	timer   *time.Timer
	firesAt time.Duration // Forever while the timer is not running
}

func newAlarm(start time.Time) *alarm { return &alarm{start: start, due: Forever, firesAt: Forever} }

// set replaces the deadline, and what is cancelled then.
func (a *alarm) set(due time.Duration, cancel context.CancelCauseFunc) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.due, a.cancel = due, cancel
	a.wind()
}

func (a *alarm) wind() {
	if a.due >= a.firesAt {
		return
	}
	a.firesAt = a.due
	if left := a.due - time.Since(a.start); a.timer == nil {
		a.timer = time.AfterFunc(left, a.ring)
	} else {
		a.timer.Reset(left)
	}
}

func (a *alarm) ring() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.firesAt = Forever
	if time.Since(a.start) >= a.due {
		a.cancel(context.DeadlineExceeded)
		a.due = Forever
	}
	a.wind()
}

// stop lets go of the timer too, for an alarm that will not be used again.
func (a *alarm) stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.due, a.firesAt, a.cancel = Forever, Forever, nil
	if a.timer != nil {
		a.timer.Stop()
	}
}
