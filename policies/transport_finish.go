package policies

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/drover/drover/internal/httpjudge"
)

// finish turns the result of the policy into what RoundTrip returns. Every attempt has returned.
func (r *roundTrip) finish(result Result) (*http.Response, error) {
	if r.unroutable != nil && result.Outcome == Cancelled && r.lastResult.Outcome != OK {
		result = r.lastResult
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
	outcome := outcomeUnder(r.env.ctx, result.Outcome)
	r.report(outcome, result)
	response := r.response(outcome, last)
	r.finished = true
	if response != nil {
		return response, nil
	}

	failure := &Error{Outcome: outcome, Upstream: cmp.Or(result.Upstream, r.route.Name(nil))}
	if r.stream == nil || !r.stream.claimed.Load() {
		failure.Response = r.lastFailed
	}
	if last != nil {
		failure.Err, failure.Expired = last.err, last.expired
	}
	failure.Err = withCause(failure.Err, r.unroutable)
	return nil, failure.under(r.env.ctx)
}

// failUnsent ends a call whose request could not be read.
func (r *roundTrip) failUnsent(err error) error {
	r.source.CloseUnsent()
	failure := &Error{Outcome: outcomeUnder(r.env.ctx, LocalResource), Upstream: r.route.Name(nil), Err: err}
	r.report(failure.Outcome, Result{})
	return failure.under(r.env.ctx)
}

// outcomeUnder blames the caller's context for a failure, if that has ended.
func outcomeUnder(ctx context.Context, outcome Outcome) Outcome {
	switch {
	case outcome == OK || ctx.Err() == nil:
		return outcome
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return TimedOut
	}
	return Cancelled
}

// report tells OnCall of the call's end.
func (r *roundTrip) report(outcome Outcome, result Result) {
	hook := r.transport.config.OnCall
	if hook == nil {
		return
	}
	summary := CallSummary{
		Context: r.env.ctx, Class: r.call.Class, Model: r.source.Model, Upstream: result.Upstream,
		Outcome: outcome, Attempts: r.call.Attempts(), Elapsed: r.env.Now() - r.began,
	}
	if last := r.attempt(result.Attempt); last != nil {
		summary.Model = last.model
	}
	if at, streamed := r.call.FirstContent(); streamed {
		summary.FirstContent = at - r.began
	}
	for number := range summary.Attempts {
		if a := r.attempt(number + 1); a != nil {
			summary.InputTokens += a.usage.Input
			summary.OutputTokens += a.usage.Output
		}
	}
	hook(summary)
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
	case outcome == OK, outcome == Quota && last.Response.StatusCode == http.StatusTooManyRequests,
		outcome == Outcome(httpjudge.OutcomeOfStatus(last.Response.StatusCode)):
		return last.Response
	}
	return nil
}
