package spec

import (
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// MaxFanOut is the most attempts, at all upstreams together, that one call may need if nothing fails.
const MaxFanOut = 10_000

// Services lists the upstreams that have steps.
func (s *Scenario) Services() (names []string) {
	for i := range s.Upstreams {
		if len(s.Upstreams[i].Value.Steps) > 0 {
			names = append(names, s.Upstreams[i].Name)
		}
	}
	return names
}

// Replicas returns the number of replicas of the upstream with the given name.
func (s *Scenario) Replicas(upstream string) int {
	if config := s.Upstreams.Find(upstream); config != nil {
		return config.ReplicaCount()
	}
	return 1
}

func (s *Scenario) isNamedByAStep(upstream string) bool {
	for i := range s.Upstreams {
		for _, step := range s.Upstreams[i].Value.EachStep() {
			if step.Upstream == upstream {
				return true
			}
		}
	}
	return false
}

// resolveSteps checks the upstreams that steps name, and spells each as its own entry does.
func (s *Scenario) resolveSteps() error {
	for i := range s.Upstreams {
		for keys, step := range s.Upstreams[i].Value.EachStep() {
			callee := s.Upstreams.Index(step.Upstream)
			var err error
			switch {
			case callee < 0:
				err = conf.Problem("", "there is no upstream named %q; %s", step.Upstream, conf.Suggest(step.Upstream, s.Upstreams.Names()))
			case step.Streams() && s.Upstreams[callee].Value.Conflicts:
				err = conf.Problem("request", "a stream has begun before a conflict is known; remove stream, or the conflicts of %s", step.Upstream)
			}
			if err != nil {
				return conf.Under(conf.Under(err, keys...), "upstreams", s.Upstreams[i].Name)
			}
			step.Upstream = s.Upstreams[callee].Name
		}
	}
	return s.checkGraph(system.Policy{}, func(service string, keys []string) []string {
		return slices.Concat([]string{"upstreams", service}, keys)
	})
}

// checkGraph reports a cycle or too large a fan-out, when each service sends where the policy lets it.
// place gives the keys of an error about a service's step.
func (s *Scenario) checkGraph(policy system.Policy, place func(service string, keys []string) []string) error {
	fanOuts := make([]int64, len(s.Upstreams)) // 0 until known
	var visit func(path []string, upstream int) error
	visit = func(path []string, upstream int) error {
		if fanOuts[upstream] > 0 {
			return nil
		}
		name, total := s.Upstreams[upstream].Name, int64(1)
		path = append(path, name)
		for keys, step := range s.Upstreams[upstream].Value.EachStep() {
			var most int64
			for _, target := range policy.Of(name).Targets(step.Upstream) {
				callee := s.Upstreams.Index(target.Upstream)
				if start := slices.Index(path, s.Upstreams[callee].Name); start >= 0 {
					cycle := strings.Join(slices.Concat(path[start:], path[start:start+1]), " calls ")
					return conf.Under(conf.Problem("", "makes a cycle (%s); remove one of these calls", cycle), place(name, keys)...)
				}
				if err := visit(path, callee); err != nil {
					return err
				}
				most = max(most, fanOuts[callee])
			}
			total += step.MostTimes() * most
			if total > MaxFanOut {
				err := conf.Problem("", "makes one call to %s fan out into more than %d attempts; lower times, here or further down", name, MaxFanOut)
				return conf.Under(err, place(name, keys)...)
			}
		}
		fanOuts[upstream] = total
		return nil
	}
	for i := range s.Upstreams {
		if err := visit(nil, i); err != nil {
			return err
		}
	}
	return nil
}

// checkServices reports layers for a service that does not exist, or that cannot work in one.
func (s *Scenario) checkServices(policy system.Policy, names policies.Names) error {
	for _, service := range policy.Services {
		if err := s.checkService(service.Name, service.Value, names); err != nil {
			return conf.Under(err, "services", service.Name)
		}
	}
	return s.checkGraph(policy, func(string, []string) []string { return []string{"services"} })
}

func (s *Scenario) checkService(name string, layers policies.Policy, names policies.Names) error {
	config := s.Upstreams.Find(name)
	switch {
	case config == nil:
		return conf.Problem("", "there is no upstream of this name; %s", conf.Suggest(name, s.Services()))
	case len(config.Steps) == 0:
		return conf.Problem("", "has no steps, so it calls nothing; give these layers to the caller of %s", name)
	}
	if err := layers.CheckNames(names); err != nil {
		return err
	}
	return checkNoGateway(config, layers)
}

func checkNoGateway(service *mockupstream.Config, layers policies.Policy) error {
	for _, step := range service.EachStep() {
		if slices.ContainsFunc(layers.Targets(step.Upstream), func(target policies.Target) bool { return target.Via != "" }) {
			return conf.Problem("", "only the client can send through a gateway; remove via")
		}
	}
	return nil
}
