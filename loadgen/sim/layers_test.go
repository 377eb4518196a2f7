package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/reports/metrics"
)

// measureLayers returns the metrics of one policy against one upstream.
func measureLayers(t testing.TB, load, upstream, layers string) func(name string) float64 {
	t.Helper()
	text := load + "\nupstreams: {primary: " + upstream + "}\npolicies: {p: " + layers + "}"
	figures := summaryOf(t, scenariotest.Job(t, text, "seed=1")).Metrics
	return func(name string) float64 { return float64(figures.Get(metrics.Name(name))) }
}

const tenCallsASecond = "duration: 1s\nload: {rate: 10/s, arrival: uniform}"

func TestHedgeAtTheP95AddsAndCutsWhatTheorySays(t *testing.T) {
	const p95 = 0.5094
	latency := distuv.LogNormal{Mu: -2.3026, Sigma: 0.9898}
	metric := measureLayers(t, "duration: 100s\nload: {rate: 1000/s}", "{latency: {p50: 100ms, p99: 1s}}", "[hedge: {after: 509.4ms}]")
	assert.InDelta(t, 1.05, metric("amplification"), 0.003)
	// A call outlasts a time only if both copies do. Some 100 calls lie beyond the p999, give or take 10.
	assert.InEpsilon(t, 0.001, latency.Survival(metric("p999"))*latency.Survival(metric("p999")-p95), 0.35)
}

func TestHedgeStartsNoCopyForAnAnswerThatTies(t *testing.T) {
	assert.InDelta(t, 10, measureLayers(t, tenCallsASecond, "{latency: 1s}", "[hedge: {after: 1s}]")("attempts"), 0)
}

func TestCancelledHedgeWaitsForItsCopies(t *testing.T) {
	const nested = "[hedge: {after: 3s}, hedge: {after: 1s}]"
	metric := measureLayers(t, tenCallsASecond, "{faults: [{kind: timeout, first: 2}]}", nested)
	assert.Equal(t, []float64{10, 30}, []float64{metric("succeeded"), metric("attempts")})
	metric = measureLayers(t, tenCallsASecond, "{faults: [{kind: timeout}]}", nested)
	assert.Equal(t, []float64{10, 40}, []float64{metric("failed"), metric("attempts")})
}

func TestFallbackLeavesADefinitiveAnswerAsTheTransportDoes(t *testing.T) {
	for upstream, succeeded := range map[string]float64{
		"api: plain, faults: [status: 404]": 0, "api: plain, faults: [status: 429]": 10, "faults: [status: 404]": 10, "faults: [status: 302]": 0,
	} {
		metric := measureLayers(t, tenCallsASecond, "{"+upstream+"}, backup: {}", "[fallback: {to: [primary, backup]}]")
		assert.InDelta(t, succeeded, metric("succeeded"), 0, upstream)
	}
}

func BenchmarkHundredThousandWaiting(b *testing.B) {
	for _, layer := range []string{"limiter: {rate: 100/s, algorithm: sliding}", "bulkhead: {max_concurrent: 1, queue: 100000}"} {
		b.Run(layer, func(b *testing.B) {
			for b.Loop() {
				metric := measureLayers(b, "duration: 1s\nload: {bursts: [{at: 0, calls: 100000}]}", "{latency: 10ms}", "["+layer+"]")
				require.InDelta(b, 100_000, metric("succeeded"), 0)
			}
		})
	}
}
