package clients

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

func TestATokenLimitedBatchTakesTheSameTimeEverywhere(t *testing.T) {
	const (
		calls  = 50
		layers = "[limiter: {tokens: 30000/s}]"
		batch  = "load: {calls: 50, clients: 1}\nupstreams: {primary: {latency: 5ms, token_delay: 100us}}\npolicies: {p: " + layers + "}"
	)
	// It reserves 2,000 tokens for its output, 1,500 for an image, and a few for the rest.
	body := `{"model":"m","max_tokens":2000,"messages":[{"content":"` + strings.Repeat("A", 50_000) + `"}]}`
	folder := t.TempDir()
	for name, text := range map[string]string{"targets.txt": "POST http://primary.test/v1/chat/completions\n@body.json\n", "body.json": body} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	run := scenariotest.Job(t, batch, "load.targets="+filepath.Join(folder, "targets.txt"))

	simulated, err := sim.Run(t.Context(), run)
	require.NoError(t, err)
	want := float64(simulated.Summary.Metrics[metrics.Elapsed])
	require.InDelta(t, calls*3515.0/30000-1, want, 0.02, "all but a full bucket is paced")

	policy, err := policies.Parse("layers", []byte(layers))
	require.NoError(t, err)
	// It is made at the first call, so that it starts in virtual time.
	transport := sync.OnceValues(func() (*policies.Transport, error) {
		return policies.NewTransport(policy, policies.TransportConfig{Base: http.DefaultTransport})
	})
	attempts := goClient(func(ctx context.Context, _ job, _ int) seen {
		through, err := transport()
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://primary.test/v1/chat/completions", strings.NewReader(body))
		require.NoError(t, err)
		response, err := through.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		require.NoError(t, err)
		return seen{}
	}).inVirtualTime(t, scenariotest.Parse(t, batch), job{Calls: calls})
	require.Len(t, attempts, calls)
	assert.InDelta(t, want, attempts[calls-1].Ended.Seconds(), 1e-6, "through the transport")

	measured, err := live.Run(t.Context(), run, live.Options{})
	require.NoError(t, err)
	assert.InEpsilon(t, want, float64(measured.Summary.Metrics[metrics.Elapsed]), 0.05, "live")
	t.Logf("simulated %.6f s, through the transport %v, live %.6f s", want, attempts[calls-1].Ended, measured.Summary.Metrics[metrics.Elapsed])
}
