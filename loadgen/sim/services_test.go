package sim_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

func summaryOf(t testing.TB, job loadgen.Job) *metrics.Summary {
	t.Helper()
	result, err := sim.Run(t.Context(), job)
	require.NoError(t, err)
	return result.Summary
}

func TestExactFiguresOfSystems(t *testing.T) {
	const plain = "\npolicies: {p: []}"
	const four = "load: {bursts: [{at: 0s, calls: 4}]}\n"
	for name, test := range map[string]struct {
		scenario string
		want     metrics.Values
	}{
		"steps follow the latency, in turn or at once": {
			tenCalls + "upstreams: {primary: {latency: 1s, steps: [{upstream: a, times: 3}, parallel: [{upstream: a, times: 5}, B]]}, a: {latency: 2s}, b: {latency: 3s}}" + plain,
			metrics.Values{"max": 10, "attempts": 100, "amplification": 1, "peak_amplification": 1},
		},
		"a failed step ends the attempt, and a parallel waits for all": {
			tenCalls + "upstreams: {primary: {steps: [parallel: [a, b], b]}, a: {faults: [status: 429]}, b: {latency: 3s}}" + plain,
			metrics.Values{"outcome(502)": 10, "max": 3, "attempts": 30, "amplification": 0.75},
		},
		"an optional step may fail": {
			tenCalls + "upstreams: {primary: {steps: [{upstream: a, times: 2, optional: true}]}, a: {faults: [status: 500]}}" + plain,
			metrics.Values{"succeeded": 10, "answers(500)": 20},
		},
		"a timeout is a 504 all the way up": {
			tenCalls + "upstreams: {primary: {steps: [a]}, a: {steps: [b]}, b: {latency: 3s}}\npolicies: {p: {services: {a: [timeout: 1s]}}}",
			metrics.Values{"outcome(504)": 10, "max": 1, "wasted": 10},
		},
		"a service holds its worker through its steps": {
			four + "upstreams: {primary: {capacity: {workers: 1}, steps: [a]}, a: {latency: 1s}}" + plain,
			metrics.Values{"max": 4},
		},
		"a service goes on retrying for a caller that has left": {
			four + "upstreams: {primary: {steps: [a]}, a: {faults: [{status: 503, delay: 1s}]}}\npolicies: {p: {client: [timeout: 1ms], services: {primary: [retry: {max_retries: 2}]}}}",
			metrics.Values{"attempts": 16, "elapsed": 0.001, "peak_amplification": 2},
		},
		"but not for ever": {
			four + "upstreams: {primary: {steps: [{upstream: a, times: 100}]}, a: {latency: 3s}}\npolicies: {p: [timeout: 1s]}",
			metrics.Values{"attempts": 20, "answers(unfinished)": 4},
		},
		"a deadline goes down only as far as the services pass it on": {
			four + "upstreams: {primary: {steps: [a, b], capacity: {drop_abandoned: true}}, a: {steps: [b, b]}, b: {latency: 2s}}\npolicies: {p: [timeout: 1s]}",
			metrics.Values{"attempts": 16, "answers(cancelled)": 4, "wasted": 4},
		},
		"a prompt grows, and a step takes the rest from its own request": {
			"load: {calls: 1, request: {prompt_tokens: 1, output_tokens: 100}}\nupstreams: {primary: {steps: [{upstream: a, times: 3, request: {prompt_tokens: 1000}, prompt_growth: 500}]}, a: {price: 1000000}}" + plain,
			metrics.Values{"cost": 4800},
		},
		"each replica has its own workers and rate limit": {
			"load: {bursts: [{at: 0s, calls: 12}]}\nupstreams: {primary: {replicas: 3, latency: 1s, capacity: {workers: 1}, rate_limit: {rate: 2/m}}}\npolicies: {p: [balance: {}]}",
			metrics.Values{"succeeded": 6, "outcome(429)": 6, "max": 2},
		},
		"a service's layers have state for each replica and each upstream": {
			"load: {calls: 50}\nupstreams: {primary: {replicas: 3, steps: [{upstream: a, optional: true}, {upstream: b, optional: true}]}, a: {faults: [status: 503]}, b: {faults: [status: 503]}}\n" +
				"policies: {p: {services: {primary: [breaker: {failure_threshold: 2}]}}}",
			metrics.Values{"breaker_opens": 6, "answers(503)": 12, "false_opens": 0},
		},
		"the newest is served first, and the rest wait only so long": {
			tenCalls + "upstreams: {primary: {latency: 450ms, capacity: {workers: 1, order: lifo, max_wait: 250ms}}}" + plain,
			metrics.Values{"succeeded": 3, "outcome(503)": 7, "ok_max": 0.55},
		},
		"the oldest is served first": {
			tenCalls + "upstreams: {primary: {latency: 430ms, capacity: {workers: 1, max_wait: 250ms}}}" + plain,
			metrics.Values{"succeeded": 3, "ok_max": 0.66},
		},
		"each class is measured against its own steps": {
			"load: {calls: 40, classes: {chat: {share: 50%}, task: {share: 50%}}}\nupstreams: {primary: {}, agent: {steps: [{upstream: primary, times: {min: 0, max: 9}}]}}\n" +
				"policies: {p: [by_class: {task: [fallback: {to: [agent]}]}]}",
			metrics.Values{"amplification": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			figures := summaryOf(t, scenariotest.Job(t, test.scenario)).Metrics
			for metric, want := range test.want {
				assert.InDelta(t, float64(want), float64(figures.Get(metric)), 1e-9, metric)
			}
		})
	}
}

func TestRoutingToAServiceWithMoreStepsIsNoStorm(t *testing.T) {
	const scenario = `
duration: 8s
load: {rate: 30/s, arrival: uniform, classes: {chat: {share: 50%}, batch: {share: 50%}}}
upstreams: {primary: {steps: [blue]}, blue: {steps: [db]}, green: {steps: [{upstream: db, times: 12}]}, db: {}}
policies: {p: []}`
	for _, policy := range []string{
		"{services: {primary: [balance: {to: [{upstream: blue, weight: 0}, green]}]}}",
		"{services: {primary: [balance: {to: [blue, {upstream: green, weight: 2}]}]}}",
		"{services: {primary: [by_class: {batch: [fallback: {to: [green, blue]}]}]}}",
		"[by_class: {batch: [balance: {to: [{upstream: blue, weight: 0}, green]}]}]",
	} {
		summary := summaryOf(t, scenariotest.Job(t, scenario, "policies.p="+policy))
		assert.Equal(t, metrics.Value(0), summary.Metrics.Get("storm"), policy)
		assert.Equal(t, metrics.Value(1), summary.Metrics.Get("amplification"), policy)
		for _, hop := range summary.System.Hops {
			assert.Equal(t, hop.Attempts, hop.Expected, "%s from %s to %s", policy, hop.From, hop.To)
		}
	}

	// The expected attempts are dealt out by weight, so each class may be one call away from a round robin.
	halves := summaryOf(t, scenariotest.Job(t, scenario, "policies.p=[balance: {to: [blue, green], shared: true}]"))
	for _, hop := range halves.System.Hops {
		assert.InDelta(t, 1, float64(hop.Amplification()), 2.0/120, hop.To)
	}

	// A call that a limiter turns away goes to the backup, where its steps are first tries.
	passedOver := "policies.p={services: {primary: [fallback: {to: [{upstream: blue, with: [limiter: {rate: 1/m, max_wait: 0}]}, green]}]}}"
	assert.Equal(t, metrics.Value(0), summaryOf(t, scenariotest.Job(t, scenario, passedOver)).Metrics.Get("storm"))
}

func TestEveryPolicyMeetsTheSameFaultsAtEveryHop(t *testing.T) {
	type key struct {
		id               uint64
		upstream, number int
	}
	type fate struct {
		replica int
		faulted bool
	}
	scenario := scenariotest.Parse(t, `
load: {calls: 300, clients: 9}
upstreams:
  primary: {replicas: 2, steps: [{upstream: a, times: {min: 1, max: 4}}], faults: [{status: 503, probability: 10%}]}
  a: {replicas: 5, steps: [parallel: [{upstream: b, times: {min: 0, max: 3}}]], faults: [{status: 503, replicas: [2]}]}
  b: {latency: {mean: 10ms}, faults: [{status: 503, probability: 20%}]}
policies:
  edge: [retry: {max_retries: 3}]
  middle: {services: {primary: [retry: {max_retries: 3}]}}
  last: {services: {a: [hedge: {after: 5ms}, retry: {max_retries: 3}]}}`)
	fates, shared := map[key]fate{}, 0
	for _, policy := range scenario.Policies {
		job := loadgen.Job{Scenario: scenario, Policy: policy.Value, Seed: 1, Plan: scenario.Plan()}
		job.Plan.OnAttempt = func(a *recorder.Attempt) {
			k, now := key{a.ID(), a.Upstream, a.Number}, fate{a.Replica, a.Faulted}
			if before, seen := fates[k]; seen && a.IsRepeat() {
				shared++
				assert.Equal(t, before, now)
			} else if seen {
				assert.Equal(t, before, now)
			}
			fates[k] = now
		}
		summaryOf(t, job)
	}
	assert.Greater(t, shared, 200, "repeats that more than one policy made")
}

func TestTheHopsSayWhoRetriedAndWhoGaveWayFirst(t *testing.T) {
	job := scenariotest.Job(t, `
duration: 10s
load: {rate: 20/s, arrival: uniform}
upstreams:
  db: {replicas: 2, latency: 1ms, faults: [{status: 503, from: 5s, delay: 1s}]}
  primary: {steps: [orders]}
  orders: {steps: [db], capacity: {workers: 8, queue: 0}}
policies: {p: {services: {primary: [retry: {max_retries: 2, base_delay: 1ms}]}}}`)
	summary := summaryOf(t, job)
	for _, system := range []*metrics.System{summary.System, metrics.Pool([]*metrics.Summary{summary, summary}).System} {
		require.Len(t, system.Hops, 3)
		client, middle, last := system.Hops[0], system.Hops[1], system.Hops[2]
		assert.Equal(t, []string{"", "primary", "orders", "db"}, []string{client.From, middle.From, last.From, last.To})
		assert.Equal(t, []metrics.Value{1, 2, 1}, []metrics.Value{client.Multiplier(), middle.Multiplier(), last.Multiplier()})
		assert.Equal(t, []metrics.Value{20, 0.5, 2}, []metrics.Value{client.Rate, client.FailureRate(), middle.Amplification()})
		db, primary, orders := system.Upstreams[0], system.Upstreams[1], system.Upstreams[2]
		assert.Equal(t, []metrics.Value{5, 5.4}, []metrics.Value{db.FaultedAt, orders.OverloadedAt})
		assert.False(t, primary.FaultedAt.Known() || primary.OverloadedAt.Known() || orders.FaultedAt.Known() || db.OverloadedAt.Known())
		assert.Equal(t, last.Attempts, db.Replicas[0].Attempts+db.Replicas[1].Attempts)
		assert.Equal(t, last.Failed, db.Replicas[0].Failed+db.Replicas[1].Failed)
	}
}

func TestVerdictsOfSystems(t *testing.T) {
	const wide = `
duration: 20s
load: {rate: 20/s}
upstreams:
  primary: {steps: [parallel: [{upstream: leaf, times: 50}], db]}
  leaf: {latency: 10ms}
  db: {latency: 1ms, faults: [{status: 503, probability: 3%}]}
policies: {p: [retry: {max_retries: 3}]}`
	const tight = `
duration: 60s
load: {rate: 40/s, clients: 20}
upstreams:
  primary: {steps: [{upstream: db, times: 2}]}
  db: {replicas: 4, latency: 100ms, capacity: {workers: 3}, faults: [{kind: freeze, from: 10s, until: 15s}]}
policies: {p: {services: {primary: [retry: {max_retries: 3, base_delay: 50ms}, timeout: 500ms]}}}`
	const outage = "upstreams.db.faults=[{status: 503, from: 5s}]"
	for name, test := range map[string]struct {
		scenario string
		set      []string
		want     map[string]string // the upstream of each verdict that is found
	}{
		"a fan-out that is retried now and then is no storm and no herd": {wide, nil, nil},
		"a storm at one upstream is not lost among the others": {
			wide, []string{outage, "policies.p={services: {primary: [retry: {max_retries: 3, base_delay: 10ms}]}}"}, map[string]string{"storm": "db"},
		},
		"a retry on another replica is still a retry": {
			wide, []string{outage, "upstreams.db.replicas=9", "policies.p={services: {primary: [retry: {max_retries: 3, base_delay: 10ms}, balance: {}]}}"},
			map[string]string{"storm": "db"},
		},
		"and so is one at another member": {
			wide, []string{outage, "upstreams.leaf.faults=[{status: 503, from: 5s}]", "upstreams.primary.steps=[db]",
				"policies.p={services: {primary: [retry: {max_retries: 1, base_delay: 10ms}, balance: {to: [db, leaf]}]}}"},
			map[string]string{"storm": "db"},
		},
		"a fallback is none": {
			wide, []string{outage, "upstreams.primary.steps=[{upstream: db, times: 9}]", "policies.p={services: {primary: [fallback: {to: [db, leaf]}]}}"}, nil,
		},
		"a service's retries in lockstep are a herd": {
			wide, []string{"load.rate=100/s", "upstreams.primary.steps=[{upstream: leaf, times: 5}, db]", "upstreams.db.faults=[{kind: freeze, from: 5s, until: 7s}, {status: 503, from: 5s, until: 7s}]",
				"policies.p={services: {primary: [retry: {base_delay: 1s, jitter: none}]}}"},
			map[string]string{"herd": ""},
		},
		"retries keep the replicas of a dependency overloaded": {tight, nil, map[string]string{"storm": "db", "collapse": "db"}},
		"deadline propagation with lifo prevents that": {
			tight, []string{"upstreams.db.capacity={workers: 3, order: lifo, drop_abandoned: true}", "upstreams.db.faults.1.until=11s"}, nil,
		},
		"steps that alone do not fit are an overload": {tight, []string{"upstreams.primary.steps.1.times=6"}, map[string]string{"overloaded": "db"}},
		"so are calls that do not fit the replicas that are left": {
			tight, []string{"load.rate=55/s", "upstreams.db.faults=[{status: 503, replicas: 25%, from: 10s}]", "policies.p={services: {primary: [retry: {max_retries: 3, base_delay: 50ms}, balance: {}, timeout: 500ms]}}"},
			map[string]string{"storm": "db", "overloaded": "db"},
		},
		"a dependency that is made slow is no collapse of its caller": {
			tight, []string{"upstreams.db={latency: 10ms, faults: [{kind: latency, delay: 2s, from: 10s}]}", "upstreams.primary.capacity.workers=2", "policies.p=[retry: {max_retries: 3, base_delay: 50ms}, timeout: 500ms]"},
			map[string]string{"storm": "primary"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			evidence, found := summaryOf(t, scenariotest.Job(t, test.scenario, test.set...)).Evidence, map[string]string{}
			if evidence.Herd != nil {
				found["herd"] = ""
			}
			if evidence.Storm != nil {
				found["storm"] = evidence.Storm.Upstream
			}
			for verdict, overload := range map[string]*metrics.Overload{"collapse": evidence.Collapse, "overloaded": evidence.Overloaded} {
				if overload != nil {
					found[verdict] = overload.Upstream
				}
			}
			if len(found)+len(test.want) > 0 {
				assert.Equal(t, test.want, found)
			}
		})
	}
}

// fiveServices has five upstreams of 100 replicas each, with a retry at every hop.
const fiveServices = `
duration: 60s
load: {rate: 1000/s, arrival: uniform}
x-service: &service {replicas: 100, latency: {mean: 40ms}, capacity: {workers: 20}, faults: [{status: 503, probability: 5%}]}
upstreams:
  primary: {<<: *service, steps: [orders]}
  orders: {<<: *service, steps: [parallel: [payments, stock]]}
  payments: {<<: *service, steps: [db]}
  stock: *service
  db: *service
x-retry: &retry [retry: {max_retries: 3, base_delay: 500ms}]
policies: {retry: {client: *retry, services: {primary: *retry, orders: *retry, payments: *retry}}}`

func TestASystemsMemoryDoesNotGrowWithItsDuration(t *testing.T) {
	job := scenariotest.Job(t, fiveServices, "duration=400s", "load.rate=100/s")
	var heap []float64
	job.Plan.OnCall = func(call *recorder.Call) {
		if call.Due%(100*time.Second) == 99*time.Second && call.Outcome != policies.Unfinished {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heap = append(heap, float64(stats.HeapAlloc))
		}
	}
	summaryOf(t, job)
	require.Len(t, heap, 4)
	// The last three quarters make 160,000 attempts, so a leak of one word for each would be over 1 MB.
	assert.InDelta(t, heap[0], heap[3], 500_000)
}
