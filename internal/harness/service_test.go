package harness_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// ask sends one attempt to the mock, with the call's header if r is not nil, and reports whether it succeeded.
func (g *gatewayRig) ask(r *http.Request, prompt string) bool { return g.askModel(r, "m", prompt) }

func (g *gatewayRig) askModel(r *http.Request, model, prompt string) bool {
	body := fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":%q}]}`, model, prompt)
	request, _ := http.NewRequest(http.MethodPost, "http://"+g.mock+"/v1/chat/completions", strings.NewReader(body)) //nolint:noctx // the mock ends it
	if r != nil {
		request.Header.Set("X-Drover-Call", r.Header.Get("X-Drover-Call"))
	}
	response, err := g.proxy.Transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}

func (g *gatewayRig) runAsService(t *testing.T, text string) *reports.Scenario {
	t.Helper()
	scenario, err := scenarios.Parse(g.source, []byte(strings.ReplaceAll(text, "$LISTEN", "listen: '"+g.mock+"'")), scenarios.Options{ForService: true})
	require.NoError(t, err)
	service, err := harness.ParseService(g.URL+"/ask", false)
	require.NoError(t, err)
	results, err := harness.Run(t.Context(), &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenario}}, harness.Options{Service: service})
	require.NoError(t, err)
	return &results.Scenarios[0]
}

func TestAResponseInTheServicesOwnFormSucceeds(t *testing.T) {
	t.Parallel()
	forms := [][2]string{
		{"text/plain", "Hello"}, {"text/html", ""}, {"application/json", `{"answer":"Hello"}`},
		{"text/event-stream", ": hi\n\ndata: Hel\n\ndata: lo\n\n"}, {"text/event-stream", "event: token\ndata: {\"text\":\"Hello\"}\n\n"},
	}
	g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		g.ask(r, "hi")
		form := forms[int(g.requests.Load())%len(forms)]
		w.Header().Set("Content-Type", form[0])
		fmt.Fprint(w, form[1])
	})
	assert.EqualValues(t, 10, g.run(t, tenCallsVia).Policies[0].Metrics["succeeded"])
	assert.EqualValues(t, 10, g.runAsService(t, "load: {calls: 10}\nupstreams: {primary: {$LISTEN}}").Policy("service").Metrics["succeeded"])
}

func TestAnUpstreamsBrokenBodyStillFailsBehindAGateway(t *testing.T) {
	t.Parallel()
	for body, contentType := range map[string]string{
		`{"choices":[`: "application/json", `{"error":{"message":"no"}}`: "application/json",
		"": "text/event-stream", `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n": "text/event-stream",
	} {
		g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
			g.ask(r, "hi")
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, body)
		})
		assert.EqualValues(t, 10, g.run(t, tenCallsVia).Policies[0].Metrics["failed"], body)
	}
}

func TestTheSuccessRuleDecides(t *testing.T) {
	t.Parallel()
	g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		g.ask(r, "hi")
		w.WriteHeader([]int{200, 200, 404, 503}[g.requests.Load()%4])
		fmt.Fprint(w, []string{"Hello", "Sorry", "None", "Hello"}[g.requests.Load()%4])
	})
	s := g.run(t, strings.Replace(tenCallsVia, "calls: 10", "calls: 12, success: {status: [2xx, 404], not_contains: Sorry}", 1))
	figures := s.Policies[0].Metrics
	assert.Equal(t, []metrics.Value{6, 3, 3}, []metrics.Value{figures["succeeded"], figures["outcome(500)"], figures["outcome(503)"]})
	assert.Contains(t, strings.Join(s.Problems, "\n"), "3 responses had a 2xx status but did not meet load.success")
}

func TestSeveralRequestsForOneCallAreNoRepeats(t *testing.T) {
	t.Parallel()
	var prompts atomic.Int64
	for name, handle := range map[string]func(*gatewayRig, http.ResponseWriter, *http.Request){
		"the same one in turn": func(g *gatewayRig, _ http.ResponseWriter, r *http.Request) {
			for range 6 {
				g.ask(r, "hi")
			}
		},
		"at once": func(g *gatewayRig, _ http.ResponseWriter, r *http.Request) {
			var all sync.WaitGroup
			for i := range 6 {
				all.Go(func() { g.ask(r, fmt.Sprint(i)) })
			}
			all.Wait()
		},
		"with no header": func(g *gatewayRig, _ http.ResponseWriter, _ *http.Request) {
			for range 6 {
				g.ask(nil, fmt.Sprint(prompts.Add(1)))
			}
		},
	} {
		p := newGatewayRig(t, handle).runAsService(t, "load: {calls: 25, clients: 5}\nupstreams: {primary: {$LISTEN, latency: 2ms}}").Policies[0]
		assert.Equal(t, []metrics.Value{150, 0, 0}, []metrics.Value{p.Metrics["attempts"], p.Metrics["peak_retry_rps"], p.Metrics["storm"]}, name)
		assert.Empty(t, p.Noise.Seeds, "the simulator does not know the service")
	}
}

func TestIdenticalRequestsAtOnceAreNotCalledAStorm(t *testing.T) {
	t.Parallel()
	g := newGatewayRig(t, func(g *gatewayRig, _ http.ResponseWriter, r *http.Request) {
		var all sync.WaitGroup
		for range 6 {
			all.Go(func() { g.ask(r, "hi") })
		}
		all.Wait()
	})
	p := g.runAsService(t, "load: {calls: 25, clients: 25}\nupstreams: {primary: {$LISTEN, latency: 100ms}}").Policies[0]
	assert.EqualValues(t, 6, p.Metrics["amplification"])
	assert.Contains(t, p.NoData["storm"], "may be hedges or separate requests")
}

func TestARequestAfterAFailedOneIsARepeatOnlyIfItAsksTheSame(t *testing.T) {
	t.Parallel()
	run := func(model, prompt string) *document.Policy {
		g := newGatewayRig(t, func(g *gatewayRig, _ http.ResponseWriter, r *http.Request) {
			g.ask(r, "plan")
			g.askModel(r, model, prompt)
		})
		return g.runAsService(t, "load: {calls: 5}\nupstreams: {primary: {$LISTEN, faults: {status: 503, retry_after: 1m}}}").Policy("service")
	}
	assert.EqualValues(t, 5, run("smaller", "plan").Metrics["early_retries"])
	nextStep := run("m", "answer")
	assert.False(t, nextStep.Metrics["early_retries"].Known())
	assert.Contains(t, nextStep.NoData["storm"], "the service's next step")
}

func TestEachRequestOfACallMeetsItsOwnFaults(t *testing.T) {
	t.Parallel()
	var differed atomic.Int64
	g := newGatewayRig(t, func(g *gatewayRig, _ http.ResponseWriter, r *http.Request) {
		if g.ask(r, "plan") && !g.ask(r, "answer") {
			differed.Add(1)
		}
	})
	g.runAsService(t, "load: {calls: 100}\nupstreams: {primary: {$LISTEN, faults: {status: 503, probability: 50%}}}")
	assert.InDelta(t, 25, differed.Load(), 13)
}

func TestAServiceThatRetriesHardIsAStorm(t *testing.T) {
	t.Parallel()
	g := newGatewayRig(t, func(g *gatewayRig, _ http.ResponseWriter, r *http.Request) {
		for tries := 0; tries < 9 && !g.ask(r, "hi"); tries++ { //nolint:revive // the condition does the work
		}
	})
	figures := g.runAsService(t, "load: {calls: 25, clients: 5}\nupstreams: {primary: {$LISTEN, faults: {status: 503, first: 5}}}").Policies[0].Metrics
	assert.Equal(t, []metrics.Value{6, 1}, []metrics.Value{figures["amplification"], figures["storm"]})
}

func TestAGuessAboutAServicePassesNoGate(t *testing.T) {
	t.Parallel()
	g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		if !g.ask(nil, "always the same") || r.URL.Path != "/ask" {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	s := g.runAsService(t, `
load: {calls: 30}
upstreams: {primary: {$LISTEN, faults: {status: 503, probability: 50%}}}
expect: {service: [success_rate > 0%, amplification <= 1, peak_retry_rps < 1000]}`)
	require.Len(t, s.Expectations, 3)
	assert.Equal(t, document.Passed, s.Expectations[0].Status)
	assert.Equal(t, document.Passed, s.Expectations[1].Status)
	assert.Equal(t, document.Failed, s.Expectations[2].Status)
	assert.Contains(t, s.Expectations[2].Reason, "may be a retry or a new call")
	assert.False(t, s.Policies[0].Metrics["storm"].Known())
}

// Parsing sends nothing and looks up no name.
func TestAServiceIsOnLoopbackUnlessAllowed(t *testing.T) {
	_, err := harness.ParseService("http://service.invalid", false)
	require.ErrorContains(t, err, "--allow-remote")
	_, err = harness.ParseService("http://service.invalid", true)
	require.NoError(t, err)
}
