package compare

import (
	"math"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// agreementRisk is the chance that one figure of two equal engines is taken to be beyond noise.
const agreementRisk = 0.01

// agreementLimits is how far apart the engines may be: the larger of a fixed gap and a share of the larger figure.
var agreementLimits = []struct {
	metric     metrics.Name
	gap, share float64
}{
	{metrics.SuccessRate, 0.02, 0}, {metrics.Amplification, 0, 0.05}, {metrics.OKP50, 0.015, 0.1}, {metrics.OKP99, 0.015, 0.1},
}

// Agreement sets the two engines' figures for one scenario side by side.
type Agreement struct {
	Live, Sim *document.Scenario
	Gaps      []EngineGap
}

// EngineGap is one figure of one policy in both engines.
type EngineGap struct {
	Policy    string
	Metric    metrics.Name
	Live, Sim metrics.Value
	Agree     bool
	// ByChance is true if the gap is past its limit, and agrees only because a sample of this size can vary as much.
	ByChance bool
}

// AgreementAt compares the engines if the scenario at that index is the simulated
// twin of the live one before it. Otherwise it returns nil.
func AgreementAt(r *document.Results, index int) *Agreement {
	if index < 1 {
		return nil
	}
	a := &Agreement{Live: &r.Scenarios[index-1], Sim: &r.Scenarios[index]}
	if a.Live.Engine != document.Live || a.Sim.Engine != document.Sim || a.Live.Name != a.Sim.Name || a.Live.Fingerprint != a.Sim.Fingerprint {
		return nil
	}
	for _, live := range a.Live.EachPolicy() {
		sim := a.Sim.Policy(live.Name)
		if sim == nil {
			continue
		}
		add := func(metric metrics.Name, agree func(x, y float64) bool) {
			x, y := live.Metrics.Get(metric), sim.Metrics.Get(metric)
			same := x.Known() == y.Known() && (!x.Known() || agree(float64(x), float64(y)))
			byChance := !same && x.Known() && y.Known() && math.Abs(float64(x-y)) <= sampleNoise(sideOf(a.Live, live), sideOf(a.Sim, sim), metric)
			a.Gaps = append(a.Gaps, EngineGap{Policy: live.Name, Metric: metric, Live: x, Sim: y, Agree: same || byChance, ByChance: byChance})
		}
		for _, limit := range agreementLimits {
			add(limit.metric, func(x, y float64) bool { return math.Abs(x-y) <= max(limit.gap, limit.share*max(x, y))+1e-12 })
		}
		for _, verdict := range []metrics.Name{metrics.Herd, metrics.Storm, metrics.Collapse} {
			// A live verdict is no data where it would be a guess, and then it contradicts nothing.
			if live.Metrics.Get(verdict).Known() {
				add(verdict, func(x, y float64) bool { return math.Abs(x-y) <= mostRuns })
			}
		}
	}
	return a
}

// sampleNoise is how far apart two samples from one engine could be. Live, timing changes which calls meet which fault,
// so a live run is in effect another sample, even with the same seed.
func sampleNoise(live, sim side, name metrics.Name) float64 {
	test, metric := significance{risk: agreementRisk}, metrics.Lookup(name)
	if metric.IsPercentile() {
		// With too few calls above its rank, nothing limits how high a percentile could come out.
		if _, rank, slack := test.rankSlack(sim, metric); rank+slack > 1 {
			return math.Inf(1)
		}
	}
	return max(test.samplingMargin(live, sim, name), widestSpan(live, sim, name)) / math.Sqrt(float64(max(1, len(live.Runs))))
}

// Agree reports whether both runs were sound and every figure is within its limit.
func (a *Agreement) Agree() bool { return a.Comparable() && len(a.Misses()) == 0 }

// Comparable reports whether both runs were valid and whole.
func (a *Agreement) Comparable() bool {
	return a.Live.Valid && a.Sim.Valid && !a.Live.Partial && !a.Sim.Partial && len(a.Gaps) > 0
}

// Misses lists the figures on which the engines disagree.
func (a *Agreement) Misses() []EngineGap {
	return slicex.Filter(a.Gaps, func(gap EngineGap) bool { return !gap.Agree })
}
