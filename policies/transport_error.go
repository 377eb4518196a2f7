package policies

import (
	"net/http"
	"strconv"
)

// Error is a call that a [Transport] could not complete. Find it with [errors.As].
type Error struct {
	// Outcome is how the call ended. It is 500 for an error inside a 2xx answer.
	Outcome Outcome
	// Upstream is where the last attempt went or, after a refusal, where the request was addressed.
	Upstream string
	// Response is the last answer, if there was one and it has not been delivered.
	// Its body is in memory and need not be closed.
	Response *http.Response
	// Err is the cause, if there is one. For a timeout it matches [context.DeadlineExceeded].
	Err error
}

func (e *Error) Error() string {
	text := e.Upstream + ": " + e.Outcome.String()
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
