package conformance

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	"github.com/failsafe-go/failsafe-go/timeout"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
)

const overheadTimeout = 30 * time.Second

// BenchmarkPolicyOverhead times a successful call through a timeout, a retry and
// a breaker, drover's beside failsafe-go's. The ratio is drover's time over failsafe-go's.
func BenchmarkPolicyOverhead(b *testing.B) {
	policy := policies.Policy{policies.NewTimeout(overheadTimeout), policies.NewRetry(), policies.NewBreaker()}
	ours := func(base http.RoundTripper) func() error {
		transport, err := policies.NewTransport(policy, policies.TransportConfig{Base: base})
		require.NoError(b, err)
		return fetchThrough(b, transport)
	}
	theirs := func(base http.RoundTripper) func() error {
		//nolint:bodyclose // it mistakes the type arguments for responses
		return fetchThrough(b, failsafehttp.NewRoundTripper(base,
			timeout.New[*http.Response](overheadTimeout),
			failsafehttp.NewRetryPolicyBuilder().WithMaxRetries(5).Build(),
			circuitbreaker.NewBuilder[*http.Response]().WithFailureThreshold(5).Build()))
	}
	noOp, withBody := instantTransport(""), instantTransport(`{"ok":true}`)

	for _, pair := range []struct {
		name         string
		ours, theirs func() error
	}{
		{"layers", droverLayers(policy), failsafeLayers()},
		{"roundtripper", ours(noOp), theirs(noOp)},
		// Here drover does more: it reads the body within the attempt, so that a cut one is retried.
		{"roundtripper-with-body", ours(withBody), theirs(withBody)},
	} {
		b.Run(pair.name+"/alone", func(b *testing.B) { compareOverhead(b, 1, pair.ours, pair.theirs) })
		b.Run(pair.name+"/64-goroutines", func(b *testing.B) { compareOverhead(b, 64, pair.ours, pair.theirs) })
	}
}

// droverLayers makes a new environment and call each time, as a caller with no pool would.
func droverLayers(policy policies.Policy) func() error {
	succeed := policies.HandlerFunc(func(*policies.Call) policies.Result { return policies.Result{} })
	handler := policies.NewFleet(policy, policies.FleetConfig{
		Clients: 1, Send: func(policies.Target) policies.Handler { return succeed },
	}).Client(0)
	start := time.Now()
	return func() error {
		var call policies.Call
		call.Begin(policies.NewWallEnv(context.Background(), start), 0, policies.Request{})
		if outcome := handler.Do(&call).Outcome; outcome != policies.OK {
			return errors.New(outcome.String())
		}
		return nil
	}
}

func failsafeLayers() func() error {
	executor := failsafe.With(
		timeout.New[any](overheadTimeout),
		retrypolicy.NewBuilder[any]().WithMaxRetries(5).Build(),
		circuitbreaker.NewBuilder[any]().WithFailureThreshold(5).Build())
	return func() error { return executor.Run(func() error { return nil }) }
}

// instantTransport answers at once, with itself as the body.
type instantTransport string

func (body instantTransport) RoundTrip(*http.Request) (*http.Response, error) {
	response := &http.Response{StatusCode: http.StatusOK, ContentLength: int64(len(body)), Body: http.NoBody}
	if body != "" {
		response.Body = io.NopCloser(strings.NewReader(string(body)))
	}
	return response, nil
}

func fetchThrough(b *testing.B, transport http.RoundTripper) func() error {
	request, err := http.NewRequest(http.MethodGet, "http://127.0.0.1/", nil)
	require.NoError(b, err)
	return func() error {
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
}

// compareOverhead makes b.N calls of each side. They take turns, so that both meet the same noise from the machine.
func compareOverhead(b *testing.B, goroutines int, ours, theirs func() error) {
	const callsInTurn = 64_000
	var ourTime, theirTime time.Duration
	for left := b.N; left > 0; left -= callsInTurn {
		ourTime += timeCalls(b, goroutines, min(left, callsInTurn), ours)
		theirTime += timeCalls(b, goroutines, min(left, callsInTurn), theirs)
	}
	b.ReportMetric(0, "ns/op") // hides the sum of both sides
	b.ReportMetric(float64(ourTime)/float64(b.N), "drover-ns/call")
	b.ReportMetric(float64(theirTime)/float64(b.N), "failsafe-ns/call")
	b.ReportMetric(float64(ourTime)/float64(theirTime), "ratio")
}

func timeCalls(b *testing.B, goroutines, calls int, call func() error) time.Duration {
	var callers sync.WaitGroup
	began := time.Now()
	for first := range goroutines {
		callers.Go(func() {
			for i := first; i < calls; i += goroutines {
				if err := call(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	callers.Wait()
	return time.Since(began)
}
