package tuning

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/scenarios"
)

// stressSizes is how hard each stress is.
type stressSizes struct {
	// The first outage and the first freeze also fall on each upstream that a service calls.
	outages, freezes []time.Duration
	slowdowns        []float64
	bursts           []time.Duration // the calls of so long come at once
	stretch          float64
}

// guardSizes are the guard's. The outage of 5s comes first because it is the one that most candidates fail.
var guardSizes = stressSizes{
	outages: []time.Duration{5 * time.Second, time.Second, 30 * time.Second},
	freezes: []time.Duration{5 * time.Second}, slowdowns: []float64{2, 4}, bursts: []time.Duration{5 * time.Second, 10 * time.Second}, stretch: 2,
}

const (
	calmBefore = 3 * time.Second
	// calmAfter lets a backlog drain, and then leaves the ten seconds in which a collapse is judged.
	calmAfter = 17 * time.Second
)

// namedCase is a stress, with the words that follow "in" or "with" in a sentence about it.
type namedCase struct {
	name string
	stress.Case
}

// stressedUpstream is the one that the load calls, or else the first that the policy sends to.
func stressedUpstream(s *scenarios.Scenario, policy system.Policy) string {
	if targets := policy.Client.Targets(""); s.DefaultUpstream() == "" && len(targets) > 0 {
		return targets[0].Upstream
	}
	return s.DefaultUpstream()
}

// cases lists the stresses of one scenario.
func (z stressSizes) cases(s *scenarios.Scenario, policy system.Policy) ([]namedCase, error) {
	base, err := stress.NewBase(s, stressedUpstream(s, policy))
	if err != nil {
		return nil, err
	}
	var all []namedCase
	for _, length := range z.outages {
		all = append(all, outage(base, length, ""))
	}
	for _, length := range z.freezes {
		all = append(all, freeze(base, length, ""))
	}
	for _, multiple := range z.slowdowns {
		if base.TakesTime() {
			all = append(all, namedCase{units.FormatNumber(multiple) + " times the latency", base.Lasting(calmBefore + calmAfter).Slowdown(multiple)})
		}
	}
	for _, length := range z.bursts {
		if base.Traffic == stress.Steady || base.Traffic == stress.Closed {
			calls := int64(min(math.Ceil(base.Rate*length.Seconds()), spec.PortableOpenCalls/2))
			all = append(all, namedCase{fmt.Sprintf("a burst of %d calls", calls), base.Lasting(calmBefore+calmAfter).Burst(calmBefore, calls)})
		}
	}
	if base.HasTimedFaults() {
		name := "its own faults at " + units.FormatNumber(z.stretch) + " times their length"
		all = append(all, namedCase{name, base.Stretched(z.stretch, calmBefore, calmAfter)})
	}
	// A service's own layers act only when something that it calls goes wrong.
	for _, name := range dependencies(s) {
		if base, err = stress.NewBase(s, name); err != nil {
			return nil, err
		}
		all = append(all, outage(base, z.outages[0], " at "+name), freeze(base, z.freezes[0], " at "+name))
	}
	return all, nil
}

func outage(base *stress.Base, length time.Duration, where string) namedCase {
	from := base.Onset(calmBefore)
	return namedCase{"an outage of " + units.Duration(length).String() + where, base.Lasting(from+length+calmAfter).Outage(from, length)}
}

func freeze(base *stress.Base, length time.Duration, where string) namedCase {
	from := base.Onset(calmBefore)
	return namedCase{"a freeze of " + units.Duration(length).String() + where, base.Lasting(from+length+calmAfter).Freeze(from, length)}
}

// dependencies lists the upstreams that services call.
func dependencies(s *scenarios.Scenario) (names []string) {
	for i := range s.Upstreams {
		for _, step := range s.Upstreams[i].Value.EachStep() {
			if !slices.Contains(names, step.Upstream) {
				names = append(names, step.Upstream)
			}
		}
	}
	return names
}
