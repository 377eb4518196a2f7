package spec

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Capacities gives [Scenario.Capacity] for each upstream, in order.
func (s *Scenario) Capacities() [][]recorder.Level {
	all := make([][]recorder.Level, len(s.Upstreams))
	for i := range s.Upstreams {
		all[i] = s.Capacity(&s.Upstreams[i].Value)
	}
	return all
}

// Capacity is, over time, the rate at which an upstream's workers finish attempts when all are busy,
// or its rate limit if that is lower. It is the sum over the replicas that are not down. The first level is at time 0.
// upstream must point into s.Upstreams.
func (s *Scenario) Capacity(upstream *mockupstream.Config) []recorder.Level {
	limit, _ := s.RequestLimit(upstream)
	stages, phases := upstream.Capacity.Stages, upstream.Phases
	times := []time.Duration{0}
	for _, stage := range stages {
		times = append(times, stage.At.Std())
	}
	for _, phase := range phases {
		times = append(times, phase.At.Std())
	}
	if upstream.Capacity.Workers != nil || len(stages) > 0 {
		times = append(times, s.phasesBelow(upstream, map[string]bool{})...)
	}
	slices.Sort(times)
	times = slices.Compact(times)

	var levels []recorder.Level
	workers, latency := upstream.Capacity.Workers, &upstream.Latency
	forTokens, slowdown := s.meanTokenTime(upstream), float64(upstream.Capacity.Slowdown)
	for _, at := range times {
		for ; len(stages) > 0 && stages[0].At.Std() <= at; stages = stages[1:] {
			workers = &stages[0].Workers
		}
		for ; len(phases) > 0 && phases[0].At.Std() <= at; phases = phases[1:] {
			latency = cmp.Or(phases[0].Latency, &upstream.Latency)
		}
		// With no limit on workers, only the slowdown bounds the rate.
		rate := float64(time.Second) / slowdown
		switch {
		case workers != nil && *workers == 0:
			rate = 0
		case upstream.IsProxy():
			rate = math.Inf(1) // how long the real service holds a worker is not known
		case workers != nil:
			busy := float64(*workers)
			rate = busy * float64(time.Second) / (latency.Mean() + forTokens + s.meanStepsTime(upstream, at) + busy*slowdown)
		}
		if rate := min(rate*float64(upstream.ReplicaCount()), limit); len(levels) == 0 || rate != levels[len(levels)-1].Rate {
			levels = append(levels, recorder.Level{From: at, Rate: rate})
		}
	}
	return s.withoutDownReplicas(upstream, levels)
}

// withoutDownReplicas lowers the levels while a fault ends every attempt at some of the replicas.
func (s *Scenario) withoutDownReplicas(upstream *mockupstream.Config, levels []recorder.Level) []recorder.Level {
	faults := slicex.Filter(upstream.Faults, func(fault mockupstream.Fault) bool { return fault.Replicas != nil && fault.TotalOnItsReplicas() })
	if len(faults) == 0 {
		return levels
	}
	type change struct {
		at        time.Duration
		fault, by int
	}
	changes := slicex.Map(levels, func(level recorder.Level) change { return change{at: level.From} })
	for i := range faults {
		if !faults[i].Timed() {
			changes = append(changes, change{0, i, 1})
		}
		for _, window := range s.Windows(&faults[i]) {
			changes = append(changes, change{window.From, i, 1}, change{window.Until, i, -1})
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })

	var lowered []recorder.Level
	count := upstream.ReplicaCount()
	faultsOn, up := make([]int, count), count
	for i, c := range changes {
		for replica := 0; replica < count && c.by != 0; replica++ {
			if faults[c.fault].Replicas.Has(replica+1, count) {
				up += min(faultsOn[replica], 1) - min(faultsOn[replica]+c.by, 1)
				faultsOn[replica] += c.by
			}
		}
		for len(levels) > 1 && levels[1].From <= c.at {
			levels = levels[1:]
		}
		rate := levels[0].Rate
		if !math.IsInf(rate, 1) {
			rate *= float64(up) / float64(count)
		}
		isLastAtItsTime := i == len(changes)-1 || changes[i+1].at > c.at
		if isLastAtItsTime && c.at < policies.Forever && (len(lowered) == 0 || rate != lowered[len(lowered)-1].Rate) {
			lowered = append(lowered, recorder.Level{From: c.at, Rate: rate})
		}
	}
	return lowered
}

// RequestLimit is the requests a second that an upstream's replicas together allow in the long run, and how many they allow
// at once. A limit on tokens is converted at the load's mean request size. With no limit, the rate is infinite.
func (s *Scenario) RequestLimit(upstream *mockupstream.Config) (rate, burst float64) {
	rate, burst = s.replicaLimit(upstream)
	return rate * float64(upstream.ReplicaCount()), burst * float64(upstream.ReplicaCount())
}

func (s *Scenario) replicaLimit(upstream *mockupstream.Config) (rate, burst float64) {
	rate = math.Inf(1)
	limit := upstream.RateLimit
	if limit == nil {
		return rate, 0
	}
	if !limit.Rate.IsZero() {
		rate, burst = limit.Rate.PerSecond(), max(1, limit.Rate.Count)
	}
	if limit.Burst != nil {
		burst = float64(*limit.Burst)
	}
	if tokens := s.meanReservedTokens(upstream); tokens > 0 && !limit.Tokens.IsZero() && limit.Tokens.PerSecond()/tokens < rate {
		return limit.Tokens.PerSecond() / tokens, limit.Tokens.Count / tokens
	}
	return rate, burst
}

// CapacityLoss is a span in which an upstream has fewer workers than it had before.
type CapacityLoss struct {
	From time.Duration
	// Until is when the workers were all back, or else when some last came back. It is policies.Forever if none did.
	Until time.Duration
	// LastChange is the time of its last stage, which recovery counts from.
	LastChange time.Duration
}

// CapacityLosses lists the losses that begin while the load lasts.
func (s *Scenario) CapacityLosses(upstream *mockupstream.Config) []CapacityLoss {
	var losses []CapacityLoss
	workers := math.MaxInt
	if upstream.Capacity.Workers != nil {
		workers = *upstream.Capacity.Workers
	}
	full := 0 // the workers before the last loss
	for _, stage := range upstream.Capacity.Stages {
		at, lacking := stage.At.Std(), workers < full
		switch fewer := stage.Workers < workers; {
		case stage.Workers == workers || at == 0 || fewer && at >= s.LoadEnd():
		case fewer && !lacking:
			losses, full = append(losses, CapacityLoss{From: at, Until: policies.Forever, LastChange: at}), workers
		case fewer:
			losses[len(losses)-1].Until, losses[len(losses)-1].LastChange = policies.Forever, at
		case lacking:
			losses[len(losses)-1].Until, losses[len(losses)-1].LastChange = at, at
		}
		workers = stage.Workers
		if workers >= full {
			full = 0
		}
	}
	return losses
}

// CapacityDependsOnTokens reports whether what some upstream can serve depends on the size of the requests.
func (s *Scenario) CapacityDependsOnTokens() bool {
	for i := range s.Upstreams {
		u := &s.Upstreams[i].Value
		if u.RateLimit != nil && !u.RateLimit.Tokens.IsZero() || u.Capacity.Workers != nil && u.TokenDelay.Mean()+u.PromptDelay.Mean() > 0 {
			return true
		}
	}
	return false
}
