package policies

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/httproute"
)

// transportAttempt is one request that a [Transport] sends, and what came of it.
type transportAttempt struct {
	httpattempt.Attempt
	err     error
	expired TimeoutKind
	model   string
	usage   aiapi.Usage // for OnCall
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

// sender makes attempts at an upstream or, with nil, at where each request is addressed.
type sender struct{ to *httproute.Upstream }

// Do sends a request that is not safe to repeat only once, whatever the layers above do.
func (s *sender) Do(call *Call) (result Result) {
	r, to := call.Driver.(*roundTrip), s.to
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
	if err := a.Send(r.transport.config.Base, request); err != nil {
		return a.Failure(call, err)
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
