package policies

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/internal/httpjudge"
)

// streamBody is the body of a stream that the user asked for.
//
// The layers must stay in force until a stream ends, but RoundTrip must return
// when it begins. So the policy runs on a goroutine of its own, and the attempt
// that commits the call hands over its response and writes its events to a pipe.
// Package httpjudge describes the commit.
type streamBody struct {
	reader  *io.PipeReader
	writer  *io.PipeWriter
	thread  Env
	claimed atomic.Bool         // an attempt has begun to write
	begun   chan *http.Response // gets that attempt's response

	closed atomic.Bool // by the user

	// The user's response is a copy, so that net/http never writes trailers to it from the policy's goroutine.
	sent    *http.Response
	trailer *http.Header

	done     chan struct{} // closed when the policy has returned the next two, or has panicked
	response *http.Response
	err      error
	panicked atomic.Pointer[any] // until the user's goroutine has raised it
}

// runStream runs the policy on a goroutine, and returns at the first content or when the policy does.
func (r *roundTrip) runStream() (*http.Response, error) {
	body := &streamBody{begun: make(chan *http.Response, 1), done: make(chan struct{})}
	body.reader, body.writer = io.Pipe()
	r.stream = body
	body.thread = r.env.Spawn(func(thread Env) {
		defer close(body.done)
		defer body.writer.Close()
		defer func() {
			// A panic on this goroutine would end the process.
			if value := recover(); value != nil {
				body.panicked.Store(&value)
			}
			if !r.finished {
				r.abandon()
				body.err = &Error{Outcome: Cancelled, Upstream: r.route.Name(nil)}
			}
		}()
		r.call.env = thread
		body.response, body.err = r.do() //nolint:bodyclose // it is returned below
	})
	select {
	case response := <-body.begun:
		return response, nil
	case <-body.done:
	}
	if len(body.begun) > 0 {
		return <-body.begun, nil
	}
	body.raisePanic()
	return body.response, body.err
}

func (b *streamBody) Read(p []byte) (int, error) {
	n, err := b.reader.Read(p)
	if err != nil {
		<-b.done
		b.raisePanic()
		*b.trailer = b.sent.Trailer
		err = cmp.Or(b.err, io.EOF)
	}
	return n, err
}

// Close returns once the policy has, so that whatever its layers held is free.
func (b *streamBody) Close() error {
	b.closed.Store(true)
	b.thread.Cancel()
	err := b.reader.Close()
	<-b.done
	b.raisePanic()
	return err
}

func (b *streamBody) raisePanic() {
	if value := b.panicked.Swap(nil); value != nil {
		panic(*value)
	}
}

// readFrom judges an attempt's response, and passes it on if it is a stream that commits the call.
func (b *streamBody) readFrom(call *Call, a *transportAttempt, options httpjudge.Options) httpjudge.Result {
	sink := &streamSink{body: b, attempt: a}
	defer sink.close()
	options.Sink = sink
	result := a.Read(call, options)
	// The user may close the body as soon as they have what they want. If they have not, they must not see a clean end.
	if result.Outcome == httpjudge.OK && result.Undelivered && !b.closed.Load() {
		result.Outcome = httpjudge.Cancelled
		if a.TimedOut() {
			result.Outcome = httpjudge.TimedOut
		}
	}
	return result
}

// streamSink takes the events of one attempt, which writes only once it has committed the call.
type streamSink struct {
	body      *streamBody
	attempt   *transportAttempt
	stopWatch func() bool // set by the first write
}

func (s *streamSink) Write(p []byte) (int, error) {
	if s.stopWatch == nil {
		if s.body.claimed.Swap(true) { // a layer of the user's went on after a commit
			return 0, io.ErrClosedPipe
		}
		// A user who stops reading must not hold the call past its deadline.
		s.stopWatch = context.AfterFunc(s.attempt.Context(), func() { _ = s.body.writer.Close() })
		response := *s.attempt.Response
		response.Header, response.Trailer, response.Body = response.Header.Clone(), response.Trailer.Clone(), s.body
		s.body.trailer, s.body.sent = &response.Trailer, s.attempt.Response
		s.body.begun <- &response
	}
	if len(p) == 0 {
		return 0, nil
	}
	return s.body.writer.Write(p)
}

func (s *streamSink) close() {
	if s.stopWatch != nil {
		s.stopWatch()
	}
}

// openBody is a body that is still arriving after its call has ended. Closing it ends its attempt.
type openBody struct {
	io.ReadCloser
	attempt  *httpattempt.Attempt
	ctx      context.Context // the caller's
	upstream string
}

func (b *openBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch {
	case err == nil || errors.Is(err, io.EOF):
	case b.attempt.TimedOut():
		err = (&Error{Outcome: TimedOut, Expired: TotalTimeout, Upstream: b.upstream, Err: err}).under(b.ctx)
	case b.ctx.Err() != nil:
		err = (&Error{Outcome: Cancelled, Upstream: b.upstream, Err: err}).under(b.ctx)
	}
	return n, err
}

func (b *openBody) Close() error {
	defer b.attempt.Close()
	return b.ReadCloser.Close()
}
