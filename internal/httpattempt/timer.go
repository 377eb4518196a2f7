package httpattempt

import (
	"context"
	"sync"
	"time"

	"github.com/drover/drover/internal/httpjudge"
)

// deadlineTimer cancels an attempt at its deadline. The deadline moves later
// with each event of a stream, and from one call to the next. That leaves the
// runtime's timer alone: when it fires too early, it is set again.
type deadlineTimer struct {
	epoch time.Time

	mu       sync.Mutex
	cancel   context.CancelCauseFunc
	deadline time.Duration
	timer    *time.Timer
	firesAt  time.Duration // Forever while the timer is not running
}

func newDeadlineTimer(epoch time.Time) *deadlineTimer {
	return &deadlineTimer{epoch: epoch, deadline: httpjudge.Forever, firesAt: httpjudge.Forever}
}

// set replaces the deadline, and what is cancelled then.
func (t *deadlineTimer) set(deadline time.Duration, cancel context.CancelCauseFunc) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deadline, t.cancel = deadline, cancel
	t.schedule()
}

func (t *deadlineTimer) schedule() {
	if t.deadline >= t.firesAt {
		return
	}
	t.firesAt = t.deadline
	left := t.deadline - time.Since(t.epoch)
	if t.timer == nil {
		t.timer = time.AfterFunc(left, t.fire)
	} else {
		t.timer.Reset(left)
	}
}

func (t *deadlineTimer) fire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.firesAt = httpjudge.Forever
	if time.Since(t.epoch) >= t.deadline {
		t.cancel(context.DeadlineExceeded)
		t.deadline = httpjudge.Forever
	}
	t.schedule()
}

func (t *deadlineTimer) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deadline, t.firesAt, t.cancel = httpjudge.Forever, httpjudge.Forever, nil
	if t.timer != nil {
		t.timer.Stop()
	}
}
