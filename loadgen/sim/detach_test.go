package sim_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
)

// A bulkhead acts on every success, so under one that is never full each call keeps its coroutine.
func TestDetachedCallsLeaveTheSameRecords(t *testing.T) {
	type records struct {
		calls    []recorder.Call
		attempts []recorder.Attempt
	}
	recordsOf := func(scenario string, layers []string) (all records) {
		job := scenariotest.Job(t, scenario+"policies: {p: ["+strings.Join(layers, ", ")+"]}")
		job.Plan.OnCall = func(call *recorder.Call) { all.calls = append(all.calls, *call) }
		job.Plan.OnAttempt = func(attempt *recorder.Attempt) { all.attempts = append(all.attempts, *attempt) }
		_, err := sim.Run(t.Context(), job)
		require.NoError(t, err)
		return all
	}
	random := rand.New(rand.NewPCG(3, 4))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 200 {
		upstream := oneOf("", "capacity: {workers: 5, queue: 5}", "capacity: {workers: 5, drop_abandoned: true}", "conflicts: true", "network: 50ms", "token_delay: 2ms", "steps: [backup]")
		// Round times make ties, which must fall the same way.
		scenario := fmt.Sprintf("duration: 2s\n%s\nload: {%s, request: {stream: %t}}\nupstreams:\n  primary: {latency: %s, faults: [%s], %s}\n  backup: {latency: 200ms}\n",
			oneOf("", "", "drain: 100ms"),
			oneOf("rate: 50/s, arrival: uniform", "rate: 50/s", "clients: 5, think: 100ms"),
			random.IntN(3) == 0 && upstream != "conflicts: true",
			oneOf("100ms", "300ms", "{mean: 200ms}"),
			oneOf("", "{status: 503, probability: 40%}", "{kind: timeout, probability: 20%}", "{kind: malformed, probability: 30%}", "{kind: latency, delay: 200ms, from: 1s}"),
			upstream,
		)
		var layers []string
		for range random.IntN(4) {
			retry := "retry: {max_retries: 2, base_delay: 100ms, jitter: none, "
			layers = append(layers, oneOf(
				"timeout: 300ms", "timeout: {first_token: 100ms}", "fallback: {to: [primary, backup]}", "by_class: {default: [timeout: 500ms]}",
				retry+"}", retry+"budget: {burst: 2, earned_by: calls}}", retry+"budget: {burst: 2}}",
				retry+"budget: {burst: 2, earned_by: calls, refund: true}}", retry+"in_flight: {}}",
			))
		}
		kept := append(slices.Clone(layers), "bulkhead: {max_concurrent: 100000}")
		require.Equal(t, recordsOf(scenario, kept), recordsOf(scenario, layers), "%s%s", scenario, layers)
	}
}

// A call takes three steps, and the run looks for an interrupt at every 4,096th, so each of these meets another kind of step.
func TestAnInterruptIsNoticedAsACallDetaches(t *testing.T) {
	for _, lastCall := range []int64{100, 1500, 2900} {
		ctx, interrupt := context.WithCancel(t.Context())
		job := scenariotest.Job(t, "duration: 1h\nload: {rate: 1000/s}\nupstreams: {primary: {latency: 10ms}}\npolicies: {p: []}")
		job.Plan.OnCall = func(call *recorder.Call) {
			if int64(call.Call) == lastCall {
				interrupt()
			}
		}
		result, err := sim.Run(ctx, job)
		interrupt()
		require.NoError(t, err, lastCall)
		figures := result.Summary.Metrics
		assert.True(t, result.Partial)
		assert.Equal(t, figures["calls"], figures["succeeded"]+figures["outcome(unfinished)"])
	}
}

// lateSignaller fires the signals of calls that have ended, whose tasks have other work by then.
type lateSignaller struct{ signals []*policies.Signal }

func (*lateSignaller) Kind() string { return "late_signaller" }

func (l *lateSignaller) Build(site *policies.Site) policies.Handler {
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		l.signals = append(l.signals, call.NewSignal())
		l.signals[max(0, len(l.signals)-4)].Fire()
		return next.Do(call)
	})
}

func TestALateSignalDoesNotEndADetachedCall(t *testing.T) {
	job := scenariotest.Job(t, `
duration: 10s
load: {rate: 20/s}
upstreams: {primary: {latency: 1s, faults: [{status: 503, probability: 50%}]}, backup: {latency: 1ms, steps: [db]}, db: {latency: 1ms}}
policies: {p: {client: [fallback: {to: [primary, backup]}], services: {backup: []}}}`)
	job.Policy.Services[0].Value = policies.Policy{new(lateSignaller)}
	job.Plan.OnCall = func(call *recorder.Call) {
		if call.Upstream == 0 {
			assert.Equal(t, time.Second, call.Ended-call.Sent)
		}
	}
	_, err := sim.Run(t.Context(), job)
	require.NoError(t, err)
}
