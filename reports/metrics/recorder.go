package metrics

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover/drover/policies"
)

// LateAfter is how long after it was due a call may leave before it counts as late.
const LateAfter = 250 * time.Millisecond

// Recorder makes the [Summary] of one run. Calls fall due in order and attempts
// arrive in order; both end in any. It is not safe for concurrent use.
type Recorder struct {
	plan     Plan
	whole    *tally
	narrowed []*tally
	breakers breakers
	timeline *timeline // nil unless the plan is detailed

	late, attemptsEnded int64
}

// NewRecorder returns a recorder for one run.
func NewRecorder(plan Plan) *Recorder {
	r := &Recorder{plan: plan}
	r.whole = r.newTally(Scope{})
	var scopes []Scope
	for _, class := range plan.Classes {
		scopes = append(scopes, Scope{Class: class})
	}
	// A lone upstream's figures are the run's, so they need no second count.
	if len(plan.Upstreams) > 1 {
		for _, upstream := range plan.Upstreams {
			scopes = append(scopes, Scope{Upstream: upstream})
		}
	}
	for _, ref := range plan.Wanted {
		if ref.Scope != (Scope{}) && !slices.Contains(scopes, ref.Scope) {
			scopes = append(scopes, ref.Scope)
		}
	}
	for _, scope := range scopes {
		r.narrowed = append(r.narrowed, r.newTally(scope))
	}
	if plan.Detailed {
		r.timeline = newTimeline(&r.plan)
	}
	r.breakers = breakers{plan: &r.plan, timeline: r.timeline}
	return r
}

func (r *Recorder) newTally(scope Scope) *tally {
	return &tally{
		scope:    scope,
		upstream: slices.Index(r.plan.Upstreams, scope.Upstream),
		class:    slices.Index(r.plan.Classes, scope.Class),
		arrivals: arrivals{herd: herdDetector{loadEnd: r.plan.Duration}},
		seconds:  seconds{plan: &r.plan},
		recovery: recovery{disturbed: r.plan.Disturbed},
	}
}

// CallDue notes a call, of which only the Origin need be set.
// The same record, or a copy made afterwards, goes to CallEnded.
func (r *Recorder) CallDue(call *Call) {
	r.whole.callDue(call)
	for _, t := range r.narrowed {
		t.callDue(call)
	}
}

// CallEnded completes a call that was noted as due.
func (r *Recorder) CallEnded(call *Call) {
	r.whole.callEnded(call)
	for _, t := range r.narrowed {
		if t.covers(&call.Origin) {
			t.callEnded(call)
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
	for _, t := range r.narrowed {
		t.attemptArrived(attempt)
	}
	if r.timeline != nil {
		r.timeline.attempt(attempt)
	}
}

// AttemptEnded completes an attempt that has arrived.
func (r *Recorder) AttemptEnded(attempt *Attempt) {
	r.attemptsEnded++
	r.whole.attemptEnded(attempt)
	for _, t := range r.narrowed {
		if t.coversUpstream(attempt.Upstream) && t.covers(&attempt.Origin) {
			t.attemptEnded(attempt)
		}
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

// Observe notes what a layer did.
func (r *Recorder) Observe(event policies.Event) { r.breakers.observe(event) }

// Progress returns how many calls have ended, and how many attempts have arrived.
func (r *Recorder) Progress() (calls, attempts int64) {
	return r.whole.calls, r.whole.arrivals.total.all
}

// Finish returns the figures of a run that ended at the given time. It fails if
// a call or an attempt did not end exactly once.
func (r *Recorder) Finish(end time.Duration) (*Summary, error) {
	if arrived := r.whole.arrivals.total.all; r.whole.open != 0 || arrived != r.attemptsEnded {
		return nil, fmt.Errorf("the counts do not add up, which is a bug in drover: %d calls are still open, and %d of %d attempts ended",
			r.whole.open, r.attemptsEnded, arrived)
	}
	r.plan.Duration = min(r.plan.Duration, end) // an interrupted load was shorter
	summary := &Summary{Late: r.late, NoData: map[Name]string{}, Histograms: map[string]Latencies{}}
	for _, t := range append([]*tally{r.whole}, r.narrowed...) {
		why, evidence := summary.NoData, &summary.Evidence
		if t != r.whole {
			why, evidence = map[Name]string{}, &Evidence{}
		}
		values, latencies := t.finish(r.whole.calls, why, evidence)
		if t.scope.narrowing()&^toUpstream == 0 {
			r.breakers.fill(values, t.upstream, end)
		}
		summary.put(t.scope, values)
		summary.Histograms[t.scope.String()] = latencies
	}
	if len(summary.Upstreams) == 0 {
		lone := Values{}
		for name, value := range summary.Metrics {
			if Lookup(name).ofAttempts || name == Succeeded {
				lone[name] = value
			}
		}
		summary.put(Scope{Upstream: r.plan.Upstreams[0]}, lone)
	}
	summary.countOutcomes()
	if r.plan.Detailed {
		summary.Timeline = r.timeline.finish(end)
		summary.Breakers = r.breakers.health(end)
	}
	return summary, nil
}
