package margins

import (
	"context"
	"slices"
	"sync"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// subject is one policy in one scenario, whose margins may be searched at the same time.
type subject struct {
	scenario *scenarios.Scenario
	base     *stress.Base
	policy   conf.Entry[system.Policy]
	require  requirements
	seeds    int
	edgeOnly bool
	// expected has the bounds that expectations put on each margin, which the search must reach and try.
	expected map[metrics.Name][]float64

	measure sync.Once
	// The rest is set by measureCalm. latency is the seconds that a usual call takes with no stress.
	latency, bucket float64
	// calmMargin stands for every margin but load if the policy does not hold with no stress.
	calmMargin *report.Margin
	calmSteps  uint64
	calmErr    error
}

// measureCalm runs the policy with no stress, to learn whether it meets the requirements and how long runs must be.
func (p *subject) measureCalm(ctx context.Context) error {
	const leastLatency = 0.001
	p.bucket, p.latency = p.longestBucket(), leastLatency
	var cost simruns.Cost
	var calm *trial
	// The first run only shows how long calls take.
	for _, seeds := range []int{1, p.seeds} {
		var err error
		calm, err = p.sustained(p.base.Lasting(p.length(p.base.Rate, p.latency, p.require.callsToSee(30))), p.base.Traffic == stress.Steady)
		if err == nil {
			err = calm.run(ctx, seeds, &cost)
		}
		if err != nil {
			return err
		}
		if seeds == 1 {
			p.latency = max(p.latency, usualLatency(calm.pooled()))
		}
	}
	p.calmSteps = cost.Steps
	if !calm.holds() {
		failure := &report.Failure{GaveWay: calm.gaveWay(), Command: calm.command(p.seeds, calm.claims(calm.pooled()))}
		p.calmMargin = &report.Margin{Status: report.FailsAnyway, Failure: failure}
		if calm.isStopped() {
			p.calmMargin.Status = report.Stopped
		}
	}
	return nil
}

// usualLatency is the median of the successful calls. If there is a backlog, that says nothing
// about the time of a call, so the quickest calls bound it.
func usualLatency(calm *metrics.Summary) float64 {
	const quickest, spread = 0.001, 10
	if calm == nil || !calm.Get(metrics.OKP50.Ref()).Known() {
		return 0
	}
	ok := calm.Latencies().OK
	return float64(min(calm.Get(metrics.OKP50.Ref()), spread*ok.PercentileAmong(quickest, ok.Total())))
}

// find searches for one margin. With load, it also searches for safe_load, which cannot be higher.
func (p *subject) find(ctx context.Context, name metrics.Name) (map[metrics.Name]report.Margin, error) {
	p.measure.Do(func() { p.calmErr = p.measureCalm(ctx) })
	if p.calmErr != nil {
		return nil, p.calmErr
	}
	d, notApplicable := p.dimension(name)
	margin := report.Unmeasured(report.NotApplicable, notApplicable)
	var err error
	switch {
	case notApplicable != "":
	case p.calmMargin != nil && name != report.Load:
		margin = *p.calmMargin
	default:
		bounds := p.bounds(name, &d)
		margin, err = p.search(ctx, d, bounds)
	}
	found := map[metrics.Name]report.Margin{name: margin}
	if name == report.Load && err == nil {
		margin.Steps += p.calmSteps
		found[name] = margin
		found[report.SafeLoad], err = p.findSafeLoad(ctx, margin)
	}
	return found, err
}

// bounds returns the sizes that expectations name, and widens the dimension to reach them.
func (p *subject) bounds(name metrics.Name, d *dimension) []float64 {
	bounds := p.expected[name]
	if name == report.Load {
		bounds = slices.Concat(bounds, p.expected[report.SafeLoad])
	}
	for _, bound := range bounds {
		// A mistyped bound must not start a search that never ends.
		d.most = max(d.most, min(roundUp(1.05*bound), 100*d.most, hardLimits[name]))
		d.mostMatters = true
	}
	return bounds
}

// hardLimits keep a search within what a scenario may hold.
var hardLimits = map[metrics.Name]float64{report.Load: 100_000, report.Errors: 1, report.Slowdown: 1000, report.Outage: 86_400, report.Burst: 100_000}

func (p *subject) findSafeLoad(ctx context.Context, load report.Margin) (report.Margin, error) {
	load.Probes, load.Steps, load.HoldsAgainAt = nil, 0, 0
	// A collapse needs a capacity to exceed.
	if !load.Value.Known() || load.Value == 0 || largestCapacity(p.base) == 0 {
		return load, nil
	}
	safe, err := p.search(ctx, p.safeLoad(float64(load.Value)), p.expected[report.SafeLoad])
	if safe.Status == report.Over {
		// No freeze brought a collapse, so it is the load itself that gives way.
		load.Probes, load.Steps = safe.Probes, safe.Steps
		return load, err
	}
	if load.High.Known() && !safe.High.Known() {
		safe.High = load.High
	}
	return safe, err
}

func (p *subject) search(ctx context.Context, d dimension, extra []float64) (report.Margin, error) {
	s := search{dimension: d, ctx: ctx, seeds: p.seeds, edgeOnly: p.edgeOnly, sizes: d.sizes(extra), trials: map[float64]*trial{}, sizedFor: map[float64]float64{}}
	return s.find()
}
