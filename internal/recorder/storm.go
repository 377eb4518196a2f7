package recorder

import (
	"math"

	"github.com/drover/drover/reports/metrics"
)

const (
	stormWindow     = 5    // seconds
	stormShare      = 0.75 // repeats for each expected attempt
	stormLeastCalls = 20
	stormAttempts   = 5 // for each expected attempt, at one upstream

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
		return float64(second.due)
	}
	return plan.System.expectedAt(d.group, &second.expected)
}

func (d *stormDetector) observe(s *seconds) {
	var calls, arrived, repeats int64
	var expected float64
	var attemptsAt byUpstream
	sustained := int64(math.MaxInt64)
	for back := int64(1); back <= stormWindow; back++ {
		second, repeatsBefore := s.closed(back), repeats
		for upstream := range s.plan.Upstreams {
			if d.covers(s.plan, upstream) {
				attemptsAt[upstream] += int64(second.attemptsAt[upstream])
				arrived, repeats = arrived+int64(second.arrivedAt[upstream]), repeats+int64(second.repeatsAt[upstream])
			}
		}
		expectedNow := d.expectedIn(s.plan, second)
		sustained = min(sustained, repeats-repeatsBefore)
		if float64(repeats-repeatsBefore) < stormShare*expectedNow {
			sustained = 0
		}
		calls, expected = calls+second.due, expected+expectedNow
	}
	d.expected += d.expectedIn(s.plan, s.closed(1))
	d.sustained = max(d.sustained, sustained)
	for _, attempts := range &attemptsAt {
		d.manyAttempts = d.manyAttempts || calls >= stormLeastCalls && expected >= stormLeastCalls && float64(attempts) >= stormAttempts*expected
	}
	if repeats > d.mostRepeats {
		length := float64(min(s.first, stormWindow))
		d.mostRepeats = repeats
		d.worst = metrics.Traffic{From: float64(s.first) - length, Until: float64(s.first), CallRate: expected / length, AttemptRate: float64(arrived) / length}
		if d.group != None {
			d.worst.Upstream = s.plan.Upstreams[d.group]
		}
	}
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
