package recorder

import (
	"math"

	"github.com/drover/drover/reports/metrics"
)

const (
	stormWindow     = 5    // seconds
	stormShare      = 0.75 // repeats for each call
	stormLeastCalls = 20
	stormAttempts   = 5 // for each call, at one upstream

	amplificationLeastCalls = 20
)

// stormDetector finds windows in which repeats multiplied the load.
type stormDetector struct {
	sustained int64 // the most repeats a second that were kept up for a whole window
	// manyAttempts is set once the calls of some window have averaged stormAttempts.
	manyAttempts bool

	mostRepeats int64
	worst       metrics.Traffic // the window with the most repeats
}

func (d *stormDetector) observe(s *seconds) {
	var calls, arrived, repeats int64
	var attemptsAt [MaxUpstreams]int64
	sustained := int64(math.MaxInt64)
	for back := int64(1); back <= stormWindow; back++ {
		second := s.closed(back)
		sustained = min(sustained, second.repeats)
		if float64(second.repeats) < stormShare*float64(second.due) {
			sustained = 0
		}
		calls, arrived, repeats = calls+second.due, arrived+second.arrived, repeats+second.repeats
		for upstream := range s.plan.Upstreams {
			attemptsAt[upstream] += int64(second.attemptsAt[upstream])
		}
	}
	d.sustained = max(d.sustained, sustained)
	for _, attempts := range &attemptsAt {
		d.manyAttempts = d.manyAttempts || calls >= stormLeastCalls && attempts >= stormAttempts*calls
	}
	if repeats > d.mostRepeats {
		length := float64(min(s.first, stormWindow))
		d.mostRepeats = repeats
		d.worst = metrics.Traffic{From: float64(s.first) - length, Until: float64(s.first), CallRate: float64(calls) / length, AttemptRate: float64(arrived) / length}
	}
}

// finish returns the worst window, or nil if there was no storm.
func (d *stormDetector) finish(meanCallRate float64) *metrics.Traffic {
	if d.manyAttempts || d.sustained > 0 && float64(d.sustained) >= stormShare*meanCallRate {
		return new(d.worst)
	}
	return nil
}

// peakAmplification joins seconds until they hold enough calls, and keeps the most attempts for each call.
type peakAmplification struct {
	current, previous struct{ calls, attempts int64 }
	peak              metrics.Value
}

func (p *peakAmplification) add(s *second) {
	p.current.calls += s.due
	for _, attempts := range &s.attemptsAt {
		p.current.attempts += int64(attempts)
	}
	if p.current.calls >= amplificationLeastCalls {
		p.peak = max(p.peak, ratio(p.current.attempts, p.current.calls))
		p.previous = p.current
		p.current.calls, p.current.attempts = 0, 0
	}
}

// finish joins a short last group to its neighbour.
func (p *peakAmplification) finish() metrics.Value {
	return max(p.peak, ratio(p.previous.attempts+p.current.attempts, p.previous.calls+p.current.calls))
}
