package reports

import (
	"fmt"
	"math"
	"slices"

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
	Live, Sim *Scenario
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
func (r *Results) AgreementAt(index int) *Agreement {
	if index < 1 {
		return nil
	}
	a := &Agreement{Live: &r.Scenarios[index-1], Sim: &r.Scenarios[index]}
	if a.Live.Engine != Live || a.Sim.Engine != Sim || a.Live.Name != a.Sim.Name || a.Live.Fingerprint != a.Sim.Fingerprint {
		return nil
	}
	for _, live := range a.Live.policies() {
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
		for _, harm := range harms {
			add(harm.metric, func(x, y float64) bool { return math.Abs(x-y) <= mostRuns })
		}
	}
	return a
}

// sampleNoise is how far apart two samples from one engine could be. Live, timing changes which calls meet which fault,
// so a live run is in effect another sample, even with the same seed.
func sampleNoise(live, sim side, name metrics.Name) float64 {
	test, metric := significance{agreementRisk}, metrics.Lookup(name)
	if metric.IsPercentile() {
		// With too few calls above its rank, nothing limits how high a percentile could come out.
		if _, rank, slack := test.rankSlack(sim, metric); rank+slack > 1 {
			return math.Inf(1)
		}
	}
	return max(test.samplingMargin(live, sim, name), widestSpan(live, sim, name)) / math.Sqrt(float64(max(1, len(live.Runs))))
}

// Agree reports whether both runs were sound and every figure is within its limit.
func (a *Agreement) Agree() bool { return a.judged() && len(a.misses()) == 0 }

func (a *Agreement) judged() bool {
	return a.Live.Valid && a.Sim.Valid && !a.Live.Partial && !a.Sim.Partial && len(a.Gaps) > 0
}

func (a *Agreement) misses() []EngineGap {
	return filtered(a.Gaps, func(gap EngineGap) bool { return !gap.Agree })
}

// Statement says whether the engines agree, and if not, where.
func (a *Agreement) Statement() string {
	const limits = "2 points of success rate, 5% of amplification, and 10% or 15ms of ok_p50 and ok_p99, with the same verdicts"
	var statement string
	switch misses := a.misses(); {
	case !a.judged():
		return "The engines cannot be compared, since a run was invalid or cut short."
	case len(misses) == 0:
		statement = "The engines agree: within " + limits + "."
		if slices.ContainsFunc(a.Gaps, func(gap EngineGap) bool { return gap.ByChance }) {
			statement += " A figure marked as noise is further apart, but by no more than a sample of this size can vary."
		}
	default:
		where := mapped(misses, func(gap EngineGap) string { return string(gap.Metric) + " of " + gap.Policy })
		statement = fmt.Sprintf("The engines DISAGREE on %s. They should be within %s.", inWords(where), limits)
	}
	if a.burstOverflowed() {
		statement += " A live burst takes some milliseconds to send, so where it overflows a queue, zero-delay retries and ok_p99 differ more."
	}
	return statement
}

func (a *Agreement) burstOverflowed() bool {
	return slices.ContainsFunc(a.Sim.Windows, Window.IsBurst) &&
		slices.ContainsFunc(a.Sim.Upstreams, func(u Upstream) bool { return len(u.Capacity) > 0 }) &&
		a.Sim.anyPolicy(func(p *Policy) bool { return p.Answers["503"] > 0 })
}

// IsBurst reports whether the window is a burst of calls, and not a fault.
func (w Window) IsBurst() bool { return w.Upstream == "" && w.Until == metrics.Value(w.From) }

// Grid gives each difference. Verdicts that neither engine found are left out.
func (a *Agreement) Grid() Grid {
	grid := Grid{
		Title: "Live against simulated", Labels: 2,
		Columns: slices.Concat(wordColumns("policy", "metric"), figureColumns("live", "sim", "sim - live"), wordColumns("agree")),
	}
	for _, gap := range a.Gaps {
		unit := metrics.Lookup(gap.Metric).Unit
		if unit == metrics.Verdict && gap.Agree && !(gap.Live+gap.Sim > 0) {
			continue
		}
		agree := Cell{Text: "yes"}
		if !gap.Agree {
			agree = Cell{Text: "NO", Bad: true}
		} else if gap.ByChance {
			agree.Text = "noise"
		}
		grid.Rows = append(grid.Rows, []Cell{
			{Text: gap.Policy}, {Text: string(gap.Metric)}, {Text: unit.Format(gap.Live)}, {Text: unit.Format(gap.Sim)},
			{Text: changeText(gap.Live, gap.Sim, unit)}, agree,
		})
	}
	return grid
}
