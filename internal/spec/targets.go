package spec

import "github.com/drover/drover/internal/conf"

// CheckTargets reports targets that do not fit the rest of the scenario, or an upstream that a policy calls.
func (s *Scenario) CheckTargets() error {
	if s.Load.Targets == nil {
		return nil
	}
	if err := s.CheckBesideTargets(); err != nil {
		return err
	}
	reached := map[int]bool{}
	for _, policy := range s.Policies {
		for _, target := range policy.Value.Client.Targets(s.DefaultUpstream()) {
			reached[s.Upstreams.Index(target.Upstream)] = true
		}
	}
	for i, upstream := range s.Upstreams {
		if !reached[i] {
			continue
		}
		if err := s.Load.Targets.CheckFit(upstream.Name, &upstream.Value); err != nil {
			return err
		}
	}
	return nil
}

// CheckBesideTargets refuses the keys of a request that the targets would silently overrule.
func (s *Scenario) CheckBesideTargets() error {
	load := s.root.Child("load")
	// Targets from a flag are meant to overrule the file.
	if s.Load.Targets == nil || load.Child("targets").Line == 0 {
		return nil
	}
	requests := []*conf.Node{load.Child("request")}
	for _, class := range s.Load.Classes {
		requests = append(requests, load.Child("classes").Child(class.Name).Child("request"))
	}
	for _, request := range requests {
		for _, key := range []string{"model", "prompt_tokens", "output_tokens", "max_tokens", "stream"} {
			if set := request.Child(key); set != nil {
				return set.Errorf("is read from each of the targets; remove it, or targets")
			}
		}
	}
	return nil
}
