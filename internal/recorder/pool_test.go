package recorder_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

func TestPoolTakesPercentilesOfAllCallsAndMeansOfTheRest(t *testing.T) {
	quick, slow := newHistory(second), newHistory(second)
	quick.plan.Classes, slow.plan.Classes = []string{"chat"}, []string{"chat"}
	for range 90 {
		quick.call(0, 10*ms, policies.OK, 0)
	}
	for range 5 {
		slow.call(0, 5*second, policies.OK, 0)
		slow.call(0, 2*second, unavailable, 0, ms, 2*ms).Sent = second
	}
	pooled := metrics.Pool([]*metrics.Summary{quick.record(t), slow.record(t)})
	want := map[metrics.Name]float64{
		"p50": 0.01, "p90": 0.01, "p95": 2, "p99": 5, "ok_p95": 5, "max": 5,
		"calls": 50, "success_rate": 0.75, "amplification": 1.5, "outcome(503)": 2.5, "herd": 0.5,
	}
	requireFigures(t, want, pooled.Metrics)
	requireFigures(t, want, pooled.Classes["chat"])
	assert.Equal(t, metrics.Values{"ok": 47.5, "503": 2.5}, pooled.Outcomes)
	assert.EqualValues(t, 5, pooled.Late)
}

func TestPoolOfOneRunChangesNoFigure(t *testing.T) {
	run := randomHistory(1).record(t)
	pooled := metrics.Pool([]*metrics.Summary{run})
	require.Len(t, pooled.Metrics, len(run.Metrics))
	for name, value := range run.Metrics {
		assert.InDelta(t, float64(value), float64(pooled.Metrics[name]), 0, name)
	}
}

func TestPooledRecoveryIsNoDataIfAnyRunNeverRecovered(t *testing.T) {
	recovering := func(sickUntil time.Duration) *metrics.Summary {
		h := newHistory(10 * second)
		h.plan.Disturbed = &recorder.Window{From: second, Until: 2 * second}
		for due := time.Duration(0); due < h.plan.Duration; due += 10 * ms {
			if call := h.call(due, ms, policies.OK, 0); due >= second && due < sickUntil {
				call.Outcome = unavailable
			}
		}
		return h.record(t)
	}
	runs := []*metrics.Summary{recovering(3 * second), recovering(6 * second), recovering(time.Hour)}
	assert.EqualValues(t, 2.5, metrics.Pool(runs[:2]).Metrics["recovery"])
	assert.False(t, metrics.Pool(runs).Metrics["recovery"].Known())
	assert.Equal(t, metrics.NeverRecovered, metrics.Pool(runs).NoData["recovery"])
}
