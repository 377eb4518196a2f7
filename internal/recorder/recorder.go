// Package recorder turns the records of calls and attempts into the figures of one run, in
// memory that does not grow with the run's length. Both engines and "drover mock" feed it.
//
// A [Recorder] keeps an accumulator for the whole run, and one for each class, upstream and span that is wanted. An
// accumulator counts outcomes and latencies, and passes each record to three things that follow time:
//
//   - arrivals counts attempts in ticks of 10 ms, for the peak rates and the herd detector.
//   - seconds counts whole seconds, for storms, collapses and the peak amplification.
//   - recovery compares groups of calls after the disturbances with the calls before them.
//
// If the scenario has steps or replicas, hops also counts the attempts between each caller and each upstream.
//
// Calls end out of order, so a second or a group stays open until its calls have ended. It is then judged and dropped.
package recorder

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// LateAfter is how long after it was due a call may leave before it counts as late.
const LateAfter = 250 * time.Millisecond

// Recorder makes the [metrics.Summary] of one run. Calls fall due in order and attempts
// arrive in order; both end in any. It is not safe for concurrent use.
type Recorder struct {
	plan     Plan
	whole    *accumulator
	narrowed []*accumulator
	breakers breakers
	timeline *timeline // nil unless the plan is detailed
	hops     *hops     // nil outside a system
	proxied  [MaxUpstreams]*proxied

	late, attemptsEnded int64
}

// New returns a recorder for one run.
func New(plan Plan) *Recorder {
	r := &Recorder{plan: plan}
	r.whole = r.newAccumulator(metrics.Scope{})
	var scopes []metrics.Scope
	for _, class := range plan.Classes {
		scopes = append(scopes, metrics.Scope{Class: class})
	}
	// A lone upstream's figures are the run's, so they need no second count.
	if len(plan.Upstreams) > 1 {
		for _, upstream := range plan.Upstreams {
			scopes = append(scopes, metrics.Scope{Upstream: upstream})
		}
	}
	for _, ref := range plan.Wanted {
		if ref.Scope != (metrics.Scope{}) && !slices.Contains(scopes, ref.Scope) {
			scopes = append(scopes, ref.Scope)
		}
	}
	for _, scope := range scopes {
		r.narrowed = append(r.narrowed, r.newAccumulator(scope))
	}
	if plan.Detailed {
		r.timeline = newTimeline(&r.plan)
	}
	if plan.System != nil {
		r.hops = newHops(&r.plan)
	}
	r.breakers = breakers{plan: &r.plan, timeline: r.timeline}
	return r
}

func (r *Recorder) newAccumulator(scope metrics.Scope) *accumulator {
	acc := &accumulator{
		scope:    scope,
		upstream: slices.Index(r.plan.Upstreams, scope.Upstream),
		class:    slices.Index(r.plan.Classes, scope.Class),
		arrivals: arrivals{herd: herdDetector{loadEnd: r.plan.Duration}},
		seconds:  seconds{plan: &r.plan, storms: newStormDetectors(r.plan.System)},
		recovery: recovery{disturbed: r.plan.Disturbed},
	}
	if r.plan.System != nil {
		acc.arrivals.herd.rounds, acc.arrivals.herd.seen = r.plan.System.rounds(acc.upstream), map[nthAttempt]bool{}
	}
	return acc
}

// CallDue notes a call, of which only the Origin need be set.
// The same record, or a copy made afterwards, goes to CallEnded.
func (r *Recorder) CallDue(call *Call) {
	var expected *byUpstream
	if r.hops != nil {
		expected = r.hops.callDue(call)
	}
	r.whole.callDue(call, expected)
	for _, acc := range r.narrowed {
		acc.callDue(call, expected)
	}
}

// RequestBegan notes a request that a gateway or the user's service makes for a call.
// A call may need several, and the verdicts do not take those for repeats.
func (r *Recorder) RequestBegan(origin *Origin) {
	r.whole.seconds.requestBegan(origin.Due, true)
	for _, acc := range r.narrowed {
		if acc.followsTime() {
			acc.seconds.requestBegan(origin.Due, acc.covers(origin))
		}
	}
}

// CallEnded completes a call that was noted as due.
func (r *Recorder) CallEnded(call *Call) {
	r.whole.callEnded(call)
	for _, acc := range r.narrowed {
		if acc.covers(&call.Origin) {
			acc.callEnded(call)
		}
	}
	if call.Sent-call.Due > LateAfter {
		r.late++
	}
	if r.timeline != nil {
		r.timeline.call(call)
	}
	if r.plan.OnCall != nil {
		r.plan.OnCall(call)
	}
}

// AttemptArrived notes an attempt.
func (r *Recorder) AttemptArrived(attempt *Attempt) {
	r.whole.attemptArrived(attempt)
	for _, acc := range r.narrowed {
		if acc.coversUpstream(attempt.Upstream) {
			acc.attemptArrived(attempt)
		}
	}
	if r.hops != nil {
		r.hops.attemptArrived(attempt)
	}
	if r.timeline != nil {
		r.timeline.attempt(attempt)
	}
}

// AttemptEnded completes an attempt that has arrived.
func (r *Recorder) AttemptEnded(attempt *Attempt) {
	r.attemptsEnded++
	r.whole.attemptEnded(attempt)
	for _, acc := range r.narrowed {
		if acc.coversUpstream(attempt.Upstream) && acc.covers(&attempt.Origin) {
			acc.attemptEnded(attempt)
		}
	}
	if r.hops != nil {
		r.hops.attemptEnded(attempt)
	}
	if attempt.Real != nil {
		r.proxyAttemptEnded(attempt)
	}
	if r.plan.OnAttempt != nil {
		r.plan.OnAttempt(attempt)
	}
}

// QueueChanged notes how many attempts wait at an upstream from now on.
func (r *Recorder) QueueChanged(upstream int, now time.Duration, depth int) {
	if r.timeline != nil {
		r.timeline.set(&r.timeline.upstreams[upstream].queue, now, depth)
	}
}

// Observes reports whether a recorder has any use for an event.
func Observes(event policies.Event) bool {
	return event.Kind == policies.BreakerAdded || event.Kind == policies.BreakerChanged ||
		event.Kind == policies.Refused && event.Outcome == policies.BreakerOpen
}

// Observe notes what a layer of the client did.
func (r *Recorder) Observe(event policies.Event) { r.breakers.observe("", event) }

// ObserveService notes what a layer of a service did.
func (r *Recorder) ObserveService(service int, event policies.Event) {
	r.breakers.observe(r.plan.Upstreams[service], event)
}

// Progress returns how many calls have ended, and how many attempts have arrived.
func (r *Recorder) Progress() (calls, attempts int64) {
	return r.whole.calls, r.whole.arrivals.total.all
}

// Finish returns the figures of a run that ended at the given time. It fails if
// a call or an attempt did not end exactly once.
func (r *Recorder) Finish(end time.Duration) (*metrics.Summary, error) {
	if arrived := r.whole.arrivals.total.all; r.whole.open != 0 || arrived != r.attemptsEnded {
		return nil, fmt.Errorf("the counts do not add up, which is a bug in drover: %d calls are still open, and %d of %d attempts ended",
			r.whole.open, r.attemptsEnded, arrived)
	}
	r.plan.Duration = min(r.plan.Duration, end) // an interrupted load was shorter
	summary := &metrics.Summary{Late: r.late, NoData: map[metrics.Name]string{}}
	for _, acc := range append([]*accumulator{r.whole}, r.narrowed...) {
		why, evidence := summary.NoData, &summary.Evidence
		if acc != r.whole {
			why, evidence = map[metrics.Name]string{}, &metrics.Evidence{}
		}
		values, latencies := acc.finish(r.expected(acc), why, evidence)
		if acc.scope == (metrics.Scope{Upstream: acc.scope.Upstream}) {
			r.breakers.fill(values, acc.upstream, end)
		}
		summary.Put(acc.scope, values, latencies)
		// A herd at one hop of a system may be lost among the attempts at the others.
		if r.hops != nil && acc.upstream != None && evidence.Herd != nil && summary.Evidence.Herd == nil {
			summary.Evidence.Herd, summary.Metrics[metrics.Herd] = evidence.Herd, verdict(true)
		}
	}
	if r.hops != nil {
		summary.System = r.hops.finish(r.whole.seconds.loadEnd())
	}
	if len(summary.Upstreams) == 0 {
		lone := metrics.Values{}
		for name, value := range summary.Metrics {
			if metrics.Lookup(name).CountsAttempts() || name == metrics.Succeeded {
				lone[name] = value
			}
		}
		summary.Upstreams = map[string]metrics.Values{r.plan.Upstreams[0]: lone}
	}
	if r.plan.Detailed {
		summary.Timeline = r.timeline.finish(end)
		summary.Breakers = r.breakers.health(end)
	}
	r.finishProxied(summary)
	return summary, nil
}

// expected is the attempts that an accumulator's calls would have made if nothing failed. One upstream is measured against all the calls.
func (r *Recorder) expected(acc *accumulator) float64 {
	switch {
	case r.hops != nil && acc.upstream != None:
		return r.plan.System.expectedAt(acc.upstream, &r.whole.expected)
	case r.hops != nil:
		return float64(acc.expected.total())
	case acc.upstream != None:
		return float64(r.whole.calls)
	}
	return float64(acc.calls)
}
