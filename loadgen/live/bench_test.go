package live_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/live"
)

// BenchmarkRun is for profiling. The conformance module sets the same work beside stock vegeta.
func BenchmarkRun(b *testing.B) {
	job := scenariotest.Job(b, `
load: {clients: 64, calls: 100000}
upstreams: {primary: {}}
policies: {guarded: [timeout: 30s, retry: {}, breaker: {}]}`)
	job.Plan.Detailed = true
	var calls float64
	for b.Loop() {
		result, err := live.Run(b.Context(), job, live.Options{Warm: 64})
		require.NoError(b, err)
		calls += float64(result.Summary.Metrics["succeeded"])
	}
	b.ReportMetric(calls/b.Elapsed().Seconds(), "calls/s")
}
