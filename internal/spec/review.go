package spec

import (
	"math"

	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/policies"
)

// Review returns the worst that a call can come to under a policy, and the
// settings that cannot work with this scenario's traffic. The attempts are the client's own.
func (s *Scenario) Review(policy system.Policy) policies.Review {
	load := s.Load
	facts := policies.Facts{
		Clients: load.Clients, Classes: load.Classes.Names(), Stream: load.streams(), Upstreams: []string{s.DefaultUpstream()}, Replicas: s.Replicas,
	}
	for _, request := range load.Requests() {
		reserved := request.MaxTokens
		if reserved == nil && request.OutputTokens.IsFixed() {
			reserved = new(request.OutputTokens.Sample(0))
		}
		if request.PromptTokens.IsFixed() && reserved != nil {
			facts.Tokens = max(facts.Tokens, request.PromptTokens.Sample(0)+*reserved)
		}
	}
	for _, burst := range load.Bursts {
		facts.BurstCalls += burst.Calls
	}
	// A closed loop's pace depends on the policy, so nothing is known of it.
	if !load.IsClosedLoop() {
		const deviations = 4
		expected := s.ExpectedCalls()
		if load.Arrival == Poisson {
			expected += deviations * math.Sqrt(max(0, expected-float64(facts.BurstCalls)))
		}
		facts.Calls, facts.PeakRate = int64(math.Ceil(expected)), s.PeakRate()
	}
	review := policy.Client.Review(facts)
	review.Warnings = append(review.Warnings, s.apiWarnings(policy.Client)...)
	review.Warnings = append(review.Warnings, s.serviceWarnings(policy)...)
	return review
}
