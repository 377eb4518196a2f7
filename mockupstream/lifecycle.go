package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// Send starts an attempt. It crosses the network, is counted, meets the faults,
// the checks and the queue, is served, and crosses back. Its Caller may be
// answered before Send returns.
func (u *Upstream) Send(now time.Duration, x *Exchange) {
	x.History.attempts++
	u.model.held++
	x.upstream, x.key = u, u.attemptKey(x.Call, x.History.attempts)
	x.record, x.Answer = metrics.Attempt{}, Answer{}
	x.record.Origin, x.record.Upstream, x.record.Number, x.record.HeldBack = x.Origin, u.index, x.History.attempts, x.HeldBack
	x.Answer.Status = http.StatusOK
	x.fault, x.extra = nil, 0
	x.announced, x.left = false, false
	x.timer.Action = (*nextStage)(x)
	if delay := x.sample(&u.Config.Network, forOutbound); delay > 0 {
		x.wait(travelling, now+delay)
	} else {
		u.arrive(now, x)
	}
}

// Leave says that the caller of an exchange has stopped waiting, and why.
func (x *Exchange) Leave(now time.Duration, why policies.Outcome) {
	u := x.upstream
	x.left, x.leftFor = true, why
	u.model.agenda.Cancel(&x.opening)
	switch {
	case x.stage == hanging:
		u.model.hanging--
		u.end(now, x)
	case x.stage == returning:
		u.model.agenda.Cancel(&x.timer)
		x.stage = over
	case !u.Config.Capacity.DropAbandoned:
	case x.stage == frozen:
		u.model.agenda.Cancel(&x.timer)
		u.end(now, x)
	case x.stage == queued:
		u.queue.remove(x)
		u.queueChanged(now)
		u.end(now, x)
	case x.stage == serving:
		u.model.agenda.Cancel(&x.timer)
		u.serving--
		u.end(now, x)
		u.dequeue(now)
	}
}

func (x *Exchange) wait(in stage, until time.Duration) {
	x.stage = in
	x.upstream.model.agenda.Schedule(&x.timer, until)
}

// nextStage is an exchange as the action of its timer.
type nextStage Exchange

func (n *nextStage) Fire(now time.Duration) {
	x := (*Exchange)(n)
	switch u := x.upstream; x.stage {
	case travelling:
		u.arrive(now, x)
	case frozen:
		u.letIn(now, x)
	case delayed:
		u.answer(now, x)
	case serving:
		u.finishService(now, x)
		u.dequeue(now)
	default:
		x.stage = over
		x.deliver(now)
	}
}

func (u *Upstream) arrive(now time.Duration, x *Exchange) {
	x.record.Arrived = now
	x.record.Early = now < x.History.notBefore
	x.History.notBefore = 0
	letIn := u.meetFaults(now, x)
	switch {
	case x.Answer.Symptom == Refuse:
		x.Answer.Outcome = policies.Network
		u.answer(now, x)
	case x.Answer.Symptom == ConnectHang:
		// The caller must know that it has no connection, to apply its connect timeout.
		x.deliver(now)
		u.hang(now, x)
	case letIn > now:
		x.hold()
		x.wait(frozen, letIn)
	default:
		u.letIn(now, x)
	}
}

func (u *Upstream) letIn(now time.Duration, x *Exchange) {
	isStatus := x.Answer.Status != http.StatusOK
	switch {
	case x.Answer.Symptom == Timeout:
		u.hang(now, x)
	case x.Answer.Symptom == Reset:
		x.Answer.Outcome = policies.Network
		u.answerFault(now, x)
	case isStatus && x.fault.Work.IsZero():
		u.noteAllowances(now, x)
		u.answerFault(now, x)
	default:
		accepted := isStatus || u.accepts(now, x)
		u.noteAllowances(now, x)
		if accepted {
			u.enqueue(now, x)
		} else {
			u.answer(now, x)
		}
	}
}

// answerFault answers after the fault's own delay, which holds no worker.
func (u *Upstream) answerFault(now time.Duration, x *Exchange) {
	if delay := x.sample(&x.fault.Delay, forDelay); delay > 0 {
		x.hold()
		x.wait(delayed, now+delay)
	} else {
		u.answer(now, x)
	}
}

func (u *Upstream) hang(now time.Duration, x *Exchange) {
	x.hold()
	if x.left {
		u.end(now, x)
		return
	}
	x.stage = hanging
	u.model.hanging++
}

// answer ends an attempt at the upstream, and sends its unstreamed answer back.
func (u *Upstream) answer(now time.Duration, x *Exchange) {
	u.end(now, x)
	if x.left {
		return
	}
	u.stateAllowances(now, x)
	if delay := x.sample(&u.Config.Network, forInbound); delay > 0 {
		x.wait(returning, now+delay)
	} else {
		x.deliver(now)
	}
}

func (x *Exchange) deliver(now time.Duration) {
	if x.left {
		return
	}
	if x.Answer.HasHint {
		x.History.notBefore = now + x.Answer.Hint
	}
	x.Answer.Reached = now
	x.Caller.Answered()
}

// hold counts an attempt that is going to stay a while.
func (x *Exchange) hold() {
	if !x.announced {
		x.record.Held = true
		x.announce()
	}
}

func (x *Exchange) announce() {
	x.announced = true
	x.upstream.model.observer.AttemptArrived(&x.record)
}

func (u *Upstream) end(now time.Duration, x *Exchange) {
	if !x.announced {
		x.announce()
	}
	u.model.held--
	x.stage = over
	x.record.Ended, x.record.Outcome = now, x.Answer.Outcome
	if x.left {
		x.record.Outcome = x.leftFor
	}
	u.model.observer.AttemptEnded(&x.record)
}
