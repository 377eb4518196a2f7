package spec

import (
	"fmt"

	"github.com/drover/drover/policies"
)

// apiWarnings names the layers that send one request to upstreams with different APIs.
// A run writes each attempt for its own upstream, but the transport has only the request that it was given.
func (s *Scenario) apiWarnings(policy policies.Policy) (warnings []policies.Warning) {
	first := s.DefaultUpstream()
	if targets := policy.Targets(first); len(targets) > 0 {
		first = targets[0].Upstream
	}
	own := s.Upstreams.Find(first)
	for node := range policy.Walk() {
		router, routes := node.Layer.(policies.Router)
		if !routes || own == nil {
			continue
		}
		for _, branch := range router.Branches() {
			if other := s.Upstreams.Find(branch.Target.Upstream); other != nil && other.API != own.API {
				warnings = append(warnings, policies.Warning{Layer: node.Path, Reason: fmt.Sprintf(
					"%s speaks the %s API and %s speaks the %s API. The Go transport does not translate between them, "+
						"so to ship this, put a gateway that does in front of %[3]s", first, own.API, branch.Target.Upstream, other.API)})
				break
			}
		}
	}
	return warnings
}
