package configtest

import (
	"cmp"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover/drover/policies"
)

// Reply is how an upstream answers an attempt, and after how long.
type Reply struct {
	policies.Result
	Takes time.Duration
}

// Attempt is one that an upstream received.
type Attempt struct {
	Call     int // from 0
	Upstream string
	At       time.Duration
	Repeats  int
}

// Ending is how and when a call ended.
type Ending struct {
	Outcome policies.Outcome
	At      time.Duration
}

// Always gives every attempt the same answer at once.
func Always(outcome policies.Outcome) func(Attempt) Reply {
	return func(Attempt) Reply { return Reply{Result: policies.Result{Outcome: outcome}} }
}

// Play makes one client's calls at the given times, in virtual time. The default upstream is named primary.
func Play(t *testing.T, layers policies.Policy, serve func(Attempt) Reply, due ...time.Duration) (endings []Ending, attempts []Attempt) {
	t.Helper()
	var mu sync.Mutex
	fleet := policies.NewFleet(layers, policies.FleetConfig{Clients: 1, Seed: 1, Upstream: "primary", Send: func(target policies.Target) policies.Handler {
		return policies.HandlerFunc(func(call *policies.Call) policies.Result {
			mu.Lock()
			attempt := Attempt{int(call.ID), target.Upstream, call.Now(), call.Repeats}
			attempts = append(attempts, attempt)
			mu.Unlock()
			reply, limit := serve(attempt), call.FirstContentBy(attempt.At)
			reply.Attempt = call.StartAttempt()
			call.Wait(nil, min(limit, attempt.At+reply.Takes))
			if call.Now() >= limit {
				return policies.Result{Outcome: policies.TimedOut}
			}
			return reply.Result
		})
	}})
	endings = make([]Ending, len(due))
	synctest.Test(t, func(t *testing.T) {
		var running sync.WaitGroup
		start := time.Now()
		for i, at := range due {
			time.Sleep(at - time.Since(start))
			running.Go(func() {
				var call policies.Call
				call.Begin(policies.NewWallEnv(t.Context(), start), uint64(i), policies.Request{PromptTokens: 10, OutputTokens: 90})
				result := fleet.Client(0).Do(&call)
				endings[i] = Ending{result.Outcome, call.Now()}
			})
			synctest.Wait()
		}
		running.Wait()
	})
	return endings, attempts
}

// Every returns the times of some calls, from 0 and a second apart unless gap says otherwise.
func Every(calls int, gap time.Duration) (due []time.Duration) {
	for i := range calls {
		due = append(due, time.Duration(i)*cmp.Or(gap, time.Second))
	}
	return due
}
