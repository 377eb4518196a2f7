package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/policies"
)

// serve gives an attempt a worker. A status fault that takes work never reaches the backend.
func (u *Upstream) serve(now time.Duration, a *Attempt) {
	a.replica.serving++
	a.successesAtStart = u.successes
	ready := now + u.serviceTime(now, a)
	switch {
	case u.Backend == nil || a.Response.Status != http.StatusOK:
		u.generate(now, ready, a)
	case ready == now:
		u.startWork(now, a)
	default:
		a.hold()
		a.wait(preparing, min(ready, policies.Forever))
	}
}

// serviceTime is how long an attempt that starts now holds its worker, before its first content or its Work.
func (u *Upstream) serviceTime(now time.Duration, a *Attempt) time.Duration {
	added := a.addedLatency
	if slowdown := u.Config.Capacity.Slowdown; slowdown > 0 {
		added += time.Duration(min(float64(slowdown)*float64(a.replica.serving), float64(policies.Forever/4)))
	}
	if a.Response.Status != http.StatusOK {
		return a.sample(&a.fault.Work, forService) + added
	}
	latency := &u.Config.Latency
	if len(u.Config.Phases) > 0 {
		if phase := u.phase(now); phase != nil && phase.Latency != nil {
			latency = phase.Latency
		}
	}
	return a.sample(latency, forService) + added + u.promptTime(a)
}

// generate makes up a response whose first content is ready at the given time, and holds the worker until its last.
func (u *Upstream) generate(now, ready time.Duration, a *Attempt) {
	done := ready
	switch {
	case a.Response.Status != http.StatusOK:
	case a.Request.Stream && a.Response.behavior.effect != breaksBody:
		done = u.startStream(now, ready, a)
	case !u.Config.TokenDelay.IsZero():
		output := u.output(a)
		done += output.span()
	}
	if done == now {
		u.finishService(now, a)
		return
	}
	a.hold()
	a.wait(serving, min(done, policies.Forever))
}

// startStream tells the caller when each chunk will come, and returns when the last one is sent.
func (u *Upstream) startStream(now, firstContent time.Duration, a *Attempt) time.Duration {
	stream := u.output(a)
	if a.Response.Kind != "" {
		stream.Chunks = min(stream.Chunks, a.fault.After)
	}
	span, back := stream.span(), a.sample(&u.Config.Network, forInbound)
	stream.First, stream.Last = firstContent+back, firstContent+back+span
	a.Response.Streamed, a.Response.Stream = true, stream
	u.sendHeaders(now, back, a)
	return firstContent + span
}

// sendHeaders starts a response while its attempt still holds the worker. back is the network's delay.
func (u *Upstream) sendHeaders(now, back time.Duration, a *Attempt) {
	u.reportRateLimits(now, a)
	if back > 0 && !a.abandoned {
		a.opening.Action = (*streamOpening)(a)
		u.model.timers.Schedule(&a.opening, now+back)
	} else {
		a.deliver(now)
	}
}

// streamOpening is an attempt as the action of its opening timer.
type streamOpening Attempt

func (s *streamOpening) Fire(now time.Duration) { (*Attempt)(s).deliver(now) }

// stopService releases the worker of an attempt that will get no response.
func (u *Upstream) stopService(now time.Duration, a *Attempt) {
	a.replica.serving--
	u.end(now, a)
}

// finishService releases an attempt's worker, charges for it, and sends what is left of its response.
func (u *Upstream) finishService(now time.Duration, a *Attempt) {
	a.replica.serving--
	a.record.Wasted = a.abandoned
	response := &a.Response
	begun := response.Streamed || response.Forwarded
	if u.Config.Conflicts && response.Outcome == policies.OK && response.Kind == "" && !begun {
		if u.successes == a.successesAtStart {
			u.successes++
		} else {
			a.refuse(http.StatusConflict, WriteConflictCode)
		}
	}
	if response.Status == http.StatusOK {
		output := a.Request.OutputTokens
		if response.Streamed {
			output = response.Stream.Chunks
		}
		a.record.Cost = u.Config.Price.cost(a.Request.Model, a.Request.PromptTokens, a.Output.Choices()*output)
	}
	switch {
	case response.behavior.hangs:
		u.hang(now, a)
	case begun:
		u.end(now, a)
	case response.Status != http.StatusOK && response.Fault != nil:
		u.respondAfterDelay(now, a)
	default:
		u.respond(now, a)
	}
}
