package speed

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	"github.com/stretchr/testify/require"
	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// sharedWork is what both simulators do.
const sharedWork = `
duration: 300s
load: {rate: 1000/s, arrival: uniform}
upstreams:
  primary:
    latency: {mean: 200ms}
    faults: [{status: 503, probability: 30%}]
policies:
  retry:
    - retry: {max_retries: 3, base_delay: 500ms}
`

// simulate returns attempts a second, from the scenario's text to pooled results with every metric and the timeline.
func simulate(tb testing.TB, text string, set ...string) float64 {
	tb.Helper()
	began := time.Now()
	scenario, err := scenarios.Parse("benchmark", []byte(text), scenarios.Options{Set: set})
	require.NoError(tb, err)
	results, err := runner.Run(context.Background(), &scenarios.Selection{Scenarios: []*scenarios.Scenario{scenario}}, runner.Options{Engine: scenarios.Sim})
	require.NoError(tb, err)
	attempts := float64(results.Scenarios[0].Policies[0].Metrics["attempts"]) * float64(scenario.Runs)
	return attempts / time.Since(began).Seconds()
}

// flakyTransport sleeps and fails under a failsafe-go retry policy.
type flakyTransport struct {
	executor failsafe.Executor[*http.Response]
	attempts atomic.Int64
}

func (f *flakyTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return f.executor.Get(func() (*http.Response, error) {
		f.attempts.Add(1)
		if rand.Float64() < 0.3 {
			return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
		}
		time.Sleep(time.Duration(rand.ExpFloat64() * float64(200*time.Millisecond)))
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})
}

// peerSeconds names the variable with which the benchmark asks for the whole load.
const peerSeconds = "DROVER_PEER_SECONDS"

func TestPeerSimulatorDoesTheSameWork(t *testing.T) {
	seconds, err := strconv.Atoi(cmp.Or(os.Getenv(peerSeconds), "20"))
	require.NoError(t, err)
	//nolint:bodyclose // it mistakes the type arguments for responses
	retry := retrypolicy.NewBuilder[*http.Response]().
		HandleIf(func(response *http.Response, _ error) bool { return response.StatusCode != http.StatusOK }).
		WithMaxRetries(3).WithBackoff(500*time.Millisecond, time.Minute).WithJitterFactor(1).ReturnLastFailure().Build()
	transport := &flakyTransport{executor: failsafe.With(retry)} //nolint:bodyclose // as above
	began := time.Now()
	synctest.Test(t, func(t *testing.T) {
		attacker := vegeta.NewAttacker(vegeta.Client(&http.Client{Transport: transport}))
		targeter := vegeta.NewStaticTargeter(vegeta.Target{Method: http.MethodPost, URL: "http://127.0.0.1/"})
		var metrics vegeta.Metrics
		for result := range attacker.Attack(targeter, vegeta.Rate{Freq: 1000, Per: time.Second}, time.Duration(seconds)*time.Second, "") {
			metrics.Add(result)
		}
		metrics.Close()
		require.InDelta(t, 1-0.3*0.3*0.3*0.3, metrics.Success, 0.005)
	})
	attempts := float64(transport.attempts.Load())
	require.InDelta(t, 1+0.3+0.09+0.027, attempts/float64(1000*seconds), 0.04)
	t.Logf("attempts a second: %f", attempts/time.Since(began).Seconds())
}

func onCores(b *testing.B, cores int) {
	before := runtime.GOMAXPROCS(cores)
	b.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// BenchmarkSimulator is one run on one core, beside vegeta with failsafe-go under testing/synctest.
func BenchmarkSimulator(b *testing.B) {
	onCores(b, 1)
	var ours, peer best
	for b.Loop() {
		ours.add(simulate(b, sharedWork))
		peer.add(peerSimulation(b))
	}
	report(b, "attempts/s", ours, peer)
}

// BenchmarkSimulatorScaling sets harder work, and two cores, beside the plain run on one.
func BenchmarkSimulatorScaling(b *testing.B) {
	fiveLayers := strings.Replace(sharedWork, "    - retry: {max_retries: 3, base_delay: 500ms}\n", `
    - timeout: 30s
    - retry: {max_retries: 3, base_delay: 500ms}
    - breaker: {failure_threshold: 20}
    - bulkhead: {max_concurrent: 1000}
    - timeout: 1s
`, 1)
	for _, variant := range []struct {
		name, text string
		cores      int
		set        []string
	}{
		{"8 runs on two cores", sharedWork, 2, []string{"runs=8"}},
		{"10000 clients", sharedWork, 1, []string{"load.clients=10000"}},
		// A layer that acts on a success makes every call wait on its coroutine.
		{"a breaker", sharedWork + "    - breaker: {failure_threshold: 1000}\n", 1, nil},
		{"five layers", fiveLayers, 1, nil},
		{"five layers and 10000 clients", fiveLayers, 1, []string{"load.clients=10000"}},
		// The queue fills within 200s and stays full, with callers that wait in it.
		{"queue of 100000", sharedWork, 1, []string{"duration=1000s", "upstreams.primary.capacity={workers: 100, queue: 100000}"}},
	} {
		b.Run(variant.name, func(b *testing.B) {
			var harder, plain best
			for b.Loop() {
				onCores(b, variant.cores)
				harder.add(simulate(b, variant.text, variant.set...))
				onCores(b, 1)
				plain.add(simulate(b, sharedWork))
			}
			report(b, "attempts/s", harder, plain)
		})
	}
}

// peerSimulation runs the peer in a process of its own, since synctest needs a test and not a benchmark.
func peerSimulation(b *testing.B) (rate float64) {
	b.Helper()
	child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^TestPeerSimulatorDoesTheSameWork$", "-test.v")
	child.Env = append(os.Environ(), "GOMAXPROCS=1", peerSeconds+"=300")
	output, err := child.Output()
	require.NoError(b, err)
	_, figure, _ := strings.Cut(string(output), "attempts a second: ")
	_, err = fmt.Sscan(figure, &rate)
	require.NoError(b, err)
	return rate
}
