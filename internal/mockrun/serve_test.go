package mockrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/drover/drover/reports/document"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Only the choice of addresses runs here, so nothing is bound whatever it decides.
func TestOtherAddressesNeedAllowRemote(t *testing.T) {
	addresses := func(keys string, options Options) ([]string, error) {
		upstreams, err := (&Mock{scenario: parse(t, "upstreams: {backup: {}, primary: {"+keys+"}}"), options: options}).addressed()
		if err != nil {
			return nil, err
		}
		return []string{upstreams[0].Value.Listen, upstreams[1].Value.Listen}, nil
	}
	for _, remote := range []string{":8080", "0.0.0.0:8080", "[::]:8080", "192.0.2.1:8080", "example.invalid:8080"} {
		_, err := addresses("", Options{Listen: remote})
		assert.ErrorContains(t, err, "--allow-remote")
		_, err = addresses(fmt.Sprintf("listen: %q", remote), Options{})
		assert.ErrorContains(t, err, "--allow-remote")
		chosen, err := addresses("", Options{Listen: remote, AllowRemote: true})
		assert.NoError(t, err)
		assert.Equal(t, []string{"", remote}, chosen)
	}
	chosen, err := addresses("listen: '0.0.0.0:1'", Options{Listen: "localhost:2"})
	assert.NoError(t, err)
	assert.Equal(t, []string{"", "localhost:2"}, chosen)
	_, err = addresses("", Options{Listen: "8080", AllowRemote: true})
	assert.ErrorContains(t, err, "write it like")
}

func TestAPortInUseIsAnError(t *testing.T) {
	taken := strings.TrimPrefix(serve(t, upstream(""), DefaultLimits).URL(), "http://")
	_, err := Start(parse(t, "upstreams: {backup: {}, primary: {}}"), Options{Listen: taken}, DefaultLimits)
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
}

func TestTheTimelineStartsAtTheFirstAttempt(t *testing.T) {
	results := observe(t, upstream("faults: [{status: 503, from: 1s, until: 2s}]"), func(v virtual) {
		time.Sleep(time.Hour)
		for i, want := range []int{200, 503, 200} {
			assert.Equal(t, want, v.send(fmt.Sprint(i)))
			time.Sleep(time.Second)
		}
		time.Sleep(time.Hour)
	})
	s := results.Scenarios[0]
	assert.Equal(t, []string{document.Mock, "client"}, []string{s.Engine, s.Policies[0].Name})
	assert.InDelta(t, 2, s.Duration, 0.01)
	assert.Equal(t, []document.Window{{Upstream: "primary", Label: "503", From: 1, Until: 2}}, s.Windows)
}

func TestARefuseFaultShutsThePortAndReopensIt(t *testing.T) {
	l := serve(t, "upstreams: {primary: {}, backup: {}}", DefaultLimits)
	setFaults := func(faults string) {
		request := l.request(http.MethodPut, "/drover/faults?upstream=primary", faults)
		request.URL.Host = l.ports.Addresses()[1]
		status, _, err := l.try(request)
		require.NoError(t, err)
		require.Equal(t, http.StatusNoContent, status)
	}
	idle := l.dial()
	fmt.Fprint(idle, "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
	_, err := idle.Read(make([]byte, 1))
	require.NoError(t, err)

	setFaults("[{kind: refuse}]")
	_, err = io.ReadAll(idle)
	assert.NoError(t, err, "an idle connection is closed")
	_, err = l.attempt()
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	setFaults("[]")
	assert.Equal(t, http.StatusOK, l.status())

	setFaults("[{kind: refuse, until: 50ms}]")
	eventually(t, func() bool { status, _ := l.attempt(); return status == http.StatusOK })
	results := l.results()
	assert.True(t, results.Passed)
	assertNoData(t, results, whyShut, matched...)
}

func TestARefuseWindowWaitsForTheFirstAttempt(t *testing.T) {
	l := serve(t, upstream("faults: [{kind: refuse, until: 1h}]"), DefaultLimits)
	_, err := l.attempt()
	assert.Error(t, err)
	assert.NotErrorIs(t, err, syscall.ECONNREFUSED)
	eventually(t, func() bool { _, err := l.attempt(); return errors.Is(err, syscall.ECONNREFUSED) })
}

func TestARefuseFaultThatSparesSomeAttemptsKeepsThePortOpen(t *testing.T) {
	for _, faults := range []string{"{kind: refuse, first: 1}", "{status: 503, probability: 1%}, {kind: refuse}"} {
		l := serve(t, upstream("faults: ["+faults+"]"), DefaultLimits)
		_, err := l.attempt()
		assert.ErrorIs(t, err, syscall.ECONNRESET)
		assertFigures(t, l.results(), figures{"calls": 1, "outcome(network)": 1})
	}
}

func TestStoppingEndsTheCallsThatHang(t *testing.T) {
	l := serve(t, upstream("faults: [{kind: timeout}]"), DefaultLimits)
	failed := make(chan error)
	go func() { _, err := l.attempt(); failed <- err }()
	eventually(t, func() bool { return l.Counts().Upstreams["primary"].InFlight == 1 })
	assertFigures(t, l.results(), figures{"calls": 1, "outcome(unfinished)": 1})
	assert.Error(t, <-failed)
}

func (l served) dial() net.Conn {
	conn, err := net.Dial("tcp", l.ports.Addresses()[0])
	require.NoError(l.t, err)
	l.t.Cleanup(func() { conn.Close() })
	require.NoError(l.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

const requestHead = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n"

func TestSlowRequestsAreCutOff(t *testing.T) {
	within := DefaultLimits
	within.Header, within.Request = 50*time.Millisecond, 50*time.Millisecond
	l := serve(t, upstream(""), within)
	for _, sent := range []string{"", requestHead, requestHead + "Content-Length: 100\r\n\r\n{"} {
		conn := l.dial()
		fmt.Fprint(conn, sent)
		answer, err := io.ReadAll(conn)
		assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.NotContains(t, string(answer), "200 OK")
	}
	assert.Zero(t, l.Counts().Attempts)
}

func TestTheLimitOnARequestsTimeDoesNotCutASlowAnswer(t *testing.T) {
	t.Parallel()
	within := DefaultLimits
	within.Request = time.Second
	assert.Equal(t, http.StatusOK, serve(t, upstream("latency: 1200ms"), within).status())
}

func TestPastALimitRequestsAreTurnedAwayAndTheRunIsInvalid(t *testing.T) {
	assertInvalid := func(l served, why string) {
		s := l.results().Scenarios[0]
		assert.False(t, s.Valid)
		assert.Contains(t, s.Problems[0], why)
	}
	within := DefaultLimits
	within.Connections = 1
	l := serve(t, upstream(""), within)
	first := l.dial()
	_, err := l.attempt()
	assert.Error(t, err)
	first.Close()
	eventually(t, func() bool { status, _ := l.attempt(); return status == http.StatusOK })
	assertInvalid(l, "connections were already open")

	within = DefaultLimits
	within.BodyBytes = 50 << 10
	l = serve(t, upstream(""), within)
	for _, c := range []struct{ size, status int }{{40 << 10, 200}, {40 << 10, 200}, {100 << 10, 503}, {40 << 10, 200}} {
		status, _ := l.do(http.MethodPost, "/v1/chat/completions", question(strings.Repeat("x", c.size)))
		assert.Equal(t, c.status, status)
	}
	assertInvalid(l, "request bodies")

	within = DefaultLimits
	within.HeldAttempts = 1
	l = serve(t, upstream("latency: 1h"), within)
	ctx, cancel := context.WithCancel(t.Context())
	go l.try(l.request(http.MethodPost, "/v1/chat/completions", question("abandoned")).WithContext(ctx)) //nolint:errcheck // it is cancelled
	eventually(t, func() bool { return l.held.Load() == 1 })
	cancel()
	assert.Equal(t, http.StatusServiceUnavailable, l.status())
	assertInvalid(l, "already held")
}

func TestEnvironPointsTheSDKsAtTheMock(t *testing.T) {
	environ := func(l served, more ...string) map[string]string {
		values := map[string]string{}
		for _, variable := range l.Environ(append(more, "OPENAI_API_KEY=real", "ANTHROPIC_API_KEY=real", "ANTHROPIC_AUTH_TOKEN=real", "no_proxy=intranet", "KEPT=1")) {
			name, value, _ := strings.Cut(variable, "=")
			values[name] = value
		}
		return values
	}
	l := serve(t, "upstreams: {gpt: {api: responses, api_key: stated}, claude: {api: anthropic}, primary: {api: plain}}", DefaultLimits)
	served := l.Upstreams()
	assert.Equal(t, []string{"primary", "gpt", "claude"}, []string{served[0].Name, served[1].Name, served[2].Name})
	assert.Equal(t, map[string]string{
		"DROVER_URL": served[0].URL, "OPENAI_BASE_URL": served[1].URL + "/v1", "OPENAI_API_BASE": served[1].URL + "/v1", "ANTHROPIC_BASE_URL": served[2].URL,
		"OPENAI_API_KEY": "stated", "ANTHROPIC_API_KEY": standInKey, "KEPT": "1",
		"NO_PROXY": "127.0.0.1,localhost,intranet", "no_proxy": "127.0.0.1,localhost,intranet",
	}, environ(l))

	l = serve(t, upstream(""), DefaultLimits)
	assert.Equal(t, l.URL(), environ(l)["ANTHROPIC_BASE_URL"], "no SDK is left to reach its real API")

	azure := environ(l, "AZURE_OPENAI_ENDPOINT=real", "AZURE_OPENAI_AD_TOKEN=real")
	assert.Equal(t, []string{l.URL(), standInKey, ""}, []string{azure["AZURE_OPENAI_ENDPOINT"], azure["AZURE_OPENAI_API_KEY"], azure["AZURE_OPENAI_AD_TOKEN"]})
}

func BenchmarkPlainAnswer(b *testing.B) {
	handler := newVirtual(b, upstream("")).session.Load().server.Handler(0)
	text := question("hello")
	body, response := strings.NewReader(text), httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodPost, "/v1/chat/completions", body)
	response.Body = nil
	b.ReportAllocs()
	for b.Loop() {
		body.Reset(text)
		handler.ServeHTTP(response, request)
	}
}

func TestTheResponsesToOneCallHaveIDsOfTheirOwn(t *testing.T) {
	mock := serve(t, upstream(""), DefaultLimits)
	id := func() string {
		_, body := mock.do(http.MethodPost, "/v1/chat/completions", question("a"), "X-Drover-Call", "1")
		id, _, _ := strings.Cut(body, ",")
		return id
	}
	first, second := id(), id()
	assert.Contains(t, first, "chatcmpl-")
	assert.NotEqual(t, first, second)
}
