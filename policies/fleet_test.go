package policies

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStateIsEachClientsOwnUnlessShared(t *testing.T) {
	for layer, refusal := range map[string]Outcome{
		"breaker: {failure_threshold: 1":   BreakerOpen,
		"limiter: {rate: 1/h, max_wait: 0": Limited,
		"bulkhead: {max_concurrent: 1":     BulkheadFull,
	} {
		for keys, want := range map[string]Outcome{"}": 503, ", shared: true}": refusal} {
			serve := inTurn(atOnce(503))
			if refusal == BulkheadFull {
				serve = inTurn(after(sec, 503))
			}
			virtually(t, "["+layer+keys+"]", serve, func(t *testing.T, r *rig) {
				assert.Equal(t, want, r.launch(caller{}, caller{client: 1})()[1].Outcome, layer+keys)
			})
		}
	}
	for shared, want := range map[string]int{"false": 4, "true": 3} {
		virtually(t, "[retry: {budget: {burst: 1}, shared: "+shared+"}]", inTurn(atOnce(503)), func(t *testing.T, r *rig) {
			r.launch(caller{}, caller{client: 1})()
			assert.Len(t, r.arrivals, want)
		})
	}
	for shared, throttled := range map[string]bool{"false": false, "true": true} {
		virtually(t, "[throttle: {shared: "+shared+"}]", inTurn(atOnce(503)), func(t *testing.T, r *rig) {
			r.outcomes(1000)
			assert.Equal(t, throttled, r.doAs(caller{client: 1}).Outcome == Throttled)
		})
	}
}

func classed(classes ...string) (callers []caller) {
	for _, class := range classes {
		callers = append(callers, caller{Request: Request{Class: class}})
	}
	return callers
}

func TestByClassPicksLayersAndSharesThoseAfterIt(t *testing.T) {
	for lists, others := range map[string]time.Duration{"": 9 * sec, ", default: [timeout: 3s]": 3 * sec} {
		policy := "[by_class: {Chat: [timeout: 1s], batch: []" + lists + "}, bulkhead: {max_concurrent: 4}, timeout: 9s]"
		virtually(t, policy, inTurn(hanging), func(t *testing.T, r *rig) {
			assert.Equal(t, []ending{{TimedOut, sec}, {TimedOut, 9 * sec}, {TimedOut, others}, {TimedOut, others}, {BulkheadFull, 0}},
				r.launch(classed("chat", "batch", "other", "", "chat")...)())
		})
	}
}

func TestViaAppliesToAllUnderIt(t *testing.T) {
	const gateway = "http://127.0.0.1:8080"
	assert.Equal(t, []Target{{Upstream: "a", Via: gateway}, {Upstream: "b", Via: gateway}},
		mustParse(t, "[via: '"+gateway+"', fallback: {to: [a, b]}]").Targets("primary"))
	assert.Equal(t, []Target{{Upstream: "primary", Via: gateway}, {Upstream: "primary"}},
		mustParse(t, "[fallback: {to: [{with: [via: '"+gateway+"']}, primary]}]").Targets("primary"))
}

func TestEveryLayerTogetherOnTheWallClock(t *testing.T) {
	const slots = 8
	policy := mustParse(t, `
- timeout: 20ms
- by_class: {chat: [hedge: {after: 200us, max_hedges: 2}]}
- fallback: {to: [a, b], degrade: true}
- retry: {max_retries: 2, base_delay: 100us, budget: {burst: 50}, shared: true}
- throttle: {window: 10ms, shared: true}
- limiter: {mode: adaptive, rate: 20000/s, burst: 5, shared: true}
- limiter: {mode: headers}
- breaker: {failure_threshold: 3, failure_rate: 60%, window: 5ms, open_for: 500us, open_jitter: 50%, shared: true}
- bulkhead: {max_concurrent: 8, max_wait: 1ms, shared: true}
`)
	inFlight := map[string]*atomic.Int32{"a": {}, "b": {}}
	r := newRig(policy, func(call *Call, target Target, n int) Result {
		assert.LessOrEqual(t, inFlight[target.Upstream].Add(1), int32(slots))
		defer inFlight[target.Upstream].Add(-1)
		random := rand.New(rand.NewPCG(uint64(n), 0))
		answer := after(time.Duration(random.Int64N(int64(ms))), []Outcome{OK, OK, OK, 429, 503}[random.IntN(5)])
		answer.RateLimits = &RateLimits{Requests: left(random.Int64N(20), 20, ms)}
		return answer.give(call)
	})
	var callers sync.WaitGroup
	for i := range 32 {
		callers.Go(func() {
			for n := range 40 {
				who := caller{client: i % 2, Request: Request{Class: []string{"chat", ""}[n%2]}}
				if n%5 == 0 {
					who.leaveAt = r.now() + 300*time.Microsecond
				}
				r.result(who)
			}
		})
	}
	callers.Wait()
	assert.Zero(t, inFlight["a"].Load()+inFlight["b"].Load(), "no attempt outlives its call")
	assert.NotEmpty(t, r.arrivals)
}

const usualPolicy = "[timeout: 30s, retry, breaker]"

func succeeding(t testing.TB, policy string, clients int) *Fleet {
	succeed := HandlerFunc(func(*Call) Result { return Result{} })
	return NewFleet(mustParse(t, policy), FleetConfig{Clients: clients, Send: func(Target) Handler { return succeed }})
}

type countedEnv struct {
	Env
	reads int
}

func (e *countedEnv) Now() time.Duration {
	e.reads++
	return 0
}

func TestASuccessAllocatesNothingAndReadsTheClockOnce(t *testing.T) {
	client, env := succeeding(t, usualPolicy, 1).Client(0), new(countedEnv)
	var call Call
	succeed := func() {
		call.Begin(env, 1, Request{})
		client.Do(&call)
	}
	succeed()
	require.Equal(t, 1, env.reads)
	assert.Zero(t, testing.AllocsPerRun(100, succeed))
}

func BenchmarkSuccess(b *testing.B) {
	for _, policy := range []string{usualPolicy, "[breaker: {failure_rate: 50%}]", "[limiter: {rate: 1e12/s}]", "[bulkhead: {max_concurrent: 99}]"} {
		client := succeeding(b, policy, 1).Client(0)
		b.Run(policy, func(b *testing.B) {
			b.ReportAllocs()
			start := time.Now()
			b.RunParallel(func(pb *testing.PB) {
				var call Call
				for env := NewWallEnv(context.Background(), start); pb.Next(); {
					call.Begin(env, 1, Request{})
					client.Do(&call)
				}
			})
		})
	}
}

func BenchmarkTenThousandClients(b *testing.B) {
	const clients = 10_000
	b.ReportAllocs()
	for b.Loop() {
		fleet := succeeding(b, usualPolicy, clients)
		for i := range clients {
			fleet.Client(i)
		}
	}
}

// visitCounter notes how many times the call has passed it.
type visitCounter struct{ seen *[]int }

func (visitCounter) Kind() string { return "visit_counter" }

func (v visitCounter) Build(site *Site) Handler {
	next := site.Next()
	return HandlerFunc(func(call *Call) Result {
		visits := CallState[int](call, site)
		*visits++
		*v.seen = append(*v.seen, *visits)
		return next.Do(call)
	})
}

func TestALayerRemembersACallThroughItsRetriesAndForks(t *testing.T) {
	var seen []int
	policy := append(mustParse(t, "[retry: {max_retries: 1, base_delay: 0}, hedge: {after: 1h}]"), visitCounter{&seen}, visitCounter{&seen})
	fail := HandlerFunc(func(call *Call) Result { return Result{Outcome: 503, Attempt: call.StartAttempt()} })
	client := NewFleet(policy, FleetConfig{Clients: 1, Send: func(Target) Handler { return fail }}).Client(0)
	var call Call
	for id := range uint64(2) {
		call.Begin(NewWallEnv(t.Context(), time.Now()), id, Request{})
		assert.Equal(t, 2, client.Do(&call).Attempt)
		assert.Equal(t, 2, call.Attempts())
	}
	assert.Equal(t, []int{1, 1, 2, 2, 1, 1, 2, 2}, seen)
}
