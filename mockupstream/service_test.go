package mockupstream

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/policies"
)

func TestCapacity(t *testing.T) {
	for capacity, want := range map[string][]string{
		"":                     {"ok at 100ms", "ok at 101ms", "ok at 102ms", "ok at 103ms"},
		"workers: 1":           {"ok at 100ms", "ok at 200ms", "ok at 300ms", "ok at 400ms"},
		"workers: 2, queue: 1": {"ok at 100ms", "ok at 101ms", "ok at 200ms", "503 at 3ms"},
		"workers: 1, queue: 0": {"ok at 100ms", "503 at 1ms", "503 at 2ms", "503 at 3ms"},
		"slowdown: 10ms":       {"ok at 110ms", "ok at 121ms", "ok at 132ms", "ok at 143ms"},
		"workers: 1, stages: [{at: 50ms, workers: 3}]":                       {"ok at 100ms", "ok at 150ms", "ok at 150ms", "ok at 200ms"},
		"workers: 2, stages: [{at: 50ms, workers: 0}, {at: 1s, workers: 1}]": {"ok at 100ms", "ok at 101ms", "ok at 1.1s", "ok at 1.2s"},
	} {
		r := newRig(t, "latency: 100ms, capacity: {"+capacity+"}")
		r.send(0, ms, 2*ms, 3*ms)
		assert.Equal(t, want, r.finish(), capacity)
	}
}

func TestOnlyAnErrorWithWorkHoldsAWorker(t *testing.T) {
	for cost, want := range map[string]string{"work: 50ms": "ok at 60ms", "delay: 50ms": "ok at 11ms"} {
		r := newRig(t, "latency: 10ms, capacity: {workers: 1}, faults: [{status: 401, until: 1ms, "+cost+"}]")
		r.send(0, ms)
		assert.Equal(t, []string{"401 at 50ms", want}, r.finish())
	}
}

func TestAbandonedWorkIsDoneAndPaidForUnlessItIsDropped(t *testing.T) {
	for drop, want := range map[string]struct {
		last           string
		wasted, served int
	}{"false": {"ok at 300ms", 2, 3}, "true": {"ok at 120ms", 0, 1}} {
		r := newRig(t, "latency: 100ms, price: 1e6, capacity: {workers: 1, drop_abandoned: "+drop+"}")
		r.send(0, 0, 0)
		r.leave(10*ms, r.sent[1])
		r.leave(20*ms, r.sent[0])
		assert.Equal(t, []string{"no answer", "no answer", want.last}, r.finish())
		wasted, cost := 0, 0.0
		for _, attempt := range r.ended {
			if cost += attempt.Cost; attempt.Wasted {
				wasted++
			}
		}
		assert.Equal(t, []any{want.wasted, 110 * float64(want.served), 2}, []any{wasted, cost, r.deepest}, drop)
	}
}

func TestACallerMayLeaveAtAnyStage(t *testing.T) {
	for _, drop := range []string{"false", "true"} {
		// In turn it is on its way, frozen, served, and on its way back.
		for _, at := range []time.Duration{5 * ms, 15 * ms, 25 * ms, 35 * ms} {
			r := newRig(t, "network: 10ms, latency: 10ms, faults: [{kind: freeze, until: 20ms}], capacity: {workers: 1, drop_abandoned: "+drop+"}")
			gone := r.send(0)
			r.leave(at, gone)
			r.send(time.Second)
			assert.Equal(t, []string{"no answer", "ok at 1.03s"}, r.finish())
			assert.True(t, gone.Done())
			assert.Equal(t, drop == "false" && at < 30*ms, r.ended[0].Wasted, "%s at %s", drop, at)
		}
	}
}

func TestDrainServesWhatIsStillHeld(t *testing.T) {
	r := newRig(t, "latency: 1h, capacity: {workers: 1}")
	r.leave(0, r.send(0))
	r.leave(0, r.send(0))
	r.model.Drain(r.now)
	assert.Equal(t, []any{2 * time.Hour, true}, []any{r.ended[1].Ended, r.ended[1].Wasted})
}

func TestAConflictIsAnotherSuccessDuringService(t *testing.T) {
	r := newRig(t, "latency: 100ms, conflicts: true")
	r.send(0, 50*ms, 120*ms)
	assert.Equal(t, []string{"ok at 100ms", "409 at 150ms", "ok at 220ms"}, r.finish())
}

func TestPriceGoesByModelAndByWhatWasServed(t *testing.T) {
	for fault, tokens := range map[string]float64{"status: 503, probability: 0": 110, "status: 503, work: 1ms": 0, "kind: truncate, after: 4": 104} {
		r := newRig(t, "price: {large: 8, default: 0.5}, faults: [{"+fault+"}]")
		r.ask(0, Attempt{Request: policies.Request{Model: "large", Stream: true}})
		r.ask(0, Attempt{Request: policies.Request{Model: "other", Stream: true}})
		r.finish()
		assert.InDeltaSlice(t, []float64{tokens * 8e-6, tokens * 0.5e-6}, []float64{r.ended[0].Cost, r.ended[1].Cost}, 1e-15, fault)
	}
}

var streamed = Attempt{Request: policies.Request{Stream: true}}

func TestStreams(t *testing.T) {
	for fault, want := range map[string]struct {
		seen   string
		chunks int64
		last   time.Duration
	}{
		"status: 503, probability: 0":  {"ok at 10ms", 10, 290 * ms},
		"kind: stream_error":           {"500 at 10ms", 0, 110 * ms},
		"kind: stream_error, after: 3": {"500 at 10ms", 3, 150 * ms},
		"kind: truncate, after: 99":    {"network at 10ms", 10, 290 * ms},
	} {
		r := newRig(t, "latency: 100ms, token_delay: 20ms, network: 5ms, capacity: {workers: 1}, faults: [{until: 6ms, "+fault+"}]")
		first := r.ask(0, streamed)
		r.send(ms)
		assert.Equal(t, []string{want.seen, "ok at " + (want.last + 100*ms + 9*20*ms).String()}, r.finish(), "a stream holds its worker to the end")
		stream := first.Response.Stream
		assert.Equal(t, []any{true, want.chunks, 110 * ms, want.last}, []any{first.Response.Streamed, stream.Chunks, stream.First, stream.Last}, fault)
	}
}

func TestAStalledStreamDeliversItsChunksAndThenHangs(t *testing.T) {
	r := newRig(t, "latency: 100ms, token_delay: {mean: 20ms}, faults: [{kind: stall, after: 3}]")
	stream := &r.ask(0, streamed).Response.Stream
	r.finish()
	assert.Equal(t, []any{int64(3), 100*ms + stream.Gap(0) + stream.Gap(1), 1}, []any{stream.Chunks, stream.Last, r.model.Hanging()})
	assert.NotEqual(t, stream.Gap(0), stream.Gap(1))
}
