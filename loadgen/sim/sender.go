package sim

import (
	"time"

	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/internal/targets"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// sender is the transport to one upstream: it waits where the live engine reads a socket.
type sender struct {
	engine         *engine
	index, replica int
	upstream       *mockupstream.Upstream
	keys           []string      // by class
	targets        *targets.List // nil unless the load has them
}

// Each chunk may take a draw, so a few thousand longer streams are too long to keep an interrupt waiting.
const chunksOfLongStream = 1000

func (e *engine) newSender(target policies.Target) policies.Handler {
	upstream := e.job.Plan.UpstreamIndex(target.Upstream)
	return &sender{
		engine: e, index: upstream, replica: target.Replica, upstream: e.model.Upstreams[upstream],
		keys: e.job.Keys(upstream), targets: e.job.Scenario.Load.Targets,
	}
}

func (s *sender) Do(call *policies.Call) (result policies.Result) {
	e, t := s.engine, s.engine.running
	e.step()
	if call.OutputTokens == 0 || call.OutputTokens > chunksOfLongStream {
		e.check()
	}
	if outcome, over := call.Over(); over {
		return policies.Result{Outcome: outcome, Unsent: true}
	}
	began := e.now
	result.Attempt = call.StartAttempt()
	if t.exchange == nil {
		t.exchange = new(mockupstream.Attempt)
	}
	x := t.exchange
	x.Request = call.Request
	x.HeldBack, x.Repeats, x.Replica, x.Caller = call.HeldBack, call.Repeats, s.replica, t
	state, ofLoad := call.Driver.(*callState)
	if ofLoad {
		s.attach(x, state)
	} else {
		request := call.Driver.(*steps.Request)
		x.Key, x.Malformed = request.KeyFor(s.upstream.Config), false
		request.Source.Attach(x, s.index)
	}
	t.answered, t.overdue = false, false
	s.upstream.Send(began, x)

	e.attempts++
	result.Upstream = s.upstream.Name
	by := call.FirstContentBy(began)
	if e.detaches && ofLoad && !t.answered && x.SucceedsBefore(by) {
		t.detach(result.Upstream)
		return result
	}
	whole := t.answered || t.await(policies.Forever, by, true)
	if whole && (x.Response.Streamed || x.Response.Kind == mockupstream.ConnectHang) {
		whole, result.Committed = t.follow(call, began)
	}
	if whole {
		x.Response.Fill(&result)
	} else {
		result.Outcome, result.Unsent = t.abandon(), x.Response.Kind == mockupstream.ConnectHang
	}
	t.endAttempt(state)
	return result
}

// endAttempt leaves an attempt to the model if that is not done with it. state is nil in a service.
func (t *task) endAttempt(state *callState) {
	t.engine.attempts--
	if t.exchange.Done() {
		return
	}
	t.exchange = nil
	if state != nil {
		state.strayed = true
	}
}

// attach makes an attempt one of a call of the load.
func (s *sender) attach(x *mockupstream.Attempt, state *callState) {
	if state.histories == nil {
		state.histories = make([]mockupstream.History, len(s.engine.model.Upstreams))
	}
	x.Origin = state.record.Origin
	x.Key, x.History = s.keys[state.record.Class], &state.histories[s.index]
	if s.targets != nil {
		s.targets.For(x.Call).Amend(x)
	}
}

// follow waits for the end of an answer that has begun: a stream, or a connection that hangs.
func (t *task) follow(call *policies.Call, began time.Duration) (whole, committed bool) {
	answer := &t.exchange.Response
	if answer.Kind == mockupstream.ConnectHang {
		return t.await(policies.Forever, call.ConnectBy(began), false), false
	}
	stream, by := &answer.Stream, call.FirstContentBy(began)
	if stream.Chunks > 0 {
		if !t.await(stream.First, by, false) || !call.Commit() {
			return false, false
		}
		committed, by = true, lastInTime(call, stream)
	}
	end := stream.Last
	if answer.Kind == mockupstream.Stall {
		end = policies.Forever
	}
	return t.await(end, by, false), committed
}

// lastInTime returns the deadline that follows the last chunk to come in time,
// which spares the simulator a wait for each chunk.
func lastInTime(call *policies.Call, stream *mockupstream.Stream) time.Duration {
	if call.Idle == policies.Forever {
		return call.NextContentBy(stream.Last)
	}
	at := stream.First
	for chunk := range stream.Chunks - 1 {
		next := at + stream.Gap(chunk)
		if next >= call.NextContentBy(at) {
			break
		}
		at = next
	}
	return call.NextContentBy(at)
}

// await waits until a time, or for the answer. It is false if the deadline or a cancellation came first.
func (t *task) await(until, deadline time.Duration, forAnswer bool) bool {
	e := t.engine
	if deadline <= e.now {
		t.expire()
	}
	// Most answers are known to be in time, and need no second timer.
	bounded := deadline < policies.Forever && deadline <= until && !t.overdue && (!forAnswer || deadline <= t.exchange.RespondsBy())
	if bounded {
		e.timers.ScheduleFirst(&t.deadline, deadline)
		e.bounded++
	}
	for !t.overdue && !t.cancelled && e.now < until && (!forAnswer || !t.answered) {
		t.Park(until)
	}
	if bounded {
		e.timers.Cancel(&t.deadline)
		e.bounded--
	}
	return !t.overdue && !t.cancelled
}

// attemptDeadline is a task as the action of its attempt's deadline. The upstream
// is told at once, so that work which ends in the same instant is wasted.
type attemptDeadline task

func (d *attemptDeadline) Fire(time.Duration) { (*task)(d).expire(); (*task)(d).Wake() }

func (t *task) expire() {
	t.overdue = true
	t.exchange.Abandon(t.engine.now, policies.TimedOut)
}

// abandon leaves an attempt that was not waited for to its end, and says why.
func (t *task) abandon() policies.Outcome {
	if t.overdue {
		return policies.TimedOut
	}
	why := policies.Cancelled
	if t.engine.givenUp {
		why = policies.Unfinished
	}
	t.exchange.Abandon(t.engine.now, why)
	return policies.Cancelled
}

// Responded implements mockupstream.Caller.
func (t *task) Responded() {
	t.answered = true
	if t.parked {
		t.Wake()
	}
}
