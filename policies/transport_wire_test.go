package policies_test

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/policies"
)

// wire is a real server on loopback, and the net/http transport that reaches it.
type wire struct {
	url                   string
	base                  *http.Transport
	requests, connections atomic.Int64
}

// newWire numbers requests from 1. Its test fails if a connection stays in use or a goroutine stays behind.
func newWire(t *testing.T, http2 bool, serve func(n int64, w http.ResponseWriter, r *http.Request)) *wire {
	others, line := goleak.IgnoreCurrent(), new(wire)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(line.requests.Add(1), w, r) }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			line.connections.Add(1)
		}
	}
	if server.EnableHTTP2 = http2; http2 {
		server.StartTLS()
	} else {
		server.Start()
	}
	line.url, line.base = server.URL, server.Client().Transport.(*http.Transport)
	t.Cleanup(func() {
		server.Close()
		goleak.VerifyNone(t, others)
	})
	return line
}

func (w *wire) under(t *testing.T, policy string) *policies.Transport {
	return transportOf(t, policy, policies.TransportConfig{Base: w.base})
}

func TestRetriesAndStreamsReuseOneConnection(t *testing.T) {
	line := newWire(t, false, func(n int64, w http.ResponseWriter, _ *http.Request) {
		if n%3 != 0 {
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, responsetest.WholeStream)
	})
	transport := line.under(t, "[retry: {base_delay: 1ms}, timeout: 1m]")
	for range 3 {
		assert.Equal(t, fetched{status: 200, body: responsetest.WholeStream}, fetch(transport, requestOf(t, "POST", line.url+"/v1/messages", streamBody)))
	}
	assert.EqualValues(t, 1, line.connections.Load())
}

func TestNetHTTPDoesNotResendABodyUnseen(t *testing.T) {
	line := newWire(t, false, func(n int64, _ http.ResponseWriter, _ *http.Request) {
		if n > 1 {
			panic(http.ErrAbortHandler)
		}
	})
	transport := line.under(t, "retry: {max_retries: 0}")
	send := func() fetched {
		request := requestOf(t, "POST", line.url, "order")
		request.Header.Set("Idempotency-Key", "1")
		return fetch(transport, request)
	}
	assert.Equal(t, 200, send().status)
	requireFailure(t, policies.Network, send().err)
	assert.EqualValues(t, 2, line.requests.Load())
}

func TestAnUnrepeatableBodySurvivesAConnectTimeout(t *testing.T) {
	line := newWire(t, false, func(_ int64, w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	var dials atomic.Int64
	line.base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if dials.Add(1) == 1 {
			<-t.Context().Done()
			return nil, net.ErrClosed
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	request := requestOf(t, "POST", line.url, "")
	reader, writer := io.Pipe()
	request.Body = reader
	go func() {
		_, err := io.WriteString(writer, "order")
		writer.CloseWithError(err)
	}()
	transport := line.under(t, "[retry: {base_delay: 1ms, max_retries: 50, multiplier: 1}, timeout: {connect: 50ms}]")
	assert.Equal(t, fetched{status: 200, body: "order"}, fetch(transport, request))
	assert.Greater(t, dials.Load(), int64(1))
}

func TestACompressedAnswerIsStillJudged(t *testing.T) {
	line := newWire(t, false, func(n int64, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		fmt.Fprint(zipped, []string{`{"error":{}}`, `{}`}[n-1])
		assert.NoError(t, zipped.Close())
	})
	request := requestOf(t, "POST", line.url+"/chat/completions", chatBody)
	request.Header.Set("Accept-Encoding", "gzip")
	assert.Equal(t, fetched{status: 200, body: "{}"}, fetch(line.under(t, "retry: {base_delay: 1ms}"), request))
}

func TestTheDeadlineBoundsABodyThatWasHandedOver(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		t.Run(fmt.Sprint("http2=", http2), func(t *testing.T) {
			line := newWire(t, http2, func(_ int64, w http.ResponseWriter, r *http.Request) {
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			})
			requireFailure(t, policies.TimedOut, fetch(line.under(t, "timeout: 200ms"), requestOf(t, "GET", line.url, "")).err)
		})
	}
}

func TestAnUpgradedConnectionOutlivesItsCall(t *testing.T) {
	line := newWire(t, false, func(_ int64, w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
			_, _ = io.Copy(conn, conn)
		}
	})
	request := requestOf(t, "GET", line.url, "")
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	response, err := line.under(t, "[timeout: 1m, retry]").RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	fmt.Fprintln(response.Body.(io.Writer), "hello")
	echo, err := bufio.NewReader(response.Body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "hello\n", echo)
}

// Each caller must get its own answer, whichever way its attempts fail or are abandoned.
func TestManyCallersAtOnce(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		for _, policy := range []string{"", ", hedge: {after: 1ms}"} {
			t.Run(fmt.Sprint("http2=", http2, policy), func(t *testing.T) {
				line := newWire(t, http2, serveEchoBadly)
				transport := line.under(t, "[timeout: 1m, retry: {base_delay: 1ms, multiplier: 1, max_retries: unlimited}"+policy+"]")
				var callers sync.WaitGroup
				for caller := range 8 {
					callers.Go(func() {
						for i := range 15 {
							callEcho(t, transport, line.url, fmt.Sprintf(`{"caller":%d,"i":%d,"stream":%t}`, caller, i, i%3 == 0), i%3 == 0)
						}
					})
				}
				callers.Wait()
			})
		}
	}
}

func serveEchoBadly(n int64, w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch {
	case n%5 == 0:
		w.WriteHeader(http.StatusServiceUnavailable)
	case n%7 == 0:
		panic(http.ErrAbortHandler)
	case r.URL.Query().Has("stream"):
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n%s", body, responsetest.Word)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	default:
		_, _ = w.Write(body)
	}
}

func callEcho(t *testing.T, transport http.RoundTripper, url, body string, stream bool) {
	url, want := url+"/chat/completions", body
	if stream {
		url, want = url+"?stream", "data: "+body
	}
	response, err := transport.RoundTrip(requestOf(t, "POST", url, body))
	if assert.NoError(t, err) {
		defer response.Body.Close()
		got, err := io.ReadAll(io.LimitReader(response.Body, int64(len(want))))
		assert.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}
