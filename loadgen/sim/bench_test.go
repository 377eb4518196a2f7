package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/sim"
)

// BenchmarkRun is for profiling. The conformance module sets the same work beside a peer.
func BenchmarkRun(b *testing.B) {
	benchmark(b, `
duration: 300s
load: {rate: 1000/s, arrival: uniform}
upstreams: {primary: {latency: {mean: 200ms}, faults: [{status: 503, probability: 30%}]}}
policies: {retry: [retry: {max_retries: 3, base_delay: 500ms}]}`)
}

// BenchmarkServices should take at most twice as long for each attempt as BenchmarkRun.
func BenchmarkServices(b *testing.B) { benchmark(b, fiveServices) }

func benchmark(b *testing.B, scenario string) {
	job := scenariotest.Job(b, scenario)
	job.Plan.Detailed = true
	var attempts float64
	for b.Loop() {
		result, err := sim.Run(b.Context(), job)
		require.NoError(b, err)
		attempts += float64(result.Summary.Metrics["attempts"])
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/attempts, "ns/attempt")
}
