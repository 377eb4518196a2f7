package server_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// startProxy puts a proxy with the given keys in front of a real server.
func startProxy(t *testing.T, api mockupstream.API, keys string, handler http.HandlerFunc) (*rig, *httptest.Server) {
	service := httptest.NewServer(handler)
	t.Cleanup(service.Close)
	r := start(t, api, "proxy: '"+service.URL+"', "+keys)
	r.transport.DisableCompression = true
	return r, service
}

const realAnswer = `{"choices":[{"message":{"content":"real"}}],  "usage":{"prompt_tokens":1000,"completion_tokens":2000}}`

var realEvents = []string{
	": hello\r\n\r\n",
	`data: {"choices":[{"delta":{"content":"one"}}]}` + "\n\n",
	`data: {"choices":[{"delta":{"content":"two"}}]}` + "\r\n\r\n",
	`data: {"choices":[{"delta":{"content":"three"}}]}` + "\n\n",
	`data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n",
	"data: [DONE]\n\n",
}

func send(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

// realModel streams if it is asked to.
func realModel(w http.ResponseWriter, r *http.Request) {
	if body, _ := io.ReadAll(r.Body); !bytes.Contains(body, []byte(`"stream"`)) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, realAnswer)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range realEvents {
		send(w, event)
	}
}

func TestAProxyChangesNothingInARequestOrItsResponse(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("0123456789abcdef", 600_000)
	r, service := startProxy(t, mockupstream.OpenAI, "", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, _ := strconv.Atoi(r.Header.Get("Status"))
		w.Header()["Date"], w.Header()["Content-Type"], w.Header()["Set-Cookie"] = nil, nil, []string{"a=1", "b=2"}
		w.Header().Set("Location", "/elsewhere")
		w.Header().Set("Seen", fmt.Sprintf("%s %s %s %v %v %v %x", r.Method, r.Host, r.RequestURI, r.Header, r.Trailer, r.TransferEncoding, sha256.Sum256(body)))
		w.WriteHeader(status)
		_, _ = w.Write(body)
	})
	for _, c := range []struct {
		method, path, body, status string
		chunked                    bool
	}{
		{"POST", "/v1/chat/completions", realAnswer, "200", false},
		{"POST", "/v1/chat/completions", "not JSON", "400", false},
		{"GET", "/a%2Fb//c/../d?x=1;y=%zz", "", "302", false},
		{"HEAD", "/health", "", "200", false},
		{"DELETE", "/rows/1", "", "204", false},
		{"PROPFIND", "/", "<xml/>", "207", false},
		{"PUT", "/file", large, "201", false},
		{"PUT", "/file", large, "200", true},
		{"GET", "/odd", "", "799", false},
	} {
		ask := func(host string, header ...string) answer {
			header = append(header, "Status", c.status, "Authorization", "Bearer own", "Accept-Encoding", "br")
			request := r.request(t.Context(), c.method, c.path, strings.NewReader(c.body), header...)
			request.URL.Host, request.Host = host, ""
			if c.chunked {
				request.ContentLength, request.Trailer = -1, http.Header{"Sum": {"1"}}
			}
			return r.do(request)
		}
		want, got := ask(service.Listener.Addr().String()), ask(r.ports.Addresses()[0], "X-Drover-Call", "7", "X-Drover-Replica", "1")
		require.NoError(t, got.err, c.path)
		assert.Equal(t, []any{want.status, want.header}, []any{got.status, got.header}, c.path)
		assert.Equal(t, sha256.Sum256([]byte(want.body)), sha256.Sum256([]byte(got.body)), c.path)
		ended := <-r.ended
		assert.Equal(t, recorder.Answered, ended.Real.Forwarding, c.path)
		assert.Equal(t, want.status < 300, ended.Outcome == policies.OK, c.path)
	}
}

// The real server sends each byte only once the client has the one before, so any buffering would stop the test.
func TestAProxyPassesEachByteOnAsItComes(t *testing.T) {
	t.Parallel()
	events := strings.Join(realEvents, "")
	for _, c := range []struct{ header, value, body, trailer string }{
		{"Content-Type", "text/event-stream", events, "1"},
		{"Content-Type", "application/json", realAnswer, "1"},
		{"Content-Length", strconv.Itoa(len(realAnswer)), realAnswer, ""},
	} {
		received := make(chan struct{}, 1)
		r, _ := startProxy(t, mockupstream.OpenAI, "", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(c.header, c.value)
			for i := range c.body {
				send(w, c.body[i:i+1])
				<-received
			}
			w.Header().Set(http.TrailerPrefix+"Sum", "1")
		})
		response, err := r.transport.RoundTrip(r.attempt(t.Context(), streamed))
		require.NoError(t, err)
		got, err := io.ReadAll(io.TeeReader(response.Body, signal(received)))
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, c.body, string(got))
		assert.Equal(t, c.trailer, response.Trailer.Get("Sum"))
		ended := <-r.ended
		assert.Equal(t, []any{policies.OK, policies.OK, c.body == events}, []any{ended.Outcome, <-r.finished, ended.Real.Chunks > 0})
	}
}

// signal is told of each write.
type signal chan struct{}

func (s signal) Write(p []byte) (int, error) {
	s <- struct{}{}
	return len(p), nil
}

func TestAProxyCarriesBothDirectionsAtOnce(t *testing.T) {
	t.Parallel()
	r, _ := startProxy(t, mockupstream.Plain, "", func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		if r.Header.Get("Upgrade") == "" {
			assert.NoError(t, control.EnableFullDuplex())
			for lines := bufio.NewScanner(r.Body); lines.Scan(); {
				send(w, lines.Text())
			}
		} else if conn, _, err := control.Hijack(); assert.NoError(t, err) {
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
			_, _ = io.Copy(conn, conn)
		}
	})
	for _, c := range []struct{ head, ping string }{
		{"POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n\n\r\n", "5\r\nping\n\r\n"},
		{"GET / HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n", "ping"},
	} {
		conn, err := net.Dial("tcp", r.ports.Addresses()[0])
		require.NoError(t, err)
		reader := bufio.NewReader(conn)
		_, _ = io.WriteString(conn, c.head)
		response, err := http.ReadResponse(reader, nil)
		require.NoError(t, err)
		var echo io.Reader = response.Body
		if response.StatusCode == http.StatusSwitchingProtocols {
			echo = reader
		}
		_, _ = io.WriteString(conn, c.ping)
		got, err := io.ReadAll(io.LimitReader(echo, 4))
		require.NoError(t, err)
		assert.Equal(t, "ping", string(got))
		conn.Close()
		response.Body.Close()
		assert.NotEqual(t, recorder.NotForwarded, (<-r.ended).Real.Forwarding)
	}
}

func TestFaultsBreakTheRealResponse(t *testing.T) {
	t.Parallel()
	firstTwo, half := strings.Join(realEvents[:3], ""), realAnswer[:len(realAnswer)/2]
	for _, c := range []struct {
		api                    mockupstream.API
		fault, ask, start, end string
		broken                 bool
		outcome                policies.Outcome
	}{
		{mockupstream.OpenAI, "kind: truncate, after: 2", streamed, firstTwo, "", false, policies.Network},
		{mockupstream.OpenAI, "kind: truncate", streamed, realEvents[0], "", false, policies.Network},
		{mockupstream.OpenAI, "kind: truncate, after: 99", streamed, strings.Join(realEvents[:4], ""), "", false, policies.Network},
		{mockupstream.Plain, "kind: truncate, after: 2", streamed, firstTwo, "", true, policies.Network},
		{mockupstream.OpenAI, "kind: stream_error, after: 2", streamed, firstTwo, `data: {"error"`, false, 500},
		{mockupstream.Plain, "kind: stream_error, after: 2", streamed, firstTwo, `data: {"error"`, true, policies.Network},
		{mockupstream.OpenAI, "kind: error_body", streamed, "", `{"error"`, false, 500},
		{mockupstream.OpenAI, "kind: malformed", streamed, "{", "", false, policies.Network},
		{mockupstream.OpenAI, "kind: truncate", question, half, "", true, policies.Network},
		{mockupstream.OpenAI, "kind: malformed", question, half, "", false, policies.Network},
		{mockupstream.OpenAI, "kind: stream_error", question, "", `{"error"`, false, 500},
	} {
		r, _ := startProxy(t, c.api, "faults: [{"+c.fault+"}]", realModel)
		got := r.post(c.ask)
		rest, found := strings.CutPrefix(got.body, c.start)
		assert.True(t, found && strings.HasPrefix(rest, c.end) && (rest == "") == (c.end == ""), "%s: %q", c.fault, got.body)
		ended := <-r.ended
		assert.Equal(t, []any{200, c.broken, c.outcome, c.outcome, recorder.Broken},
			[]any{got.status, got.err != nil, ended.Outcome, <-r.finished, ended.Real.Forwarding}, c.fault)
	}
}

func TestAStalledRealStreamSendsOnlyKeepAlives(t *testing.T) {
	t.Parallel()
	r, _ := startProxy(t, mockupstream.OpenAI, "faults: [{kind: stall, after: 1}]", realModel)
	response, err := r.transport.RoundTrip(r.attempt(t.Context(), streamed))
	require.NoError(t, err)
	want := realEvents[0] + realEvents[1] + ":"
	got, _ := io.ReadAll(io.LimitReader(response.Body, int64(len(want))))
	response.Body.Close()
	assert.Equal(t, want, string(got))
	assert.Equal(t, []policies.Outcome{policies.TimedOut, policies.TimedOut}, []policies.Outcome{(<-r.ended).Outcome, <-r.finished})
}

func TestWhatAFaultOrALimitRefusesIsNotForwarded(t *testing.T) {
	t.Parallel()
	var forwarded atomic.Int64
	count := func(w http.ResponseWriter, r *http.Request) { forwarded.Add(1); realModel(w, r) }
	large := strings.Repeat(" ", 2<<20)

	r, _ := startProxy(t, mockupstream.OpenAI, "faults: [{status: 503}]", count)
	assert.Equal(t, []int{503, 503}, []int{r.post(question).status, r.post(large).status})

	r, _ = startProxy(t, mockupstream.OpenAI, "faults: [{kind: timeout}]", count)
	ctx, leave := context.WithCancel(t.Context())
	go func() { <-r.arrived; leave() }()
	require.Error(t, r.do(r.attempt(ctx, large)).err)
	assert.Equal(t, policies.TimedOut, (<-r.ended).Outcome)
	assert.Zero(t, forwarded.Load())

	limited, _ := startProxy(t, mockupstream.OpenAI, "rate_limit: {rate: 1/h}, price: 1000", count)
	first, second := limited.post(question), limited.post(question)
	assert.Equal(t, []any{realAnswer, "0", 429}, []any{first.body, first.header.Get("X-Ratelimit-Remaining-Requests"), second.status})
	assert.InDelta(t, 3, (<-limited.ended).Cost, 1e-9, "the real usage is charged")
	assert.EqualValues(t, 1, forwarded.Load())
}

func TestAProxyChargesForTheModelThatThePathNames(t *testing.T) {
	t.Parallel()
	r, _ := startProxy(t, mockupstream.OpenAI, "price: {large: 1000, default: 0}", realModel)
	r.do(r.request(t.Context(), http.MethodPost, "/openai/deployments/large/chat/completions", strings.NewReader(`{"messages":[]}`)))
	assert.InDelta(t, 3, (<-r.ended).Cost, 1e-9)
}

func TestARealFailureIsPassedOnAndNeverResent(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	r, _ := startProxy(t, mockupstream.Plain, "", func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path == "/half" {
			send(w, "half")
		}
		if r.URL.Path != "/" {
			panic(http.ErrAbortHandler)
		}
	})
	r.transport.DisableKeepAlives = true
	for _, path := range []string{"/", "/none", "/", "/half"} {
		got, ended := r.get(path), <-r.ended
		assert.Equal(t, []any{path != "/", path != "/", recorder.Answered}, []any{got.err != nil, ended.Outcome == policies.Network, ended.Real.Forwarding}, path)
	}
	assert.EqualValues(t, 4, requests.Load())
}

func TestACallerThatLeavesCancelsTheRealRequestAndFreesItsWorker(t *testing.T) {
	t.Parallel()
	working, cancelled := make(chan struct{}), make(chan struct{})
	r, _ := startProxy(t, mockupstream.Plain, "capacity: {workers: 1, queue: 0}", func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			close(working)
			<-r.Context().Done()
			close(cancelled)
		}
	})
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	go r.do(r.request(ctx, http.MethodGet, "/slow", nil))
	<-working
	assert.Equal(t, 503, r.get("/").status)
	<-r.ended
	leave()
	<-cancelled
	ended := <-r.ended
	assert.Equal(t, []any{policies.TimedOut, recorder.Forwarded}, []any{ended.Outcome, ended.Real.Forwarding})
	assert.Equal(t, 200, r.get("/").status)
}

func TestAStalledWholeResponseNeverComes(t *testing.T) {
	t.Parallel()
	answered := make(chan struct{})
	r, _ := startProxy(t, mockupstream.OpenAI, "faults: [{kind: stall}]", func(w http.ResponseWriter, r *http.Request) {
		realModel(w, r)
		close(answered)
	})
	ctx, leave := context.WithCancel(t.Context())
	go func() { <-answered; time.AfterFunc(50*time.Millisecond, leave) }()
	assert.Zero(t, r.do(r.attempt(ctx, question)).status)
	assert.Equal(t, []policies.Outcome{policies.TimedOut, policies.TimedOut}, []policies.Outcome{(<-r.ended).Outcome, <-r.finished})
}

func TestClosingEndsAProxiedRequestWhoseBodyWasNeverRead(t *testing.T) {
	t.Parallel()
	r, _ := startProxy(t, mockupstream.Plain, "latency: 1h", realModel)
	conn, err := net.Dial("tcp", r.ports.Addresses()[0])
	require.NoError(t, err)
	defer conn.Close()
	_, _ = io.WriteString(conn, "PUT / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n")
	<-r.arrived
	r.ports.Close()
	assert.Equal(t, recorder.NotForwarded, (<-r.ended).Real.Forwarding)
}
