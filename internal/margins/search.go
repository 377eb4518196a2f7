package margins

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/reports/metrics"
)

// dimension is one stress, at any size.
type dimension struct {
	// The search begins at start, and stays from least to most.
	least, start, most float64
	whole              bool
	// mostMatters is true if the most may be near the edge, or an expectation rests on it, so that it needs every seed.
	mostMatters bool
	// trial returns the stress at a size, in a run that is long enough for the size sizedFor.
	trial func(size, sizedFor float64) (*trial, error)
}

// stepsToDouble is about how many of the round sizes lie between one and its double.
const stepsToDouble = 21

// sizes lists the round numbers in the dimension's range, each 2% to 5% above the last, with its ends
// and any extra ones. Searching only these makes results short to write and easy to compare.
func (d dimension) sizes(extra []float64) []float64 {
	sizes := slices.Concat([]float64{d.least, d.start, d.most}, extra)
	for decade := math.Floor(math.Log10(d.least)); decade <= math.Log10(d.most); decade++ {
		for hundredths := 100; hundredths < 1000; {
			sizes = append(sizes, stress.Round(float64(hundredths)/100*math.Pow(10, decade)))
			switch {
			case hundredths < 200:
				hundredths += 5
			case hundredths < 500:
				hundredths += 10
			default:
				hundredths += 25
			}
		}
	}
	if d.whole {
		sizes = slicex.Map(sizes, math.Ceil)
	}
	slices.Sort(sizes)
	return slices.Compact(slicex.Filter(sizes, func(size float64) bool { return d.least <= size && size <= d.most }))
}

// seedsWithNoEdge is how many seeds must hold at the most that is tried, unless that size matters.
const seedsWithNoEdge = 2

// search finds the edge of one dimension for one policy. After an error every trial seems to fail,
// which ends the search quickly, and find returns the error.
type search struct {
	dimension
	ctx      context.Context
	seeds    int
	edgeOnly bool
	sizes    []float64
	trials   map[float64]*trial
	// sizedFor has the sizes whose runs are as long as those of a larger one.
	sizedFor map[float64]float64
	cost     simruns.Cost
	err      error
}

// at returns the trial of a size, with at least so many runs, or nil after an error.
func (s *search) at(size float64, seeds int) *trial {
	if s.err == nil && s.trials[size] == nil {
		s.trials[size], s.err = s.trial(size, size)
	}
	if s.err == nil {
		s.err = s.trials[size].run(s.ctx, seeds, &s.cost)
	}
	if s.err != nil {
		return nil
	}
	return s.trials[size]
}

func (s *search) holds(size float64) bool {
	t := s.at(size, s.seeds)
	if t != nil {
		s.err = t.settle(s.ctx, s.seeds, &s.cost)
	}
	return s.err == nil && t.holds()
}

// seemsToHold spends only one run on a size that has had none.
func (s *search) seemsToHold(size float64) bool {
	t := s.at(size, 1)
	return t != nil && t.runsHeld(s.seeds) > 0
}

// edge returns the index of a size that fails while the one before it holds. That is 0 if the
// least size fails, and the number of sizes if the most holds. It strides from start until it has
// passed the edge, and then bisects.
func (s *search) edge(start, stride int, holds func(size float64) bool) int {
	held, failed := -1, len(s.sizes)
	for i := start; failed-held > 1; stride = min(2*stride, stepsToDouble) {
		if holds(s.sizes[i]) {
			held = i
		} else {
			failed = i
		}
		switch {
		case failed == len(s.sizes):
			i = min(held+stride, failed-1)
		case held < 0:
			i = max(failed-stride, 0)
		default:
			i = (held + failed) / 2
		}
	}
	return failed
}

// find brackets the edge with single runs, and then settles it with every seed.
func (s *search) find() (report.Margin, error) {
	start, _ := slices.BinarySearch(s.sizes, s.start)
	failed := s.edge(min(start, len(s.sizes)-1), stepsToDouble, s.seemsToHold)
	// The largest runs cost the most, and with no edge in sight more seeds have nothing to place.
	if failed == len(s.sizes) && !s.mostMatters && s.allAgree(s.most, min(s.seeds, seedsWithNoEdge), true) {
		most := metrics.Value(s.most)
		return report.Margin{Status: report.Over, Value: most, Low: most, High: metrics.NoData(), Probes: s.probes(), Steps: s.cost.Steps}, nil
	}
	var failure *report.Failure
	for settled := false; !settled && s.err == nil; {
		failed = s.edge(max(failed-1, 0), 1, s.holds)
		failure, failed, settled = s.confirm(failed)
	}
	margin := report.Margin{Status: report.Found, Failure: failure, High: metrics.NoData()}
	switch {
	case failure == nil:
		margin.Status = report.Over
	case s.trials[failure.At].isStopped():
		margin.Status = report.Stopped
	case failed == 0:
		margin.Status = report.None
	}
	if failed > 0 {
		margin.Value = metrics.Value(s.sizes[failed-1])
		margin.Low = metrics.Value(s.unanimous(failed-1, -1, true))
	}
	if failure != nil {
		margin.High = metrics.Value(cmp.Or(s.unanimous(failed, 1, false), math.NaN()))
	}
	if failure != nil && margin.Status != report.Stopped && !s.edgeOnly {
		margin.HoldsAgainAt = s.holdsAgain(failed)
	}
	if s.err != nil {
		return report.Margin{}, s.err
	}
	margin.Probes, margin.Steps = s.probes(), s.cost.Steps
	return margin, nil
}

// confirm checks that the failing run passes under a tenth less stress. If it does not, that
// lesser size joins the others as a failure, and the search must go on from its index.
func (s *search) confirm(failed int) (failure *report.Failure, index int, settled bool) {
	if failed == len(s.sizes) || s.err != nil {
		return nil, failed, true
	}
	size := s.sizes[failed]
	failing := s.trials[size]
	claims := failing.claims(failing.pooled())
	failure = &report.Failure{At: size, GaveWay: failing.gaveWay(), Command: failing.command(s.seeds, claims)}
	if failed == 0 {
		return failure, failed, true
	}
	lessSize := stress.Round(0.9 * size)
	if s.whole {
		lessSize = math.Floor(lessSize)
	}
	sizedFor := cmp.Or(s.sizedFor[size], size)
	less, err := s.trial(lessSize, sizedFor)
	if err == nil {
		// A limit on open calls that the failing run was given applies to this one too.
		less.require = append(slices.Clone(less.require), claims[len(less.require):]...)
		err = less.settle(s.ctx, s.seeds, &s.cost)
	}
	if err != nil {
		s.err = err
		return nil, failed, true
	}
	if less.holds() {
		failure.PassingCommand = less.command(s.seeds, less.require)
		return failure, failed, true
	}
	index, listed := slices.BinarySearch(s.sizes, lessSize)
	if !listed {
		s.sizes = slices.Insert(s.sizes, index, lessSize)
	}
	s.trials[lessSize], s.sizedFor[lessSize] = less, sizedFor
	return nil, index + 1, false
}

// unanimous walks away from the edge to a size at which every seed holds, or every seed fails. It returns 0 if it finds none.
func (s *search) unanimous(from, direction int, holding bool) float64 {
	for distance := 0; ; distance = 2*distance + 1 {
		i := min(max(from+direction*distance, 0), len(s.sizes)-1)
		switch {
		case s.allAgree(s.sizes[i], s.seeds, holding):
			return s.sizes[i]
		case s.err != nil || distance > stepsToDouble || i != from+direction*distance:
			return 0
		}
	}
}

// allAgree reports whether so many seeds of a size all hold, or all fail. It stops soon after the first that does not.
func (s *search) allAgree(size float64, seeds int, holding bool) bool {
	for n := 1; ; n = min(2*n, seeds) {
		t := s.at(size, n)
		if t == nil || holding && t.runsHeld(seeds) < min(seeds, max(n, t.series.Seeds())) || !holding && t.runsHeld(seeds) > 0 {
			return false
		}
		if n == seeds {
			return true
		}
	}
}

// holdsAgain returns a size well above a failure at which the requirements hold, or 0.
// Within a tenth of the edge, that would be no more than chance.
func (s *search) holdsAgain(failed int) float64 {
	for _, above := range []int{stepsToDouble / 3, stepsToDouble} {
		s.seemsToHold(s.sizes[min(failed+above, len(s.sizes)-1)])
	}
	for _, size := range s.sizes[failed:] {
		if 0.9*size > s.sizes[failed] && s.trials[size] != nil && s.seemsToHold(size) && s.holds(size) {
			return size
		}
	}
	return 0
}

func (s *search) probes() []report.Probe {
	return slicex.Map(slices.Sorted(maps.Keys(s.trials)), func(size float64) report.Probe {
		t := s.trials[size]
		pooled := t.pooled()
		return report.Probe{
			Size: size, Held: t.holdsIn(pooled), Runs: max(1, t.series.Seeds()), RunsHeld: t.runsHeld(t.series.Seeds()),
			SuccessRate: t.figure(pooled, metrics.SuccessRate), Amplification: t.figure(pooled, metrics.Amplification),
			NeverRecovered: pooled != nil && pooled.NoData[metrics.Recovery] == metrics.NeverRecovered,
		}
	})
}
