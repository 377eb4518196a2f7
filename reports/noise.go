package reports

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/drover/drover/reports/metrics"
)

const (
	// clearMargin is how far apart two lone figures must be if nothing says how much they vary.
	clearMargin = 0.2
	// Histograms are exact to 1%, so two of them to 2%.
	latencyResolution = 0.02
	leastSimGap       = 0.001 // seconds
	leastLiveGap      = 0.015 // seconds, which a busy machine adds by itself
	leastRecoveryGap  = 2     // seconds; recovery is judged in groups of a second or more
	peakWindow        = 0.1   // seconds
	mostRuns          = 0.5   // a verdict differs if it does in more than this share of the runs
)

// Standing is how one figure stands against another.
type Standing string

// The standings.
const (
	Better       Standing = "better"
	Worse        Standing = "worse"
	Tie          Standing = "tie"
	Incomparable Standing = "no data"
)

// Difference is one metric of a policy against that of another.
type Difference struct {
	Value, Other metrics.Value
	// Margin is the largest difference that is put down to chance.
	Margin   metrics.Value
	Standing Standing
}

// noise tells a real difference from chance.
type noise struct {
	risk float64 // of calling one chance difference real
	live bool
}

// compare sets a's figure against b's. The metric is one that is better one way.
func (n noise) compare(a, b *Policy, metric *metrics.Metric) Difference {
	d := Difference{Value: a.Metrics.Get(metric.Name), Other: b.Metrics.Get(metric.Name), Margin: metrics.NoData(), Standing: Tie}
	if !d.Value.Known() || !d.Other.Known() {
		d.Standing = compareComebacks(a, b, metric)
		return d
	}
	var meanGap, margin float64
	if e, several := overRuns(a, b, metric.Name); several {
		meanGap, margin = e.gap, n.student(e.freedom)*e.standardError
	} else {
		meanGap, margin = float64(d.Value-d.Other), n.loneMargin(a, b, metric)
	}
	d.Margin = metrics.Value(max(margin, n.resolution(a, b, metric)))
	d.judge(meanGap, metric)
	return d
}

// judge sets the standing by the margin. A pooled percentile is not the mean of the runs' own, so both must pass it.
func (d *Difference) judge(meanGap float64, metric *metrics.Metric) {
	if gap := float64(d.Value - d.Other); min(math.Abs(gap), math.Abs(meanGap)) > float64(d.Margin) && gap*meanGap > 0 {
		d.Standing = standingOf(gap, metric)
	}
}

func standingOf(gap float64, metric *metrics.Metric) Standing {
	if gap*float64(metric.Better) > 0 {
		return Better
	}
	return Worse
}

// compareComebacks ranks a policy that never recovered behind one that did, if most of its runs did not.
func compareComebacks(a, b *Policy, metric *metrics.Metric) Standing {
	var lost [2]float64
	for i, p := range []*Policy{a, b} {
		if !p.Metrics.Get(metric.Name).Known() && p.NoData[metric.Name] != metrics.NeverRecovered {
			return Incomparable
		}
		lost[i] = 1 - float64(len(p.each(metric.Name)))/float64(len(p.Runs))
	}
	if gap := lost[0] - lost[1]; math.Abs(gap) > mostRuns {
		return standingOf(gap, metric)
	}
	return Tie
}

// estimate is the mean difference of two policies over their runs.
type estimate struct{ gap, standardError, freedom float64 }

// overRuns goes seed by seed if both faced the same luck, and otherwise by Welch's method. It needs two runs of each.
func overRuns(a, b *Policy, name metrics.Name) (estimate, bool) {
	ours, theirs := a.each(name), b.each(name)
	if len(ours) < 2 || len(theirs) < 2 {
		return estimate{}, false
	}
	if gaps := pairedGaps(a, b, name); len(gaps) == min(len(ours), len(theirs)) {
		mean, deviation := stat.MeanStdDev(gaps, nil)
		return estimate{mean, stat.StdErr(deviation, float64(len(gaps))), float64(len(gaps) - 1)}, true
	}
	var variance, weights float64
	for _, values := range [][]float64{ours, theirs} {
		ofMean := stat.Variance(values, nil) / float64(len(values))
		variance, weights = variance+ofMean, weights+ofMean*ofMean/float64(len(values)-1)
	}
	e := estimate{stat.Mean(ours, nil) - stat.Mean(theirs, nil), math.Sqrt(variance), 1}
	if weights > 0 {
		e.freedom = variance * variance / weights
	}
	return e, true
}

// pairedGaps gives a's figure less b's, for each seed with which both have one.
func pairedGaps(a, b *Policy, name metrics.Name) []float64 {
	theirs := make(map[uint64]metrics.Value, len(b.Runs))
	for _, run := range b.Runs {
		theirs[run.Seed] = run.Metrics.Get(name)
	}
	var gaps []float64
	for _, run := range a.Runs {
		other, paired := theirs[run.Seed]
		if gap := run.Metrics.Get(name) - other; paired && gap.Known() {
			gaps = append(gaps, float64(gap))
		}
	}
	return gaps
}

// each lists the runs' own figures, without those that are no data.
func (p *Policy) each(name metrics.Name) []float64 {
	return slices.DeleteFunc(mapped(p.Runs, func(run Run) float64 { return float64(run.Metrics.Get(name)) }), math.IsNaN)
}

func (n noise) student(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - n.risk/2)
}

func (n noise) normal() float64 { return distuv.UnitNormal.Quantile(1 - n.risk/2) }

// loneMargin is for one run of each: a test on the counts where there are any, and otherwise a clear margin.
func (n noise) loneMargin(a, b *Policy, metric *metrics.Metric) float64 {
	x, y := float64(a.Metrics.Get(metric.Name)), float64(b.Metrics.Get(metric.Name))
	perX, perY := a.eventsPerUnit(metric), b.eventsPerUnit(metric)
	poisson, plain := n.normal()*math.Sqrt(x/perX+y/perY), clearMargin*max(x, y)
	switch {
	case metric.Unit == metrics.Verdict:
		return mostRuns
	case metric.IsPercentile():
		// Calls in one queue are not independent, so their ranks alone would claim too much.
		return max(plain, n.rankMargin(a, metric, y > x)+n.rankMargin(b, metric, x > y))
	case metric.Name == "recovery" || metric.Name == "latency_recovery":
		return max(plain, leastRecoveryGap)
	case !(perX > 0 && perY > 0):
		return plain
	case metric.Unit == metrics.Share:
		// Two proportions, with the continuity correction.
		share, spread := (x*perX+y*perY)/(perX+perY), 1/perX+1/perY
		return n.normal()*math.Sqrt(max(0, share*(1-share))*spread) + spread/2
	case metric.Unit == metrics.Ratio:
		return poisson
	}
	return max(plain, poisson)
}

// rankMargin is how far up or down a percentile of one run could be, by the order statistics.
func (n noise) rankMargin(p *Policy, metric *metrics.Metric, up bool) float64 {
	latencies, rank := metric.Population(p.Latencies())
	if latencies.Total() == 0 {
		return 0
	}
	slack := n.normal() * math.Sqrt(rank*(1-rank)*float64(len(p.Runs))/float64(latencies.Total()))
	if !up {
		slack = -slack
	}
	return math.Abs(float64(latencies.Percentile(min(1, max(0, rank+slack))) - latencies.Percentile(rank)))
}

// resolution is the least difference that means anything, however well the runs agree on it.
func (n noise) resolution(a, b *Policy, metric *metrics.Metric) float64 {
	larger := float64(max(a.Metrics.Get(metric.Name), b.Metrics.Get(metric.Name)))
	events := min(a.eventsPerUnit(metric)*float64(len(a.Runs)), b.eventsPerUnit(metric)*float64(len(b.Runs)))
	switch {
	case metric.Unit == metrics.Verdict:
		return mostRuns
	case metric.Unit == metrics.Seconds && n.live:
		return max(latencyResolution*larger, leastLiveGap)
	case metric.Unit == metrics.Seconds:
		return max(latencyResolution*larger, leastSimGap)
	case events > 0:
		// Fewer events than this could all fall one way by chance.
		return n.normal() * n.normal() / events
	}
	return 1e-9 * larger // sums are inexact in their last digits
}

// eventsPerUnit turns a figure into the count behind it. It is 0 or NaN if there is none.
func (p *Policy) eventsPerUnit(metric *metrics.Metric) float64 {
	switch metric.Unit {
	case metrics.Share, metrics.Ratio:
		return float64(p.Metrics.Get("calls"))
	case metrics.PerSecond:
		return peakWindow
	case metrics.Count:
		return 1
	}
	return 0
}

// countsFreedom is how many runs' worth of trust a gate puts in the spread that one run's counts imply.
const countsFreedom = 10

// compareForGate is [noise.compare] for a diff. With a few runs Student's interval is so wide that it would
// pass what one run alone catches, so a change also counts if it passes the test for one run and the runs do not belie it.
func (n noise) compareForGate(newer, older *Policy, metric *metrics.Metric) Difference {
	found := n.compare(newer, older, metric)
	after, before := newer.each(metric.Name), older.each(metric.Name)
	if !found.Margin.Known() || len(after) == 0 || len(before) == 0 {
		return found
	}
	clearance := max(slices.Min(after)-slices.Max(before), slices.Min(before)-slices.Max(after))
	e, several := overRuns(newer, older, metric.Name)
	if !several {
		// A lone run is set against the whole range of the other side's.
		if clearance <= 0 {
			found.Standing = Tie
		}
		return found
	}
	least := n.resolution(newer, older, metric)
	margin := max(n.loneMargin(newer, older, metric), least)
	if clearance <= margin {
		if metric.Unit == metrics.Share || metric.Unit == metrics.Ratio {
			margin /= math.Sqrt(float64(min(len(after), len(before))))
		}
		margin = max(margin, least, n.student(e.freedom+countsFreedom)*e.standardError)
	}
	found.Margin = min(found.Margin, metrics.Value(margin))
	found.judge(e.gap, metric)
	return found
}
