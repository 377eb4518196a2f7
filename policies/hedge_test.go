package policies

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestHedgeInstants(t *testing.T) {
	const one, two = "[hedge: {after: 1s}]", "[hedge: {after: 1s, max_hedges: 2}]"
	for name, c := range map[string]struct {
		policy  string
		replies []reply
		want    ending
		sent    []time.Duration
	}{
		"a quick answer":       {one, []reply{after(sec-1, OK)}, ending{OK, sec - 1}, seconds(0)},
		"a quick failure":      {one, []reply{after(ms, 503)}, ending{503, ms}, seconds(0)},
		"the copy wins":        {one, []reply{hanging, after(sec, OK)}, ending{OK, 2 * sec}, seconds(0, 1)},
		"the first wins":       {one, []reply{after(3*sec, OK), hanging}, ending{OK, 3 * sec}, seconds(0, 1)},
		"a failure cannot win": {one, []reply{after(3*sec, OK), atOnce(503)}, ending{OK, 3 * sec}, seconds(0, 1)},
		"the last failure":     {one, []reply{after(3*sec, 500), atOnce(503)}, ending{500, 3 * sec}, seconds(0, 1)},
		"no more than allowed": {two, []reply{after(9*sec, OK)}, ending{OK, 9 * sec}, seconds(0, 1, 2)},
		"none at the deadline": {"[timeout: 2s, hedge: {after: 1s, max_hedges: 5}]", []reply{hanging}, ending{TimedOut, 2 * sec}, seconds(0, 1)},
		"nested": {
			"[hedge: {after: 3s}, hedge: {after: 1s}]", []reply{hanging, hanging, hanging, after(sec, OK)}, ending{OK, 5 * sec}, seconds(0, 1, 3, 4),
		},
		"a refusal hides no answer": {
			"[hedge: {after: 1s}, limiter: {mode: headers, max_wait: 5s}, bulkhead: {max_concurrent: 1}]",
			[]reply{after(2*sec, 503)}, ending{503, 2 * sec}, seconds(0),
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, c.policy, inTurn(c.replies...), func(t *testing.T, r *rig) {
				assert.Equal(t, c.want, r.do())
				assert.Equal(t, c.sent, r.instants())
			})
		})
	}
}

func TestHedgeIsWonByTheFirstContent(t *testing.T) {
	var lostAt time.Duration
	serve := func(call *Call, _ Target, n int) Result {
		if n == 1 {
			return streaming(call, 100*ms, Network)
		}
		result := streaming(call, 1200*ms, OK)
		lostAt = call.Now()
		return result
	}
	virtually(t, "[hedge: {after: 1s, max_hedges: 2}]", serve, func(t *testing.T, r *rig) {
		assert.Equal(t, Result{Outcome: Network, Committed: true, Upstream: "primary"}, r.result(caller{}))
		assert.Equal(t, 1100*ms, lostAt)
		assert.Len(t, r.eventsOf(Hedged), 1)
	})
}

func TestHedgeWaitsForItsCopiesEvenWhenCancelled(t *testing.T) {
	slowToLeave := func(call *Call, _ Target, _ int) Result {
		defer time.Sleep(sec)
		return hanging.give(call)
	}
	virtually(t, "[hedge: {after: 1s}]", slowToLeave, func(t *testing.T, r *rig) {
		assert.Equal(t, ending{Cancelled, 6 * sec}, r.doAs(caller{leaveAt: 5 * sec}))
	})
}

func TestBreakerUnderAHedgeCountsTimeoutsButNotLosers(t *testing.T) {
	const policy = "[timeout: 3s, hedge: {after: 1s}, breaker: {failure_threshold: 2}]"
	virtually(t, policy, inTurn(hanging, atOnce(OK), hanging, atOnce(OK), hanging), func(t *testing.T, r *rig) {
		assert.Equal(t, []Outcome{OK, OK, TimedOut, BreakerOpen}, r.outcomes(4))
	})
}

// reusedEnv counts the cancellations that would reach another call if threads were reused.
type reusedEnv struct {
	Env
	ended atomic.Bool
	late  *atomic.Int32
}

func (e *reusedEnv) Spawn(run func(Env)) Env {
	child := &reusedEnv{late: e.late}
	child.Env = e.Env.Spawn(func(env Env) {
		run(env)
		child.ended.Store(true)
	})
	return child
}

func (e *reusedEnv) Cancel() {
	if e.ended.Load() {
		e.late.Add(1)
	}
	e.Env.Cancel()
}

func TestHedgeCancelsNoThreadThatHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(mustParse(t, "[hedge: {after: 1s, max_hedges: 2}]"), inTurn(hanging, atOnce(503), after(sec, OK)))
		env := &reusedEnv{Env: NewWallEnv(context.Background(), r.start), late: new(atomic.Int32)}
		var call Call
		call.Begin(env, 1, Request{})
		assert.Equal(t, OK, r.fleet.Client(0).Do(&call).Outcome)
		assert.Zero(t, env.late.Load())
	})
}
