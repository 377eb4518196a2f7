package spec

import (
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Plan returns what a recorder must know about the scenario.
func (s *Scenario) Plan() recorder.Plan {
	names := s.Vocabulary()
	plan := recorder.Plan{
		Upstreams: names.Upstreams, Classes: names.Classes, Duration: s.Duration.Std(),
		Finite: s.Load != nil && s.Load.Calls != nil, Wanted: s.Wanted(), Capacity: s.Capacities(),
	}
	disturb := func(from, until time.Duration) {
		if plan.Disturbed == nil {
			plan.Disturbed = &recorder.Window{From: from, Until: until}
		}
		plan.Disturbed.From, plan.Disturbed.Until = min(plan.Disturbed.From, from), max(plan.Disturbed.Until, until)
	}
	for i, upstream := range s.Upstreams {
		for _, fault := range upstream.Value.Faults {
			// An upstream that is dead throughout is an outage to a breaker, but leaves nothing to recover to.
			if !fault.Timed() && fault.TotalOnItsReplicas() {
				plan.Outages = append(plan.Outages, recorder.Window{Upstream: i, Until: policies.Forever})
			}
			for _, window := range s.Windows(&fault) {
				window.Upstream = i
				plan.Outages = append(plan.Outages, window)
				disturb(window.From, window.Until)
			}
		}
		for _, incident := range s.Incidents(&upstream.Value) {
			plan.Outages = append(plan.Outages, recorder.Window{Upstream: i, From: incident.From, Until: incident.Until})
			disturb(incident.From, incident.Until)
		}
		for _, loss := range s.CapacityLosses(&upstream.Value) {
			plan.Outages = append(plan.Outages, recorder.Window{Upstream: i, From: loss.From, Until: loss.Until})
			disturb(loss.From, loss.LastChange)
		}
	}
	if s.Load == nil {
		return plan
	}
	for _, burst := range s.Load.Bursts {
		// The calls of a burst are the disturbance, not the first ones after it.
		disturb(burst.At.Std(), burst.At.Std()+1)
	}
	usual := s.Load.Rate.PerSecond()
	previous := usual
	for _, stage := range s.Load.Stages {
		// A fall in the rate matters only as the end of a surge.
		rate := stage.Rate.PerSecond()
		if !s.Load.Background && (rate > previous || rate < previous && previous > usual) {
			disturb(stage.At.Std(), (stage.At + stage.Ramp).Std())
		}
		previous = rate
	}
	return plan
}

// Windows lists when a timed fault is active while the load lasts. It is empty for any other fault.
func (s *Scenario) Windows(fault *mockupstream.Fault) []recorder.Window {
	var windows []recorder.Window
	most := MaxWindows + 1
	// A batch has no duration to bound the repeats, so its faults share the limit.
	if s.Duration == 0 && fault.Every != nil {
		most = MaxWindows / max(1, s.repeatingFaults())
	}
	for at := time.Duration(0); fault.Timed() && at < policies.Forever && len(windows) < most; {
		from, until := fault.Window(at)
		if from >= s.LoadEnd() {
			break
		}
		windows, at = append(windows, recorder.Window{From: from, Until: until}), until
	}
	return windows
}

func (s *Scenario) repeatingFaults() (count int) {
	for i := range s.Upstreams {
		faults := s.Upstreams[i].Value.Faults
		for j := range faults {
			if faults[j].Every != nil {
				count++
			}
		}
	}
	return count
}
