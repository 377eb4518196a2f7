package mockupstream

import (
	"time"

	"github.com/drover/drover/internal/recorder"
)

// History is what an upstream remembers of one call, or of one request of a step. The zero value is one that it has not seen.
type History struct {
	attempts  int
	notBefore time.Duration
	steps     []StepHistory
}

// StepHistory is what the upstreams remember of one request that a service's steps make for a call. It lasts
// when the service is asked again, so the nth attempt of that request meets the same faults whichever hop retried.
type StepHistory struct {
	at       History
	upstream int
	next     *StepHistory // at another upstream, after a fallback
}

// StepHistories returns a history for each of the n requests that the work's steps make. Every attempt
// of one call at this service gets the same ones, and must ask for the same number. It needs the model's lock.
func (w *Work) StepHistories(n int) []StepHistory {
	history := w.attempt.History
	if history.steps == nil {
		history.steps = w.attempt.upstream.newStepHistories(n)
	}
	return history.steps
}

// newStepHistories allocates for many calls at once. Each upstream has blocks of its own, which point
// only to those of the upstreams below it, so a call that hangs keeps a few blocks alive and not a chain of them.
func (u *Upstream) newStepHistories(n int) (histories []StepHistory) {
	const block = 32
	if len(u.spareHistories) < n {
		u.spareHistories = make([]StepHistory, max(n, block))
	}
	histories, u.spareHistories = u.spareHistories[:n:n], u.spareHistories[n:]
	return histories
}

func (h *StepHistory) attempts() (total int) {
	for ; h != nil; h = h.next {
		total += h.at.attempts
	}
	return total
}

func (h *StepHistory) of(upstream int) *History {
	for h.at.attempts > 0 && h.upstream != upstream {
		if h.next == nil {
			h.next = new(StepHistory)
		}
		h = h.next
	}
	h.upstream = upstream
	return &h.at
}

// StepSource is one request of a step, as the source of the attempts that a service's layers make of it.
type StepSource struct {
	recorder.Origin
	History *StepHistory
	// Earlier is how many times the request is already known to have been attempted.
	Earlier int

	sent bool
}

// Attach makes an attempt one of the source's, just before it is sent to an upstream. It needs the model's lock.
func (s *StepSource) Attach(a *Attempt, upstream int) {
	if !s.sent {
		s.Earlier = max(s.Earlier, s.History.attempts())
	}
	a.Origin, a.History = s.Origin, s.History.of(upstream)
	a.Repeats, a.passedOn = a.Repeats+s.Earlier, !s.sent
	s.sent = true
}
