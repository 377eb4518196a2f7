package policies_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/policies"
)

// memoryNetwork joins an HTTP/2 client and server with no socket, so that they can run on synctest's clock.
type memoryNetwork struct {
	accepted chan net.Conn
	base     *http.Transport

	mu     sync.Mutex
	dialed []*lossyConn
}

// lossyConn can lose all that is written to it. A test may write frames of its own to peer.
type lossyConn struct {
	net.Conn
	peer net.Conn

	mu     sync.Mutex
	silent bool
}

func (c *lossyConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	silent := c.silent
	c.mu.Unlock()
	if silent {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *lossyConn) silence() {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.silent = true
}

func newMemoryNetwork(t *testing.T, serve http.HandlerFunc) *memoryNetwork {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	network := &memoryNetwork{accepted: make(chan net.Conn, 1)}
	network.base = &http.Transport{Protocols: &protocols, DialContext: network.dial}
	server := &http.Server{Protocols: &protocols, Handler: serve}
	go func() { assert.ErrorIs(t, server.Serve(network), http.ErrServerClosed) }()
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return network
}

func (n *memoryNetwork) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	conn := &lossyConn{Conn: client, peer: server}
	n.accepted <- server
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialed = append(n.dialed, conn)
	return conn, nil
}

func (n *memoryNetwork) Accept() (net.Conn, error) {
	if conn, ok := <-n.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (n *memoryNetwork) Close() error {
	close(n.accepted)
	return nil
}

func (*memoryNetwork) Addr() net.Addr { return new(net.TCPAddr) }

func (n *memoryNetwork) under(t *testing.T, policy string) *policies.Transport {
	return transportOf(t, policy, policies.TransportConfig{Base: n.base})
}

func answerEmpty(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }

func TestRetriesLeaveASilentHTTP2Connection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := newMemoryNetwork(t, answerEmpty)
		transport := network.under(t, "[retry: {max_retries: 1, base_delay: 0}, timeout: 5s]")
		require.NoError(t, chat(t, transport).err)
		network.dialed[0].silence()
		var group sync.WaitGroup
		for range 5 {
			group.Go(func() { assert.Equal(t, fetched{status: 200, body: "{}"}, chat(t, transport)) })
			time.Sleep(100 * time.Millisecond)
		}
		group.Wait()
		assert.Len(t, network.dialed, 2)
	})
}

// countingWrapper stands for a user's own RoundTripper.
type countingWrapper struct {
	http.RoundTripper
	methods []string
}

func (w *countingWrapper) RoundTrip(request *http.Request) (*http.Response, error) {
	w.methods = append(w.methods, request.Method)
	return w.RoundTripper.RoundTrip(request)
}

func TestAWrappedBaseLeavesASilentConnectionAndSeesOnlyItsUsersRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := newMemoryNetwork(t, answerEmpty)
		wrapper := &countingWrapper{RoundTripper: network.base}
		transport := transportOf(t, "[retry: {max_retries: 2, base_delay: 0}, timeout: 5s]", policies.TransportConfig{Base: wrapper})
		require.NoError(t, chat(t, transport).err)
		network.dialed[0].silence()
		for range 3 {
			assert.Equal(t, fetched{status: 200, body: "{}"}, chat(t, transport))
		}
		assert.Equal(t, slices.Repeat([]string{"POST"}, 6), wrapper.methods)
		assert.Len(t, network.dialed, 2)
	})
}

func TestATimeoutKeepsAnHTTP2ConnectionThatStillAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := newMemoryNetwork(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "hang" {
				<-r.Context().Done()
			}
			answerEmpty(w, r)
		})
		transport := network.under(t, "timeout: 5s")
		require.NoError(t, chat(t, transport).err)
		for range 3 {
			time.AfterFunc(time.Second, func() { assert.NoError(t, chat(t, transport).err) })
			requireFailure(t, policies.TimedOut, fetch(transport, requestOf(t, "GET", chatURL+"?hang", "")).err)
		}
		assert.Len(t, network.dialed, 1)
	})
}

func TestAnHTTP2ConnectionThatNeverAnsweredIsLeftToo(t *testing.T) {
	var dead atomic.Value
	line := newWire(t, true, func(_ int64, w http.ResponseWriter, r *http.Request) {
		dead.CompareAndSwap(nil, r.RemoteAddr)
		if dead.Load() == r.RemoteAddr {
			<-r.Context().Done()
		}
		answerEmpty(w, r)
	})
	transport := line.under(t, "[retry: {max_retries: 30, base_delay: 0}, timeout: 200ms]")
	assert.Equal(t, fetched{status: 200, body: "{}"}, fetch(transport, requestOf(t, "GET", line.url, "")))
}

func TestATimeoutLeavesOtherHTTP2RequestsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := newMemoryNetwork(t, func(w http.ResponseWriter, r *http.Request) {
			assert.NotEqual(t, http.MethodOptions, r.Method)
			if wait, err := time.ParseDuration(r.URL.RawQuery); err == nil {
				select {
				case <-time.After(wait):
				case <-r.Context().Done():
				}
			}
			answerEmpty(w, r)
		})
		transport := network.under(t, "[retry: {max_retries: 2, base_delay: 0}, timeout: 5s]")
		require.NoError(t, chat(t, transport).err)
		var group sync.WaitGroup
		group.Go(func() { assert.NoError(t, fetch(network.base, requestOf(t, "GET", chatURL+"?1m", "")).err) })
		requireFailure(t, policies.TimedOut, fetch(transport, requestOf(t, "GET", chatURL+"?1h", "")).err)
		group.Wait()
	})
}

func TestHTTP2StillResendsWhatTheServerDidNotTake(t *testing.T) {
	for name, frame := range map[string]string{
		"GOAWAY after stream 1": "\x00\x00\x08\x07\x00\x00\x00\x00\x00" + "\x00\x00\x00\x01\x00\x00\x00\x00",
		"stream 3 refused":      "\x00\x00\x04\x03\x00\x00\x00\x00\x03" + "\x00\x00\x00\x07",
	} {
		synctest.Test(t, func(t *testing.T) {
			bodies := make(chan string, 3)
			network := newMemoryNetwork(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if len(bodies) == 1 {
					bodies <- string(body)
					<-r.Context().Done()
					return
				}
				bodies <- string(body)
				answerEmpty(w, r)
			})
			transport := network.under(t, "[]")
			require.NoError(t, chat(t, transport).err)
			peer := network.dialed[0].peer
			time.AfterFunc(time.Second, func() {
				_, err := io.WriteString(peer, frame)
				assert.NoError(t, err)
			})
			request := requestOf(t, "POST", chatURL, chatBody)
			request.Header.Set("Idempotency-Key", "1")
			assert.Equal(t, fetched{status: 200, body: "{}"}, fetch(transport, request), name)
			assert.Equal(t, []string{chatBody, chatBody, chatBody}, []string{<-bodies, <-bodies, <-bodies})
		})
	}
}

func TestATimeoutIsOnlyATimeoutAndSaysWhich(t *testing.T) {
	for _, c := range []struct {
		policy, method, body, sent string
		want                       policies.TimeoutKind
	}{
		{"timeout: 1s", "POST", chatBody, "", policies.TotalTimeout},
		{"timeout: 1s", "GET", "", responsetest.Word, policies.TotalTimeout},
		{"[hedge: {after: 1s}, timeout: {first_token: 2s}]", "POST", streamBody, responsetest.Role, policies.FirstTokenTimeout},
		{"timeout: {first_token: 2s, idle: 1s}", "POST", streamBody, responsetest.Word, policies.IdleTimeout},
		{"timeout: {idle: 1s}", "POST", streamBody, "", policies.IdleTimeout},
		{"hedge: {after: 1s}", "POST", streamBody, responsetest.Word, policies.ContextTimeout},
		{"timeout: 1h", "GET", "", responsetest.Word, policies.ContextTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			network := newMemoryNetwork(t, func(w http.ResponseWriter, r *http.Request) {
				if c.sent != "" {
					w.Header().Set("Content-Type", "text/event-stream")
					fmt.Fprint(w, c.sent)
					assert.NoError(t, http.NewResponseController(w).Flush())
				}
				<-r.Context().Done()
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := fetch(network.under(t, c.policy), requestOf(t, c.method, chatURL, c.body).WithContext(ctx)).err
			assert.Equal(t, c.want, requireFailure(t, policies.TimedOut, err).Expired, c)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.NotErrorIs(t, err, context.Canceled)
			assert.ErrorContains(t, err, string(c.want))
		})
	}
}

func TestAConnectTimeoutSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		base := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			<-t.Context().Done()
			return nil, net.ErrClosed
		}}
		transport := transportOf(t, "timeout: {connect: 1s, total: 9s}", policies.TransportConfig{Base: base})
		assert.Equal(t, policies.ConnectTimeout, requireFailure(t, policies.TimedOut, chat(t, transport).err).Expired)
	})
}

func TestARetryCarriesTheRequestsTrailers(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		line := newWire(t, http2, func(n int64, w http.ResponseWriter, r *http.Request) {
			_, err := io.Copy(io.Discard, r.Body)
			assert.NoError(t, err)
			assert.Equal(t, "abc", r.Trailer.Get("Checksum"))
			if n == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})
		request := requestOf(t, "PUT", line.url, strings.Repeat("x", 10))
		request.Trailer = http.Header{"Checksum": {"abc"}}
		assert.Equal(t, fetched{status: 200}, fetch(line.under(t, "retry: {base_delay: 0}"), request))
	}
}
