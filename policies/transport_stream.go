package policies

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"sync/atomic"
)

// liveBody is the body of a stream, which the policy writes from its own goroutine.
type liveBody struct {
	reader  *io.PipeReader
	writer  *io.PipeWriter
	thread  Env
	claimed atomic.Bool
	begun   chan *http.Response // gets the stream at its first content

	done     chan struct{} // closed when the policy has returned these two
	response *http.Response
	err      error
}

// stream runs the policy on a goroutine, and returns at the first content or when the policy does.
func (x *exchange) stream(handler Handler) (*http.Response, error) {
	live := &liveBody{begun: make(chan *http.Response, 1), done: make(chan struct{})}
	live.reader, live.writer = io.Pipe()
	x.live = live
	live.thread = x.env.Spawn(func(thread Env) {
		x.call.env = thread
		live.response, live.err = x.finish(handler.Do(&x.call)) //nolint:bodyclose // it is returned below
		_ = live.writer.Close()                                 // it cannot fail
		close(live.done)
	})
	select {
	case response := <-live.begun:
		return response, nil
	case <-live.done:
	}
	if len(live.begun) > 0 {
		return <-live.begun, nil
	}
	return live.response, live.err
}

func (b *liveBody) Read(p []byte) (int, error) {
	n, err := b.reader.Read(p)
	if err != nil {
		<-b.done
		err = cmp.Or(b.err, io.EOF)
	}
	return n, err
}

// Close returns once the policy has, so that whatever its layers held is free.
func (b *liveBody) Close() error {
	b.thread.Cancel()
	err := b.reader.Close()
	<-b.done
	return err
}

// streamSink takes what an attempt delivers. Only the one that has committed the call writes to it.
type streamSink struct{ *attempt }

func (s streamSink) Write(p []byte) (int, error) {
	live := s.exchange.live
	if !s.delivering {
		if live.claimed.Swap(true) { // a layer of the user's went on after a commit
			return 0, io.ErrClosedPipe
		}
		s.delivering = true
		// A user who stops reading must not hold the call past its deadline.
		s.stopWatch = context.AfterFunc(s.ctx, func() { _ = live.writer.Close() })
		response := *s.response
		response.Header, response.Body = response.Header.Clone(), live
		live.begun <- &response
	}
	if len(p) == 0 {
		return 0, nil
	}
	return live.writer.Write(p)
}
