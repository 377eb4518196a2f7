package harness_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// gatewayRig is a gateway on loopback, and the fixed address of the mock behind it.
type gatewayRig struct {
	*httptest.Server
	mock     string
	proxy    *httputil.ReverseProxy
	requests atomic.Int64
	source   string // the scenario's file name
}

// newGatewayRig serves with handle, or with a plain proxy if that is nil.
func newGatewayRig(t *testing.T, handle func(*gatewayRig, http.ResponseWriter, *http.Request)) *gatewayRig {
	g := &gatewayRig{source: "s.yaml", mock: scenariotest.SpareAddress(t)}
	g.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.requests.Add(1); handle == nil {
			g.proxy.ServeHTTP(w, r)
		} else {
			handle(g, w, r)
		}
	}))
	transport := &http.Transport{}
	g.proxy = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: g.mock}) },
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
	}
	g.Start()
	t.Cleanup(func() { g.Close(); transport.CloseIdleConnections() })
	return g
}

func (g *gatewayRig) try(t *testing.T, options harness.Options, text string) (*reports.Results, error) {
	text = strings.NewReplacer("$VIA", "via: '"+g.URL+"'", "$LISTEN", "listen: '"+g.mock+"'").Replace(text)
	scenario, err := scenarios.Parse(g.source, []byte(text), scenarios.Options{})
	require.NoError(t, err)
	return harness.Run(t.Context(), &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenario}}, options)
}

func (g *gatewayRig) run(t *testing.T, text string) *reports.Scenario {
	results, err := g.try(t, harness.Options{}, text)
	require.NoError(t, err)
	return &results.Scenarios[0]
}

// tryTwice sends a request on twice, and answers with the second answer.
func tryTwice(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	for _, answer := range []http.ResponseWriter{httptest.NewRecorder(), w} {
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		g.proxy.ServeHTTP(answer, r)
	}
}

const tenCallsVia = "load: {calls: 10}\nupstreams: {primary: {$LISTEN}}\npolicies: {p: [$VIA]}"

func TestGatewayMeetsTheSameFaultsInEveryRun(t *testing.T) {
	t.Parallel()
	s := newGatewayRig(t, nil).run(t, `
runs: 2
load: {calls: 60, rate: 1000/s, clients: 4, request: {stream: true, output_tokens: 3}}
upstreams: {primary: {$LISTEN, api_key: k, faults: {status: 503, probability: 40%}}}
policies:
  direct: [retry: {max_retries: 1, base_delay: 1ms}]
  gateway: [retry: {max_retries: 1, base_delay: 1ms}, $VIA]`)
	require.Empty(t, s.Problems)
	assert.Equal(t, s.Policy("direct").Outcomes, s.Policy("gateway").Outcomes)
	assert.Equal(t, s.Policy("direct").Answers, s.Policy("gateway").Answers)
	assert.Greater(t, s.Policy("gateway").Metrics["amplification"], metrics.Value(1.2))
	assert.True(t, s.Policy("gateway").Metrics["ttft_p50"].Known())
}

func TestGatewayIsCheckedBeforeAnyTraffic(t *testing.T) {
	g := newGatewayRig(t, nil)
	_, err := g.try(t, harness.Options{}, strings.Replace(tenCallsVia, "$LISTEN", "", 1))
	require.ErrorContains(t, err, "no upstream has an address for the gateway")
	_, err = g.try(t, harness.Options{Engine: scenarios.Sim}, tenCallsVia)
	require.ErrorContains(t, err, "cannot be simulated")
	g.URL = strings.Replace(g.URL, "http:", "https:", 1)
	_, err = g.try(t, harness.Options{}, tenCallsVia)
	require.ErrorContains(t, err, "cannot be reached")
	assert.Zero(t, g.requests.Load())

	g = newGatewayRig(t, nil)
	g.Close()
	_, err = g.try(t, harness.Options{}, tenCallsVia)
	require.ErrorContains(t, err, "s.yaml:3: policies.p: the gateway "+g.URL+" cannot be reached")
}

func TestGatewayThatStopsMakesTheRunInvalid(t *testing.T) {
	s := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		g.Listener.Close()
		w.Header().Set("Connection", "close")
		g.proxy.ServeHTTP(w, r)
	}).run(t, tenCallsVia)
	assert.False(t, s.Valid)
	assert.Contains(t, s.Problems[0], "stopped taking connections")
}

func TestGatewayThatAnswersByItselfIsPointedOut(t *testing.T) {
	t.Parallel()
	answer := func(_ *gatewayRig, w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }
	for _, calls := range []string{"10", "5000"} {
		g := newGatewayRig(t, answer)
		s := g.run(t, strings.Replace(tenCallsVia, "10", calls, 1))
		assert.False(t, s.Valid)
		assert.Contains(t, s.Problems[0], "the mock saw no attempt")
		assert.Less(t, g.requests.Load(), int64(25))
	}

	s := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		if g.requests.Load() > 7 {
			answer(g, w, r)
		} else {
			g.proxy.ServeHTTP(w, r)
		}
	}).run(t, tenCallsVia)
	assert.True(t, s.Valid)
	assert.Contains(t, wording.ScenarioWarnings(s)[0], "3 calls succeeded with no attempt at the mock")
}

func TestAttemptsAreMatchedByThePromptIfHeadersAreDropped(t *testing.T) {
	t.Parallel()
	s := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		clear(r.Header)
		tryTwice(g, w, r)
	}).run(t, strings.Replace(tenCallsVia, "$LISTEN", "$LISTEN, faults: {status: 503, first: 1}", 1))
	require.Empty(t, s.Problems)
	assert.Equal(t, metrics.Values{"ok": 10, "503": 10}, s.Policy("p").Answers)
	assert.Equal(t, metrics.Value(2), s.Policy("p").Metrics["amplification"])
}

func TestUnmatchedAttemptsGiveNoDataAndNoVerdict(t *testing.T) {
	t.Parallel()
	g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		clear(r.Header)
		r.Body = io.NopCloser(strings.NewReader(`{"model":"m","messages":[]}`))
		tryTwice(g, w, r)
	})
	s := g.run(t, tenCallsVia+"\nexpect: {p: [herd == 0, 'attempts(0s..5s) > 0']}")
	assert.True(t, s.Valid)
	assert.Contains(t, wording.ScenarioWarnings(s)[0], "20 attempts could not be matched")
	assert.Equal(t, metrics.Value(20), s.Policy("p").Metrics["attempts"])
	for _, name := range []metrics.Name{"amplification", "peak_retry_rps", "early_retries", "herd", "storm", "collapse"} {
		assert.False(t, s.Policy("p").Metrics[name].Known(), name)
	}
	assert.Len(t, s.ExpectationsThat(document.Failed), 2)
	for _, format := range []reports.Format{reports.Table, reports.Markdown, reports.HTML, reports.JSON} {
		var report strings.Builder
		require.NoError(t, reports.Write(&report, &reports.Results{Scenarios: []reports.Scenario{*s}}, format))
		assert.Contains(t, report.String(), "20 attempts could not be matched", format)
		assert.NotContains(t, report.String(), "NaN", format)
	}

	behind := g.run(t, strings.Replace(tenCallsVia, "primary:", "primary: {}, other:", 1)).Policy("p").Upstreams["other"]
	assert.Equal(t, metrics.Value(20), behind["attempts"])
	assert.False(t, behind["succeeded"].Known())

	s = g.run(t, strings.Replace(tenCallsVia, "$LISTEN", "$LISTEN, faults: {status: 503, first: 1}", 1))
	assert.False(t, s.Valid)
}

func TestCallsCountUnderTheUpstreamThatTheGatewayChose(t *testing.T) {
	t.Parallel()
	s := newGatewayRig(t, nil).run(t, strings.Replace(tenCallsVia, "primary:", "primary: {}, other:", 1))
	assert.Equal(t, metrics.Value(10), s.Policy("p").Upstreams["other"]["succeeded"])
	assert.Zero(t, s.Policy("p").Upstreams["primary"]["succeeded"])
}

func TestAttemptsOfAnEarlierRunAreNotMatchedToThisOne(t *testing.T) {
	t.Parallel()
	var first atomic.Pointer[http.Header]
	g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		first.CompareAndSwap(nil, &r.Header)
		r.Header.Set("X-Drover-Marks", first.Load().Get("X-Drover-Marks"))
		g.proxy.ServeHTTP(w, r)
	})
	assert.Empty(t, g.run(t, tenCallsVia).Problems)
	assert.Contains(t, g.run(t, tenCallsVia).Problems[0], "10 attempts could not be matched")
}

func TestRetriesAfterTheCallerHasLeftAreCounted(t *testing.T) {
	t.Parallel()
	s := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		stubborn, cancel := context.WithCancel(context.Background())
		defer cancel()
		tryTwice(g, w, r.WithContext(stubborn))
	}).run(t, "load: {calls: 1}\nupstreams: {primary: {$LISTEN, latency: 400ms}}\npolicies: {p: [timeout: 300ms, $VIA]}")
	require.Empty(t, s.Problems)
	assert.Equal(t, metrics.Values{"timeout": 1}, s.Policy("p").Outcomes)
	assert.Equal(t, metrics.Value(2), s.Policy("p").Metrics["amplification"])
}

func TestWhyARelayedAttemptWasLeftIsRecorded(t *testing.T) {
	t.Parallel()
	s := newGatewayRig(t, nil).run(t, `
drain: 900ms
load: {bursts: {at: 0, calls: 3}}
upstreams: {primary: {$LISTEN, faults: {kind: timeout, first: 1}}}
policies:
  hedged: [hedge: {after: 300ms}, $VIA]
  bounded: [timeout: 300ms, $VIA]
  first-token: [timeout: {total: 10s, first_token: 300ms}, $VIA]
  patient: [$VIA]`)
	require.Empty(t, s.Problems)
	assert.Equal(t, metrics.Values{"ok": 3, "cancelled": 3}, s.Policy("hedged").Answers)
	for policy, outcome := range map[string]string{"bounded": "timeout", "first-token": "timeout", "patient": "unfinished"} {
		assert.Equal(t, metrics.Values{metrics.Name(outcome): 3}, s.Policy(policy).Answers, policy)
		assert.Equal(t, metrics.Values{metrics.Name(outcome): 3}, s.Policy(policy).Outcomes, policy)
	}
}

func TestAnIdleConnectionIsDroppedBeforeTheGatewayWouldDropIt(t *testing.T) {
	t.Parallel()
	var used sync.Map
	s := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		if last, reused := used.Swap(r.RemoteAddr, time.Now()); reused && time.Since(last.(time.Time)) > time.Second {
			panic(http.ErrAbortHandler)
		}
		g.proxy.ServeHTTP(w, r)
	}).run(t, "load: {calls: 2, think: 1200ms}\nupstreams: {primary: {$LISTEN}}\npolicies: {p: [$VIA]}")
	assert.Equal(t, metrics.Values{"ok": 2}, s.Policy("p").Outcomes)
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	t.Parallel()
	elsewhere := newGatewayRig(t, nil)
	s := newGatewayRig(t, func(_ *gatewayRig, w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	}).run(t, tenCallsVia)
	assert.Equal(t, metrics.Values{"307": 10}, s.Policy("p").Outcomes)
	assert.False(t, s.Valid)
	assert.Zero(t, elsewhere.requests.Load())
}

// The unspecified address is not loopback as it is written, yet leads to this test's own gateway and nowhere else.
func TestOnlyTheFlagOpensTheGuardAndNoProxyIsUsed(t *testing.T) {
	proxy, g := newGatewayRig(t, nil), newGatewayRig(t, nil)
	t.Setenv("HTTP_PROXY", proxy.URL)
	g.URL = strings.Replace(g.URL, "127.0.0.1", "0.0.0.0", 1)
	_, err := g.try(t, harness.Options{}, tenCallsVia)
	require.ErrorContains(t, err, "pass --allow-remote")
	assert.Zero(t, g.requests.Load())

	_, err = g.try(t, harness.Options{AllowRemote: true}, tenCallsVia)
	require.NoError(t, err)
	assert.EqualValues(t, 10, g.requests.Load())
	assert.Zero(t, proxy.requests.Load())
}
