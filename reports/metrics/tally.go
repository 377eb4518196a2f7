package metrics

import (
	"time"

	"github.com/drover/drover/policies"
)

// tally makes the figures of the calls and attempts in one scope.
type tally struct {
	scope           Scope
	upstream, class int // None for any

	calls, open, peakOpen   int64
	outcomes                [policies.OutcomeCount]int64
	ok, other, firstContent stopwatch
	unfinished              stopwatch
	lastEnd                 time.Duration

	answers                [policies.OutcomeCount]int64
	inflight, peakInflight int64
	wasted, early          int64
	cost                   float64

	arrivals arrivals
	seconds  seconds
	recovery recovery
}

func (t *tally) covers(origin *Origin) bool {
	return (t.class == None || t.class == origin.Class) &&
		(t.scope.Until == 0 || origin.Due >= t.scope.From && origin.Due < t.scope.Until)
}

func (t *tally) coversUpstream(upstream int) bool {
	return t.upstream == None || t.upstream == upstream
}

// followsTime reports whether the tally makes the figures that need every call, in order.
func (t *tally) followsTime() bool { return t.upstream == None && t.scope.Until == 0 }

// callDue notes any call of the run, since verdicts weigh a scope against the traffic around it.
func (t *tally) callDue(call *Call) {
	inScope := t.covers(&call.Origin)
	if t.followsTime() {
		t.seconds.callDue(call.Due, inScope)
	}
	if t.class == None || inScope {
		t.arrivals.callDue(call.Due)
	}
	if !inScope {
		return
	}
	t.open++
	t.peakOpen = max(t.peakOpen, t.open)
	if t.followsTime() {
		t.recovery.callDue(call.Due)
	}
}

func (t *tally) callEnded(call *Call) {
	t.open--
	if !t.coversUpstream(call.Upstream) {
		return
	}
	t.calls++
	t.outcomes[call.Outcome]++
	t.lastEnd = max(t.lastEnd, call.Ended)
	latency, succeeded := call.Ended-call.Due, call.Outcome == policies.OK
	switch call.Outcome {
	case policies.OK:
		t.ok.add(latency, fine)
	case policies.Unfinished:
		t.unfinished.add(latency, fine)
	default:
		t.other.add(latency, fine)
	}
	if call.FirstContent != None {
		t.firstContent.add(call.FirstContent-call.Due, fine)
	}
	if t.followsTime() {
		t.seconds.callEnded(call.Due, succeeded)
		t.recovery.callEnded(call.Due, latency, succeeded)
	}
}

// attemptArrived notes any attempt of the run.
func (t *tally) attemptArrived(attempt *Attempt) {
	inScope := t.coversUpstream(attempt.Upstream) && t.covers(&attempt.Origin)
	if t.followsTime() {
		t.seconds.attempt(attempt, inScope)
	}
	if !inScope {
		return
	}
	t.arrivals.add(attempt)
	if attempt.Held {
		t.inflight++
	}
	t.peakInflight = max(t.peakInflight, t.inflight, 1)
	if attempt.Early {
		t.early++
	}
}

func (t *tally) attemptEnded(attempt *Attempt) {
	t.answers[attempt.Outcome]++
	t.cost += attempt.Cost
	if attempt.Held {
		t.inflight--
	}
	if attempt.Wasted {
		t.wasted++
	}
}

// finish returns the figures. allCalls is the calls of the whole run.
func (t *tally) finish(allCalls int64, why map[Name]string, evidence *Evidence) (Values, Latencies) {
	t.arrivals.finish()
	evidence.Herd = t.arrivals.herd.largest
	succeeded, degraded, attempts := t.outcomes[policies.OK], t.outcomes[policies.Degraded], t.arrivals.total.all
	values := Values{
		Calls: Value(t.calls), Succeeded: Value(succeeded), Degraded: Value(degraded),
		Failed: Value(t.calls - succeeded - degraded), SuccessRate: ratio(succeeded, t.calls),
		Attempts: Value(attempts), Amplification: ratio(attempts, t.calls),
		PeakRPS: perSecond(t.arrivals.peakAll), PeakRetryRPS: perSecond(t.arrivals.peakRepeats),
		PeakInflight: Value(t.peakInflight), Wasted: Value(t.wasted), EarlyRetries: Value(t.early),
		Cost: Value(t.cost), Elapsed: NoData(), Herd: verdict(evidence.Herd != nil),
	}
	if t.calls > 0 {
		values[Elapsed] = Value(t.lastEnd.Round(time.Microsecond).Seconds())
	}
	if t.upstream == None {
		values[PeakOpenCalls] = Value(t.peakOpen)
	} else {
		values[Amplification] = ratio(attempts, allCalls)
	}
	if t.followsTime() {
		t.seconds.finish(values, evidence, succeeded)
		t.recovery.finish(values, why)
	}
	for outcome := range policies.Outcome(policies.OutcomeCount) {
		if count := t.outcomes[outcome]; count > 0 {
			values[Outcome.Of(outcome.String())] = Value(count)
		}
		if count := t.answers[outcome]; count > 0 {
			values[Answers.Of(outcome.String())] = Value(count)
		}
	}
	latencies := Latencies{
		OK: t.ok.histogram(), Other: t.other.histogram(), Unfinished: t.unfinished.histogram(), FirstContent: t.firstContent.histogram(),
	}
	latencies.fill(values)
	return values, latencies
}
