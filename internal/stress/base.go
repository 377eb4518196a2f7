// Package stress puts a scenario under one stress of a given size, for margins and for the tuner's guard.
//
// A [Base] is the scenario on a quiet day: its traffic, upstreams and standing faults, without anything timed.
// A [Case] is the base under one stress. Both are lists of --set changes, and a case is run by reading the
// scenario with them, so "drover run" with the same changes makes exactly the same runs.
package stress

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/scenarios"
)

// Traffic is the kind of load that a scenario has.
type Traffic string

// The kinds of traffic.
const (
	Steady Traffic = "steady" // calls fall due at a rate
	Bursts Traffic = "bursts" // calls fall due only in bursts
	Closed Traffic = "closed" // each client waits for its call, and then makes the next
	Batch  Traffic = "batch"  // a closed loop that ends after so many calls
)

// Base is a scenario with nothing timed in it. It is safe for concurrent use.
type Base struct {
	// Upstream is the one that the stresses fall on.
	Upstream string
	Traffic  Traffic
	// Rate is the usual calls a second. It is only an estimate unless the traffic is Steady.
	Rate float64
	// LeftOut names what the scenario has and the base has not.
	LeftOut []string
	// Scenario is the base itself.
	Scenario *scenarios.Scenario

	original *scenarios.Scenario
	changes  []string
}

// NewBase returns the base of a scenario. If upstream is "", the stresses fall on the one that the load calls.
func NewBase(s *scenarios.Scenario, upstream string) (b *Base, err error) {
	i := s.Upstreams.Index(cmp.Or(upstream, s.DefaultUpstream()))
	switch {
	case i < 0 && upstream == "":
		return nil, fmt.Errorf("%s has several upstreams and none is named primary; choose the one to stress with --upstream", s.Name)
	case i < 0:
		return nil, fmt.Errorf("--upstream %q: %s has no such upstream; %s", upstream, s.Name, conf.Suggest(upstream, s.Upstreams.Names()))
	}
	b = &Base{Upstream: s.Upstreams[i].Name, original: s}
	if s.ReplayFile != "" {
		b.changes = withoutReplay(s)
		b.set("duration", seconds(s.Duration.Std()))
	}
	b.steadyLoad()
	for _, entry := range s.Upstreams {
		b.steadyUpstream("upstreams."+entry.Name+".", &entry.Value)
	}
	b.LeftOut = slicex.Unique(b.LeftOut)
	b.Scenario, err = s.With(b.changes...)
	return b, err
}

func (b *Base) set(path, value string) { b.changes = append(b.changes, path+"="+value) }

func (b *Base) leaveOut(what, path, value string) {
	b.LeftOut = append(b.LeftOut, what)
	b.set(path, value)
}

func (b *Base) steadyLoad() {
	s, load := b.original, b.original.Load
	switch b.Rate = s.PeakRate(); {
	case load.IsClosedLoop() && load.Calls != nil:
		b.Traffic = Batch
	case load.IsClosedLoop():
		b.Traffic = Closed
	case b.Rate == 0:
		b.Traffic, b.Rate = Bursts, s.ExpectedCalls()/cmp.Or(s.Duration.Std(), time.Minute).Seconds()
		return
	default:
		b.Traffic = Steady
	}
	if len(load.Bursts) > 0 {
		b.leaveOut("bursts", "load.bursts", "[]")
	}
	if b.Traffic != Steady {
		return
	}
	if len(load.Stages) > 0 {
		b.Rate = Round(cmp.Or(busyRate(s), b.Rate))
		b.leaveOut("changes of rate", "load.stages", "[]")
	}
	if len(load.Stages) > 0 || s.ReplayFile != "" {
		b.set("load.rate", perSecond(b.Rate))
	}
	if load.Calls != nil {
		b.leaveOut("limit on calls", "load.calls", "null")
		b.set("duration", seconds(cmp.Or(s.Duration.Std(), time.Minute)))
	}
}

// busyRate is the rate that the load reaches or passes for a quarter of its time. So the busy hours count
// as usual traffic, and a short surge does not.
func busyRate(s *scenarios.Scenario) float64 {
	segments := s.Segments()
	mean := func(g spec.Segment) float64 { return (g.Start + g.End) / 2 }
	slices.SortStableFunc(segments, func(a, b spec.Segment) int { return cmp.Compare(mean(b), mean(a)) })
	var covered time.Duration
	for _, segment := range segments {
		covered += segment.Until - segment.From
		if 4*covered >= s.LoadEnd() {
			return mean(segment)
		}
	}
	return 0
}

// steadyUpstream keeps an upstream as it is at the start.
func (b *Base) steadyUpstream(path string, upstream *mockupstream.Config) {
	standing := slicex.Filter(upstream.Faults, func(fault mockupstream.Fault) bool { return !fault.Timed() })
	changed := len(standing) < len(upstream.Faults)
	if changed {
		b.LeftOut = append(b.LeftOut, "timed faults")
	}
	if len(upstream.Phases) > 0 {
		b.leaveOut("later phases", path+"phases", "[]")
		first := upstream.Phases[0]
		if first.At == 0 && first.Errors > 0 {
			standing, changed = append(standing, unavailable(float64(first.Errors))), true
		}
		if first.At == 0 && first.Latency != nil {
			b.set(path+"latency", Value(first.Latency))
		}
	} else if b.original.ReplayFile != "" {
		// The upstream may exist only because the replay added it.
		b.set(path+"phases", "[]")
	}
	if changed {
		b.set(path+"faults", faultList(standing))
	}
	if stages := upstream.Capacity.Stages; len(stages) > 0 {
		b.leaveOut("changes of capacity", path+"capacity.stages", "[]")
		// An upstream with no workers at the start, or no limit, is taken as it ends up.
		if stages[0].At == 0 && stages[0].Workers > 0 {
			b.set(path+"capacity.workers", fmt.Sprint(stages[0].Workers))
		} else if stages[0].At == 0 || upstream.Capacity.Workers == nil {
			b.set(path+"capacity.workers", fmt.Sprint(stages[len(stages)-1].Workers))
		}
	}
	// A quota does not refill, so it would make every result depend on the length of the run.
	if upstream.Quota != nil {
		b.leaveOut("quota", path+"quota", "null")
	}
}
