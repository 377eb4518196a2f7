package policies

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// attempt is one request that a [Transport] sends, and what came of it.
type attempt struct {
	exchange *exchange
	upstream string
	ctx      context.Context
	cancel   context.CancelCauseFunc
	alarm    *alarm

	isTraced              bool
	connecting, connected atomic.Bool

	response   *http.Response
	kept       keptBody
	err        error
	isOpen     bool        // the user reads the rest of the body, and ends the attempt by closing it
	delivering bool        // it is the stream that the user reads
	stopWatch  func() bool // set while delivering
	isSettled  bool        // it has ended, and no hook or body will touch it again
}

var errBodyTooLong = errors.New("the body of a failing answer is longer than the 1 MiB that is kept")

func (a *attempt) run(call *Call, to *upstream) Result {
	// A caller whose time was already up says nothing about the upstream.
	if call.Cancelled() {
		return Result{Outcome: Cancelled, Unsent: true}
	}
	x := a.exchange
	if a.alarm == nil {
		a.alarm = newAlarm(x.env.start)
	}
	// A body may be read long after a hedge's thread has gone, so that thread's context is not the parent.
	a.ctx, a.cancel = context.WithCancelCause(x.env.ctx)
	if thread := call.Context(); call.IsFork() || x.live != nil {
		cancel := a.cancel
		defer context.AfterFunc(thread, func() { cancel(nil) })()
	}
	result := a.exchangeWith(call, cmp.Or(to, x.from))
	if a.stopWatch != nil {
		a.stopWatch()
	}
	if (result.Outcome == Network || result.Outcome == Cancelled) && a.timedOut() {
		result.Outcome = TimedOut
	}
	// The alarm of a plain success keeps running, for the next call to use.
	if a.isSettled = result.Outcome == OK && a == &x.first && !a.isOpen && !a.isTraced && !call.Stream; a.isSettled {
		a.alarm.set(Forever, nil)
		a.cancel(nil)
	} else if !a.isOpen {
		a.end()
	}
	return result
}

func (a *attempt) exchangeWith(call *Call, to *upstream) Result {
	x, began := a.exchange, call.Now()
	if began >= call.Deadline {
		return Result{Outcome: TimedOut, Unsent: true}
	}
	request, err := a.prepare(call, to, began)
	if err != nil {
		a.err = err
		return Result{Outcome: LocalResource, Unsent: true}
	}
	response, err := x.transport.config.Base.RoundTrip(request) //nolint:bodyclose // receive closes it, or leaves it to the user
	if err != nil {
		a.err = err
		result := FailureOf(call, err)
		result.Unsent = a.unconnected() || result.Unsent && !a.connected.Load()
		return result
	}
	// The request that was sent may hold an upstream's key, and a jar would offer its cookies to the one addressed.
	response.Request = x.request
	if to != x.from {
		response.Header.Del("Set-Cookie")
	}
	if response.Body == nil {
		response.Body = http.NoBody
	}
	a.response = response
	return a.receive(call, began)
}

// prepare returns the request to send, with its timeouts running.
func (a *attempt) prepare(call *Call, to *upstream, began time.Duration) (*http.Request, error) {
	x := a.exchange
	connectBy, answerBy := call.ConnectBy(began), call.FirstContentBy(began)
	a.bound(answerBy)
	ctx := a.ctx
	if connectBy < answerBy || !x.repeatable {
		ctx = a.traced(connectBy, answerBy)
	}
	request := x.request.WithContext(ctx)
	if to != nil {
		to.address(request, x.from, to != x.owner)
	}
	if x.ai || call.Stream {
		askPlain(request)
	}
	var model string
	if call.Model != x.model {
		model = call.Model
	}
	return request, x.attach(request, model, a)
}

// traced returns a context through which net/http tells when it waits for a connection.
func (a *attempt) traced(connectBy, answerBy time.Duration) context.Context {
	a.isTraced = true
	return httptrace.WithClientTrace(a.ctx, &httptrace.ClientTrace{
		GetConn: func(string) {
			a.connecting.Store(true)
			if connectBy < answerBy && !a.connected.Load() {
				a.bound(connectBy)
			}
		},
		GotConn: func(httptrace.GotConnInfo) {
			a.connected.Store(true)
			if connectBy < answerBy {
				a.bound(answerBy)
			}
		},
	})
}

// unconnected reports whether net/http has asked for a connection and got none, as when a handshake fails.
func (a *attempt) unconnected() bool { return a.connecting.Load() && !a.connected.Load() }

func (a *attempt) receive(call *Call, began time.Duration) Result {
	x, response := a.exchange, a.response
	if empty := response.Body == http.NoBody && succeeded(response) && !x.ai; empty || a.goesUnread(call) {
		var result Result
		result.readHints(response.Header)
		if !empty {
			a.handOver(call)
		}
		return result
	}
	reading := Reading{Began: began, JSON: x.ai, kept: &a.kept}
	if call.Stream {
		reading.Bound, reading.Sink = a.bound, streamSink{a}
	}
	result := ReadAnswer(call, response, reading)
	a.err = a.kept.err
	if result.Outcome == OK && a.kept.more {
		a.handOver(call)
		return result
	}
	response.Body.Close()
	if a.kept.more {
		a.kept.err = errBodyTooLong
	}
	response.Body = &storedBody{left: a.kept.read, end: cmp.Or(a.kept.err, io.EOF)}
	return result
}

// goesUnread reports whether the answer succeeds by its headers alone, because its body may be huge or endless.
func (a *attempt) goesUnread(call *Call) bool {
	switch response := a.response; {
	case !succeeded(response):
		return response.StatusCode == http.StatusSwitchingProtocols
	case isEventStream(response.Header, "Content-Type"):
		return !call.Stream || isEncoded(response)
	default:
		return !a.exchange.ai && (response.ContentLength < 0 || response.ContentLength > maxOtherBody)
	}
}

// handOver leaves the rest of the body to the user, bounded only by the call's deadline.
func (a *attempt) handOver(call *Call) {
	a.isOpen = true
	if a.response.StatusCode == http.StatusSwitchingProtocols {
		// The body is the connection itself, which no longer heeds the context.
		a.end()
		return
	}
	a.bound(call.Deadline)
	a.response.Body = &openBody{read: storedBody{left: a.kept.read}, rest: a.response.Body, attempt: a}
}

func (a *attempt) bound(deadline time.Duration) { a.alarm.set(deadline, a.cancel) }

func (a *attempt) timedOut() bool {
	return errors.Is(context.Cause(a.ctx), context.DeadlineExceeded) || errors.Is(a.ctx.Err(), context.DeadlineExceeded)
}

func (a *attempt) end() {
	a.alarm.stop()
	a.cancel(nil)
}
