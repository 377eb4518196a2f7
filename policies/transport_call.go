package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/httproute"
)

// roundTrip is one call through a [Transport], from the user's request to the response that they get.
type roundTrip struct {
	env   WallEnv
	call  Call
	first transportAttempt
	roundTripState
}

// roundTripState is the part of a roundTrip that is cleared when its memory is used again.
type roundTripState struct {
	transport *Transport
	source    httpattempt.Source
	route     httproute.Route
	began     time.Duration // set only for OnCall
	stream    *streamBody   // nil unless a stream was asked for
	panicked  atomic.Pointer[basePanic]
	reusable  bool // the first attempt succeeded, and nothing will touch it again

	mu         sync.Mutex
	later      []*transportAttempt // those after the first, in order
	sent       bool                // a request that may not be repeated is on its way, or has been sent
	unroutable error               // why the request was not sent to a fallback
	lastResult Result              // of the last failed attempt, which then stands
	lastFailed *http.Response      // the response of the last failed attempt that had one
}

// transportAttempt is one request that a [Transport] sends, and what came of it.
type transportAttempt struct {
	httpattempt.Attempt
	err error
}

func (t *Transport) newRoundTrip(request *http.Request) (*roundTrip, error) {
	if request.URL == nil {
		return nil, errors.New("the request has no URL")
	}
	route, err := t.upstreams.Route(request)
	if err != nil {
		return nil, err
	}
	ctx := request.Context()
	r := t.roundTrips.Get().(*roundTrip)
	r.transport, r.route = t, route
	r.env.ctx, r.env.start, r.env.sawCancel = ctx, t.start, false
	if t.config.OnCall != nil {
		r.began = r.env.Now()
	}
	source := &r.source
	if err := source.Load(request, t.config.SafeToRepeat); err != nil {
		return nil, err
	}
	class, _ := ctx.Value(classKey{}).(string)
	r.call.Begin(&r.env, t.lastID.Add(1), Request{
		Class: class, Model: source.Model, PromptTokens: source.PromptTokens, OutputTokens: source.MaxTokens, Stream: source.Stream,
	})
	r.call.Driver, r.call.SendOnce = r, !source.Repeatable
	if deadline, ok := ctx.Deadline(); ok {
		r.call.Deadline = min(deadline.Sub(t.start), Forever)
	}
	return r, nil
}

// recycle keeps the memory and the timer of the usual call: one successful attempt, with its response in memory.
func (r *roundTrip) recycle() {
	if r.reusable && len(r.later) == 0 {
		pool := &r.transport.roundTrips
		r.first.Reset()
		r.roundTripState, r.env.ctx = roundTripState{}, nil
		pool.Put(r)
	} else if r.reusable {
		r.first.Close()
	}
}

// send makes one attempt, to an upstream or with nil to where the request is addressed.
// A request that is not safe to repeat is sent once, whatever the layers above do.
func (r *roundTrip) send(call *Call, to *httproute.Upstream) (result Result) {
	// The meaning of a request to an AI API is in its body.
	if r.source.API == nil {
		if err := r.route.CheckQuery(r.source.Original.URL, to); err != nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.unroutable = err
			return Result{Outcome: Cancelled, Unsent: true}
		}
	}
	a, number := r.nextAttempt(call)
	if a == nil {
		return Result{Outcome: Cancelled}
	}
	// On a goroutine of the transport's own, a panic in Base would end the process. The user's goroutine raises it again.
	if call.IsFork() || r.stream != nil {
		defer func() {
			if value := recover(); value != nil {
				a.Close()
				r.panicked.CompareAndSwap(nil, &basePanic{value})
				result = Result{Outcome: Cancelled, Committed: true}
			}
		}()
	}
	judged := r.run(call, a, to)
	a.err = judged.Err
	if judged.Message != "" {
		a.err = errors.New(judged.Message)
	}
	result = Result{
		Outcome: Outcome(judged.Outcome), Committed: judged.Committed, Unsent: judged.Unsent, Body: BodyFault(judged.Body),
		HasHint: judged.HasHint, Hint: judged.Hint, RateLimits: judged.RateLimits, AWSRetryable: judged.AWSRetryable,
		Upstream: r.route.Name(to), Attempt: number,
	}
	if result.Outcome == OK {
		return result
	}
	result.Definitive = r.isDefinitive(result)
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.Response != nil && !result.Committed && result.Outcome != Cancelled {
		r.lastFailed = a.Response
	}
	if r.source.CanResend(result.Unsent) {
		r.sent = false
	} else {
		result.Committed = true
	}
	r.lastResult = result
	return result
}

// isDefinitive reports whether a failure is a healthy server's answer to the request.
// On an AI route a 4xx is not, since another provider may have the model or accept its key.
func (r *roundTrip) isDefinitive(result Result) bool {
	refused := result.Outcome/100 == 4 && !result.AWSRetryable &&
		result.Outcome != http.StatusRequestTimeout && result.Outcome != http.StatusTooManyRequests
	return result.Outcome/100 == 3 || refused && r.source.API == nil
}

// nextAttempt returns nil if the request may not be sent again.
func (r *roundTrip) nextAttempt(call *Call) (a *transportAttempt, number int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sent {
		return nil, 0
	}
	r.sent = !r.source.Repeatable
	number = call.StartAttempt()
	if number > 1 {
		r.later = append(r.later, new(transportAttempt))
	}
	return r.attempt(number), number
}

// attempt returns the attempt with the given number, or nil if there is none.
func (r *roundTrip) attempt(number int) *transportAttempt {
	switch {
	case number == 1:
		return &r.first
	case number > 1 && number-2 < len(r.later):
		return r.later[number-2]
	}
	return nil
}

// run starts an attempt, and ends it unless the user is to read the rest of its body.
func (r *roundTrip) run(call *Call, a *transportAttempt, to *httproute.Upstream) httpjudge.Result {
	began := call.Now()
	switch {
	case call.Cancelled(): // a caller whose time was already up says nothing about the upstream
		return httpjudge.Result{Outcome: httpjudge.Cancelled, Unsent: true}
	case began >= call.Deadline:
		return httpjudge.Result{Outcome: httpjudge.TimedOut, Unsent: true}
	}
	// A body may be read long after a hedge's thread has gone, so that thread's context is not the parent.
	ctx := a.Start(r.env.ctx, httpattempt.Limits{
		Epoch: r.env.start, ConnectBy: call.ConnectBy(began), ResponseBy: call.FirstContentBy(began), WatchConnection: call.SendOnce,
	})
	if call.IsFork() || r.stream != nil {
		defer a.CancelWith(call.Context(), nil)()
	}
	result := r.exchange(ctx, call, a, to, began)
	switch {
	case a.Open && a.Response.StatusCode != http.StatusSwitchingProtocols:
		a.Response.Body = &openBody{ReadCloser: a.Response.Body, attempt: &a.Attempt, upstream: r.route.Name(to)}
	case result.Outcome == httpjudge.OK && a == &r.first && !a.Open && r.stream == nil:
		r.reusable = a.Release()
	default:
		a.Close()
	}
	return result
}

// exchange sends the request of an attempt that has started, and reads its response.
func (r *roundTrip) exchange(ctx context.Context, call *Call, a *transportAttempt, to *httproute.Upstream, began time.Duration) httpjudge.Result {
	request, err := r.source.NewRequest(ctx, &a.Attempt, call.Model)
	if err != nil {
		return httpjudge.Result{Outcome: httpjudge.LocalResource, Unsent: true, Err: err}
	}
	r.route.Address(request, to)
	if failure, ok := a.Send(call, r.transport.config.Base, request); !ok {
		return failure
	}
	r.route.Return(a.Response, r.source.Original, to)
	if r.succeedsByHeaders(a.Response) {
		return a.Accept(call.Deadline)
	}
	options := httpjudge.Options{Began: began, Deadline: call.Deadline, API: r.source.API, Keep: true}
	if r.stream != nil {
		sink := &streamSink{body: r.stream, attempt: a}
		defer sink.close()
		options.Sink = sink
	}
	return a.Read(call, options)
}

// succeedsByHeaders reports whether a response is not read to be judged, because its body is empty, huge or endless.
func (r *roundTrip) succeedsByHeaders(response *http.Response) bool {
	switch {
	case !httpjudge.Succeeded(response):
		return response.StatusCode == http.StatusSwitchingProtocols
	case httpjudge.IsEventStream(response.Header["Content-Type"]):
		return r.stream == nil || r.source.API == nil || httpjudge.IsEncoded(response.Header)
	}
	return r.source.API == nil && (response.Body == http.NoBody || response.ContentLength < 0 || response.ContentLength > httpjudge.MaxBody)
}

// finish turns the result of the policy into what RoundTrip returns. Every attempt has returned.
func (r *roundTrip) finish(result Result) (*http.Response, error) {
	if r.unroutable != nil && result.Outcome == Cancelled && r.lastResult.Outcome != OK {
		result = r.lastResult
	}
	panicked := r.panicked.Load()
	if panicked != nil {
		result = Result{Outcome: Cancelled}
	}
	last := r.attempt(result.Attempt)
	for number := range r.call.Attempts() {
		a := r.attempt(number + 1)
		if a != nil && a.Open && (a != last || result.Outcome != OK) {
			a.Response.Body.Close()
		}
	}
	if !r.sent {
		r.source.CloseUnsent()
	}
	if panicked != nil {
		return nil, panicked
	}
	outcome, stopped := result.Outcome, r.env.ctx.Err()
	switch {
	case outcome == OK || stopped == nil:
	case errors.Is(stopped, context.DeadlineExceeded): // the caller's deadline is the call's
		outcome = TimedOut
	default:
		outcome = Cancelled
	}
	if hook := r.transport.config.OnCall; hook != nil {
		hook(CallSummary{
			Class: r.call.Class, Upstream: result.Upstream, Outcome: outcome, Attempts: r.call.Attempts(), Elapsed: r.env.Now() - r.began,
		})
	}
	if response := r.response(outcome, last); response != nil {
		return response, nil
	}

	failure := &Error{Outcome: outcome, Upstream: cmp.Or(result.Upstream, r.route.Name(nil))}
	if r.stream == nil || !r.stream.claimed.Load() {
		failure.Response = r.lastFailed
	}
	if last != nil {
		failure.Err = last.err
	}
	failure.Err = withCause(failure.Err, r.unroutable)
	if outcome == TimedOut {
		stopped = context.DeadlineExceeded
	}
	failure.Err = withCause(withCause(failure.Err, context.Cause(r.env.ctx)), stopped)
	return nil, failure
}

// response returns the response that stands for outcome, or nil if the outcome is an error.
func (r *roundTrip) response(outcome Outcome, last *transportAttempt) *http.Response {
	degraded := r.transport.config.Degraded
	switch {
	case outcome == Degraded && degraded != nil:
		response := degraded(r.source.Original)
		if response == nil {
			return nil
		}
		canned := *response
		canned.Request = r.source.Original
		if canned.Body == nil {
			canned.Body = http.NoBody
		}
		if canned.Header == nil {
			canned.Header = http.Header{}
		}
		return &canned
	case last == nil || last.Response == nil:
		return nil
	case outcome == OK, outcome == Quota, int(outcome) == last.Response.StatusCode:
		return last.Response
	}
	return nil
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
