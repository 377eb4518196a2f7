package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
)

// Send starts an attempt. Its Caller may get the response before Send returns.
func (u *Upstream) Send(now time.Duration, a *Attempt) {
	a.History.attempts++
	u.model.held++
	u.held++
	a.upstream, a.key = u, u.key.With(a.ID()).With(uint64(a.History.attempts))
	a.Response = Response{}
	a.record = recorder.Attempt{}
	a.record.Origin = a.Origin
	a.record.Upstream, a.record.Number, a.record.HeldBack = u.index, a.History.attempts, a.HeldBack
	if u.Config.IsProxy() {
		a.record.Real = new(recorder.Real)
	}
	u.chooseReplica(a)
	a.record.Repeats, a.record.PassedOn, a.record.Replica = a.Repeats, a.passedOn, a.replica.number
	a.Response.Status = http.StatusOK
	a.fault, a.addedLatency = nil, 0
	a.counted, a.abandoned, a.passedOn, a.waited = false, false, false, false
	u.setOutputTokens(a)
	a.timer.Action = (*nextStage)(a)
	delay := a.sample(&u.Config.Network, forOutbound)
	if delay > 0 {
		a.wait(sending, now+delay)
	} else {
		u.arrive(now, a)
	}
}

// Abandon says that the caller of an attempt has stopped waiting, and why.
func (a *Attempt) Abandon(now time.Duration, why policies.Outcome) {
	u, replica := a.upstream, a.replica
	a.abandoned, a.abandonedAs = true, why
	u.model.timers.Cancel(&a.opening)
	switch {
	case a.stage == hanging:
		u.model.hanging--
		u.end(now, a)
	case a.stage == returning:
		u.model.timers.Cancel(&a.timer)
		a.stage = finished
	case !u.Config.dropsAbandoned():
	case a.stage == frozen:
		u.model.timers.Cancel(&a.timer)
		u.end(now, a)
	case a.stage == queued:
		u.leaveQueue(now, a)
		u.end(now, a)
	case a.stage == inBackend:
		u.cancelWork(now, a.work)
		u.dequeue(now, replica)
	case a.stage == preparing || a.stage == serving:
		u.model.timers.Cancel(&a.timer)
		u.stopService(now, a)
		u.dequeue(now, replica)
	}
}

func (a *Attempt) wait(in stage, until time.Duration) {
	a.stage = in
	a.upstream.model.timers.Schedule(&a.timer, until)
}

// nextStage is an attempt as the action of its timer.
type nextStage Attempt

func (n *nextStage) Fire(now time.Duration) {
	a := (*Attempt)(n)
	switch u, replica := a.upstream, a.replica; a.stage {
	case sending:
		u.arrive(now, a)
	case frozen:
		u.admit(now, a)
	case delayed:
		u.respond(now, a)
	case queued:
		u.leaveQueue(now, a)
		u.shed(now, a)
	case preparing:
		u.startWork(now, a)
		u.dequeue(now, replica)
	case serving:
		u.finishService(now, a)
		u.dequeue(now, replica)
	default:
		a.stage = finished
		a.deliver(now)
	}
}

func (u *Upstream) arrive(now time.Duration, a *Attempt) {
	a.record.Arrived = now
	a.record.Early = now < a.History.notBefore
	a.History.notBefore = 0
	admitAt := u.injectFaults(now, a)
	behavior := a.Response.behavior
	switch {
	case behavior.effect == noConnection && !behavior.hangs:
		u.respond(now, a)
	case behavior.effect == noConnection:
		// The caller must know that it has no connection, to apply its connect timeout.
		a.deliver(now)
		u.hang(now, a)
	case admitAt > now:
		a.hold()
		a.wait(frozen, admitAt)
	default:
		u.admit(now, a)
	}
}

func (u *Upstream) admit(now time.Duration, a *Attempt) {
	isStatus, behavior := a.Response.Status != http.StatusOK, a.Response.behavior
	switch {
	case behavior.effect == noResponse && behavior.hangs:
		u.hang(now, a)
	case behavior.effect == noResponse:
		u.respondAfterDelay(now, a)
	case isStatus && a.fault.Work.IsZero():
		u.readRateLimits(now, a)
		u.respondAfterDelay(now, a)
	default:
		accepted := isStatus || u.accepts(now, a)
		u.readRateLimits(now, a)
		if accepted {
			u.enqueue(now, a)
		} else {
			u.respond(now, a)
		}
	}
}

// respondAfterDelay responds after the fault's own delay, which holds no worker.
func (u *Upstream) respondAfterDelay(now time.Duration, a *Attempt) {
	delay := a.sample(&a.fault.Delay, forDelay)
	if delay > 0 {
		a.hold()
		a.wait(delayed, now+delay)
	} else {
		u.respond(now, a)
	}
}

// hang keeps an attempt, without a worker, until its caller gives up.
func (u *Upstream) hang(now time.Duration, a *Attempt) {
	a.hold()
	if a.abandoned {
		u.end(now, a)
		return
	}
	a.stage = hanging
	u.model.hanging++
}

// respond ends an attempt at the upstream, and sends its unstreamed response back.
func (u *Upstream) respond(now time.Duration, a *Attempt) {
	u.end(now, a)
	if a.abandoned {
		return
	}
	u.reportRateLimits(now, a)
	delay := a.sample(&u.Config.Network, forInbound)
	if delay > 0 {
		a.wait(returning, now+delay)
	} else {
		a.deliver(now)
	}
}

func (a *Attempt) deliver(now time.Duration) {
	if a.abandoned {
		return
	}
	a.Response.plain = a.upstream.Config.API == Plain
	if a.Response.Outcome == policies.OK && (a.Response.Streamed || !a.Response.plain) {
		a.Response.outputTokens = int32(a.Output.Choices() * a.Request.OutputTokens)
	}
	if a.Response.HasRetryAfter {
		a.History.notBefore = now + a.Response.RetryAfter
	}
	a.Response.Received = now
	a.Caller.Responded()
}

// hold tells the observer of an attempt that will not end in the instant in which it arrived.
func (a *Attempt) hold() {
	if !a.counted {
		a.record.Held = true
		a.count()
	}
}

func (a *Attempt) count() {
	a.counted = true
	a.upstream.model.observer.AttemptArrived(&a.record)
}

// end records that the upstream has finished with an attempt. Its response may still be on the way back.
func (u *Upstream) end(now time.Duration, a *Attempt) {
	if !a.counted {
		a.count()
	}
	u.model.held--
	u.held--
	a.stage = finished
	a.record.Ended, a.record.Outcome = now, a.Response.Outcome
	if a.abandoned {
		a.record.Outcome = a.abandonedAs
		a.record.Overloaded = a.record.Overloaded || a.waited && a.abandonedAs != policies.Unfinished
	}
	u.model.observer.AttemptEnded(&a.record)
}
