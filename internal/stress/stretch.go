package stress

import (
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

// HasTimedFaults reports whether the scenario has anything for [Base.Stretched] to lengthen.
func (b *Base) HasTimedFaults() bool {
	return slices.ContainsFunc(b.original.Plan().Outages, func(w recorder.Window) bool { return w.From > 0 || w.Until < policies.Forever })
}

// eventful returns the span from the first thing that is timed to the last.
func eventful(s *scenarios.Scenario) (first, last time.Duration) {
	first = s.LoadEnd()
	note := func(from, until units.Duration) {
		if until > 0 && from.Std() < s.LoadEnd() {
			first, last = min(first, from.Std()), max(last, min(until.Std(), s.LoadEnd()))
		}
	}
	for _, stage := range s.Load.Stages {
		note(stage.At, stage.At+stage.Ramp)
	}
	for _, burst := range s.Load.Bursts {
		note(burst.At, burst.At)
	}
	for _, upstream := range s.Upstreams {
		for _, fault := range upstream.Value.Faults {
			if fault.Until != nil && fault.Every == nil {
				note(fault.From, *fault.Until)
			} else if fault.Timed() {
				note(fault.From, units.Duration(s.LoadEnd()))
			}
		}
		for _, phase := range upstream.Value.Phases {
			note(phase.At, phase.At)
		}
		for _, stage := range upstream.Value.Capacity.Stages {
			note(stage.At, stage.At)
		}
	}
	return min(first, last), last
}

// Stretched returns the original scenario with its timed faults at a multiple of their length. The whole timetable
// slows from its first event on, so that events keep their order and their overlaps. The calm before and after
// them is cut to at most lead and tail.
func (b *Base) Stretched(multiple float64, lead, tail time.Duration) Case {
	first, last := eventful(b.original)
	longer := func(d units.Duration) units.Duration { return units.Duration(math.Round(float64(d) * multiple)) }
	later := func(at units.Duration) units.Duration {
		if at == 0 {
			return 0
		}
		return units.Duration(min(first, lead)) + longer(at-units.Duration(first))
	}
	duration := b.original.Duration
	if duration > 0 {
		duration = later(units.Duration(last)) + min(longer(duration-units.Duration(last)), units.Duration(tail))
	}
	e := newEdit(b.original, duration)
	load := *e.scenario.Load
	load.Stages = mapped(load.Stages, func(stage *spec.Stage) { stage.At, stage.Ramp = later(stage.At), longer(stage.Ramp) })
	load.Bursts = mapped(load.Bursts, func(burst *spec.Burst) { burst.At = later(burst.At) })
	e.setLoad(load)
	for _, upstream := range e.scenario.Upstreams {
		u := upstream.Value
		u.Faults = mapped(u.Faults, func(f *mockupstream.Fault) {
			f.From = later(f.From)
			if f.Until != nil {
				f.Until = new(later(*f.Until))
			}
			if f.Every != nil {
				f.Every = new(longer(*f.Every))
			}
		})
		u.Phases = mapped(u.Phases, func(phase *mockupstream.Phase) { phase.At = later(phase.At) })
		u.Capacity.Stages = mapped(u.Capacity.Stages, func(stage *mockupstream.CapacityStage) { stage.At = later(stage.At) })
		e.setUpstream(upstream.Name, u)
	}
	return Case{base: b, changes: e.changes}
}
