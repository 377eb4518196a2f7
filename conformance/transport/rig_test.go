package transport_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
)

// everyLayer has each layer that a transport can ship. The breaker opens at the first failure, so that a wrong judgement shows.
const everyLayer = `
- by_class: {default: [timeout: 1m]}
- by_upstream: {default: [bulkhead: {max_concurrent: 8}]}
- fallback: {to: [primary, backup], degrade: true}
- preset: normal
- hedge: {after: 25s}
- balance: {to: [{}], strategy: least_busy}
- breaker: {failure_threshold: 1}
- throttle: {}
- limiter: {rate: 10000/s, tokens: 100000000/s, mode: adaptive}
- limiter: {mode: headers}
- timeout: {connect: 20s, first_token: 30s, idle: 30s}
`

// side is one way of reaching a server.
type side struct {
	url    string
	client *http.Client
}

// compareSides requires that run sees the same through net/http alone as through every layer, under each protocol.
// It is given a function that starts its server.
func compareSides[T any](t *testing.T, run func(t *testing.T, serve func(http.Handler) side) T) {
	for _, protocol := range []string{"HTTP1", "HTTP2"} {
		t.Run(protocol, func(t *testing.T) {
			plain := func(handler http.Handler) side {
				server := httptest.NewUnstartedServer(handler)
				server.EnableHTTP2 = protocol == "HTTP2"
				server.StartTLS()
				t.Cleanup(server.Close)
				return side{server.URL, server.Client()}
			}
			want := run(t, plain)
			assert.Equal(t, want, run(t, func(handler http.Handler) side { return underEveryLayer(t, plain(handler)) }))
		})
	}
}

func underEveryLayer(t *testing.T, plain side) side {
	backup := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s %s fell back from a healthy server", r.Method, r.URL)
	}))
	t.Cleanup(backup.Close)
	policy, err := policies.Parse("every layer", []byte(everyLayer))
	require.NoError(t, err)
	transport, err := policies.NewTransport(policy, policies.TransportConfig{
		Base:      plain.client.Transport,
		Upstreams: map[string]policies.Upstream{"primary": {BaseURL: plain.url}, "backup": {BaseURL: backup.URL}},
		Degraded:  func(*http.Request) *http.Response { return &http.Response{StatusCode: http.StatusTeapot} },
		OnCall:    func(call policies.CallSummary) { assert.LessOrEqual(t, call.Attempts, 1) },
		OnEvent:   func(event policies.Event) { assert.Equal(t, policies.BreakerAdded, event.Kind) },
	})
	require.NoError(t, err)
	return side{plain.url, &http.Client{Transport: transport}}
}

func send(w http.ResponseWriter, text string) {
	fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush() // the client shows what was lost
}

// unsized hides a body's length, and that it could be read again.
func unsized(body io.Reader) io.Reader { return io.MultiReader(body) }
