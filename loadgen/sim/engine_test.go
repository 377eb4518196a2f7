package sim_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/metrics"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const tenCalls = "duration: 1s\nload: {rate: 10/s, arrival: uniform}\n"

func TestExactFigures(t *testing.T) {
	const stream = "duration: 1s\nload: {rate: 10/s, arrival: uniform, request: {stream: true, output_tokens: 5}}\n"
	for name, test := range map[string]struct {
		scenario string
		want     metrics.Values
	}{
		"a deadline wins a tie, and the work is wasted": {
			tenCalls + "upstreams: {primary: {latency: 1s}}\npolicies: {p: [timeout: 1s]}",
			metrics.Values{"outcome(timeout)": 10, "answers(timeout)": 10, "wasted": 10, "max": 1},
		},
		"a worker that is freed serves a call of the same instant": {
			tenCalls + "upstreams: {primary: {latency: 100ms, capacity: {workers: 1, queue: 0}}}\npolicies: {p: []}",
			metrics.Values{"succeeded": 10, "peak_inflight": 1, "elapsed": 1},
		},
		"the network is crossed both ways": {
			tenCalls + "upstreams: {primary: {latency: 100ms, network: 25ms}}\npolicies: {p: []}",
			metrics.Values{"p50": 0.15, "max": 0.15},
		},
		"an attempt abandoned on the way still arrives": {
			tenCalls + "upstreams: {primary: {latency: 10ms, network: 50ms}}\npolicies: {p: [timeout: 20ms]}",
			metrics.Values{"attempts": 10, "wasted": 10, "succeeded": 0},
		},
		"calls that hang with no timeout are not waited for": {
			tenCalls + "upstreams: {primary: {faults: [{kind: timeout, from: 500ms}]}}\npolicies: {p: [bulkhead: {max_concurrent: 2, queue: 9}]}",
			metrics.Values{"succeeded": 5, "outcome(unfinished)": 5, "attempts": 7, "elapsed": 1},
		},
		"slow calls beside hanging ones are waited for": {
			tenCalls + "upstreams: {primary: {latency: 1h, faults: [{kind: timeout, until: 500ms}]}}\npolicies: {p: []}",
			metrics.Values{"succeeded": 5, "outcome(unfinished)": 5, "elapsed": 3600.9},
		},
		"drain shortens the wait, and held work counts as served": {
			tenCalls + "drain: 2s\nupstreams: {primary: {latency: 1s, capacity: {workers: 1}, price: 1000}}\npolicies: {p: []}",
			metrics.Values{"succeeded": 3, "outcome(unfinished)": 7, "elapsed": 3, "wasted": 7, "cost": 2.5},
		},
		"the drain of a batch begins with its last call": {
			"drain: 1s\nload: {calls: 10}\nupstreams: {primary: {latency: 2s}}\npolicies: {p: []}",
			metrics.Values{"succeeded": 9, "outcome(unfinished)": 1, "elapsed": 19},
		},
		"endless retries are given up after a day": {
			tenCalls + "upstreams: {primary: {faults: [status: 503]}}\npolicies: {p: [retry: {max_retries: unlimited}]}",
			metrics.Values{"outcome(unfinished)": 10, "elapsed": 86401},
		},
		"a stream is timed to its first content and its end": {
			stream + "upstreams: {primary: {latency: 200ms, token_delay: 50ms}}\npolicies: {p: [timeout: {first_token: 300ms, idle: 60ms}]}",
			metrics.Values{"succeeded": 10, "ttft_p50": 0.2, "max": 0.4},
		},
		"a stall after content ends by the idle timeout and is not retried": {
			stream + "upstreams: {primary: {latency: 200ms, token_delay: 50ms, faults: [{kind: stall, after: 2}]}}\n" +
				"policies: {p: [retry: {}, timeout: {idle: 1s}]}",
			metrics.Values{"outcome(timeout)": 10, "attempts": 10, "max": 1.25},
		},
		"a stream that breaks before content is retried": {
			stream + "upstreams: {primary: {faults: [{kind: truncate, first: 1}]}}\npolicies: {p: [retry: {}]}",
			metrics.Values{"succeeded": 10, "attempts": 20, "answers(network)": 10},
		},
		"only a connect timeout ends a hung connection early": {
			tenCalls + "upstreams: {primary: {faults: [kind: connect_hang]}}\npolicies: {p: [timeout: {connect: 2s, total: 9s}]}",
			metrics.Values{"outcome(timeout)": 10, "max": 2},
		},
		"a retry that ignores its hint is early": {
			tenCalls + "upstreams: {primary: {faults: [{status: 429, retry_after: 5s, first: 1}]}}\npolicies: {p: [retry: {retry_after: ignore}]}",
			metrics.Values{"early_retries": 10},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := sim.Run(t.Context(), scenariotest.Job(t, test.scenario))
			require.NoError(t, err)
			for metric, want := range test.want {
				assert.InDelta(t, float64(want), float64(result.Summary.Metrics.Get(metric)), 1e-9, metric)
			}
		})
	}
}

func TestRunawaysAreStopped(t *testing.T) {
	for scenario, want := range map[string]string{
		tenCalls + "upstreams: {primary: {faults: [status: 503]}}\npolicies: {p: [retry: {max_retries: unlimited, base_delay: 0}]}": "without letting time pass",
		tenCalls + "upstreams: {primary: {faults: [status: 503]}}\n" +
			"policies: {p: [retry: {max_retries: unlimited, base_delay: 0, retry_on: any}, breaker: {}]}": "without letting time pass",
		"duration: 1s\nload: {think: 0}\nupstreams: {primary: {}}\npolicies: {p: []}":                                                    "without letting time pass",
		"duration: 1h\nload: {rate: 1000/s}\nupstreams: {primary: {latency: 1s, capacity: {workers: 1}}}\npolicies: {p: [timeout: 1ms]}": "attempts at once",
	} {
		job := scenariotest.Job(t, scenario)
		job.FixedLimits = true
		_, err := sim.Run(t.Context(), job)
		assert.ErrorContains(t, err, want, scenario)
	}
}

func TestAnInterruptedRunIsPartialAndAddsUp(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	job := scenariotest.Job(t, "duration: 24h\nload: {rate: 1000/s}\nupstreams: {primary: {latency: 1s}}\npolicies: {p: [hedge: {after: 500ms}]}")
	job.Plan.OnCall = func(call *recorder.Call) {
		if call.Call == 5000 {
			interrupt()
		}
	}
	result, err := sim.Run(ctx, job)
	require.NoError(t, err)
	figures := result.Summary.Metrics
	assert.True(t, result.Partial)
	assert.Less(t, float64(figures["calls"]), 10_000.0)
	assert.Equal(t, figures["calls"], figures["succeeded"]+figures["outcome(unfinished)"])
}

func TestAnInterruptIsNoticedBetweenLongStreams(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	job := scenariotest.Job(t, "load: {calls: 5000, request: {stream: true, output_tokens: 5000}}\n"+
		"upstreams: {primary: {token_delay: {mean: 1ms}}}\npolicies: {p: []}")
	job.Plan.OnCall = func(*recorder.Call) { interrupt() }
	result, err := sim.Run(ctx, job)
	require.NoError(t, err)
	assert.True(t, result.Partial)
	assert.Equal(t, metrics.Value(1), result.Summary.Metrics["attempts"])
}

func TestMemoryDoesNotGrowWithDuration(t *testing.T) {
	job := scenariotest.Job(t, `
duration: 6h
load: {rate: 10/s, arrival: uniform, clients: 10}
upstreams: {primary: {latency: 100ms, faults: [{status: 503, from: 10s, until: 20s}, {kind: timeout, probability: 5%}]}}
policies: {p: [retry: {}, breaker: {failure_threshold: 2, open_for: 1s}, timeout: 1s]}`)
	var heap []int64
	job.Plan.OnCall = func(call *recorder.Call) {
		if call.Call == 20_000 || call.Call == 210_000 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heap = append(heap, int64(stats.HeapAlloc))
		}
	}
	_, err := sim.Run(t.Context(), job)
	require.NoError(t, err)
	assert.Less(t, heap[1]-heap[0], int64(190_000), "under a byte for each call")
}
