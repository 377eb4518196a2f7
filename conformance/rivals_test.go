package conformance

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/sony/gobreaker/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner/drovertest"
)

// gobreakerTransport is the RoundTripper that a user of gobreaker would write.
type gobreakerTransport struct {
	base    http.RoundTripper
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
}

func (g *gobreakerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	done, err := g.breaker.Allow()
	if err != nil {
		request.Body.Close()
		return nil, err
	}
	response, err := g.base.RoundTrip(request)
	if err == nil && response.StatusCode >= http.StatusInternalServerError {
		done(errors.New(response.Status))
	} else {
		done(err)
	}
	return response, err
}

func withBreaker(errOpen error, create func() http.RoundTripper) *live.Client {
	return &live.Client{New: create, Classify: func(err error) policies.Outcome {
		if errors.Is(err, errOpen) {
			return policies.BreakerOpen
		}
		return policies.OK
	}}
}

// Every breaker opens after 5 failures in a row, for longer than the run, and every retry makes 3 attempts in all.
//
//nolint:bodyclose // it mistakes the type arguments for responses
func rivals(t *testing.T) []drovertest.Option {
	parse := func(text string) policies.Policy {
		policy, err := policies.Parse("", []byte(text))
		require.NoError(t, err)
		return policy
	}
	shipped := func(policy policies.Policy) func() http.RoundTripper {
		return func() http.RoundTripper {
			transport, err := policies.NewTransport(policy, policies.TransportConfig{Base: &http.Transport{}})
			assert.NoError(t, err)
			return transport
		}
	}
	retry, breaker := parse("retry: {max_retries: 2, base_delay: 1ms}"), parse("breaker: {failure_threshold: 5, open_for: 1m}")
	return []drovertest.Option{
		drovertest.Policy("retry-layer", retry...),
		drovertest.Client("retry-transport", shipped(retry)),
		drovertest.Client("retry-failsafe", func() http.RoundTripper {
			return failsafehttp.NewRoundTripper(&http.Transport{}, failsafehttp.NewRetryPolicyBuilder().WithMaxRetries(2).ReturnLastFailure().Build())
		}),
		drovertest.Policy("breaker-layer", breaker...),
		drovertest.Client("breaker-transport", shipped(breaker)),
		drovertest.Policy("breaker-failsafe", withBreaker(circuitbreaker.ErrOpen, func() http.RoundTripper {
			return failsafehttp.NewRoundTripper(&http.Transport{}, circuitbreaker.NewBuilder[*http.Response]().
				HandleIf(func(response *http.Response, err error) bool {
					return err != nil || response.StatusCode >= http.StatusInternalServerError
				}).
				WithFailureThreshold(5).WithDelay(time.Minute).Build())
		})),
		drovertest.Policy("breaker-gobreaker", withBreaker(gobreaker.ErrOpenState, func() http.RoundTripper {
			return &gobreakerTransport{&http.Transport{}, gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
				Timeout: time.Minute, ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= 5 },
			})}
		})),
	}
}

func TestRivalsAgainstADeadUpstream(t *testing.T) {
	s := drovertest.RunYAML(t, "load: {calls: 50}\nupstreams: {primary: {faults: {status: 503}}}", rivals(t)...).Scenarios[0]
	require.Len(t, s.Policies, 7)
	assert.Empty(t, s.Problems)
	for _, p := range s.Policies {
		outcomes, attempts := metrics.Values{"503": 50}, metrics.Value(150)
		if strings.HasPrefix(p.Name, "breaker") {
			outcomes, attempts = metrics.Values{"503": 5, "breaker_open": 45}, 5
		}
		assert.Equal(t, outcomes, p.Outcomes, p.Name)
		assert.Equal(t, attempts, p.Metrics["attempts"], p.Name)
	}
}

// One client makes its calls one after another, so those with the same settings must agree to the attempt.
func TestRivalsMeetTheSameFaults(t *testing.T) {
	s := drovertest.RunYAML(t, "load: {calls: 400}\nupstreams: {primary: {faults: {status: 503, probability: 50%}}}", append(rivals(t),
		// 1 - 0.5³ and 1 + 0.5 + 0.25, within three standard errors.
		drovertest.Expect("retry-failsafe", "success_rate between 82.5% and 92.5%", "amplification between 1.62 and 1.88"),
		drovertest.Expect("breaker-gobreaker", "succeeded > 0", "outcome(breaker_open) > 0"))...).Scenarios[0]
	require.Len(t, s.Policies, 7)
	for _, p := range s.Policies {
		kind, _, _ := strings.Cut(p.Name, "-")
		assert.Equal(t, s.Policy(kind+"-layer").Outcomes, p.Outcomes, p.Name)
		assert.Equal(t, s.Policy(kind+"-layer").Answers, p.Answers, p.Name)
	}
}

// This module's path lies inside drover's, so only another module shows that no internal package is needed.
func TestDrovertestWorksFromAnotherModule(t *testing.T) {
	const module = "github.com/drover/drover"
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	folder := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum", "runner/drovertest/example_test.go"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		moved := strings.Replace(string(text), "module "+module, "module example.com/user\nrequire "+module+" v0.0.0\nreplace "+module+" => "+root, 1)
		require.NoError(t, os.WriteFile(filepath.Join(folder, filepath.Base(name)), []byte(moved), 0o600))
	}
	// vet would miss the functions that the examples are named for.
	examples := exec.CommandContext(t.Context(), "go", "test", "-v", "-vet=off")
	examples.Dir = folder
	out, err := examples.CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Equal(t, 3, strings.Count(string(out), "--- PASS: Example"))
}
