package metrics_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
		h.plan.Disturbed = &metrics.Window{From: second, Until: 2 * second}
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

func TestIntervals(t *testing.T) {
	for _, c := range []struct {
		metric    string
		pooled    metrics.Value
		each      []metrics.Value
		low, high float64
	}{
		{"attempts", 12, []metrics.Value{10, 12, 14}, 7.0317, 16.9683}, // t is 4.3027 for 2 degrees of freedom
		{"success_rate", 0.95, []metrics.Value{0.9, 1}, 0.3147, 1},
		{"p99", 1, []metrics.Value{0.5, metrics.NoData(), 1.5}, 0, 7.3531},
		{"herd", 0, make([]metrics.Value, 10), 0, 0.3085},
		{"herd", 1, []metrics.Value{1, 1, 1}, 0.2924, 1},
	} {
		interval, has := metrics.Lookup(metrics.Name(c.metric)).Interval(c.pooled, c.each)
		require.True(t, has, c.metric)
		assert.InDelta(t, c.low, float64(interval.Low), 1e-4, c.metric)
		assert.InDelta(t, c.high, float64(interval.High), 1e-4, c.metric)
	}
	_, has := metrics.Lookup("p99").Interval(1, []metrics.Value{1})
	assert.False(t, has, "one run")
	_, has = metrics.Lookup("max").Interval(2, []metrics.Value{1, 2})
	assert.False(t, has, "a maximum")
}

func TestUnfinishedCallsRankLastForAnExpectation(t *testing.T) {
	for _, test := range []struct {
		unfinished int
		waited     time.Duration
		claim      string
		passed     bool
	}{
		{10, time.Minute, "p99 < 1s", true},
		{10, ms, "p99 < 1s", true},
		{11, ms, "p99 < 1s", false},
		{1, ms, "max < 1h", false},
		{400, time.Minute, "p50 < 1s", true},
	} {
		h := newHistory(second)
		for i := range 1000 {
			if i < test.unfinished {
				h.call(0, test.waited, policies.Unfinished)
			} else {
				h.call(0, 100*ms, policies.OK)
			}
		}
		claim, err := metrics.ParseExpectation(test.claim, names)
		require.NoError(t, err)
		judgement := claim.Judge(metrics.Pool([]*metrics.Summary{h.record(t), h.record(t)}), nil)
		assert.Equal(t, test.passed, judgement.Passed, "%+v", test)
		assert.Equal(t, !test.passed, judgement.Unproven, "%+v", test)
	}
}
