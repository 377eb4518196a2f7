package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// exchange is one call through a [Transport], from the user's request to the answer that they get.
type exchange struct {
	env   WallEnv
	call  Call
	first attempt
	exchangeState
}

// exchangeState is the part of an exchange that is cleared when its memory is used again.
type exchangeState struct {
	outgoing
	transport *Transport
	model     string        // the request's own
	began     time.Duration // set only for OnCall
	host      string        // whose state the call uses: the name of from, or else the request's host
	from      *upstream     // the one that the request is addressed to
	owner     *upstream     // the one that its credentials are for
	live      *liveBody     // nil unless a stream was asked for

	mu       sync.Mutex
	later    []*attempt // those after the first, in order
	sending  bool       // a request that may not be repeated is on its way, or has been sent
	answered *attempt   // the last failed attempt that had an answer
	open     []*attempt // those whose body is left for the user to read
}

// recycle keeps the memory and the alarm of the usual call: one successful attempt, with its answer in memory.
func (x *exchange) recycle() {
	if x.call.Attempts() == 1 && x.first.isSettled {
		pool := &x.transport.exchanges
		x.first = attempt{alarm: x.first.alarm}
		x.exchangeState, x.env.ctx = exchangeState{}, nil
		pool.Put(x)
	} else if x.first.isSettled {
		x.first.alarm.stop()
	}
}

func (t *Transport) newExchange(request *http.Request) (*exchange, error) {
	if request.URL == nil {
		return nil, errors.New("the request has no URL")
	}
	ctx := request.Context()
	x := t.exchanges.Get().(*exchange)
	x.transport, x.request, x.host = t, request, hostOf(request.URL)
	x.env.ctx, x.env.start, x.env.sawCancel = ctx, t.start, false
	if t.config.OnCall != nil {
		x.began = x.env.Now()
	}
	if len(t.upstreams) > 0 {
		if x.from = t.upstreams.holding(request.URL); x.from == nil {
			return nil, fmt.Errorf("%s://%s%s is under no BaseURL of TransportConfig.Upstreams; add one for it, or use another transport",
				request.URL.Scheme, x.host, request.URL.EscapedPath())
		}
		x.host, x.owner = x.from.name, t.upstreams.holding(beforeRedirects(request).URL)
	}
	asked, err := x.study(t.config.SafeToRepeat)
	if err != nil {
		return nil, err
	}
	x.model = asked.Model
	x.call.Begin(&x.env, t.lastID.Add(1), asked)
	x.call.Driver, x.call.SendOnce = x, !x.repeatable
	if deadline, ok := ctx.Deadline(); ok {
		x.call.Deadline = min(deadline.Sub(t.start), Forever)
	}
	return x, nil
}

// beforeRedirects returns the request whose headers http.Client copied into this one.
func beforeRedirects(request *http.Request) *http.Request {
	for request.Response != nil && request.Response.Request != nil {
		request = request.Response.Request
	}
	return request
}

// send makes one attempt, at to or else where the request is addressed. A
// request that is not safe to repeat is sent once, whatever the layers above do.
func (x *exchange) send(call *Call, to *upstream) Result {
	a, number := x.nextAttempt(call)
	if a == nil {
		return Result{Outcome: Cancelled}
	}
	a.exchange, a.upstream = x, x.host
	if to != nil {
		a.upstream = to.name
	}
	result := a.run(call, to)
	result.Upstream, result.Attempt = a.upstream, number
	if result.Outcome == OK && !a.isOpen {
		return result
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if a.isOpen {
		x.open = append(x.open, a)
		return result
	}
	if a.response != nil && !result.Committed && result.Outcome != Cancelled {
		x.answered = a
	}
	if x.canResend(result) {
		x.sending = false
	} else {
		result.Committed = true
	}
	return result
}

// nextAttempt returns nil if the request may not be sent again.
func (x *exchange) nextAttempt(call *Call) (a *attempt, number int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.sending {
		return nil, 0
	}
	x.sending = !x.repeatable
	number = call.StartAttempt()
	if number > 1 {
		x.later = append(x.later, new(attempt))
	}
	return x.attempt(number), number
}

// attempt returns the attempt with the given number, or nil if there is none.
func (x *exchange) attempt(number int) *attempt {
	switch {
	case number == 1:
		return &x.first
	case number > 1 && number-2 < len(x.later):
		return x.later[number-2]
	}
	return nil
}

// finish turns the result of the policy into what RoundTrip returns. Every attempt has ended.
func (x *exchange) finish(result Result) (*http.Response, error) {
	last := x.attempt(result.Attempt)
	for _, a := range x.open {
		if a != last || result.Outcome != OK {
			a.response.Body.Close()
		}
	}
	if !x.sending {
		x.closeUnsent()
	}
	outcome, stopped := result.Outcome, x.env.ctx.Err()
	if outcome != OK && stopped != nil {
		outcome = outcomeOfStop(stopped)
	}
	if hook := x.transport.config.OnCall; hook != nil {
		hook(CallSummary{
			Class: x.call.Class, Upstream: result.Upstream, Outcome: outcome, Attempts: x.call.Attempts(), Elapsed: x.env.Now() - x.began,
		})
	}
	if response := x.answer(outcome, last); response != nil {
		return response, nil
	}

	failure := &Error{Outcome: outcome, Upstream: cmp.Or(result.Upstream, x.host)}
	if x.answered != nil && (last == nil || !last.delivering) {
		failure.Response = x.answered.response
	}
	if last != nil {
		failure.Err = last.err
	}
	if outcome == TimedOut {
		stopped = context.DeadlineExceeded
	}
	failure.Err = withCause(withCause(failure.Err, context.Cause(x.env.ctx)), stopped)
	return nil, failure
}

// answer returns the response that stands for outcome, or nil if the outcome is an error.
func (x *exchange) answer(outcome Outcome, last *attempt) *http.Response {
	switch degraded := x.transport.config.Degraded; {
	case outcome == Degraded && degraded != nil:
		response := degraded(x.request)
		if response == nil {
			return nil
		}
		canned := *response
		canned.Request = x.request
		if canned.Body == nil {
			canned.Body = http.NoBody
		}
		if canned.Header == nil {
			canned.Header = http.Header{}
		}
		return &canned
	case last == nil || last.response == nil:
		return nil
	case outcome == OK, outcome == Quota, int(outcome) == last.response.StatusCode:
		return last.response
	}
	return nil
}

// outcomeOfStop counts the caller's deadline as a timeout, since it is the call's.
func outcomeOfStop(err error) Outcome {
	if errors.Is(err, context.DeadlineExceeded) {
		return TimedOut
	}
	return Cancelled
}

// withCause returns an error that matches both of its arguments, either of which may be nil.
func withCause(err, cause error) error {
	switch {
	case err == nil:
		return cause
	case cause == nil || errors.Is(err, cause):
		return err
	}
	return fmt.Errorf("%w: %w", cause, err)
}
