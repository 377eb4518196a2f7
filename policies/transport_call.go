package policies

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/drover/drover/internal/aiapi"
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
	finished  bool          // false after a panic
	reusable  bool          // the first attempt succeeded, and nothing will touch it again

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
	err     error
	expired TimeoutKind
	model   string
	usage   aiapi.Usage // for OnCall
}

func (t *Transport) newRoundTrip(request *http.Request) (*roundTrip, error) {
	route, err := t.upstreams.Route(request)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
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
	err = source.Load(request, t.config.SafeToRepeat)
	class, _ := ctx.Value(classKey{}).(string)
	r.call.Begin(&r.env, t.lastID.Add(1), Request{
		Class: class, Model: source.Model, PromptTokens: source.PromptTokens, MaxTokens: source.MaxTokens, Stream: source.Stream,
	})
	r.call.Driver, r.call.SendOnce = r, !source.Repeatable
	if deadline, ok := ctx.Deadline(); ok {
		r.call.Deadline = min(deadline.Sub(t.start), Forever)
	}
	if err != nil {
		return nil, r.failUnsent(err)
	}
	return r, nil
}

// do runs the policy.
func (r *roundTrip) do() (*http.Response, error) {
	return r.finish(r.transport.handlerFor(r.env.ctx, r.route.Name(nil), r.call.ID).Do(&r.call))
}

// recycle keeps the memory and the timer of the usual call: one successful attempt, with its response in memory.
func (r *roundTrip) recycle() {
	switch {
	case !r.finished:
		r.abandon()
	case r.reusable && len(r.later) == 0:
		pool := &r.transport.roundTrips
		r.first.Reset()
		r.first.model, r.first.usage = "", aiapi.Usage{}
		r.roundTripState, r.env.ctx = roundTripState{}, nil
		pool.Put(r)
	case r.reusable:
		r.first.Close()
	}
}

// abandon frees what the call holds after a panic. Every attempt has returned or panicked.
func (r *roundTrip) abandon() {
	r.first.Abandon()
	for _, a := range r.later {
		a.Abandon()
	}
	r.source.CloseUnsent()
}

// checkRoute returns why the request would not mean the same at an upstream, or with the call's model.
func (r *roundTrip) checkRoute(call *Call, to *httproute.Upstream) error {
	if err := r.route.CheckRedirect(to); err != nil {
		return err
	}
	if r.source.ChangesModel(call.Model) {
		if err := r.source.CheckModelChange(r.route.KeepsCredentials(to)); err != nil {
			return err
		}
	}
	if r.source.API != nil { // its meaning is in its body
		return nil
	}
	return r.route.CheckQuery(r.source.Original.URL, to)
}

// send makes one attempt, to an upstream or with nil to where the request is addressed.
// A request that is not safe to repeat is sent once, whatever the layers above do.
func (r *roundTrip) send(call *Call, to *httproute.Upstream) (result Result) {
	if err := r.checkRoute(call, to); err != nil {
		r.mu.Lock()
		r.unroutable = err
		r.mu.Unlock()
		return Result{Outcome: Cancelled, Unsent: true}
	}
	a, number := r.nextAttempt(call)
	if a == nil {
		return Result{Outcome: Cancelled}
	}
	judged := r.run(call, a, to)
	a.err, a.model, a.usage = judged.Err, r.source.Model, judged.Usage
	if r.source.ChangesModel(call.Model) {
		a.model = call.Model
	}
	if judged.Message != "" {
		a.err = errors.New(judged.Message)
	}
	result = ResultOf(&judged)
	result.Upstream, result.Attempt = r.route.Name(to), number
	if result.Outcome != OK {
		r.noteFailure(a, &result)
	}
	return result
}

// noteFailure remembers a failed attempt, and commits the call to it if the request may not be sent again.
func (r *roundTrip) noteFailure(a *transportAttempt, result *Result) {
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
	r.lastResult = *result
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
func (r *roundTrip) run(call *Call, a *transportAttempt, to *httproute.Upstream) (result httpjudge.Result) {
	began := call.Now()
	switch {
	case call.Cancelled(): // a caller whose time was already up says nothing about the upstream
		return httpjudge.Result{Outcome: httpjudge.Cancelled, Unsent: true}
	case began >= call.Deadline:
		a.expired = TotalTimeout
		return httpjudge.Result{Outcome: httpjudge.TimedOut, Unsent: true}
	}
	visit := r.transport.protocols.Visit(r.route.Origin(r.source.Original.URL, to))
	// A body may be read long after a hedge's thread has gone, so that thread's context is not the parent.
	ctx := a.Start(r.env.ctx, httpattempt.Limits{
		Epoch: r.env.start, ConnectBy: call.ConnectBy(began), ResponseBy: call.FirstContentBy(began),
		WatchConnection: call.SendOnce || visit.Unknown(),
	})
	if call.IsFork() || r.stream != nil {
		defer a.CancelWith(call.Context(), nil)()
	}
	result = r.exchange(ctx, call, a, to, &visit, began)
	timedOut := result.Outcome == httpjudge.TimedOut
	// A stream that its user was too slow to read says nothing about the connection.
	visit.End(&a.Attempt, timedOut && !result.Unsent && !result.Undelivered)
	if timedOut {
		a.expired = expiredTimeout(call, began, a.TimedOut(), result.Committed)
	}
	switch {
	case a.Open && a.Response.StatusCode != http.StatusSwitchingProtocols:
		a.Response.Body = &openBody{ReadCloser: a.Response.Body, attempt: &a.Attempt, ctx: r.env.ctx, upstream: r.route.Name(to)}
	case result.Outcome == httpjudge.OK && a == &r.first && !a.Open && r.stream == nil:
		r.reusable = a.Release()
	default:
		a.Close()
	}
	return result
}

// exchange sends the request of an attempt that has started, and reads its response.
func (r *roundTrip) exchange(
	ctx context.Context, call *Call, a *transportAttempt, to *httproute.Upstream, visit *httpattempt.Visit, began time.Duration,
) httpjudge.Result {
	request, err := r.source.NewRequest(ctx, &a.Attempt)
	r.route.Address(request, to)
	if err == nil && r.source.ChangesModel(call.Model) {
		err = r.source.SetModel(request, call.Model, r.route.FixedPath(to))
	}
	if err != nil {
		return httpjudge.Result{Outcome: httpjudge.LocalResource, Unsent: true, Err: err}
	}
	visit.Prepare(r.transport.config.Base, request)
	if failure, ok := a.Send(call, r.transport.config.Base, request); !ok {
		return failure
	}
	r.route.Return(a.Response, request.URL, r.source.Original, to)
	if r.succeedsByHeaders(a.Response) {
		return a.Accept(call.Deadline)
	}
	options := httpjudge.Options{
		Began: began, Deadline: call.Deadline, API: r.source.API, Keep: true,
		CountUsage: r.transport.config.OnCall != nil || call.UnknownOutput(),
	}
	if r.stream != nil {
		return r.stream.readFrom(call, a, options)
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
	case r.source.API != nil:
		return r.source.API.AlwaysStreams()
	}
	return response.Body == http.NoBody || response.ContentLength < 0 || response.ContentLength > httpjudge.MaxBody
}
