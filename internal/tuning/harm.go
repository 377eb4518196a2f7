package tuning

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/metrics"
)

// harmLimits says how much worse than the baseline's each figure may be under a stress.
var harmLimits = [...]struct {
	name metrics.Name
	// allowed is the change that is allowed from the baseline's value.
	allowed func(baseline float64) float64
}{
	{metrics.SuccessRate, func(float64) float64 { return -0.01 }},
	{metrics.PeakAmplification, func(baseline float64) float64 { return max(baseline, 1) / 4 }},
	// Near an edge a verdict is chance, so it is gained only if it comes in over a quarter more of the runs.
	{metrics.Herd, func(float64) float64 { return 0.25 }},
	{metrics.Collapse, func(float64) float64 { return 0.25 }},
}

// response is one run's value of each figure in harmLimits.
type response [len(harmLimits)]float64

func responseOf(_, _ int, summary *metrics.Summary) (r response) {
	for i, limit := range harmLimits {
		r[i] = float64(summary.Get(limit.name.Ref()))
	}
	return r
}

// pairing is a candidate's runs under one stress, beside the baseline's on the same seeds.
type pairing struct {
	own, baseline []response
	// broken is true if the candidate cannot be run there, and the baseline can.
	broken bool
}

func (e *exposure) against(baseline *exposure) pairing {
	if baseline.Err != nil {
		return pairing{}
	}
	n := min(e.Seeds(), baseline.Seeds())
	return pairing{own: e.Column(0)[:n], baseline: baseline.Column(0)[:n], broken: e.Err != nil}
}

func meanOf(runs []response, figure int) float64 {
	return stat.Mean(slicex.Map(runs, func(r response) float64 { return r[figure] }), nil)
}

// used returns the share of one figure's limit that the candidate uses, and its standard error. They are NaN for no data.
func (p pairing) used(figure int) (share, standardError float64) {
	allowed, shares := harmLimits[figure].allowed(meanOf(p.baseline, figure)), make([]float64, len(p.own))
	for i := range shares {
		shares[i] = (p.own[i][figure] - p.baseline[i][figure]) / allowed
	}
	mean, deviation := stat.MeanStdDev(shares, nil)
	return mean, stat.StdErr(deviation, float64(len(shares)))
}

// excess is how far one figure is past the given share of its limit.
func (p pairing) excess(figure int, limit float64) float64 {
	const rounding = 1e-9
	if share, _ := p.used(figure); share > limit+rounding {
		return share - limit
	}
	return 0
}

// harm is 0 if no figure is past the given share of its limit. It grows slowly, so that one large harm does not hide the others.
func (p pairing) harm(limit float64) (sum float64) {
	const brokenHarm = 10
	if p.broken {
		return brokenHarm
	}
	for figure := range harmLimits {
		sum += math.Log1p(p.excess(figure, limit))
	}
	return sum
}

// isSettled reports whether each figure is on its side of the limit beyond chance.
func (p pairing) isSettled(limit float64) bool {
	const standardErrors = 3
	for figure := range harmLimits {
		if share, standardError := p.used(figure); math.Abs(share-limit) < standardErrors*standardError {
			return false
		}
	}
	return true
}

// addsLoad reports whether any figure that a retry budget could help is past its limit.
func (p pairing) addsLoad(limit float64) bool {
	for figure, own := range harmLimits {
		if own.name != metrics.SuccessRate && p.excess(figure, limit) > 0 {
			return true
		}
	}
	return false
}

func (p pairing) figures(limit float64) (all []report.StressFigure) {
	for i, figure := range harmLimits {
		all = append(all, report.StressFigure{
			Metric: figure.name, Baseline: metrics.Value(meanOf(p.baseline, i)), Tuned: metrics.Value(meanOf(p.own, i)), Harm: p.excess(i, limit) > 0,
		})
	}
	return all
}
