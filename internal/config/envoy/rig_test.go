package envoy_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover/drover/policies"
)

// attempt is one that reached a replica, counted from 1.
type attempt struct {
	Replica int
	At      time.Duration
}

// rig is two clients of an upstream, in virtual time.
type rig struct {
	// Serve answers each attempt. Set it only while no call is open.
	Serve func(call *policies.Call, replica int) policies.Result

	start time.Time
	fleet *policies.Fleet
	calls atomic.Uint64

	mu       sync.Mutex
	attempts []attempt
}

// runLayer runs a test against a layer, with an upstream of so many replicas.
func runLayer(t *testing.T, layer policies.Layer, replicas int, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{start: time.Now()}
		r.fleet = policies.NewFleet(policies.Policy{layer}, policies.FleetConfig{
			Clients: 2, Seed: 1, Upstream: "primary", Replicas: func(string) int { return replicas },
			Send: func(target policies.Target) policies.Handler {
				return policies.HandlerFunc(func(call *policies.Call) policies.Result {
					r.mu.Lock()
					r.attempts = append(r.attempts, attempt{target.Replica, call.Now()})
					r.mu.Unlock()
					call.StartAttempt()
					return r.Serve(call, target.Replica)
				})
			},
		})
		test(t, r)
	})
}

// Always makes every attempt end with the result, after a time or at its timeout.
func (r *rig) Always(result policies.Result, takes time.Duration) {
	r.Serve = func(call *policies.Call, _ int) policies.Result {
		end, limit := call.Now()+takes, call.FirstContentBy(call.Now())
		if call.Wait(nil, min(end, limit)); limit <= end {
			return policies.Result{Outcome: policies.TimedOut}
		}
		return result
	}
}

// Now returns the time since the start.
func (r *rig) Now() time.Duration { return time.Since(r.start) }

// Call makes one call from a client, and returns how it ended.
func (r *rig) Call(client int) policies.Outcome {
	var call policies.Call
	call.Begin(policies.NewWallEnv(context.Background(), r.start), r.calls.Add(1), policies.Request{})
	return r.fleet.Client(client).Do(&call).Outcome
}

// Together starts calls at one instant, from each client in turn, and counts their outcomes.
func (r *rig) Together(calls int) map[policies.Outcome]int {
	outcomes, counts := make(chan policies.Outcome, calls), map[policies.Outcome]int{}
	for i := range calls {
		go func() { outcomes <- r.Call(i % 2) }()
		synctest.Wait()
	}
	for range calls {
		counts[<-outcomes]++
	}
	return counts
}

// Attempts returns those since it was last called.
func (r *rig) Attempts() []attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	attempts := r.attempts
	r.attempts = nil
	return attempts
}
