package metrics

import (
	"maps"
	"slices"
)

// AmplificationAt is the key of one upstream's amplification among the figures that are kept for each seed.
func AmplificationAt(upstream string) Name {
	return Name(Amplification.In(Scope{Upstream: upstream}).String())
}

// HasServices reports whether some upstream called another.
func (s *Summary) HasServices() bool {
	return s.System != nil && slices.ContainsFunc(s.System.Hops, func(hop Hop) bool { return hop.From != "" })
}

// BySeed returns the figures of one run that results keep for each seed: those of the whole run
// and, where upstreams call others, the amplification at each, which a fan-out can hide in the whole.
func (s *Summary) BySeed() Values {
	if !s.HasServices() {
		return s.Metrics
	}
	values := maps.Clone(s.Metrics)
	for upstream, figures := range s.Upstreams {
		values[AmplificationAt(upstream)] = figures.Get(Amplification)
	}
	return values
}
