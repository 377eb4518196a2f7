package spec

import (
	"github.com/drover/drover/internal/presetdiff"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// PresetWarnings says where a run of a policy met a known difference between a preset and its library.
func (s *Scenario) PresetWarnings(policy system.Policy, summary *metrics.Summary) []string {
	run := presetdiff.Run{
		Streams: s.Load.streams(), RateLimited: summary.Answers["429"] > 0, BreakerOpened: summary.Metrics[metrics.BreakerOpens] > 0,
	}
	for i := range s.Upstreams {
		upstream := &s.Upstreams[i]
		if summary.Upstreams[upstream.Name][metrics.Attempts] > 0 {
			run.Upstreams = append(run.Upstreams, &upstream.Value)
		}
	}
	var layers policies.Policy
	for _, list := range policy.Lists() {
		layers = append(layers, list...)
	}
	return presetdiff.Warnings(layers, run)
}
