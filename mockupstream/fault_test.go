package mockupstream

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/policies"
)

func TestEachFaultOnAnUnstreamedAttempt(t *testing.T) {
	for fault, want := range map[string]string{
		"status: 503, probability: 0":           "ok at 110ms",
		"status: 503":                           "503 at 10ms",
		"status: 503, delay: 30ms":              "503 at 40ms",
		"status: 500, work: 20ms, delay: 30ms":  "500 at 60ms",
		"status: 429, code: insufficient_quota": "quota at 10ms",
		"kind: timeout":                         "no answer",
		"kind: reset, delay: 30ms":              "network at 40ms",
		"kind: refuse":                          "network at 10ms",
		"kind: latency, delay: 1s":              "ok at 1.11s",
		"kind: freeze, until: 2s":               "ok at 2.105s",
		"kind: error_body":                      "500 at 110ms",
		"kind: malformed":                       "network at 110ms",
		"kind: stream_error":                    "500 at 110ms",
		"kind: truncate":                        "network at 110ms",
		"kind: stall":                           "no answer",
	} {
		r := newRig(t, "latency: 100ms, network: 5ms, faults: [{"+fault+"}]")
		only := r.send(0)
		assert.Equal(t, []string{want}, r.finish(), fault)
		assert.Equal(t, fault == "kind: refuse", resultOf(only.Response).Unsent, fault)
	}
}

func TestWhatHangsEndsWhenItsCallerLeaves(t *testing.T) {
	for _, kind := range []Kind{Timeout, ConnectHang, Stall} {
		r := newRig(t, "capacity: {workers: 1, queue: 0}, faults: [{until: 1ms, kind: "+string(kind)+"}]")
		hung := r.send(0)
		assert.Equal(t, "ok at 1s", r.send(time.Second).String(), "it holds no worker")
		assert.Equal(t, 1, r.model.Hanging())
		assert.Equal(t, kind == ConnectHang, resultOf(hung.Response).Unsent)
		r.leave(2*time.Second, hung)
		r.finish()
		assert.True(t, hung.Done())
		assert.Equal(t, []any{policies.TimedOut, 2 * time.Second, true}, []any{r.ended[1].Outcome, r.ended[1].Ended, r.ended[1].Faulted})
	}
}

func TestAWindowHoldsItsStartButNotItsEnd(t *testing.T) {
	r := newRig(t, "faults: [{status: 503, from: 10ms, until: 20ms, every: 100ms}]")
	for _, start := range []time.Duration{0, 100 * ms, time.Hour} {
		for i, at := range []time.Duration{10*ms - 1, 10 * ms, 20*ms - 1, 20 * ms} {
			assert.Equal(t, []int{200, 503, 503, 200}[i], r.send(start+at).Response.Status, "%s", start+at)
		}
	}
	r = newRig(t, "network: 5ms, faults: [{status: 503, from: 10ms, until: 20ms}]")
	r.send(5*ms, 15*ms, 110*ms)
	assert.Equal(t, []string{"503 at 15ms", "ok at 25ms", "ok at 120ms"}, r.finish(), "it goes by the time of arrival")
}

func TestAFreezeLetsAllInTogetherAndInOrder(t *testing.T) {
	r := newRig(t, "latency: 10ms, capacity: {workers: 1, queue: 1}, faults: [{kind: freeze, until: 1s}]")
	r.send(0, 100*ms, 900*ms)
	assert.Equal(t, []string{"ok at 1.01s", "ok at 1.02s", "503 at 1s"}, r.finish())
}

func TestFirstCountsEachCallsOwnAttempts(t *testing.T) {
	r := newRig(t, "faults: [{status: 503, first: 2}]")
	first := r.send(0)
	r.repeat(ms, first)
	r.send(2 * ms)
	assert.Equal(t, 3, r.repeat(3*ms, first).Number())
	assert.Equal(t, []string{"503 at 0s", "503 at 1ms", "503 at 2ms", "ok at 3ms"}, r.finish())
}

// assertShare allows four standard errors. The draws are seeded, so it passes or fails every time.
func assertShare(t *testing.T, want float64, count, total int, what string) {
	t.Helper()
	assert.InDelta(t, want, float64(count)/float64(total), 4*math.Sqrt(want*(1-want)/float64(total)), what)
}

func TestFaultsThatEndAnAttemptGetExactlyTheirProbabilities(t *testing.T) {
	const seeds, total = 10, 20_000
	for config, want := range map[string]map[string]float64{
		"faults: [{status: 500, probability: 50%}, {status: 502, probability: 30%}]":                {"500 at 0s": 0.5, "502 at 0s": 0.3, "ok at 0s": 0.2},
		"faults: [{status: 500, probability: 70%}, {kind: reset, probability: 70%}, {status: 502}]": {"500 at 0s": 0.7, "network at 0s": 0.3},
		"faults: [{status: 500, from: 1h}, {status: 502, probability: 30%}]":                        {"502 at 0s": 0.3, "ok at 0s": 0.7},
		"faults: [{status: 500, probability: 50%}], phases: [{at: 0, errors: 40%}]":                 {"500 at 0s": 0.5, "503 at 0s": 0.4, "ok at 0s": 0.1},
		// These draw by themselves.
		"faults: [{kind: latency, delay: 1s, probability: 50%}, {status: 500, probability: 50%}]": {"500 at 0s": 0.5, "ok at 0s": 0.25, "ok at 1s": 0.25},
		"faults: [{status: 500, per: call, probability: 50%}, {status: 502, probability: 50%}]":   {"500 at 0s": 0.5, "502 at 0s": 0.25, "ok at 0s": 0.25},
	} {
		counts := map[string]int{}
		for seed := range uint64(seeds) {
			r := seededRig(t, config, seed)
			r.send(make([]time.Duration, total/seeds)...)
			for _, seen := range r.finish() {
				counts[seen]++
			}
		}
		require.Len(t, counts, len(want), "%s: %v", config, counts)
		for seen, share := range want {
			assertShare(t, share, counts[seen], total, config)
		}
	}
}

func TestPerKeepsADrawForACallOrAClient(t *testing.T) {
	const total, independent = 4000, 0.3*0.3 + 0.7*0.7
	for per, want := range map[Per]struct{ repeat, sibling float64 }{
		PerAttempt: {independent, independent}, PerCall: {1, independent}, PerClient: {1, 1},
	} {
		r := newRig(t, "faults: [{status: 503, probability: 30%, per: "+string(per)+"}]")
		count := map[string]int{}
		for client := range total {
			attempt := Attempt{Origin: recorder.Origin{Client: client}}
			first := r.ask(0, attempt)
			for what, status := range map[string]int{"failed": 503, "repeat": r.repeat(0, first).Response.Status, "sibling": r.ask(0, attempt).Response.Status} {
				if first.Response.Status == status {
					count[what]++
				}
			}
		}
		assertShare(t, 0.3, count["failed"], total, string(per))
		assertShare(t, want.repeat, count["repeat"], total, string(per))
		assertShare(t, want.sibling, count["sibling"], total, string(per))
	}
}

func TestACallsFaultsDependOnTheSeedAndOnNoOtherCall(t *testing.T) {
	random := func(seed uint64, others int) (seen []string) {
		r := seededRig(t, "latency: {mean: 1s}, network: {min: 0, max: 9ms}, faults: [{status: 503, probability: 50%}]", seed)
		for call := range uint64(50) {
			r.send(make([]time.Duration, others)...)
			r.ask(0, Attempt{Origin: recorder.Origin{Call: 1000 + call}})
		}
		for i, text := range r.finish() {
			if r.sent[i].Call >= 1000 {
				seen = append(seen, text)
			}
		}
		return seen
	}
	assert.Equal(t, random(1, 0), random(1, 3))
	assert.NotEqual(t, random(1, 0), random(2, 0))
}

func TestPhasesReplaceLatencyAndErrors(t *testing.T) {
	r := newRig(t, "latency: 10ms, phases: [{at: 1s, latency: 50ms}, {at: 2s, errors: 100%}, {at: 3s}]")
	r.send(0, time.Second, 2*time.Second, 3*time.Second)
	assert.Equal(t, []string{"ok at 10ms", "ok at 1.05s", "503 at 2s", "ok at 3.01s"}, r.finish())
}

func TestARetryIsEarlyUntilItsHintHasRunOut(t *testing.T) {
	for _, hint := range []string{"retry_after: 1500ms", "headers: {retry-after-ms: 1500}"} {
		r := newRig(t, "faults: [{status: 429, "+hint+"}]")
		first := r.send(0)
		assert.Equal(t, policies.Result{Outcome: 429, HasHint: true, Hint: 1500 * ms}, resultOf(first.Response))
		r.repeat(1500*ms, first)
		r.repeat(3000*ms-1, first)
		assert.Equal(t, []bool{false, false, true}, []bool{r.ended[0].Early, r.ended[1].Early, r.ended[2].Early})
	}
}

func resultOf(answer Response) (result policies.Result) {
	answer.Fill(&result)
	return result
}
