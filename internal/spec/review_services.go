package spec

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/policies"
)

// serviceWarnings lists the settings of services' layers that cannot work for any of their steps.
func (s *Scenario) serviceWarnings(policy system.Policy) (warnings []policies.Warning) {
	for _, service := range policy.Services {
		facts := policies.Facts{Clients: s.Replicas(service.Name), Classes: s.Load.Classes.Names(), Replicas: s.Replicas}
		for _, step := range s.Upstreams.Find(service.Name).EachStep() {
			facts.Upstreams, facts.Stream = append(facts.Upstreams, step.Upstream), facts.Stream || step.Streams()
		}
		for _, warning := range service.Value.Review(facts).Warnings {
			warnings = append(warnings, policies.Warning{Layer: layerpath.InService(service.Name) + warning.Layer, Reason: warning.Reason})
		}
		warnings = append(warnings, uncalledWarnings(service, facts.Upstreams)...)
	}
	return warnings
}

// uncalledWarnings lists the upstreams to which a by_upstream gives layers although the service never calls them.
func uncalledWarnings(service conf.Entry[policies.Policy], stepsTo []string) (warnings []policies.Warning) {
	called := append(slices.Clone(stepsTo), policies.DefaultClass)
	for _, upstream := range stepsTo {
		for _, target := range service.Value.Targets(upstream) {
			called = append(called, target.Upstream)
		}
	}
	for node := range service.Value.Walk() {
		layer, ok := node.Layer.(*policies.ByUpstream)
		if !ok {
			continue
		}
		for _, listed := range layer.Upstreams {
			if !slicex.ContainsFold(called, listed.Name) {
				warnings = append(warnings, policies.Warning{
					Layer:  layerpath.InService(service.Name) + node.Path,
					Reason: fmt.Sprintf("its layers for %s never apply, since %s does not call that; give them to the service that does", listed.Name, service.Name),
				})
			}
		}
	}
	return warnings
}

// MostAttempts returns the most attempts that one call can cause in the whole system, and at each upstream
// that it can reach. Any of them may be [policies.Unbounded]. The second need not add up to the first,
// since a call that is balanced or split by class cannot take every way at once.
func (s *Scenario) MostAttempts(policy system.Policy) (total int64, each conf.Named[int64]) {
	for i, upstream := range s.Upstreams {
		if most := s.mostAttemptsAt(policy, func(at int) bool { return at == i }); most > 0 {
			each = append(each, conf.Entry[int64]{Name: upstream.Name, Value: most})
		}
	}
	return s.mostAttemptsAt(policy, func(int) bool { return true }), each
}

// mostAttemptsAt counts the attempts at some upstreams. An attempt at a
// service counts as all that its steps can cause, so retries multiply along a chain.
func (s *Scenario) mostAttemptsAt(policy system.Policy, counted func(upstream int) bool) int64 {
	const unknown = -1
	caused := slices.Repeat([]float64{unknown}, len(s.Upstreams))
	facts := policies.Facts{Classes: s.Load.Classes.Names()}
	through := func(layers policies.Policy, upstream string, stream bool) int64 {
		own := facts
		own.Upstreams, own.Stream = []string{upstream}, stream
		return layers.Review(own).Attempts
	}
	facts.Counts = func(name string) float64 {
		i := s.Upstreams.Index(name)
		if caused[i] != unknown {
			return caused[i]
		}
		caused[i] = 0
		if counted(i) {
			caused[i] = 1
		}
		for _, step := range s.Upstreams[i].Value.EachStep() {
			caused[i] += float64(step.MostTimes()) * float64(through(policy.Of(name), step.Upstream, step.Streams()))
		}
		return caused[i]
	}
	return through(policy.Client, s.DefaultUpstream(), s.Load.streams())
}

// HopReview is the worst that one request of a service can come to under that service's own layers.
type HopReview struct {
	From, To string
	policies.Review
}

// ReviewHops reviews each upstream that a service with layers calls.
func (s *Scenario) ReviewHops(policy system.Policy) (hops []HopReview) {
	for _, service := range policy.Services {
		for _, step := range s.Upstreams.Find(service.Name).EachStep() {
			isListed := func(hop HopReview) bool { return hop.From == service.Name && hop.To == step.Upstream }
			if len(service.Value) == 0 || slices.ContainsFunc(hops, isListed) {
				continue
			}
			facts := policies.Facts{Classes: s.Load.Classes.Names(), Upstreams: []string{step.Upstream}, Stream: step.Streams(), Replicas: s.Replicas}
			hops = append(hops, HopReview{service.Name, step.Upstream, service.Value.Review(facts)})
		}
	}
	return hops
}
