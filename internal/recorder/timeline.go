package recorder

import (
	"time"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

const (
	maxSteps = 600
	tenth    = 100 * time.Millisecond
)

// series is a count for each step, which grows as it is written.
type series []int64

func (s *series) at(step int) *int64 {
	for step >= len(*s) {
		*s = append(*s, 0)
	}
	return &(*s)[step]
}

// halve joins each pair of steps.
func (s *series) halve(join func(a, b int64) int64) {
	old := *s
	*s = nil
	for step, count := range old {
		joined := s.at(step / 2)
		*joined = join(*joined, count)
	}
}

func (s *series) padded(steps int) []int64 {
	s.at(steps - 1)
	return (*s)[:steps]
}

// gauge is a level, kept as its highest in each step.
type gauge struct {
	highest series
	level   int64
}

type upstreamSeries struct {
	firstTries, repeats, peak, peakRepeats, served series
	queue                                          gauge

	tenthEnds           time.Duration
	inTenth, repeatsNow int64
}

// timeline doubles its step whenever a run outgrows it.
type timeline struct {
	plan                    *Plan
	step                    time.Duration
	calls, succeeded, ended series
	latencies               [maxSteps]histogramBuilder
	upstreams               []upstreamSeries
	open, halfOpen          gauge
	hasBreakers             bool
}

func newTimeline(plan *Plan) *timeline {
	t := &timeline{plan: plan, step: tenth, upstreams: make([]upstreamSeries, len(plan.Upstreams))}
	// 0.1, 0.2, 0.5, 1, 2, 5 ... with a little room for the calls that end after the load.
	for i := 0; t.step*maxSteps < plan.Duration+plan.Duration/10; i++ {
		t.step = t.step * []time.Duration{4, 5, 4}[i%3] / 2
	}
	return t
}

func (t *timeline) stepOf(at time.Duration) int {
	for at >= t.step*maxSteps {
		t.halve()
	}
	return int(at / t.step)
}

func (t *timeline) halve() {
	t.step *= 2
	sums, highs := []*series{&t.calls, &t.succeeded, &t.ended}, []*series{&t.open.highest, &t.halfOpen.highest}
	for i := range t.upstreams {
		u := &t.upstreams[i]
		sums, highs = append(sums, &u.firstTries, &u.repeats, &u.served), append(highs, &u.peak, &u.peakRepeats, &u.queue.highest)
	}
	for _, s := range sums {
		s.halve(func(a, b int64) int64 { return a + b })
	}
	for _, s := range highs {
		s.halve(func(a, b int64) int64 { return max(a, b) })
	}
	old := t.latencies
	clear(t.latencies[:])
	for step, latencies := range old {
		t.latencies[step/2].absorb(latencies)
	}
}

func (t *timeline) call(call *Call) {
	// The end comes first, since it may lengthen the steps. A call that ends on a boundary ends in the step before it.
	last := t.stepOf(max(call.Due, call.Ended-1))
	*t.ended.at(last)++
	step := t.stepOf(call.Due)
	*t.calls.at(step)++
	if call.Outcome == policies.OK {
		*t.succeeded.at(step)++
		t.latencies[step].add(call.Ended-call.Due, coarse)
		if call.Upstream != None {
			*t.upstreams[call.Upstream].served.at(step)++
		}
	}
}

func (t *timeline) attempt(attempt *Attempt) {
	step, u := t.stepOf(attempt.Arrived), &t.upstreams[attempt.Upstream]
	if attempt.Arrived >= u.tenthEnds {
		u.tenthEnds, u.inTenth, u.repeatsNow = attempt.Arrived.Truncate(tenth)+tenth, 0, 0
	}
	const asRate = int64(time.Second / tenth)
	u.inTenth += asRate
	raise(u.peak.at(step), u.inTenth)
	if !attempt.IsRepeat() {
		*u.firstTries.at(step)++
		return
	}
	*u.repeats.at(step)++
	u.repeatsNow += asRate
	raise(u.peakRepeats.at(step), u.repeatsNow)
}

func raise(highest *int64, to int64) { *highest = max(*highest, to) }

func (t *timeline) set(g *gauge, now time.Duration, level int) {
	step := t.stepOf(now)
	for len(g.highest) <= step {
		g.highest = append(g.highest, g.level)
	}
	g.level = int64(level)
	raise(&g.highest[step], g.level)
}

func (t *timeline) levels(g *gauge, steps int) []int64 {
	t.set(g, time.Duration(steps-1)*t.step, int(g.level))
	return g.highest[:steps]
}

func (t *timeline) finish(end time.Duration) *metrics.Timeline {
	steps := max(t.stepOf(max(0, end-1))+1, len(t.calls))
	for i := range t.upstreams {
		steps = max(steps, len(t.upstreams[i].peak))
	}
	out := &metrics.Timeline{
		Step: t.step.Seconds(), Calls: t.calls.padded(steps), Succeeded: t.succeeded.padded(steps),
		Upstreams: map[string]metrics.UpstreamTimeline{},
	}
	var open int64
	for step := range steps {
		open += out.Calls[step] - *t.ended.at(step)
		out.OpenCalls = append(out.OpenCalls, open)
		histogram := t.latencies[step].histogram()
		out.OKP50, out.OKP99 = append(out.OKP50, histogram.Percentile(0.5)), append(out.OKP99, histogram.Percentile(0.99))
	}
	for i, name := range t.plan.Upstreams {
		u := &t.upstreams[i]
		seen := metrics.UpstreamTimeline{
			FirstTries: u.firstTries.padded(steps), Repeats: u.repeats.padded(steps),
			PeakRPS: u.peak.padded(steps), PeakRetryRPS: u.peakRepeats.padded(steps), Queue: t.levels(&u.queue, steps),
		}
		if len(t.upstreams) > 1 {
			seen.Served = u.served.padded(steps)
		}
		out.Upstreams[name] = seen
	}
	if t.hasBreakers {
		out.BreakersOpen, out.BreakersHalfOpen = t.levels(&t.open, steps), t.levels(&t.halfOpen, steps)
	}
	return out
}
