package recorder_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

var noData = math.NaN()

func TestLatencyRunsFromWhenTheCallWasDue(t *testing.T) {
	h := newHistory(second)
	h.call(0, 910*ms, policies.OK, 900*ms).Sent = 900 * ms
	h.call(650*ms, 260*ms, policies.OK, 250*ms).Sent = 900 * ms
	got := h.record(t)
	requireFigures(t, map[metrics.Name]float64{"p50": 0.26, "max": 0.91, "elapsed": 0.91}, got.Metrics)
	assert.EqualValues(t, 1, got.Late, "exactly 250ms late is not over the limit")
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	h := newHistory(second)
	for i := range time.Duration(1000) {
		latency := 10 * ms
		if i%100 == 0 {
			latency = 5 * second
		}
		h.call(i*ms, latency, policies.OK, 0)
	}
	requireFigures(t, map[metrics.Name]float64{"p50": 0.01, "p99": 0.01, "p999": 5, "max": 5}, h.record(t).Metrics)
}

func TestEveryCallIsTimedAndSuccessesAlsoByThemselves(t *testing.T) {
	h := newHistory(second)
	for range 90 {
		h.call(0, 0, policies.BreakerOpen)
	}
	for range 5 {
		h.call(0, 200*ms, policies.OK, 0)
	}
	h.call(0, 30*second, policies.TimedOut, 0)
	h.call(0, 30*second, policies.TimedOut, 0)
	h.call(0, ms, policies.LocalResource)
	h.call(0, ms, policies.Degraded, 0)
	h.call(0, ms, unavailable, 0)
	got := h.record(t)
	requireFigures(t, map[metrics.Name]float64{
		"calls": 100, "succeeded": 5, "degraded": 1, "failed": 94, "success_rate": 0.05, "amplification": 0.09,
		"p50": 0, "p99": 30, "ok_p50": 0.2, "ok_p99": 0.2, "ttft_p50": noData, "outcome(429)": 0,
	}, got.Metrics)
	assert.Equal(t, metrics.Values{"ok": 5, "breaker_open": 90, "timeout": 2, "local_resource": 1, "degraded": 1, "503": 1}, got.Outcomes)
}

func TestFirstContentIsTimedFromDueForStreamsAlone(t *testing.T) {
	h := newHistory(2 * second)
	h.call(0, 5*ms, policies.OK, 0)
	h.call(second, 900*ms, policies.OK, 0).FirstContent = second + 300*ms
	requireFigures(t, map[metrics.Name]float64{"ttft_p50": 0.3, "ttft_p99": 0.3}, h.record(t).Metrics)
}

func TestARunWithNoCallsHasNoData(t *testing.T) {
	got := newHistory(second).record(t)
	requireFigures(t, map[metrics.Name]float64{"calls": 0, "success_rate": noData, "p99": noData, "amplification": noData, "recovery": noData}, got.Metrics)
	assert.Equal(t, metrics.NoDisturbance, got.NoData["recovery"])

	data, err := json.Marshal(got)
	require.NoError(t, err)
	assert.Contains(t, string(data), `"success_rate":null`)
	var loaded metrics.Summary
	require.NoError(t, json.Unmarshal(data, &loaded))
	assert.False(t, loaded.Metrics["success_rate"].Known())
}

func TestMillionsOfCallsAreAllCountedInBoundedMemory(t *testing.T) {
	const calls = 1_200_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	plan := newHistory(calls * 50 * ms).plan
	plan.Disturbed = &recorder.Window{From: second, Until: 2 * second}
	rec, before := recorder.New(plan), heap()
	for i := range time.Duration(calls) {
		call := recorder.Call{Origin: recorder.Origin{Due: i * 50 * ms}, Ended: i*50*ms + ms, FirstContent: recorder.None}
		if i >= calls*0.9 {
			call.Outcome = unavailable
		}
		attempt := recorder.Attempt{Origin: call.Origin, Number: 1, Arrived: call.Due}
		rec.CallDue(&call)
		rec.AttemptArrived(&attempt)
		rec.AttemptEnded(&attempt)
		rec.CallEnded(&call)
	}
	assert.Less(t, heap()-before, int64(4*calls), "under half a number for each call")
	got, err := rec.Finish(plan.Duration)
	require.NoError(t, err)
	requireFigures(t, map[metrics.Name]float64{"calls": calls, "attempts": calls, "success_rate": 0.9}, got.Metrics)
}

func TestSecondsInWhichNothingHappensTakeNoMemory(t *testing.T) {
	const week = 7 * 24 * time.Hour
	h := newHistory(week)
	h.plan.Detailed = false
	h.call(0, week, policies.Unfinished, 0, 4*week)
	for range 20 {
		h.call(week/2, second, unavailable, 0, ms, 2*ms, 3*ms, 4*ms)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := h.record(t)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(5<<20))
	requireFigures(t, map[metrics.Name]float64{"storm": 1, "collapse": 0}, got.Metrics)
}

func TestFiguresOfAttempts(t *testing.T) {
	h := newHistory(second)
	h.call(0, 300*ms, policies.OK, 0, 100*ms)
	h.call(50*ms, 100*ms, policies.TimedOut, 0)
	h.call(500*ms, 0, unavailable, 0)
	first, repeat, abandoned := &h.attempts[0], &h.attempts[1], &h.attempts[2]
	first.Outcome = 429
	repeat.Held, repeat.Early, repeat.Ended, repeat.Cost = true, true, 300*ms, 0.25
	abandoned.Held, abandoned.Wasted, abandoned.Ended, abandoned.Cost = true, true, 600*ms, 0.5
	got := h.record(t)
	requireFigures(t, map[metrics.Name]float64{"peak_inflight": 2, "peak_open_calls": 2, "wasted": 1, "early_retries": 1, "cost": 0.75}, got.Metrics)
	assert.Equal(t, metrics.Values{"ok": 1, "429": 1, "503": 1, "timeout": 1}, got.Answers)
	requireFigures(t, map[metrics.Name]float64{"attempts": 4, "succeeded": 1}, got.Upstreams["primary"])
}

func TestFiguresNarrowToAnUpstreamAClassOrASpan(t *testing.T) {
	h := newHistory(30 * second)
	h.plan.Upstreams, h.plan.Classes = names.Upstreams, names.Classes
	h.call(0, 10*ms, policies.OK, 0)
	h.call(10*second, 20*ms, unavailable, 0, ms)
	fellBack := h.call(20*second, 30*ms, policies.OK, 0, ms)
	fellBack.Upstream, fellBack.Class = 1, 1
	h.attempts[3].Class, h.attempts[3].Outcome = 1, unavailable
	h.attempts[4].Class, h.attempts[4].Upstream, h.attempts[4].Number = 1, 1, 1

	want := map[string]float64{
		"attempts(primary)": 4, "attempts(backup)": 1, "succeeded(backup)": 1, "amplification(backup)": 1.0 / 3, "answers(503, primary)": 3,
		"success_rate(chat)": 0.5, "p99(batch)": 0.03, "amplification(batch)": 2, "outcome(503, batch)": 0,
		"calls(0s..10s)": 1, "success_rate(10s..20s)": 0, "attempts(10s..21s)": 4, "success_rate(25s..30s)": noData,
	}
	refs := map[string]metrics.Ref{}
	for text := range want {
		ref, err := expect.ParseRef(text, names)
		require.NoError(t, err)
		require.Equal(t, text, ref.String())
		refs[text], h.plan.Wanted = ref, append(h.plan.Wanted, ref)
	}
	got := h.record(t)
	for text, value := range want {
		assert.InDelta(t, value, float64(got.Get(refs[text])), 1e-9, text)
	}
}

func TestFinishRefusesCountsThatDoNotAddUp(t *testing.T) {
	for _, open := range []func(*recorder.Recorder){
		func(r *recorder.Recorder) { r.CallDue(&recorder.Call{}) },
		func(r *recorder.Recorder) { r.AttemptArrived(&recorder.Attempt{Number: 1}) },
	} {
		rec := recorder.New(newHistory(second).plan)
		open(rec)
		_, err := rec.Finish(second)
		assert.ErrorContains(t, err, "do not add up")
	}
}

func TestAHerdNeedsATriggerThatLinesClientsUp(t *testing.T) {
	steady, burst := newHistory(10*second), newHistory(10*second)
	for i := range time.Duration(2000) {
		steady.call(i*5*ms, second, unavailable, 0, second)
		burst.call(second, second, unavailable, 0, second)
	}
	assert.Zero(t, steady.record(t).Metrics["herd"])
	assert.EqualValues(t, 1, burst.record(t).Metrics["herd"])
}

func TestTheStartAndTheEndOfSteadyRetriesAreSeldomAHerd(t *testing.T) {
	const runs = 600
	var herds metrics.Value
	for seed := range uint64(runs) {
		r, h := rand.New(rand.NewPCG(seed, 2)), newHistory(second)
		for due := time.Duration(0); due < second; due += time.Duration(r.ExpFloat64() * float64(3*ms)) {
			h.call(due, ms, unavailable, 0, ms)
		}
		h.plan.Detailed = false
		herds += h.record(t).Metrics["herd"]
	}
	assert.LessOrEqual(t, float64(herds), 0.01*runs)
}
