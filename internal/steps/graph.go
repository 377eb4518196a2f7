package steps

import (
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Graph is who calls whom under one policy and one seed. It does not change once it is made.
type Graph struct {
	upstreams conf.Named[mockupstream.Config]
	policy    system.Policy
	seed      uint64
	classes   []string  // the load's, or else one with no name
	services  []service // by upstream; one that is no service has no steps
}

type service struct {
	key    draw.Key
	steps  []step // those that name an upstream, in order
	stages []stage
}

// stage is one item of a service's list: a lone step, or those of a parallel.
type stage struct {
	steps    []step
	parallel bool
}

type step struct {
	*mockupstream.Step
	index int // among its service's steps
	named int // the upstream that it names
	// targets are where the service's layers can send its requests. The others can take the place of the first.
	targets []int
}

// times returns how many requests the step makes in the task with the given key.
func (s *step) times(task draw.Key) int {
	if s.Times == nil {
		return 1
	}
	return s.DrawTimes(task.With(uint64(s.index)).With(0))
}

func (s *step) requestID(task draw.Key, nth int) draw.Key {
	return task.With(uint64(s.index)).With(uint64(nth) + 1)
}

// NewGraph returns the graph of a scenario's upstreams and a policy that the scenario has checked. classes are the load's, if it has any.
func NewGraph(upstreams conf.Named[mockupstream.Config], policy system.Policy, seed uint64, classes []string) *Graph {
	if len(classes) == 0 {
		classes = []string{""}
	}
	g := &Graph{upstreams: upstreams, policy: policy, seed: seed, classes: classes, services: make([]service, len(upstreams))}
	for i := range upstreams {
		s, name, config := &g.services[i], upstreams[i].Name, &upstreams[i].Value
		s.key = draw.Seed(seed).Named("steps").Named(name)
		for _, written := range config.EachStep() {
			targets := g.targets(policy.Of(name), written.Upstream)
			s.steps = append(s.steps, step{Step: written, index: len(s.steps), named: upstreams.Index(written.Upstream), targets: targets})
		}
		rest := s.steps
		for _, written := range config.Steps {
			n := max(1, len(written.Parallel))
			s.stages, rest = append(s.stages, stage{rest[:n], written.Parallel != nil}), rest[n:]
		}
	}
	return g
}

// targets lists the upstreams to which some layers can send, if the given one is their default.
func (g *Graph) targets(layers policies.Policy, upstream string) []int {
	return slicex.Unique(slicex.Map(layers.Targets(upstream), g.indexOf))
}

func (g *Graph) indexOf(target policies.Target) int {
	return max(0, g.upstreams.Index(target.Upstream))
}

// HasSteps reports whether any upstream is a service.
func (g *Graph) HasSteps() bool {
	return slices.ContainsFunc(g.services, func(s service) bool { return len(s.steps) > 0 })
}

// Install gives every service in a model the backend.
func (g *Graph) Install(model *mockupstream.Model, backend mockupstream.Backend) {
	for i, upstream := range model.Upstreams {
		if len(g.services[i].steps) > 0 {
			upstream.Backend = backend
		}
	}
}
