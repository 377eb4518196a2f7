package harness_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// newRealService answers with a page of text, and fails every fourth request.
func newRealService(t *testing.T) *gatewayRig {
	return newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, _ *http.Request) {
		if g.requests.Load()%4 == 0 {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = io.WriteString(w, "<p>hunter2</p>")
	})
}

func TestRealFailuresAreCountedApartAndCanBeSimulated(t *testing.T) {
	t.Parallel()
	g := newRealService(t)
	results, err := g.try(t, harness.Options{}, `
load: {calls: 20, clients: 1}
upstreams: {primary: {api: plain, proxy: '`+g.URL+`', faults: [{status: 503, first: 1}]}}
policies: {p: [retry: {max_retries: 1, base_delay: 1ms}]}`)
	require.NoError(t, err)
	policy := results.Scenarios[0].Policy("p")
	proxied := policy.Proxied["primary"]
	assert.Equal(t, metrics.Values{"ok": 15, "502": 5}, policy.Outcomes)
	assert.Equal(t, []any{int64(20), int64(20), map[string]int64{"502": 5}, int64(15)}, []any{proxied.Injected, proxied.Forwarded, proxied.Failures, proxied.Whole.Total()})
	assert.Empty(t, policy.Noise.Seeds, "the simulator does not know the real service")
	assert.NotContains(t, jsonOf(t, results), "hunter2")

	var report strings.Builder
	require.NoError(t, reports.Write(&report, results, reports.Table))
	lines := regexp.MustCompile(`(?m)^ *latency: .*\n *faults:\n.*`).FindString(report.String())
	require.Regexp(t, `{status: 502, delay: \S+, probability: 25%}`, lines, report.String())
	results, err = g.try(t, harness.Options{Engine: scenarios.Sim},
		"load: {calls: 2000, clients: 1}\npolicies: {p: []}\nupstreams:\n primary:\n  "+strings.ReplaceAll(lines, "\n", "\n  "))
	require.NoError(t, err)
	assert.InDelta(t, 0.75, float64(results.Scenarios[0].Policy("p").Metrics["success_rate"]), 0.03)
}

func TestARealServiceThatFailsEveryRequestIsNoModel(t *testing.T) {
	t.Parallel()
	g := newGatewayRig(t, func(_ *gatewayRig, w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) })
	results, err := g.try(t, harness.Options{}, "load: {calls: 3}\nupstreams: {primary: {api: plain, proxy: '"+g.URL+"'}}\npolicies: {p: []}")
	require.NoError(t, err)
	var report strings.Builder
	require.NoError(t, reports.Write(&report, results, reports.Table))
	assert.Contains(t, report.String(), "load.targets")
	assert.NotContains(t, report.String(), "To simulate it")
}

func TestTheLimitOnForwardingHoldsOverAllRunsAndBlamesNoPolicy(t *testing.T) {
	t.Parallel()
	for limit, valid := range map[int64]bool{7: false, 20: true} {
		g := newRealService(t)
		results, err := g.try(t, harness.Options{AllowRemote: true, MaxForwarded: limit}, `
runs: 2
load: {calls: 5, clients: 1}
upstreams: {primary: {api: plain, proxy: '`+g.URL+`'}}
policies: {a: [], b: []}`)
		require.NoError(t, err)
		s := &results.Scenarios[0]
		assert.Equal(t, []any{limit, valid}, []any{g.requests.Load(), s.Valid})
		assert.Equal(t, !valid, strings.Contains(strings.Join(s.Problems, ""), "--max-forwarded 7 was reached"))
	}
}

func TestAProxyThatMayNotRunIsRefusedBeforeAnyRequest(t *testing.T) {
	g, stopped := newRealService(t), newRealService(t)
	stopped.Close()
	for _, c := range []struct {
		url     string
		options harness.Options
		want    string
	}{
		// This check comes before the probe, whose dialer also refuses the name without looking it up.
		{"http://service.invalid", harness.Options{MaxForwarded: 5}, `: the host "service.invalid" is not loopback`},
		{g.URL, harness.Options{AllowRemote: true}, "as in --max-forwarded 1000"},
		{g.URL, harness.Options{Engine: scenarios.Sim}, "cannot be simulated; measure it"},
		{g.URL, harness.Options{Engine: scenarios.Both}, "cannot be simulated; measure it"},
		{stopped.URL, harness.Options{}, "start it first"},
	} {
		_, err := g.try(t, c.options, "load: {calls: 1}\nupstreams: {primary: {proxy: '"+c.url+"'}}\npolicies: {p: []}")
		require.ErrorContains(t, err, c.want)
		assert.Contains(t, err.Error(), "s.yaml:2")
	}
	assert.Zero(t, g.requests.Load())
}

func TestABadProxyIsRefusedWithoutShowingItsCredentials(t *testing.T) {
	for keys, want := range map[string]string{
		"proxy: 'http://me:hunter2@127.0.0.1'":         "holds credentials",
		"proxy: 'http://hunter2@127.0.0.1'":            "holds credentials",
		"proxy: 'me:hunter2@127.0.0.1'":                "not a base URL",
		"proxy: 'http://127.0.0.1/?token=hunter2'":     "has a query",
		"proxy: '127.0.0.1:8000'":                      "not a base URL",
		"proxy: 'http://127.0.0.1', token_delay: 10ms": "does not go with proxy",
	} {
		_, err := scenarios.Parse("s.yaml", []byte("upstreams: {primary: {"+keys+"}}"), scenarios.Options{Serving: true})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAStepMayCallARealService(t *testing.T) {
	t.Parallel()
	g := newRealService(t)
	s := g.run(t, `
load: {calls: 8, clients: 1}
upstreams: {primary: {steps: [db]}, db: {api: plain, proxy: '`+g.URL+`'}}
policies: {p: []}`)
	assert.Equal(t, metrics.Value(6), s.Policy("p").Outcomes["ok"])
	assert.Equal(t, map[string]int64{"502": 2}, s.Policy("p").Proxied["db"].Failures)
}

func TestTheSimulatedServiceFailsWhereTheRealOneDid(t *testing.T) {
	t.Parallel()
	const chunk = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, _ *http.Request) {
		turn := g.requests.Load() % 4
		if turn == 3 {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, chunk+chunk+[]string{chunk + "data: [DONE]\n\n", `data: {"error":{"message":"no"}}` + "\n\n", ""}[turn])
	})
	results, err := g.try(t, harness.Options{}, `
load: {calls: 8, clients: 1, request: {stream: true}}
upstreams: {primary: {proxy: '`+g.URL+`'}}
policies: {p: []}`)
	require.NoError(t, err)
	var report strings.Builder
	require.NoError(t, reports.Write(&report, results, reports.Table))
	lines := regexp.MustCompile(`(?m)^ *latency: (.+\n)+`).FindString(report.String())
	for _, want := range []string{"output_tokens: 3 ", "retry_after: 2s, probability: 25%", "{kind: stream_error, after: 2, probability: 25%}", "{kind: truncate, after: 2, probability: 25%}"} {
		assert.Contains(t, lines, want)
	}

	// A retry cures the 429s alone, and then meets the other three ends equally often.
	results, err = g.try(t, harness.Options{Engine: scenarios.Sim},
		"load: {calls: 2000, clients: 50, request: {stream: true}}\npolicies: {p: [retry: {max_retries: 5}]}\nupstreams:\n primary:\n  "+strings.ReplaceAll(lines, "\n", "\n  "))
	require.NoError(t, err)
	assert.InDelta(t, 1.0/3, float64(results.Scenarios[0].Policy("p").Metrics["success_rate"]), 0.03)
}
