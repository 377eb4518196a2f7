package mockupstream

import (
	"net/http"
	"time"

	"github.com/drover/drover/policies"
)

func (u *Upstream) enqueue(now time.Duration, x *Exchange) {
	switch {
	case x.left && u.Config.Capacity.DropAbandoned:
		u.end(now, x)
	case u.serving < u.workers:
		u.serve(now, x)
	case u.queue.length < u.room:
		x.hold()
		x.stage = queued
		u.queue.push(x)
		u.queueChanged(now)
	default:
		x.refuse(http.StatusServiceUnavailable, OverloadedCode)
		u.answer(now, x)
	}
}

func (u *Upstream) dequeue(now time.Duration) {
	for u.queue.first != nil && u.serving < u.workers {
		x := u.queue.first
		u.queue.remove(x)
		u.queueChanged(now)
		u.serve(now, x)
	}
}

func (u *Upstream) queueChanged(now time.Duration) {
	if !u.model.draining {
		u.model.observer.QueueChanged(u.index, now, u.queue.length)
	}
}

func (u *Upstream) serve(now time.Duration, x *Exchange) {
	u.serving++
	x.successesAtGo = u.successes
	done := now + u.serviceTime(now, x)
	if x.Answer.Symptom != "" {
		x.Answer.Outcome = brokenOutcomes[x.Answer.Symptom]
	}
	if x.Request.Stream && x.Answer.Status == http.StatusOK && (x.Answer.Symptom == "" || x.Answer.Symptom.breaksStream()) {
		done = u.startStream(now, done, x)
	}
	if done == now {
		u.finishService(now, x)
		return
	}
	x.hold()
	x.wait(serving, min(done, policies.Forever))
}

// brokenOutcomes is what a client makes of each way in which a served answer can be broken.
var brokenOutcomes = map[Kind]policies.Outcome{
	ErrorBody: http.StatusInternalServerError, StreamError: http.StatusInternalServerError,
	Malformed: policies.Network, Truncate: policies.Network,
}

// startStream tells the caller when each chunk will come, and returns when the last one is sent.
func (u *Upstream) startStream(now, firstContent time.Duration, x *Exchange) time.Duration {
	stream := Stream{Chunks: x.Request.OutputTokens, gaps: &u.Config.TokenDelay, key: x.key.With(forGaps)}
	if x.Answer.Symptom != "" {
		stream.Chunks = min(stream.Chunks, x.fault.After)
	}
	span, back := stream.span(), x.sample(&u.Config.Network, forInbound)
	stream.First, stream.Last = firstContent+back, firstContent+back+span
	x.Answer.Streamed, x.Answer.Stream = true, stream
	u.stateAllowances(now, x)
	if back > 0 && !x.left {
		x.opening.Action = (*streamOpening)(x)
		u.model.agenda.Schedule(&x.opening, now+back)
	} else {
		x.deliver(now)
	}
	return firstContent + span
}

// streamOpening is an exchange as the action of its opening timer.
type streamOpening Exchange

func (s *streamOpening) Fire(now time.Duration) { (*Exchange)(s).deliver(now) }

func (u *Upstream) finishService(now time.Duration, x *Exchange) {
	u.serving--
	x.record.Wasted = x.left
	answer := &x.Answer
	if u.Config.Conflicts && answer.Outcome == policies.OK && answer.Symptom == "" && !answer.Streamed {
		if u.successes == x.successesAtGo {
			u.successes++
		} else {
			x.refuse(http.StatusConflict, WriteConflictCode)
		}
	}
	if answer.Status == http.StatusOK {
		tokens := x.Request.Tokens()
		if answer.Streamed {
			tokens = x.Request.PromptTokens + answer.Stream.Chunks
		}
		x.record.Cost = u.Config.Price.of(x.Request.Model, tokens)
	}
	switch {
	case answer.Symptom == Stall:
		u.hang(now, x)
	case answer.Streamed:
		u.end(now, x)
	case answer.Status != http.StatusOK && answer.Fault != nil:
		u.answerFault(now, x)
	default:
		u.answer(now, x)
	}
}
