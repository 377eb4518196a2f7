package recorder_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

func TestACallThatHangsDoesNotMakeTheRecorderKeepTheRest(t *testing.T) {
	const gap, calls, slowUntil = 50 * ms, 400_000, 1020 * second
	for _, hangs := range []uint64{5, 500} { // before the disturbance, and after it
		r := recorder.New(recorder.Plan{Upstreams: []string{"primary"}, Duration: calls * gap, Disturbed: &recorder.Window{From: 10 * second, Until: 20 * second}})
		var hung recorder.Call
		var heap []int64
		for i := range uint64(calls) {
			due, latency := time.Duration(i)*gap, 10*ms
			if due > 10*second && due < slowUntil {
				latency = 40 * ms
			}
			call := recorder.Call{Origin: recorder.Origin{Call: i, Due: due}, Sent: due, FirstContent: recorder.None, Ended: due + latency, Outcome: policies.OK}
			r.CallDue(&call)
			if i == hangs {
				hung = call
				continue
			}
			r.CallEnded(&call)
			if i == calls/4 || i == calls-1 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				heap = append(heap, int64(stats.HeapAlloc))
			}
		}
		assert.Less(t, heap[1]-heap[0], int64(6*calls), "the seconds alone would take 30 bytes a call, and the latencies 8")
		hung.Ended, hung.Outcome = calls*gap, policies.Unfinished
		r.CallEnded(&hung)
		summary, err := r.Finish(calls * gap)
		require.NoError(t, err)
		assert.Equal(t, metrics.Value(1000), summary.Metrics[metrics.LatencyRecovery])
	}
}
