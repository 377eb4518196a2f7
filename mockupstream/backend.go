package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
)

// Backend does an upstream's work outside the model, as calls to other upstreams or a real
// server do. An attempt reaches it after the upstream's own latency, and keeps its worker
// until the backend ends the [Work].
//
// The model calls these methods in the middle of its own, so they must not call the model or the Work.
type Backend interface {
	// Start begins work that takes a time which is not known in advance.
	Start(now time.Duration, work *Work)
	// Cancel says that the model has ended the work: its caller left under drop_abandoned, or the run is over.
	Cancel(now time.Duration, work *Work)
}

// Work is one attempt in a [Backend]. The backend ends it with [Work.Succeed], with [Work.Fail],
// or with [Work.Forward] and then [Work.Finish]. These are calls of the model, and need its lock.
// They do nothing once the work has ended, so a backend need not guard against a race with Cancel.
type Work struct {
	recorder.Origin
	Request policies.Request
	Caller  Caller
	// Upstream is an index into Model.Upstreams. Replica and Number count from 1, as in the attempt's record.
	Upstream, Replica, Number int
	// Elsewhere counts the earlier attempts of the same request at upstreams whose place this one has taken.
	Elsewhere int
	// Fault, if not nil, breaks the response's body or stream. A backend that forwards a response must apply it.
	Fault *Fault
	// Real is part of the attempt's record, for the backend of a proxy to fill in. It is nil at other upstreams.
	Real *recorder.Real
	// State belongs to the backend.
	State any

	attempt *Attempt // nil once the work has ended, since the sender may then reuse it
	works   *workTable
	slot    int
}

// Succeed ends the work, and has the model generate the response as if there were no backend.
func (w *Work) Succeed(now time.Duration) {
	if a := w.close(); a != nil {
		u, replica := a.upstream, a.replica // the sender may reuse the attempt once it has its response
		u.generate(now, now, a)
		u.dequeue(now, replica)
	}
}

// Fail ends the work with an error status, which replaces any fault in the body.
func (w *Work) Fail(now time.Duration, status int) {
	if a := w.close(); a != nil {
		a.refuse(status, "")
		a.upstream.finishWork(now, a)
	}
}

// Forward sends the caller the headers of a response that the backend has got elsewhere.
// retryAfter is 0 if they state none. An error status replaces any fault in the body.
func (w *Work) Forward(now time.Duration, status int, retryAfter time.Duration) {
	a := w.attempt
	if a == nil {
		return
	}
	if status >= http.StatusMultipleChoices {
		a.refuse(status, "")
	}
	response := &a.Response
	response.Forwarded, response.Status = true, status
	response.HasRetryAfter, response.RetryAfter = retryAfter > 0, retryAfter
	a.upstream.sendHeaders(now, a.sample(&a.upstream.Config.Network, forInbound), a)
}

// Finish ends the work when the body of a forwarded response has ended. The outcome is that
// of the response as the backend got it; if it was good, the fault in the body decides.
func (w *Work) Finish(now time.Duration, outcome policies.Outcome) {
	a := w.close()
	if a == nil {
		return
	}
	if outcome != policies.OK {
		a.Response.Outcome, a.Response.Kind, a.Response.behavior = outcome, "", behavior{}
	}
	a.upstream.finishWork(now, a)
}

// Release lets the model reuse work that has ended. A backend may call it, once, if nothing else refers to the work.
func (w *Work) Release() {
	if w.attempt == nil {
		w.works.spare = append(w.works.spare, w)
	}
}

// workTable holds the work that has not ended. Opening and closing one touches no other.
type workTable struct {
	slots []*Work // nil where one is free
	free  []int
	spare []*Work
}

func (t *workTable) open() (w *Work) {
	if last := len(t.spare) - 1; last >= 0 {
		w, t.spare = t.spare[last], t.spare[:last]
	} else {
		w = &Work{works: t}
	}
	if last := len(t.free) - 1; last >= 0 {
		w.slot, t.free = t.free[last], t.free[:last]
	} else {
		w.slot, t.slots = len(t.slots), append(t.slots, nil)
	}
	t.slots[w.slot] = w
	return w
}

func (t *workTable) close(w *Work) { t.slots[w.slot], t.free = nil, append(t.free, w.slot) }

// close returns the work's attempt, or nil if the work had ended already.
func (w *Work) close() *Attempt {
	a := w.attempt
	if a != nil {
		w.attempt = nil
		w.works.close(w)
	}
	return a
}

func (u *Upstream) startWork(now time.Duration, a *Attempt) {
	// Once the run is over, nothing is left to end the work.
	if u.model.draining {
		u.stopService(now, a)
		return
	}
	work := u.model.works.open()
	*work = Work{
		Origin: a.Origin, Request: a.Request, Caller: a.Caller, Fault: a.fault, attempt: a, works: work.works, slot: work.slot,
		Upstream: u.index, Replica: a.replica.number, Number: a.record.Number, Elsewhere: a.record.Ordinal() - a.record.Number, Real: a.record.Real,
	}
	a.hold()
	a.stage, a.work = inBackend, work
	u.Backend.Start(now, work)
}

func (u *Upstream) finishWork(now time.Duration, a *Attempt) {
	replica := a.replica
	u.finishService(now, a)
	u.dequeue(now, replica)
}

func (u *Upstream) cancelWork(now time.Duration, work *Work) {
	u.stopService(now, work.close())
	u.Backend.Cancel(now, work)
}
