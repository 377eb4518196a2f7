package server

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpattempt"
	"github.com/drover/drover/mockupstream"
)

// maxInspected is the longest request body that a proxy reads before it forwards it, to count its tokens and to tell
// a retry from a new call. A longer one, or one of no stated length, goes through as it comes.
const maxInspected = 1 << 20

// proxy serves an upstream whose responses come from a real service. Every request is an attempt, and the
// goroutine of its handler forwards it once the model has given it a worker.
type proxy struct {
	*endpoint
	base *url.URL
}

// Start implements mockupstream.Backend.
func (*proxy) Start(_ time.Duration, work *mockupstream.Work) {
	work.Caller.(*Attempt).started <- work
}

// Cancel implements mockupstream.Backend. The caller's leaving has already cancelled the real request.
func (*proxy) Cancel(time.Duration, *mockupstream.Work) {}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The attempt is not reused, since net/http may go on reading its body after the handler has returned.
	a := &Attempt{responded: make(chan struct{}, 1), started: make(chan *mockupstream.Work, 1)}
	x := &exchange{reply: reply{Attempt: a, endpoint: p.endpoint, w: w, r: r}, base: p.base, api: aiapi.Unknown}
	if p.upstream.Config.API != mockupstream.Plain {
		x.api = aiapi.ForPath(r.URL.Path)
	}
	x.format = formatOf(x.api.FormatAt(r.URL.Path))
	a.source = meteredBody{body: r.Body, budget: p.server.config.Bodies}
	defer a.source.release()
	if !x.receive() {
		return
	}
	select {
	case x.work = <-a.started:
		x.forward()
	case <-a.responded:
		x.discardBody(time.Now().Add(discardTime))
		x.write()
	case <-r.Context().Done():
		p.leave(a)
	}
}

// receive sends the request into the model, unless its body cannot be read.
func (x *exchange) receive() bool {
	e, r := x.endpoint, x.r
	x.inspected = r.ContentLength >= 0 && r.ContentLength <= maxInspected
	var body bytes.Buffer
	if x.inspected {
		body.Grow(int(min(r.ContentLength, smallBody)) + bytes.MinRead)
		if !e.readBody(x.w, r, &x.source, &body) {
			return false
		}
	}
	x.Upstream, x.HTTP, x.Body = e.index, r, body.Bytes()
	x.Attempt.Attempt = mockupstream.Attempt{Caller: x.Attempt}
	x.ReadHTTP(x.api, x.api.ModelIn(r.URL.EscapedPath()), r.Header, x.Body)
	x.Malformed = false // the real service decides
	if hangs := e.send(x.Attempt); hangs {
		// net/http notices that a client has left only once its body has been read.
		x.discardBody(time.Time{})
	}
	return true
}

// discardTime is how long an injected answer waits for the rest of a long request. Many clients read nothing until they have sent it all.
const discardTime = 2 * time.Second

func (x *exchange) discardBody(until time.Time) {
	if !x.inspected {
		// Either fails only if the client has gone, or is too slow to wait for.
		_ = http.NewResponseController(x.w).SetReadDeadline(until)
		_, _ = io.Copy(io.Discard, x.r.Body)
	}
}

var silent = log.New(io.Discard, "", 0)

// relay runs the standard library's reverse proxy, which panics to abort a response whose body fails.
func (x *exchange) relay() {
	if !x.inspected {
		// The upload may take any time, and the response may begin before it ends. Neither call fails on HTTP/1.
		control := http.NewResponseController(x.w)
		_, _ = control.SetReadDeadline(time.Time{}), control.EnableFullDuplex()
	}
	reverse := httputil.ReverseProxy{
		Rewrite: x.rewrite, Transport: x.endpoint.server.transport, ModifyResponse: x.begin, ErrorHandler: x.fail,
		BufferPool: copyBuffers{}, ErrorLog: silent,
	}
	reverse.ServeHTTP(x.w, x.r)
}

// rewrite addresses the request to the real service, and undoes what ReverseProxy changes by default.
func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	base := *x.base
	// People give a base URL with or without the /v1 that SDKs want.
	if strings.HasPrefix(r.In.URL.Path, "/v1/") {
		base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/v1")
	}
	r.SetURL(&base)
	out := r.Out
	out.URL.RawQuery, out.Trailer = r.In.URL.RawQuery, r.In.Trailer
	for name, values := range r.In.Header {
		switch {
		case strings.HasPrefix(name, "X-Drover-"):
			delete(out.Header, name)
		case name == "Forwarded" || strings.HasPrefix(name, "X-Forwarded-"):
			out.Header[name] = values
		}
	}
	if x.work.Fault != nil {
		delete(out.Header, "Accept-Encoding") // a compressed stream cannot be cut between its events
	}
	if x.inspected {
		delete(out.Header, "Expect") // it has been answered
		out.Body = http.NoBody
		if len(x.Body) > 0 {
			out.Body = io.NopCloser(bytes.NewReader(x.Body))
		}
	}
}

// onceOnly keeps net/http from sending a request again by itself, which would hide a real failure and escape the limit.
type onceOnly struct{ *http.Transport }

func (t onceOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	httpattempt.ForbidReplay(request)
	return t.Transport.RoundTrip(request)
}

const copyBufferSize = 32 << 10

var copyBufferPool = sync.Pool{New: func() any { return new([copyBufferSize]byte) }}

// copyBuffers implements httputil.BufferPool.
type copyBuffers struct{}

func (copyBuffers) Get() []byte  { return copyBufferPool.Get().(*[copyBufferSize]byte)[:] }
func (copyBuffers) Put(b []byte) { copyBufferPool.Put((*[copyBufferSize]byte)(b)) }
