package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/recorder"
)

// contentClock is an httpjudge.Call that has no deadline, and notes when a real response's content comes.
type contentClock struct {
	sent        time.Time
	ctx         context.Context // the caller's
	aborted     bool            // a write to the caller has failed
	chunks      int64
	first, last time.Duration
}

func (c *contentClock) Now() time.Duration                       { return time.Since(c.sent) }
func (c *contentClock) Cancelled() bool                          { return c.aborted || c.ctx.Err() != nil }
func (*contentClock) Commit() bool                               { return true }
func (*contentClock) FirstContentBy(time.Duration) time.Duration { return httpjudge.Forever }

func (c *contentClock) NextContentBy(last time.Duration) time.Duration {
	c.count(last)
	return httpjudge.Forever
}

// count notes a chunk of content.
func (c *contentClock) count(at time.Duration) {
	if c.chunks == 0 {
		c.first = at
	}
	c.chunks, c.last = c.chunks+1, at
}

// measure returns the times of a response that has just ended.
func (c *contentClock) measure() recorder.Real {
	if c.chunks == 0 {
		return recorder.Real{Forwarding: recorder.Answered, Latency: c.Now()}
	}
	return recorder.Real{Forwarding: recorder.Answered, Chunks: c.chunks, Latency: c.first, ChunkGap: (c.last - c.first) / time.Duration(max(1, c.chunks-1))}
}

// judgedBody passes a real body on as it comes, and shows each piece to httpjudge on the way.
// Both ReverseProxy and httpjudge want to do the reading, so httpjudge runs as a coroutine that waits for the next piece.
type judgedBody struct {
	io.ReadCloser
	exchange *exchange
	response http.Response
	api      *aiapi.API

	piece  []byte
	err    error
	resume func() (struct{}, bool) // nil until the first piece
}

func newJudgedBody(x *exchange, response *http.Response, api *aiapi.API) *judgedBody {
	return &judgedBody{ReadCloser: response.Body, exchange: x, response: *response, api: api}
}

func (b *judgedBody) Read(p []byte) (int, error) {
	// ReverseProxy flushes only event streams and bodies of no stated length.
	if b.resume != nil && b.response.ContentLength >= 0 && !httpjudge.IsEventStream(b.response.Header["Content-Type"]) {
		b.exchange.flush()
	}
	n, err := b.ReadCloser.Read(p)
	b.show(p[:n], err)
	return n, err
}

// abort ends the judging of a body that was not read to its end, because the caller could not be written to.
func (b *judgedBody) abort() {
	b.exchange.clock.aborted = true
	b.show(nil, io.ErrClosedPipe)
}

// show returns when the judge has taken the whole piece. An error ends the judging, and so the coroutine.
func (b *judgedBody) show(piece []byte, err error) {
	switch {
	case b.exchange.ended:
		return
	case b.resume == nil && errors.Is(err, io.EOF): // most bodies come in one piece
		b.judge(bytes.NewReader(piece))
		return
	case b.resume == nil:
		b.resume, _ = iter.Pull(func(wait func(struct{}) bool) { b.judge(pieces{b, wait}) })
	}
	b.piece, b.err = piece, err
	b.resume()
}

func (b *judgedBody) judge(body io.Reader) {
	x := b.exchange
	b.response.Body = io.NopCloser(body)
	options := httpjudge.Options{Deadline: httpjudge.Forever, API: b.api, CountUsage: len(x.endpoint.upstream.Config.Price) > 0}
	x.end(httpjudge.Read(&x.clock, &b.response, options))
}

// pieces is the body as the coroutine reads it.
type pieces struct {
	*judgedBody
	wait func(struct{}) bool
}

func (s pieces) Read(p []byte) (int, error) {
	for len(s.piece) == 0 {
		if s.err != nil {
			return 0, s.err
		}
		s.wait(struct{}{})
	}
	n := copy(p, s.piece)
	s.piece = s.piece[n:]
	return n, nil
}
