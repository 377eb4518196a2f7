package harness_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

const (
	shortChat    = `{"model":"big","max_tokens":5,"messages":[{"role":"user","content":"hunter2"}]}`
	streamedChat = `{"model":"other","stream":true,"messages":[]}`
)

// putTargets writes t.txt and its bodies beside the rig's scenario. HOST stands for a server that must see nothing.
func (g *gatewayRig) putTargets(t *testing.T, targets string) {
	folder, host := t.TempDir(), newGatewayRig(t, nil)
	t.Cleanup(func() { assert.Zero(t, host.requests.Load()) })
	g.source = filepath.Join(folder, "s.yaml")
	for name, text := range map[string]string{
		"t.txt": strings.ReplaceAll(targets, "HOST", host.URL), "short": shortChat, "streamed": streamedChat,
		"input": `{"model":"big","input":"hunter2"}`, "choices": `{"model":"big","n":3,"messages":[]}`,
		"tool": `{"model":"big","input":"hunter2","stream":true,"tools":[{"type":"function","name":"f"}]}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
}

func TestTargetsGiveTheSameFiguresInBothEngines(t *testing.T) {
	for api, c := range map[string]struct {
		targets  string
		outcomes []string
	}{
		"openai": {`
POST HOST/v1/chat/completions?a=hunter2
@short
POST HOST/v1/chat/completions
Authorization: Bearer hunter2
@short
POST HOST/v1/chat/completions
x-api-key: right
@streamed`, []string{"ok", "401"}},
		"responses": {"POST HOST/v1/responses\n@tool\nPOST HOST/v1/embeddings\n@input\nPOST HOST/v1/chat/completions\n@choices", []string{"ok"}},
		"plain":     {"GET HOST/a\nHEAD HOST/b\nDELETE HOST/c\nAuthorization: Basic hunter2\nPUT HOST/d\n@streamed\nPOST HOST\n@short", []string{"ok", "401", "404"}},
	} {
		t.Run(api, func(t *testing.T) {
			g := newGatewayRig(t, nil)
			g.putTargets(t, c.targets)
			t.Chdir(filepath.Dir(g.source)) // the saved command names a scenario from the working folder
			results, err := g.try(t, harness.Options{Engine: scenarios.Both}, fmt.Sprintf(`
load: {calls: 90, clients: 3, targets: t.txt}
upstreams:
  primary: {api: %[1]s, api_key: right, price: {big: 1000, default: 10}, faults: [{status: 503, probability: 30%%}, {kind: reset, probability: 20%%}]}
  backup: {api: %[1]s, api_key: right, models: [small], price: 100}
policies: {p: [fallback: {to: [primary, {upstream: backup, model: small}]}]}`, api))
			require.NoError(t, err)
			require.True(t, results.Passed, results.Scenarios[0].Problems)
			live, sim := results.Scenarios[0].Policy("p"), results.Scenarios[1].Policy("p")
			assert.Equal(t, sim.Outcomes, live.Outcomes)
			assert.Equal(t, sim.Answers, live.Answers)
			assert.InEpsilon(t, float64(sim.Metrics["cost"]), float64(live.Metrics["cost"]), 1e-9)
			assert.Positive(t, live.Upstreams["backup"]["succeeded"])
			assert.Len(t, live.Outcomes, len(c.outcomes))
			for _, outcome := range c.outcomes {
				assert.Positive(t, live.Outcomes[metrics.Name(outcome)], outcome)
			}

			var saved strings.Builder
			require.NoError(t, reports.Write(&saved, results, reports.JSON))
			assert.NotContains(t, saved.String(), "hunter2")
			assert.NotContains(t, saved.String(), filepath.Dir(g.source))
		})
	}
}

func TestTargetsGoThroughAGatewayAsWritten(t *testing.T) {
	t.Parallel()
	seen := make(chan string, 10)
	g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprintln(r.Method, r.RequestURI, r.Host == "shop", r.Header["X-A"], r.TransferEncoding, string(body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		g.proxy.ServeHTTP(w, r)
	})
	g.putTargets(t, "GET HOST/a%2Fb?c=d\nHost: shop\nX-A: 1\nx-a: 2\nHEAD HOST/v1/h\nPATCH HOST/p\n@short")
	g.URL += "/v1/"
	s := g.run(t, "load: {calls: 4, targets: t.txt}\nupstreams: {primary: {$LISTEN, api: plain}}\npolicies: {p: [$VIA]}")
	require.Empty(t, s.Problems)
	require.Equal(t, metrics.Values{"ok": 4}, s.Policy("p").Outcomes)
	get := "GET /v1/a%2Fb?c=d true [1 2] [] \n"
	assert.Equal(t, []string{get, "HEAD /v1/h false [] [] \n", "PATCH /v1/p false [] [] " + shortChat + "\n", get}, []string{<-seen, <-seen, <-seen, <-seen})
}

func TestNothingIsResentInSilence(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"GET /", "HEAD /", "GET /\n@short", "POST /\nIdempotency-Key: k", "PUT /\nIdempotency-Key: k\n@short"} {
		// Every second request meets a connection that was used before, and that dies.
		g := newGatewayRig(t, func(g *gatewayRig, w http.ResponseWriter, r *http.Request) {
			if g.requests.Load()%2 == 0 {
				panic(http.ErrAbortHandler)
			}
			g.proxy.ServeHTTP(w, r)
		})
		g.putTargets(t, target)
		s := g.run(t, "load: {calls: 6, think: 5ms, targets: t.txt}\nupstreams: {primary: {$LISTEN, api: plain}}\npolicies: {p: [$VIA]}")
		assert.Equal(t, metrics.Values{"ok": 3, "network": 3}, s.Policy("p").Outcomes, target)
		assert.EqualValues(t, 6, g.requests.Load(), target)
	}
}

func TestTheFingerprintFollowsTheTargets(t *testing.T) {
	fingerprintOf := func(targets string) string {
		g := newGatewayRig(t, nil)
		g.putTargets(t, targets)
		return g.run(t, "engine: sim\nload: {calls: 1, targets: t.txt}\nupstreams: {primary: {api: plain}}\npolicies: {p: []}").Fingerprint
	}
	short := fingerprintOf("POST HOST/\n@short")
	assert.Equal(t, short, fingerprintOf("# the same, in another folder\nPOST HOST/\n@short"))
	assert.NotEqual(t, short, fingerprintOf("POST HOST/\n@streamed"))
}
