package recorder

import (
	"cmp"
	"math"
	"slices"

	"github.com/drover/drover/reports/metrics"
)

const (
	stormWindow     = 5    // seconds
	stormShare      = 0.75 // repeats for each expected attempt
	stormLeastCalls = 20
	stormAttempts   = 5   // for each expected attempt, at one upstream
	stormQuiet      = 0.2 // of the repeats in the window's busiest second

	amplificationLeastCalls = 20
)

// stormDetector finds windows in which repeats multiplied the load. A system has one for each group of
// upstreams, since a storm at one of them would be lost among the attempts at the others.
type stormDetector struct {
	group int // None for all the upstreams

	sustained int64 // the most repeats a second that were kept up for a whole window
	// manyAttempts is set once the calls of some window have averaged stormAttempts.
	manyAttempts bool

	expected    float64 // in all the seconds so far
	mostRepeats int64
	worst       metrics.Traffic // the window with the most repeats
}

func newStormDetectors(system *System) (detectors []stormDetector) {
	if system == nil {
		return []stormDetector{{group: None}}
	}
	for i := range system.Positions {
		if system.Positions[i].Group == i {
			detectors = append(detectors, stormDetector{group: i})
		}
	}
	return detectors
}

func (d *stormDetector) covers(plan *Plan, upstream int) bool {
	return d.group == None || plan.System.Positions[upstream].Group == d.group
}

// expectedIn is the attempts that a second's calls would have made in the group if nothing failed.
func (d *stormDetector) expectedIn(plan *Plan, second *second) float64 {
	if d.group == None {
		return float64(max(second.due, second.requests))
	}
	return plan.System.expectedIn(d.group, &second.expected)
}

func (d *stormDetector) observe(s *seconds) {
	var calls, repeats int64
	var window [stormWindow]secondOfLoad // the latest first
	var expected float64
	var attemptsAt byUpstream
	sustained := int64(math.MaxInt64)
	for back := int64(1); back <= stormWindow; back++ {
		second, now := s.closed(back), &window[back-1]
		for upstream := range s.plan.Upstreams {
			if d.covers(s.plan, upstream) {
				attemptsAt[upstream] += int64(second.attemptsAt[upstream])
				now.arrived, now.repeats = now.arrived+int64(second.arrivedAt[upstream]), now.repeats+int64(second.repeatsAt[upstream])
			}
		}
		now.expected = d.expectedIn(s.plan, second)
		sustained = min(sustained, now.repeats)
		if float64(now.repeats) < stormShare*now.expected {
			sustained = 0
		}
		calls, expected, repeats = calls+second.due, expected+now.expected, repeats+now.repeats
	}
	d.expected += d.expectedIn(s.plan, s.closed(1))
	d.sustained = max(d.sustained, sustained)
	// In a system, first tries alone can pass what was expected, if a backup has more steps than the upstream that it replaces.
	judged := calls >= stormLeastCalls && expected >= stormLeastCalls && (d.group == None || float64(repeats) >= stormShare*expected)
	for _, attempts := range &attemptsAt {
		d.manyAttempts = d.manyAttempts || judged && float64(attempts) >= stormAttempts*expected
	}
	if repeats > d.mostRepeats {
		d.mostRepeats, d.worst = repeats, stormTraffic(window[:], s.first)
		if d.group != None {
			d.worst.Upstream = s.plan.Upstreams[d.group]
		}
	}
}

type secondOfLoad struct {
	arrived, repeats int64
	expected         float64
}

// stormTraffic sums up a window that ends at until, and whose latest second is first. It leaves out the
// quiet seconds at both ends, so that the span is where a chart shows the repeats.
func stormTraffic(window []secondOfLoad, until int64) metrics.Traffic {
	most := slices.MaxFunc(window, func(a, b secondOfLoad) int { return cmp.Compare(a.repeats, b.repeats) }).repeats
	quiet := func(s secondOfLoad) bool { return float64(s.repeats) < stormQuiet*float64(most) }
	for quiet(window[0]) {
		window, until = window[1:], until-1
	}
	for quiet(window[len(window)-1]) {
		window = window[:len(window)-1]
	}
	var arrived, expected float64
	for _, s := range window {
		arrived, expected = arrived+float64(s.arrived), expected+s.expected
	}
	length := float64(len(window))
	return metrics.Traffic{From: float64(until) - length, Until: float64(until), CallRate: expected / length, AttemptRate: arrived / length}
}

// worstStorm returns the worst window of the storm that multiplied its load most, or nil if there was none. load is in seconds.
func worstStorm(detectors []stormDetector, load float64) (worst *metrics.Traffic) {
	for _, d := range detectors {
		found := d.manyAttempts || d.sustained > 0 && (d.expected > 0 || d.group == None) && float64(d.sustained) >= stormShare*(d.expected/load)
		if found && (worst == nil || d.worst.AttemptRate*worst.CallRate > worst.AttemptRate*d.worst.CallRate) {
			worst = new(d.worst)
		}
	}
	return worst
}

// peakAmplification joins seconds until they hold enough calls, and keeps the most attempts for each that was expected.
type peakAmplification struct {
	current, previous callGroup
	peak              metrics.Value
}

type callGroup struct{ calls, expected, attempts int64 }

func (p *peakAmplification) add(s *second) {
	p.current.calls += s.due
	p.current.expected += max(s.due, s.expected.total())
	for _, attempts := range &s.attemptsAt {
		p.current.attempts += int64(attempts)
	}
	if p.current.calls >= amplificationLeastCalls {
		p.peak = max(p.peak, ratio(p.current.attempts, p.current.expected))
		p.previous, p.current = p.current, callGroup{}
	}
}

// finish joins a short last group to its neighbour.
func (p *peakAmplification) finish() metrics.Value {
	return max(p.peak, ratio(p.previous.attempts+p.current.attempts, p.previous.expected+p.current.expected))
}
