package sim

import "github.com/drover/drover/policies"

// Resuming a coroutine is the dearest part of an attempt, since its stack has left the processor's cache.
// If an attempt is sure to succeed and no layer acts on a success, the layers are given it at once, and
// the task waits for the real one detached from its coroutine. The run's figures are the same either way.

// ignoresSuccess reports whether every layer of a policy hands a success up without reading the clock or changing any state.
func ignoresSuccess(policy policies.Policy) bool {
	for node := range policy.Walk() {
		switch layer := node.Layer.(type) {
		case *policies.Timeout, *policies.Fallback, *policies.ByClass, *policies.ByUpstream:
		case *policies.Retry:
			if budget := layer.Budget; layer.InFlight != nil || budget != nil && (budget.EarnedBy == policies.EarnedBySuccesses || budget.Refund) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// detach parks a call's task, whose layers are about to return, until its attempt is answered.
func (t *task) detach(upstream string) {
	t.detached, t.parked, t.awaited = true, true, upstream
	t.engine.untimed++
	t.engine.step() // last, since it may cancel the task, which must then be woken
}

// wakeDetached ends the call of a detached task if it has been answered or cancelled.
func (e *engine) wakeDetached(t *task) {
	if !t.answered && !t.cancelled {
		t.parked = true // a signal from the task's earlier work has fired late
		return
	}
	e.untimed--
	t.detached = false
	result := policies.Result{Upstream: t.awaited}
	if t.cancelled {
		result.Outcome = t.abandon()
	}
	t.endAttempt(&t.own)
	e.endCall(t, result)
	e.release(t)
}
