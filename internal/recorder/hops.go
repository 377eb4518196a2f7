package recorder

import (
	"slices"
	"time"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// An upstream gives way in the first second in which so many of its attempts, and such a share, are affected.
const (
	onsetLeast = 3
	onsetShare = 0.05
)

// hops makes the [metrics.System] of a run.
type hops struct {
	plan      *Plan
	from      [MaxUpstreams + 1][]hop // the client's, then each upstream's
	upstreams []upstreamHealth
	expected  byUpstream // of the call that was due last
}

type hop struct {
	expected, attempts, repeats, retries, failed int64
	latency                                      histogramBuilder
}

type upstreamHealth struct {
	faulted, overloaded onset
	replicas            []replica
}

type replica struct {
	attempts, failed int64
	seconds          float64
}

func newHops(plan *Plan) *hops {
	h := &hops{plan: plan, upstreams: make([]upstreamHealth, len(plan.Upstreams))}
	for i := range len(plan.Upstreams) + 1 {
		h.from[i] = make([]hop, len(plan.Upstreams))
	}
	for i, position := range plan.System.Positions {
		if position.Replicas > 1 {
			h.upstreams[i].replicas = make([]replica, position.Replicas)
		}
	}
	return h
}

// callDue returns the attempts that are expected of a call. They are valid until the next one.
func (h *hops) callDue(call *Call) *byUpstream {
	h.expected = byUpstream{}
	for _, demand := range h.plan.System.Expected(call) {
		h.from[demand.From+1][demand.To].expected += int64(demand.Attempts)
		h.expected[demand.To] += int64(demand.Attempts)
	}
	return &h.expected
}

func (h *hops) attemptArrived(attempt *Attempt) {
	h.upstreams[attempt.Upstream].faulted.add(attempt.Arrived, attempt.Faulted)
}

func (h *hops) attemptEnded(attempt *Attempt) {
	hop, health := &h.from[attempt.Caller()+1][attempt.Upstream], &h.upstreams[attempt.Upstream]
	length := attempt.Ended - attempt.Arrived
	var failed int64
	if outcome := attempt.Outcome; outcome != policies.OK && outcome != policies.Cancelled {
		failed = 1
	}
	hop.attempts++
	hop.failed += failed
	hop.latency.add(length, fine)
	if attempt.IsRepeat() {
		hop.repeats++
	}
	if attempt.IsRepeat() && !attempt.PassedOn {
		hop.retries++
	}
	health.overloaded.add(attempt.Ended, attempt.Overloaded)
	if health.replicas != nil {
		r := &health.replicas[attempt.Replica-1]
		r.attempts, r.failed, r.seconds = r.attempts+1, r.failed+failed, r.seconds+length.Seconds()
	}
}

// finish is given the length of the load.
func (h *hops) finish(load time.Duration) *metrics.System {
	system, names := &metrics.System{}, h.plan.Upstreams
	callersFirst := slices.Clone(h.plan.System.Order)
	slices.Reverse(callersFirst)
	for _, caller := range slices.Insert(callersFirst, 0, None) {
		for to, hop := range h.from[caller+1] {
			if hop.attempts == 0 && hop.expected == 0 {
				continue
			}
			out := metrics.Hop{
				To: names[to], Attempts: metrics.Value(hop.attempts), Expected: metrics.Value(hop.expected), Repeats: metrics.Value(hop.repeats),
				Retries: metrics.Value(hop.retries), Failed: metrics.Value(hop.failed), Latency: hop.latency.histogram(),
				Rate: quotient(float64(hop.attempts), load.Seconds()),
			}
			if caller != None {
				out.From = names[caller]
			}
			system.Hops = append(system.Hops, out)
		}
	}
	for i := range h.upstreams {
		health := &h.upstreams[i]
		out := metrics.UpstreamHealth{Name: names[i], FaultedAt: health.faulted.finish(), OverloadedAt: health.overloaded.finish()}
		for _, r := range health.replicas {
			out.Replicas = append(out.Replicas, metrics.Replica{
				Attempts: metrics.Value(r.attempts), Failed: metrics.Value(r.failed), MeanLatency: quotient(r.seconds, float64(r.attempts)),
			})
		}
		system.Upstreams = append(system.Upstreams, out)
	}
	return system
}

// onset finds the first affected attempt of the first second in which enough were affected.
type onset struct {
	secondEnds    time.Duration
	all, affected int64
	first         time.Duration
	found         bool
}

func (o *onset) add(at time.Duration, affected bool) {
	if at >= o.secondEnds && !o.closeSecond() {
		o.secondEnds, o.all, o.affected = at.Truncate(time.Second)+time.Second, 0, 0
	}
	o.all++
	if affected && !o.found {
		if o.affected == 0 {
			o.first = at
		}
		o.affected++
	}
}

func (o *onset) closeSecond() (found bool) {
	o.found = o.found || o.affected >= onsetLeast && float64(o.affected) >= onsetShare*float64(o.all)
	return o.found
}

func (o *onset) finish() metrics.Value {
	if !o.closeSecond() {
		return metrics.NoData()
	}
	return metrics.Value(o.first.Round(time.Microsecond).Seconds())
}
