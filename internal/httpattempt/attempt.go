// Package httpattempt makes one attempt through an [http.RoundTripper], for the
// transport and for the live engine. It keeps the attempt's deadlines, cancels
// it, has its response judged, and keeps net/http from repeating it unseen.
//
// The steps are [Attempt.Start], [Attempt.Send], [Attempt.Read] and [Attempt.Close].
package httpattempt

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/httpjudge"
)

// Limits are the times, counted from Epoch, at which an attempt gives up. Each may be [httpjudge.Forever].
type Limits struct {
	Epoch      time.Time
	ConnectBy  time.Duration
	ResponseBy time.Duration // for its first content, or for all of an unstreamed response
	// WatchConnection asks for [Attempt.unconnected] even where there is no connect timeout.
	WatchConnection bool
}

// Attempt is one request and its response. The zero value is ready to start.
type Attempt struct {
	// Response is nil until one arrives.
	Response *http.Response
	// Open is true if Read left the rest of the body to the user, who must then Close the attempt.
	Open bool

	ctx            context.Context
	cancel         context.CancelCauseFunc
	timer          *deadlineTimer
	parentDeadline time.Duration

	traced                bool
	connecting, connected atomic.Bool
	http2                 atomic.Bool // known only if traced
}

var (
	errNoResponse  = errors.New("the RoundTripper returned neither a response nor an error")
	errBodyTooLong = errors.New("the body of a failing response is longer than the 1 MiB that is kept")
)

// Start starts the attempt's timeouts, and returns the context for its request.
func (a *Attempt) Start(parent context.Context, limits Limits) context.Context {
	if a.timer == nil {
		a.timer = newDeadlineTimer(limits.Epoch)
	}
	a.ctx, a.cancel = context.WithCancelCause(parent)
	a.parentDeadline = httpjudge.Forever
	if deadline, ok := parent.Deadline(); ok {
		a.parentDeadline = min(deadline.Sub(limits.Epoch), httpjudge.Forever)
	}
	connectBy, responseBy := limits.ConnectBy, limits.ResponseBy
	a.setDeadline(responseBy)
	a.traced = connectBy < responseBy || limits.WatchConnection
	if !a.traced {
		return a.ctx
	}
	return httptrace.WithClientTrace(a.ctx, &httptrace.ClientTrace{
		GetConn: func(string) {
			a.connecting.Store(true)
			if connectBy < responseBy && !a.connected.Load() {
				a.setDeadline(connectBy)
			}
		},
		GotConn: func(info httptrace.GotConnInfo) {
			a.connected.Store(true)
			secure, ok := info.Conn.(*tls.Conn)
			a.http2.Store(ok && secure.ConnectionState().NegotiatedProtocol == "h2")
			if connectBy < responseBy {
				a.setDeadline(responseBy)
			}
		},
	})
}

// Send sends the request. After an error there is no Response, and [Attempt.Failure] judges the error.
func (a *Attempt) Send(base http.RoundTripper, request *http.Request) error {
	response, err := base.RoundTrip(request) //nolint:bodyclose // Read closes it, or leaves it to the user
	switch {
	case err != nil:
		return err
	case response == nil:
		return errNoResponse
	case response.Body == nil:
		response.Body = http.NoBody
	}
	a.Response = response
	return nil
}

// Failure returns the result of an attempt for which Send returned err.
func (a *Attempt) Failure(call httpjudge.Call, err error) httpjudge.Result {
	result := httpjudge.Failure(call, err)
	result.Unsent = a.unconnected() || result.Unsent && !a.connected.Load()
	a.blameTimeout(&result)
	return result
}

// Read reads the response and judges it. With options.Keep, Response then has a body for the user to read.
func (a *Attempt) Read(call httpjudge.Call, options httpjudge.Options) (result httpjudge.Result) {
	response := a.Response
	streamed := httpjudge.IsSuccessfulStream(response)
	if streamed {
		options.SetDeadline = a.setDeadline
	}
	result = httpjudge.Read(call, response, options)
	a.blameTimeout(&result)
	tooLong := !streamed && !result.Drained && result.Err == nil
	if options.Keep && tooLong && result.Outcome == httpjudge.OK {
		response.Body = readCloser{io.MultiReader(bytes.NewReader(result.Kept), response.Body), response.Body}
		a.leaveOpen(options.Deadline)
		return result
	}
	response.Body.Close()
	switch {
	case !options.Keep:
	case tooLong:
		response.Body = &cutBody{storedBody{result.Kept}, errBodyTooLong}
	case result.Err != nil:
		response.Body = &cutBody{storedBody{result.Kept}, result.Err}
	default:
		response.Body = &storedBody{result.Kept}
	}
	return result
}

// Accept takes the place of Read for a response that succeeds by its headers. Only deadline bounds its body.
func (a *Attempt) Accept(deadline time.Duration) (result httpjudge.Result) {
	result.ReadHints(a.Response)
	switch {
	case a.Response.StatusCode == http.StatusSwitchingProtocols:
		// The body is the connection itself, which no longer heeds the context.
		a.Open = true
	case a.Response.Body != http.NoBody:
		a.leaveOpen(deadline)
	}
	return result
}

func (a *Attempt) leaveOpen(deadline time.Duration) {
	a.Open = true
	a.setDeadline(deadline)
}

// blameTimeout corrects the outcome of an attempt that its own timer cancelled.
func (a *Attempt) blameTimeout(result *httpjudge.Result) {
	if (result.Outcome == httpjudge.Network || result.Outcome == httpjudge.Cancelled) && a.TimedOut() {
		result.Outcome = httpjudge.TimedOut
	}
	// HTTP/2 reports the context's error and not its cause.
	if result.Outcome == httpjudge.TimedOut && errors.Is(result.Err, context.Canceled) {
		result.Err = context.DeadlineExceeded
	}
}

func (a *Attempt) setDeadline(deadline time.Duration) {
	// The parent's own timer ends the attempt then, and gives the context the error that callers expect.
	if deadline >= a.parentDeadline {
		deadline = httpjudge.Forever
	}
	a.timer.set(deadline, a.cancel)
}

// Context ends when the attempt is cancelled, times out or is closed.
func (a *Attempt) Context() context.Context { return a.ctx }

// CancelWith interrupts the attempt when ctx ends, after it has called first, which may be nil.
func (a *Attempt) CancelWith(ctx context.Context, first func()) (stop func() bool) {
	cancel := a.cancel // the attempt may have been reset by the time ctx ends
	return context.AfterFunc(ctx, func() {
		if first != nil {
			first()
		}
		cancel(nil)
	})
}

// TimedOut reports whether a deadline has ended the attempt.
func (a *Attempt) TimedOut() bool {
	return errors.Is(context.Cause(a.ctx), context.DeadlineExceeded) || errors.Is(a.ctx.Err(), context.DeadlineExceeded)
}

// unconnected reports whether net/http has asked for a connection and got none, as when a handshake fails.
func (a *Attempt) unconnected() bool { return a.connecting.Load() && !a.connected.Load() }

// Close ends an attempt that was started, and stops its timer.
func (a *Attempt) Close() {
	a.timer.stop()
	a.cancel(nil)
}

// Abandon ends an attempt at whatever step a panic left it.
func (a *Attempt) Abandon() {
	if a.cancel != nil {
		a.Close()
	}
	if a.Response != nil {
		a.Response.Body.Close()
	}
}

// Release is Close for an attempt whose memory may be used again. It leaves the runtime's timer
// running, which costs less than stopping and starting it. It returns false if net/http may
// still call the attempt's hooks. After true, call Reset or Close.
func (a *Attempt) Release() (reusable bool) {
	if a.traced {
		a.Close()
		return false
	}
	a.timer.set(httpjudge.Forever, nil)
	a.cancel(nil)
	return true
}

// Reset readies a released attempt to start again, with the same Epoch.
func (a *Attempt) Reset() { *a = Attempt{timer: a.timer} }
