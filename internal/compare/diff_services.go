package compare

import (
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// atUpstreams returns a pair for each upstream of a system at which either side multiplied the load.
// Retries at one hop can triple its load and barely move that of the whole system.
func (pair policyPair) atUpstreams() (pairs []policyPair) {
	if !pair.older.HasServices() || !pair.newer.HasServices() {
		return nil
	}
	for _, upstream := range slicex.SortedKeys(pair.newer.Upstreams) {
		before, after := pair.older.Upstreams[upstream].Get(metrics.Amplification), pair.newer.Upstreams[upstream].Get(metrics.Amplification)
		if before.Known() && after.Known() && max(before, after) > 1 {
			pairs = append(pairs, policyPair{pair.scenarioPair, atUpstream(pair.older, upstream), atUpstream(pair.newer, upstream), upstream})
		}
	}
	return pairs
}

// atUpstream returns a policy whose amplification, with every seed, is that at one upstream.
func atUpstream(p *document.Policy, upstream string) *document.Policy {
	key := metrics.AmplificationAt(upstream)
	narrowed := &document.Policy{Name: p.Name}
	narrowed.Metrics = metrics.Values{metrics.Calls: p.Metrics.Get(metrics.Calls), metrics.Amplification: p.Upstreams[upstream].Get(metrics.Amplification)}
	for _, run := range p.Runs {
		narrowed.Runs = append(narrowed.Runs, document.Run{Seed: run.Seed, Metrics: metrics.Values{metrics.Amplification: run.Metrics.Get(key)}})
	}
	if values, has := p.Noise.Metrics[key]; has {
		narrowed.Noise = document.Noise{Seeds: p.Noise.Seeds, Metrics: map[metrics.Name][]metrics.Value{metrics.Amplification: values}}
	}
	return narrowed
}
