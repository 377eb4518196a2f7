package policies

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/drover/drover/internal/httpattempt"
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

	done     chan struct{} // closed when the policy has returned these two
	response *http.Response
	err      error
}

// runStream runs the policy on a goroutine, and returns at the first content or when the policy does.
func (r *roundTrip) runStream(handler Handler) (*http.Response, error) {
	body := &streamBody{begun: make(chan *http.Response, 1), done: make(chan struct{})}
	body.reader, body.writer = io.Pipe()
	r.stream = body
	body.thread = r.env.Spawn(func(thread Env) {
		r.call.env = thread
		body.response, body.err = r.finish(handler.Do(&r.call)) //nolint:bodyclose // it is returned below
		_ = body.writer.Close()                                 // it cannot fail
		close(body.done)
	})
	select {
	case response := <-body.begun:
		return response, nil
	case <-body.done:
	}
	if len(body.begun) > 0 {
		return <-body.begun, nil
	}
	raisePanic(body.err)
	return body.response, body.err
}

func (b *streamBody) Read(p []byte) (int, error) {
	n, err := b.reader.Read(p)
	if err != nil {
		<-b.done
		raisePanic(b.err)
		err = cmp.Or(b.err, io.EOF)
	}
	return n, err
}

// Close returns once the policy has, so that whatever its layers held is free.
func (b *streamBody) Close() error {
	b.thread.Cancel()
	err := b.reader.Close()
	<-b.done
	return err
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
		response.Header, response.Body = response.Header.Clone(), s.body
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
	upstream string
}

func (b *openBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && b.attempt.TimedOut() {
		err = &Error{Outcome: TimedOut, Upstream: b.upstream, Err: withCause(err, context.DeadlineExceeded)}
	}
	return n, err
}

func (b *openBody) Close() error {
	defer b.attempt.Close()
	return b.ReadCloser.Close()
}

// basePanic carries a panic in TransportConfig.Base to the user's goroutine.
type basePanic struct{ value any }

func (*basePanic) Error() string { return "the base transport panicked" }

// raisePanic panics if err carries a panic.
func raisePanic(err error) {
	if panicked, ok := errors.AsType[*basePanic](err); ok {
		panic(panicked.value)
	}
}
