package transport_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// instantUpstream answers with as many tokens as the scenario's upstream does.
type instantUpstream struct{ stream bool }

const answerTokens = 600

func (u instantUpstream) RoundTrip(*http.Request) (*http.Response, error) {
	if u.stream {
		return responsetest.Stream(strings.NewReader(strings.Repeat(responsetest.Word, answerTokens) + responsetest.Done)), nil
	}
	return responsetest.Of(http.StatusOK, strings.NewReader(fmt.Sprintf(`{"usage":{"completion_tokens":%d}}`, answerTokens))), nil
}

func TestATokenLimitedBatchTakesTheSameTimeEverywhere(t *testing.T) {
	for name, c := range map[string]struct {
		keys   string
		tokens int
	}{"max_tokens": {`"max_tokens":2000`, 12000}, "usage": {`"stream":false`, 7000}, "chunks": {`"stream":true`, 7000}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareBatch(t, c.keys, fmt.Sprintf("[limiter: {tokens: %d/s}]", c.tokens))
		})
	}
}

func compareBatch(t *testing.T, keys, layers string) {
	const calls = 20
	body := `{"model":"m",` + keys + `,"messages":[{"content":"data:image/png;base64,` + strings.Repeat("aB3/", 50_000) + `"}]}`
	folder := t.TempDir()
	for name, text := range map[string]string{
		"body.json": body, "targets.txt": "POST http://127.0.0.1/v1/chat/completions\n@body.json\n",
		"batch.yaml": fmt.Sprintf("upstreams: {primary: {latency: 1ms, output_tokens: %d}}\nload: {calls: %d, targets: targets.txt}\npolicies: {p: %s}", answerTokens, calls, layers),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}

	var shipped time.Duration
	synctest.Test(t, func(t *testing.T) {
		policy, err := policies.Parse("layers", []byte(layers))
		require.NoError(t, err)
		transport, err := policies.NewTransport(policy, policies.TransportConfig{Base: instantUpstream{stream: keys == `"stream":true`}})
		require.NoError(t, err)
		client, began := &http.Client{Transport: transport}, time.Now()
		var batch sync.WaitGroup
		for range calls {
			batch.Go(func() {
				response, err := client.Post("http://ai.test/v1/chat/completions", "application/json", strings.NewReader(body))
				if assert.NoError(t, err) {
					_, err = io.Copy(io.Discard, response.Body)
					assert.NoError(t, err)
					response.Body.Close()
				}
			})
		}
		batch.Wait()
		shipped = time.Since(began)
	})
	require.Greater(t, shipped, 4*time.Second)

	selection, err := scenarios.Open([]string{filepath.Join(folder, "batch.yaml")}, scenarios.Options{})
	require.NoError(t, err)
	results, err := runner.Run(t.Context(), selection, runner.Options{Engine: scenarios.Both})
	require.NoError(t, err)
	require.Len(t, results.Scenarios, 2)
	for _, scenario := range results.Scenarios {
		elapsed := float64(scenario.Policies[0].Metrics.Get("elapsed"))
		t.Logf("%s: %.3f s; the transport: %.3f s", scenario.Engine, elapsed, shipped.Seconds())
		assert.InEpsilon(t, shipped.Seconds(), elapsed, 0.05, scenario.Engine)
	}
}
