package policies

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Error is a call that a [Transport] could not complete. Find it with [errors.As].
type Error struct {
	// Outcome is how the call ended. For an error inside a 2xx response it is that error's own 4xx, or else 500.
	Outcome Outcome
	// Expired says which limit ended a call that timed out. It is "" for one of Base's own, and for other outcomes.
	Expired TimeoutKind
	// Upstream is where the last attempt went or, after a refusal, where the request was addressed.
	Upstream string
	// Response is the last response, if there was one and it has not been delivered.
	// Its body is in memory and need not be closed.
	Response *http.Response
	// Err is the cause, if there is one. For a timeout it matches [context.DeadlineExceeded].
	Err error
}

func (e *Error) Error() string {
	text := e.Upstream + ": " + e.Outcome.String()
	if e.Expired != "" {
		text += " (" + string(e.Expired) + ")"
	}
	switch {
	case e.Outcome == http.StatusInternalServerError:
		text += ": an error inside a successful answer"
	case e.Response != nil:
		text += " after status " + strconv.Itoa(e.Response.StatusCode)
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Timeout reports whether a timeout ended the call, as [net.Error] does.
func (e *Error) Timeout() bool { return e.Outcome == TimedOut }

// under completes the error with how the caller's context has ended, if it has.
// A timeout then matches only [context.DeadlineExceeded], whatever was cancelled on its account.
func (e *Error) under(ctx context.Context) *Error {
	stopped := ctx.Err()
	if e.Outcome != TimedOut {
		e.Expired, e.Err = "", withCause(withCause(e.Err, context.Cause(ctx)), stopped)
		return e
	}
	if errors.Is(e.Err, context.Canceled) {
		e.Err = nil
	}
	if errors.Is(stopped, context.DeadlineExceeded) {
		e.Expired, e.Err = ContextTimeout, withCause(e.Err, context.Cause(ctx))
	} else if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		e.Expired = ContextTimeout // its timer is about to fire
	}
	e.Err = withCause(e.Err, context.DeadlineExceeded)
	return e
}

// TimeoutKind names one of the limits on a call's time.
type TimeoutKind string

// The keys of a [Timeout], and the deadline of the request's context.
const (
	TotalTimeout      TimeoutKind = "total"
	ConnectTimeout    TimeoutKind = "connect"
	FirstTokenTimeout TimeoutKind = "first_token"
	IdleTimeout       TimeoutKind = "idle"
	ContextTimeout    TimeoutKind = "context"
)

// expiredTimeout returns the limit that has just ended an attempt, or "" if it was one of Base's own.
// fired is true if the attempt's timer ended it.
func expiredTimeout(call *Call, began time.Duration, fired, committed bool) TimeoutKind {
	now := call.Now()
	firstContentLate := !committed && now >= call.FirstContentBy(began)
	switch {
	case now >= call.Deadline:
		return TotalTimeout
	case committed && call.Idle < Forever, firstContentLate && call.FirstToken == Forever:
		return IdleTimeout
	case firstContentLate:
		return FirstTokenTimeout
	case fired:
		return ConnectTimeout
	}
	return ""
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
