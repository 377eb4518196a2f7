package stress

import (
	"math"
	"slices"

	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/scenarios"
)

// Below these sizes, chance plays so much larger a part that a fleet no longer behaves like the whole.
const (
	fewestClients  = 8
	fewestWorkers  = 16
	fewestReplicas = 4
	lowestRate     = 40 // calls a second
	// mostRounding is how far rounding to whole clients and workers may move the load on each.
	mostRounding = 0.005
)

// Shrink returns the scenario with its clients, load and capacity all divided by one whole number, the largest up
// to most that it can take. Each client and each worker then sees the same traffic as before, at a fraction of
// the cost. Shares and times carry over to the whole scenario; counts and rates are divided too.
// A divisor of 1 means that the scenario is unchanged.
func Shrink(s *scenarios.Scenario, most int) (smaller *scenarios.Scenario, divisor int) {
	rate := max(s.PeakRate(), float64(s.Load.LargestBurst()))
	for divisor = min(most, s.Load.Clients/fewestClients, int(rate/lowestRate)); divisor > 1; divisor-- {
		d := &division{edit: newEdit(s, s.Duration), by: float64(divisor)}
		d.divide()
		if d.inexact {
			continue
		}
		// A divided limit may be invalid, such as a window that holds part of a request.
		smaller, err := s.With(d.changes...)
		if err == nil {
			return smaller, divisor
		}
	}
	return s, 1
}

// Thin divides the scenario as [Shrink] does, but by any number. It rounds clients and workers up, so it gives only a rough likeness.
func Thin(s *scenarios.Scenario, divisor int) (*scenarios.Scenario, error) {
	d := &division{edit: newEdit(s, s.Duration), by: float64(divisor), inexact: true}
	d.divide()
	return s.With(d.changes...)
}

// division is an edit that divides a scenario.
type division struct {
	*edit
	by float64
	// inexact is true if some number would be too small, or too far from whole.
	inexact bool
}

// part divides a number whose exact value matters.
func (d *division) part(n, fewest int) int {
	exact := float64(n) / d.by
	rounded := math.Round(exact)
	d.inexact = d.inexact || n > 0 && (int(rounded) < fewest || math.Abs(rounded-exact) > mostRounding*exact)
	if d.inexact {
		return int(math.Ceil(exact))
	}
	return int(rounded)
}

// about divides a number that need only keep its rough size.
func (d *division) about(n int64) int64 { return int64(math.Ceil(float64(n) / d.by)) }

func (d *division) rate(r units.Rate) units.Rate {
	r.Count /= d.by
	return r
}

// optional applies a change to a value that may be left out.
func optional[Value any](value *Value, change func(Value) Value) *Value {
	if value == nil {
		return nil
	}
	return new(change(*value))
}

func (d *division) divide() {
	load := *d.scenario.Load
	load.Clients, load.Rate, load.Calls = d.part(load.Clients, fewestClients), d.rate(load.Rate), optional(load.Calls, d.about)
	load.Stages = mapped(load.Stages, func(stage *spec.Stage) { stage.Rate = d.rate(stage.Rate) })
	load.Bursts = mapped(load.Bursts, func(burst *spec.Burst) { burst.Calls = d.about(burst.Calls) })
	d.setLoad(load)
	// The times and sizes of a trace would be lost.
	d.inexact = d.inexact || d.scenario.Trace != nil
	for _, upstream := range d.scenario.Upstreams {
		d.setUpstream(upstream.Name, d.upstream(upstream.Value))
	}
}

func (d *division) upstream(u mockupstream.Config) mockupstream.Config {
	u.Phases = mapped(u.Phases, func(phase *mockupstream.Phase) { phase.Goodput = d.rate(phase.Goodput) })
	// Conflicts grow with the number of attempts at once, which nothing here could make up for.
	d.inexact = d.inexact || u.Conflicts || slices.ContainsFunc(u.Faults, func(f mockupstream.Fault) bool { return f.Per == mockupstream.PerClient })
	// A service's layers have state in each replica, so each must keep its traffic.
	if u.ReplicaCount() > 1 && len(u.Steps) > 0 || u.ReplicaCount() >= fewestReplicas*int(d.by) {
		u.Replicas = new(d.part(u.ReplicaCount(), fewestReplicas))
		d.inexact = d.inexact || u.Quota != nil || slices.ContainsFunc(u.Faults, func(f mockupstream.Fault) bool { return f.Replicas != nil })
		return u
	}
	d.inexact = d.inexact || len(u.Steps) > 0
	workers := func(n int) int { return d.part(n, fewestWorkers) }
	about := func(n int) int { return int(d.about(int64(n))) }
	c := &u.Capacity
	c.Workers, c.Queue, c.Slowdown = optional(c.Workers, workers), optional(c.Queue, about), c.Slowdown*units.Duration(d.by)
	c.Stages = mapped(c.Stages, func(stage *mockupstream.CapacityStage) { stage.Workers = workers(stage.Workers) })
	if u.RateLimit != nil {
		limit := *u.RateLimit
		limit.Rate, limit.Tokens = d.rate(limit.Rate), d.rate(limit.Tokens)
		limit.Burst = optional(limit.Burst, func(n int) int { return d.part(n, fewestWorkers) })
		d.inexact = d.inexact || !limit.Rate.IsZero() && limit.Rate.Count < fewestWorkers
		u.RateLimit = &limit
	}
	if u.Quota != nil {
		u.Quota = &mockupstream.Quota{Requests: optional(u.Quota.Requests, d.about), Tokens: optional(u.Quota.Tokens, d.about)}
	}
	return u
}
