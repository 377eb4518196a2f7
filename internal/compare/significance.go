package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/drover/drover/reports/metrics"
)

const (
	// Histograms are exact to 1%, so two of them to 2%.
	latencyResolution = 0.02
	leastSimGap       = 0.001 // seconds
	leastLiveGap      = 0.015 // seconds, which a busy machine adds by itself
	leastRecoveryGap  = 2     // seconds; recovery is judged in groups of a second or more
	peakWindow        = 0.1   // seconds
	mostRuns          = 0.5   // a verdict that differs in more than this share of the runs needs no test
)

// Standing is how one figure stands against another.
type Standing string

// The standings.
const (
	Better       Standing = "better"
	Worse        Standing = "worse"
	Tie          Standing = "tie"
	Incomparable Standing = "no data"
	// Undecided is a gap that would matter, where too few seeds were run to tell it from chance.
	Undecided Standing = "undecided"
	// Unproven means that a figure is a lower bound, whose true value could be on either side of the other.
	Unproven Standing = "lower bound"
)

// Difference is one metric of a policy against that of another.
type Difference struct {
	Value, Other metrics.Figure
	// Margin is the largest difference that is put down to chance.
	Margin   metrics.Value
	Standing Standing
}

// significance tells a real difference from chance. The calls of a run share queues, breakers and budgets, so their
// number says little about its noise. Only runs with other seeds do, or the parts of a long run, and a difference must show over those too.
type significance struct {
	risk float64 // of calling one chance difference real
	// isGate is true if the claim is that another run would show the difference too, and not only that this one did.
	isGate bool
	// A gap within these is a tie, however few the seeds.
	tolerances Tolerances
}

// compare sets a's figure against b's. Lower is better, unless the metric says otherwise.
func (t significance) compare(a, b side, name metrics.Name) Difference {
	d := Difference{Value: a.Figure(name.Ref()), Other: b.Figure(name.Ref()), Margin: metrics.NoData(), Standing: Tie}
	if !d.Value.Value.Known() || !d.Other.Value.Known() {
		d.Standing = t.compareRecoveries(a, b, name)
		return d
	}
	// This is the part of the gap that holds however high a lower bound truly is.
	gap := float64(max(0, d.Value.Value-d.Other.Most) - max(0, d.Other.Value-d.Value.Most))
	if gap == 0 && (d.Value.IsLowerBound() || d.Other.IsLowerBound()) {
		d.Standing = Unproven
		return d
	}
	least := t.resolution(a, b, name)
	surelyChance := max(least, t.samplingMargin(a, b, name))
	margin := max(surelyChance, t.largeMargin(a, b, name)+widestSpan(a, b, name))
	isReal := math.Abs(gap) > margin
	pairs := samplePairs(a, b, name)
	if parts := countParts(a, b, name); parts > 0 {
		pairs = append(pairs, [2]sample{a.inParts(name, parts), b.inParts(name, parts)})
	}
	for _, pair := range pairs {
		e, tested := estimateGap(pair[0], pair[1])
		if !tested {
			continue
		}
		each := significance{risk: t.risk / float64(len(pairs))}
		overSeeds := max(least, each.student(e.freedom)*e.standardError)
		if metrics.Lookup(name).Unit == metrics.Verdict {
			overSeeds = each.shareOfRunsMargin(pair[0].shareOfVerdicts(), pair[1].shareOfVerdicts())
		}
		// The figures that a reader sees must pass the margin too, and on the same side.
		isReal = isReal || min(math.Abs(gap), math.Abs(e.gap)) > overSeeds && gap*e.gap > 0
		if isReal || math.Abs(gap) <= overSeeds {
			margin = min(margin, overSeeds)
		}
	}
	d.Margin = metrics.Value(margin)
	tolerated := t.tolerances.allowed(metrics.Lookup(name).Unit, min(d.Value.Value, d.Other.Value))
	switch {
	case isReal:
		d.Standing = standingOf(gap, name)
	case min(a.ownSeeds(), b.ownSeeds()) < EnoughSeeds && math.Abs(gap) > max(surelyChance, tolerated):
		d.Standing = Undecided
	}
	return d
}

func standingOf(gap float64, name metrics.Name) Standing {
	if (gap > 0) == (metrics.Lookup(name).Better == metrics.HigherIsBetter) {
		return Better
	}
	return Worse
}

// compareRecoveries ranks a policy that never recovered behind one that did, if that was so with enough of the seeds.
func (t significance) compareRecoveries(a, b side, name metrics.Name) Standing {
	for _, s := range []side{a, b} {
		if !s.Metrics.Get(name).Known() && s.NoData[name] != metrics.NeverRecovered {
			return Incomparable
		}
	}
	widest := samplePairs(a, b, name)[0]
	gap, overSeeds := a.reported(name).missing()-b.reported(name).missing(), widest[0].missing()-widest[1].missing()
	margin := t.shareOfRunsMargin(widest[0].shareMissing(), widest[1].shareMissing())
	switch {
	case min(math.Abs(gap), math.Abs(overSeeds)) <= margin || gap*overSeeds <= 0:
		return Tie
	case isRecoveryUnstable(a, b):
		return Undecided
	}
	return standingOf(gap, name)
}

// proportion is a share of so many trials.
type proportion struct{ share, trials float64 }

// proportionMargin is how far apart chance could put two proportions, with the continuity correction.
func (t significance) proportionMargin(a, b proportion) float64 {
	pooled, spread := (a.share*a.trials+b.share*b.trials)/(a.trials+b.trials), 1/a.trials+1/b.trials
	return t.normal()*math.Sqrt(max(0, pooled*(1-pooled))*spread) + spread/2
}

// shareOfRunsMargin is for what a run either has or has not. Many runs can show a smaller difference than a few.
func (t significance) shareOfRunsMargin(a, b proportion) float64 {
	// A lone run that is like any of the other side's may be just another of them.
	if min(a.trials, b.trials) == 1 {
		return 1 - mostRuns/max(a.trials, b.trials)
	}
	return min(mostRuns, t.proportionMargin(a, b))
}

func (t significance) student(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - t.risk/2)
}

func (t significance) normal() float64 { return distuv.UnitNormal.Quantile(1 - t.risk/2) }

// widestSpan is the most that either policy's figure was seen to vary by seed.
func widestSpan(a, b side, name metrics.Name) float64 {
	return slices.Max([]float64{a.reported(name).span(), a.inSimulator(name).span(), b.reported(name).span(), b.inSimulator(name).span()})
}

// samplingMargin is the noise that one run of each would have even if its calls were independent.
// It can show that a difference is chance, but never that one is real.
func (t significance) samplingMargin(a, b side, name metrics.Name) float64 {
	metric := metrics.Lookup(name)
	x, y := float64(a.Metrics.Get(name)), float64(b.Metrics.Get(name))
	perX, perY := a.eventsPerUnit(metric), b.eventsPerUnit(metric)
	switch {
	case metric.IsPercentile():
		return t.rankMargin(a, metric, y > x) + t.rankMargin(b, metric, x > y)
	case !(perX > 0 && perY > 0):
		return 0
	case metric.Unit == metrics.Share:
		return t.proportionMargin(proportion{x, perX}, proportion{y, perY})
	}
	return t.normal() * math.Sqrt(x/perX+y/perY) // two Poisson counts
}

// rankSlack returns the latencies behind a percentile, its rank, and how far chance could move that rank in one run.
func (t significance) rankSlack(s side, metric *metrics.Metric) (latencies metrics.Histogram, rank, slack float64) {
	latencies, rank = metric.Population(s.Latencies())
	if latencies.IsZero() {
		return latencies, rank, 0
	}
	return latencies, rank, t.normal() * math.Sqrt(rank*(1-rank)*float64(len(s.Runs))/float64(latencies.Total()))
}

// rankMargin is how far up or down a percentile of one run could be, by the order statistics.
func (t significance) rankMargin(s side, metric *metrics.Metric, up bool) float64 {
	latencies, rank, slack := t.rankSlack(s, metric)
	if slack == 0 {
		return 0
	}
	if !up {
		slack = -slack
	}
	return math.Abs(float64(latencies.Percentile(min(1, max(0, rank+slack))) - latencies.Percentile(rank)))
}

// resolution is the least difference that means anything, however well the runs agree on it.
func (t significance) resolution(a, b side, name metrics.Name) float64 {
	metric := metrics.Lookup(name)
	larger := float64(max(a.Metrics.Get(name), b.Metrics.Get(name)))
	events := min(a.eventsPerUnit(metric)*float64(len(a.Runs)), b.eventsPerUnit(metric)*float64(len(b.Runs)))
	switch {
	case metric.Unit == metrics.Verdict:
		return mostRuns
	case metric.Unit == metrics.Seconds && a.simulated && b.simulated:
		return max(latencyResolution*larger, leastSimGap)
	case metric.Unit == metrics.Seconds:
		return max(latencyResolution*larger, leastLiveGap)
	case events > 0:
		// Fewer events than this could all fall one way by chance.
		return t.normal() * t.normal() / events
	}
	return 1e-9 * larger // sums are inexact in their last digits
}

// eventsPerUnit turns a figure into the count behind it. It is 0 or NaN if there is none.
func (s side) eventsPerUnit(metric *metrics.Metric) float64 {
	switch metric.Unit {
	case metrics.Share, metrics.Ratio:
		return float64(s.Metrics.Get(metrics.Calls))
	case metrics.PerSecond:
		return peakWindow
	case metrics.Count:
		return 1
	}
	return 0
}
