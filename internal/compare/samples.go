package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// side is a policy in a comparison.
type side struct {
	*document.Policy
	simulated bool
}

func sideOf(s *document.Scenario, p *document.Policy) side { return side{p, s.Engine == document.Sim} }

// sample is one figure of one policy, seed by seed. A value may be no data.
type sample struct {
	seeds  []uint64
	values []metrics.Value
}

// reported returns the figure in the runs that the report shows.
func (s side) reported(name metrics.Name) (all sample) {
	for _, run := range s.Runs {
		all.seeds, all.values = append(all.seeds, run.Seed), append(all.values, run.Metrics.Get(name))
	}
	return all
}

// inSimulator returns the figure in every simulated run: the noise runs, and the reported ones unless they were live.
func (s side) inSimulator(name metrics.Name) (all sample) {
	if s.simulated {
		all = s.reported(name)
	}
	if values, has := s.Noise.Metrics[name]; has {
		all.seeds, all.values = append(all.seeds, s.Noise.Seeds...), append(all.values, values...)
	}
	return all
}

// ownSeeds counts the seeds that were run in the policy's own engine. The simulator's say too little of a live run's noise.
func (s side) ownSeeds() int {
	if s.simulated {
		return len(s.Runs) + len(s.Noise.Seeds)
	}
	return len(s.Runs)
}

// neverRecovered is the share of the reported runs that have no such figure because they never recovered.
func (s side) neverRecovered(name metrics.Name) metrics.Value {
	if s.NoData[name] != metrics.NeverRecovered || len(s.Runs) == 0 {
		return 0
	}
	return metrics.Value(s.reported(name).missing())
}

// samplePairs lists the samples of two policies that were made alike, and so can be set against each other.
func samplePairs(a, b side, name metrics.Name) [][2]sample {
	simulated, reported := [2]sample{a.inSimulator(name), b.inSimulator(name)}, [2]sample{a.reported(name), b.reported(name)}
	switch {
	case a.simulated && b.simulated:
		return [][2]sample{simulated}
	case len(simulated[0].seeds) < 2 || len(simulated[1].seeds) < 2:
		return [][2]sample{reported}
	case len(a.Runs) == 1 && len(b.Runs) == 1:
		return [][2]sample{simulated}
	}
	return [][2]sample{simulated, reported}
}

func (s sample) known() []float64 { return metrics.KnownOf(s.values) }

// missing is the share of the values that are no data.
func (s sample) missing() float64 { return 1 - float64(len(s.known()))/float64(len(s.values)) }

func (s sample) shareMissing() proportion { return proportion{s.missing(), float64(len(s.values))} }

func (s sample) shareOfVerdicts() proportion {
	known := s.known()
	return proportion{stat.Mean(known, nil), float64(len(known))}
}

// span is the distance from the lowest value to the highest.
func (s sample) span() float64 {
	if known := s.known(); len(known) > 0 {
		return slices.Max(known) - slices.Min(known)
	}
	return 0
}

// estimate is the mean difference of two samples.
type estimate struct{ gap, standardError, freedom float64 }

// estimateGap goes seed by seed if the samples share their seeds, and otherwise by Welch's method.
// A lone value is taken to vary as those of the other sample do. Two lone values give no estimate.
func estimateGap(a, b sample) (estimate, bool) {
	ours, theirs := a.known(), b.known()
	if len(ours) > len(theirs) {
		e, ok := estimateGap(b, a)
		e.gap = -e.gap
		return e, ok
	}
	if len(ours) == 0 || len(theirs) < 2 {
		return estimate{}, false
	}
	if len(ours) == 1 {
		mean, variance := stat.MeanVariance(theirs, nil)
		n := float64(len(theirs))
		return estimate{ours[0] - mean, math.Sqrt(variance * (1 + 1/n)), n - 1}, true
	}
	if gaps := pairedGaps(a, b); len(gaps) == len(ours) {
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

// pairedGaps gives a's value less b's, for each seed with which both have one.
func pairedGaps(a, b sample) []float64 {
	theirs := make(map[uint64]metrics.Value, len(b.seeds))
	for i, seed := range b.seeds {
		theirs[seed] = b.values[i]
	}
	var gaps []float64
	for i, seed := range a.seeds {
		other, paired := theirs[seed]
		if gap := a.values[i] - other; paired && gap.Known() {
			gaps = append(gaps, float64(gap))
		}
	}
	return gaps
}
