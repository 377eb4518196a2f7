package recorder

import (
	"time"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// accumulator makes the figures of the calls and attempts in one scope.
type accumulator struct {
	scope           metrics.Scope
	upstream, class int // None for any

	calls, open, peakOpen   int64
	outcomes                [policies.OutcomeCount]int64
	ok, other, firstContent histogramBuilder
	unfinished              histogramBuilder
	lastEnd                 time.Duration

	answers                [policies.OutcomeCount]int64
	inflight, peakInflight int64
	wasted, early          int64
	cost                   float64

	expected byUpstream // in a system, unless the scope is an upstream

	arrivals arrivals
	seconds  seconds
	recovery recovery
}

func (acc *accumulator) covers(origin *Origin) bool {
	return (acc.class == None || acc.class == origin.Class) &&
		(acc.scope.Until == 0 || origin.Due >= acc.scope.From && origin.Due < acc.scope.Until)
}

func (acc *accumulator) coversUpstream(upstream int) bool {
	return acc.upstream == None || acc.upstream == upstream
}

// followsTime reports whether the accumulator makes the figures that need every call, in order.
func (acc *accumulator) followsTime() bool { return acc.upstream == None && acc.scope.Until == 0 }

// callDue notes any call of the run, since verdicts weigh a scope against the traffic around it.
func (acc *accumulator) callDue(call *Call, expected *byUpstream) {
	inScope := acc.covers(&call.Origin)
	if acc.followsTime() {
		acc.seconds.callDue(call.Due, expected, inScope)
	}
	if acc.class == None || inScope {
		acc.arrivals.callDue(call.Due)
	}
	if !inScope {
		return
	}
	if expected != nil && acc.upstream == None {
		acc.expected.add(expected)
	}
	acc.open++
	acc.peakOpen = max(acc.peakOpen, acc.open)
	if acc.followsTime() {
		acc.recovery.callDue(call.Due)
	}
}

func (acc *accumulator) callEnded(call *Call) {
	acc.open--
	if !acc.coversUpstream(call.Upstream) {
		return
	}
	acc.calls++
	acc.outcomes[call.Outcome]++
	acc.lastEnd = max(acc.lastEnd, call.Ended)
	latency, succeeded := call.Ended-call.Due, call.Outcome == policies.OK
	switch call.Outcome {
	case policies.OK:
		acc.ok.add(latency, fine)
	case policies.Unfinished:
		acc.unfinished.add(latency, fine)
	default:
		acc.other.add(latency, fine)
	}
	if call.FirstContent != None {
		acc.firstContent.add(call.FirstContent-call.Due, fine)
	}
	if acc.followsTime() {
		acc.seconds.callEnded(call.Due, succeeded)
		acc.recovery.callEnded(call.Due, latency, succeeded)
	}
}

// attemptArrived notes any attempt of the run.
func (acc *accumulator) attemptArrived(attempt *Attempt) {
	inScope := acc.coversUpstream(attempt.Upstream) && acc.covers(&attempt.Origin)
	if acc.followsTime() {
		acc.seconds.attempt(attempt, inScope)
	}
	if !inScope {
		return
	}
	acc.arrivals.add(attempt)
	if attempt.Held {
		acc.inflight++
	}
	acc.peakInflight = max(acc.peakInflight, acc.inflight, 1)
	if attempt.Early {
		acc.early++
	}
}

func (acc *accumulator) attemptEnded(attempt *Attempt) {
	acc.answers[attempt.Outcome]++
	acc.cost += attempt.Cost
	if acc.followsTime() {
		acc.seconds.attemptEnded(attempt)
	}
	if attempt.Held {
		acc.inflight--
	}
	if attempt.Wasted {
		acc.wasted++
	}
}

// finish returns the figures. expected is the attempts that amplification is measured against.
func (acc *accumulator) finish(expected float64, why map[metrics.Name]string, evidence *metrics.Evidence) (metrics.Values, metrics.Latencies) {
	acc.arrivals.finish()
	evidence.Herd = acc.arrivals.herd.largest
	succeeded, degraded, attempts := acc.outcomes[policies.OK], acc.outcomes[policies.Degraded], acc.arrivals.total.all
	values := metrics.Values{
		metrics.Calls: metrics.Value(acc.calls), metrics.Succeeded: metrics.Value(succeeded), metrics.Degraded: metrics.Value(degraded),
		metrics.Failed: metrics.Value(acc.calls - succeeded - degraded), metrics.SuccessRate: ratio(succeeded, acc.calls),
		metrics.Attempts: metrics.Value(attempts), metrics.Amplification: quotient(float64(attempts), expected),
		metrics.PeakRPS: perSecond(acc.arrivals.peakAll), metrics.PeakRetryRPS: perSecond(acc.arrivals.peakRepeats),
		metrics.PeakInflight: metrics.Value(acc.peakInflight), metrics.Wasted: metrics.Value(acc.wasted), metrics.EarlyRetries: metrics.Value(acc.early),
		metrics.Cost: metrics.Value(acc.cost), metrics.Elapsed: metrics.NoData(), metrics.Herd: verdict(evidence.Herd != nil),
	}
	if acc.calls > 0 {
		values[metrics.Elapsed] = metrics.Value(acc.lastEnd.Round(time.Microsecond).Seconds())
	}
	if acc.upstream == None {
		values[metrics.PeakOpenCalls] = metrics.Value(acc.peakOpen)
	}
	if acc.followsTime() {
		acc.seconds.finish(values, evidence, succeeded)
		acc.recovery.finish(values, why)
	}
	for outcome := range policies.Outcome(policies.OutcomeCount) {
		if count := acc.outcomes[outcome]; count > 0 {
			values[metrics.Outcome.Of(outcome.String())] = metrics.Value(count)
		}
		if count := acc.answers[outcome]; count > 0 {
			values[metrics.Answers.Of(outcome.String())] = metrics.Value(count)
		}
	}
	latencies := metrics.Latencies{
		OK: acc.ok.histogram(), Other: acc.other.histogram(), Unfinished: acc.unfinished.histogram(), FirstContent: acc.firstContent.histogram(),
	}
	return values, latencies
}

func ratio(part, whole int64) metrics.Value { return quotient(float64(part), float64(whole)) }

func quotient(part, whole float64) metrics.Value {
	return metrics.Divide(metrics.Value(part), metrics.Value(whole))
}

func verdict(found bool) metrics.Value {
	if found {
		return 1
	}
	return 0
}
