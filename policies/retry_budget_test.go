package policies

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func failingOnce(call *Call, _ Target, _ int) Result {
	if call.StartAttempt() == 1 {
		return after(sec, 503).give(call)
	}
	return after(sec, OK).give(call)
}

func TestRetriesInFlightAreBounded(t *testing.T) {
	for budget, retries := range map[string]int{"{ratio: 0, min: 3}": 3, "{ratio: 0, min: 0}": 0, "{ratio: 0, min: 50}": 10} {
		virtually(t, "retry: {base_delay: 1s, jitter: none, in_flight: "+budget+"}", failingOnce, func(t *testing.T, r *rig) {
			r.launch(anyCallers(10)...)()
			assert.Len(t, r.eventsOf(Retrying), retries, budget)
			r.launch(anyCallers(10)...)()
			assert.Len(t, r.eventsOf(Retrying), 2*retries, "the places are given back")
		})
	}
}

func TestRetriesInFlightGrowWithTheAttempts(t *testing.T) {
	slowFirst := func(call *Call, _ Target, n int) Result {
		if n < 19 {
			return after(10*sec, OK).give(call)
		}
		return Result{Outcome: 503}
	}
	virtually(t, "retry: {max_retries: 1, base_delay: 1s, jitter: none, in_flight: {ratio: 25%, min: 1}}", slowFirst, func(t *testing.T, r *rig) {
		r.launch(anyCallers(19 + 8)...)()
		assert.Len(t, r.eventsOf(Retrying), 5, "a quarter of 19 slow attempts and the one that failed")
	})
}

func TestARetryLeavesTheBudgetAtItsFirstContentOrWhenCancelled(t *testing.T) {
	serve := func(call *Call, _ Target, _ int) Result {
		if call.StartAttempt() == 1 {
			return Result{Outcome: 503}
		}
		return streaming(call, 0, OK)
	}
	virtually(t, "retry: {base_delay: 1s, jitter: none, in_flight: {ratio: 0, min: 1}}", serve, func(t *testing.T, r *rig) {
		r.launch(caller{leaveAt: 100 * ms})()
		first := r.launch(caller{})
		assert.Equal(t, Outcome(503), r.at(500*ms).do().Outcome, "the place is held during the wait")
		assert.Equal(t, OK, r.at(1500*ms).do().Outcome, "the first call is streaming by now")
		assert.Equal(t, OK, first()[0].Outcome)
	})
}
