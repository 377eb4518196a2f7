package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/policies"
)

func (u *Upstream) enqueue(now time.Duration, a *Attempt) {
	switch {
	case a.abandoned && u.Config.Capacity.DropAbandoned:
		u.end(now, a)
	case u.serving < u.workers:
		u.serve(now, a)
	case u.queue.length < u.maxQueued:
		a.hold()
		a.stage = queued
		u.queue.push(a)
		u.queueChanged(now)
	default:
		a.refuse(http.StatusServiceUnavailable, OverloadedCode)
		u.respond(now, a)
	}
}

func (u *Upstream) dequeue(now time.Duration) {
	for u.queue.first != nil && u.serving < u.workers {
		a := u.queue.first
		u.queue.remove(a)
		u.queueChanged(now)
		u.serve(now, a)
	}
}

func (u *Upstream) queueChanged(now time.Duration) {
	if !u.model.draining {
		u.model.observer.QueueChanged(u.index, now, u.queue.length)
	}
}

func (u *Upstream) serve(now time.Duration, a *Attempt) {
	u.serving++
	a.successesAtStart = u.successes
	done := now + u.serviceTime(now, a)
	if a.Response.Kind != "" {
		a.Response.Outcome = brokenOutcomes[a.Response.Kind]
	}
	if a.Request.Stream && a.Response.Status == http.StatusOK && (a.Response.Kind == "" || a.Response.Kind.breaksStream()) {
		done = u.startStream(now, done, a)
	}
	if done == now {
		u.finishService(now, a)
		return
	}
	a.hold()
	a.wait(serving, min(done, policies.Forever))
}

// brokenOutcomes is what a client makes of each way in which a served response can be broken.
var brokenOutcomes = map[Kind]policies.Outcome{
	ErrorBody: http.StatusInternalServerError, StreamError: http.StatusInternalServerError,
	Malformed: policies.Network, Truncate: policies.Network,
}

// startStream tells the caller when each chunk will come, and returns when the last one is sent.
func (u *Upstream) startStream(now, firstContent time.Duration, a *Attempt) time.Duration {
	stream := Stream{Chunks: a.Request.OutputTokens, gaps: &u.Config.TokenDelay, key: a.key.With(forGaps)}
	if a.Response.Kind != "" {
		stream.Chunks = min(stream.Chunks, a.fault.After)
	}
	span, back := stream.span(), a.sample(&u.Config.Network, forInbound)
	stream.First, stream.Last = firstContent+back, firstContent+back+span
	a.Response.Streamed, a.Response.Stream = true, stream
	u.reportRateLimits(now, a)
	if back > 0 && !a.abandoned {
		a.opening.Action = (*streamOpening)(a)
		u.model.agenda.Schedule(&a.opening, now+back)
	} else {
		a.deliver(now)
	}
	return firstContent + span
}

// streamOpening is an attempt as the action of its opening timer.
type streamOpening Attempt

func (s *streamOpening) Fire(now time.Duration) { (*Attempt)(s).deliver(now) }

func (u *Upstream) finishService(now time.Duration, a *Attempt) {
	u.serving--
	a.record.Wasted = a.abandoned
	response := &a.Response
	if u.Config.Conflicts && response.Outcome == policies.OK && response.Kind == "" && !response.Streamed {
		if u.successes == a.successesAtStart {
			u.successes++
		} else {
			a.refuse(http.StatusConflict, WriteConflictCode)
		}
	}
	if response.Status == http.StatusOK {
		tokens := a.Request.Tokens()
		if response.Streamed {
			tokens = a.Request.PromptTokens + response.Stream.Chunks
		}
		a.record.Cost = u.Config.Price.of(a.Request.Model, tokens)
	}
	switch {
	case response.Kind == Stall:
		u.hang(now, a)
	case response.Streamed:
		u.end(now, a)
	case response.Status != http.StatusOK && response.Fault != nil:
		u.respondAfterDelay(now, a)
	default:
		u.respond(now, a)
	}
}
