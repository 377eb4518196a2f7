package spec

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/recorder"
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
// or its rate limit if that is lower. The first level is at time 0.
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
	slices.Sort(times)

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
		if workers != nil && *workers == 0 {
			rate = 0
		} else if workers != nil {
			busy := float64(*workers)
			rate = busy * float64(time.Second) / (latency.Mean() + forTokens + busy*slowdown)
		}
		if rate := min(rate, limit); len(levels) == 0 || rate != levels[len(levels)-1].Rate {
			levels = append(levels, recorder.Level{From: at, Rate: rate})
		}
	}
	return levels
}

// RequestLimit is the requests a second that an upstream's rate limit allows in the long run, and how many it allows
// at once. A limit on tokens is converted at the load's mean request size. With no limit, the rate is infinite.
func (s *Scenario) RequestLimit(upstream *mockupstream.Config) (rate, burst float64) {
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
