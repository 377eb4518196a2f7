package httpattempt

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// maxHosts bounds the table. Past it everything is forgotten, and learnt again from the next response.
const maxHosts = 4096

// Hosts remembers which hosts speak HTTP/2, whose connections need care of their own. The zero value is empty.
//
// Under HTTP/1 an attempt that times out takes its connection with it. Under HTTP/2 the
// connection stays in the pool, so if it has gone silent every later attempt is lost too.
// Closing it would cut the other requests that it carries, which may be healthy. So it is
// retired: net/http lets those finish, and dials again for the next. The one way to ask
// for that is a request with Close set, which itself still goes on the old connection.
type Hosts struct {
	byName sync.Map // of *host
	count  atomic.Int64
}

type host struct {
	http2 atomic.Bool
	// generation is odd from a timeout until the connection has been retired. A response adds 2.
	generation atomic.Uint64
	retiring   chan struct{} // holds a value meanwhile; waiting for it can be cancelled, unlike for a mutex
}

// Visit is one attempt's use of a host.
type Visit struct {
	hosts      *Hosts
	origin     *url.URL
	host       *host // nil if nothing is known of it
	generation uint64
}

// Visit begins an attempt at the scheme and host of origin.
func (h *Hosts) Visit(origin *url.URL) Visit {
	visit := Visit{hosts: h, origin: origin}
	if h.count.Load() > 0 {
		known, _ := h.byName.Load(origin.Host)
		visit.host, _ = known.(*host)
	}
	return visit
}

// Unknown reports whether only the connection can show which protocol the host speaks.
func (v *Visit) Unknown() bool { return v.host == nil && v.origin.Scheme == "https" }

// Prepare readies the request and the pool of connections, just before the request is sent.
func (v *Visit) Prepare(base http.RoundTripper, request *http.Request) {
	switch {
	case v.host != nil && v.host.http2.Load():
		bare, isBare := base.(*http.Transport)
		if isBare && v.host.isSuspect() {
			v.host.retire(request.Context(), bare, v.origin)
		}
		v.generation = v.host.generation.Load() &^ 1
		// Any other RoundTripper might sign, log or rewrite a request that its user never made. So the attempt retires the connection itself.
		if !isBare && v.host.generation.CompareAndSwap(v.generation+1, v.generation+2) {
			request.Close = true
		}
	case !v.Unknown() && isReplayable(request):
		// HTTP/1 would send it again unseen, although the server may have acted on it.
		// HTTP/2 does so only when the server says that it has not, and needs GetBody then.
		request.GetBody = nil
	}
}

// End notes what the attempt showed of the host.
func (v *Visit) End(a *Attempt, timedOut bool) {
	http2 := a.http2.Load() || a.Response != nil && a.Response.ProtoMajor == 2
	if v.host == nil && (http2 || a.Response != nil && v.Unknown()) {
		v.host = v.hosts.add(v.origin.Host)
	}
	if v.host == nil {
		return
	}
	if (http2 || a.Response != nil) && v.host.http2.Load() != http2 {
		v.host.http2.Store(http2)
	}
	switch {
	case !v.host.http2.Load():
	case timedOut:
		// If the host has answered since the attempt began, it is only slow. If the connection has been retired since, it is gone.
		v.host.generation.CompareAndSwap(v.generation, v.generation+1)
	case a.Response != nil:
		v.host.generation.Add(2)
	}
}

func (h *host) isSuspect() bool { return h.generation.Load()%2 == 1 }

func (h *Hosts) add(name string) *host {
	if h.count.Add(1) > maxHosts {
		h.byName.Clear()
		h.count.Store(1)
	}
	added, _ := h.byName.LoadOrStore(name, &host{retiring: make(chan struct{}, 1)})
	return added.(*host)
}

// retire takes the host's connection out of use at no cost to an attempt.
// It sends "OPTIONS *", which asks for nothing, and does not wait for the answer.
func (h *host) retire(attempt context.Context, base *http.Transport, origin *url.URL) {
	select {
	case h.retiring <- struct{}{}:
		defer func() { <-h.retiring }()
	case <-attempt.Done():
		return
	}
	if !h.isSuspect() {
		return
	}
	// The attempt's own context would show this request to the user's tracing.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	defer context.AfterFunc(attempt, cancel)()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders: cancel,
		// If net/http dials, the old connection is already gone.
		DNSStart:     func(httptrace.DNSStartInfo) { cancel() },
		ConnectStart: func(string, string) { cancel() },
	})
	request := &http.Request{
		Method: http.MethodOptions, URL: &url.URL{Scheme: origin.Scheme, Host: origin.Host, Path: "*"}, Header: http.Header{}, Close: true,
	}
	if response, err := base.RoundTrip(request.WithContext(ctx)); err == nil {
		response.Body.Close()
	}
	if attempt.Err() == nil {
		h.generation.Add(1)
	}
}
