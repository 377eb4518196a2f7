package live_test

import (
	"flag"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/reports/metrics"
)

var soak = flag.Duration("soak", time.Second, "how long TestSoak's load lasts")

func openFiles(t *testing.T) int {
	t.Helper()
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(entries)
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// TestSoak is brief by default. The whole of it is: go test ./loadgen/live -run Soak -soak 10m -timeout 15m -v
func TestSoak(t *testing.T) {
	job := scenariotest.Job(t, `
load:
  rate: 300/s
  clients: 20
  classes: {plain: {share: 50%}, stream: {share: 50%, request: {stream: true, output_tokens: 8}}}
upstreams:
  primary:
    latency: {p50: 20ms, p99: 200ms}
    token_delay: 5ms
    faults:
      - {kind: reset, probability: 5%}
      - {kind: timeout, probability: 3%}
      - {kind: connect_hang, probability: 1%}
      - {kind: truncate, probability: 3%, after: 2}
      - {kind: stream_error, probability: 3%, after: 1}
      - {kind: stall, probability: 3%, after: 3}
policies:
  p: [retry: {max_retries: 2, base_delay: 20ms}, breaker: {open_for: 100ms}, hedge: {after: 150ms}, timeout: {total: 400ms, idle: 300ms}]`,
		"duration="+soak.String())
	var calls, attempts float64
	job.Plan.OnCall = func(*recorder.Call) { calls++ }
	job.Plan.OnAttempt = func(*recorder.Attempt) { attempts++ }
	heaps := make(chan int64, 2)
	time.AfterFunc(*soak/5, func() { heaps <- liveHeap() })
	time.AfterFunc(*soak*9/10, func() { heaps <- liveHeap() })

	files := openFiles(t)
	figures := runLive(t, job)
	early, late := <-heaps, <-heaps
	t.Logf("%.0f calls, %.0f attempts; live heap %.1f MB early and %.1f MB late; %d files open before and %d after",
		calls, attempts, float64(early)/1e6, float64(late)/1e6, files, openFiles(t))
	assert.Equal(t, files, openFiles(t))
	assert.Less(t, late-early, int64(5<<20))
	assert.Equal(t, metrics.Values{"calls": metrics.Value(calls), "attempts": metrics.Value(attempts)},
		metrics.Values{"calls": figures["succeeded"] + figures["failed"], "attempts": figures["attempts"]})
	assert.Zero(t, figures.Get("outcome(unfinished)"))
}

func TestRunningOutOfSocketsIsNotBlamedOnTheUpstream(t *testing.T) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 50, Max: limit.Max}))
	defer func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	job := scenariotest.Job(t, "load: {bursts: [{at: 0s, calls: 100}]}\nupstreams: {primary: {latency: 1m}}\npolicies: {p: [retry: {}]}")
	result, err := live.Run(t.Context(), job, live.Options{})
	require.NoError(t, err)
	require.Len(t, result.Problems, 1)
	assert.Contains(t, result.Problems[0], "ran out of sockets")
	figures := result.Summary.Metrics
	assert.Equal(t, figures["calls"], figures.Get("outcome(local_resource)")+figures.Get("outcome(unfinished)"))
}
