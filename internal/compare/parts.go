package compare

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/reports/metrics"
)

// A run that is too large for other seeds is cut into parts of equal length, which stand in for them.
// A change that lasts shows in every part. One episode, which may be chance, shows in too few to pass the test.
const (
	parts = 10
	// A shorter or smaller part would share its queues with the next, or have no 99th percentile to speak of.
	leastPartSeconds, leastPartCalls = 3, 1000
)

// canCompareParts reports whether too few seeds were run, and the parts of one run can tell its noise instead.
// They cannot show what is drawn once for a whole run: the state of a live machine, or the clients that a seed gives a fault to.
func canCompareParts(a, b side, name metrics.Name) bool {
	for _, s := range []side{a, b} {
		if !s.simulated || s.Timeline == nil || len(s.Runs) == 0 || float64(s.loadedSteps())*s.Timeline.Step < parts*leastPartSeconds ||
			s.Metrics.Get(metrics.Calls) < parts*leastPartCalls {
			return false
		}
	}
	inTimeline := name == metrics.SuccessRate || name == metrics.OKP50 || name == metrics.OKP99 || name == metrics.Amplification && !a.HasServices() && !b.HasServices()
	return inTimeline && a.Runs[0].Seed == b.Runs[0].Seed && min(len(a.inSimulator(name).seeds), len(b.inSimulator(name).seeds)) < EnoughSeeds
}

// loadedSteps counts the steps of the timeline up to the last in which a call fell due.
func (s side) loadedSteps() int {
	for i, calls := range slices.Backward(s.Timeline.Calls) {
		if calls > 0 {
			return i + 1
		}
	}
	return 0
}

// inParts returns the figure in each part of the first run, with the part's number for its seed.
func (s side) inParts(name metrics.Name) (all sample) {
	steps := s.loadedSteps()
	for part := range parts {
		value := figureBetween(s.Timeline, name, part*steps/parts, (part+1)*steps/parts)
		all.seeds, all.values = append(all.seeds, uint64(part)), append(all.values, value)
	}
	return all
}

// figureBetween returns a figure for some steps of a timeline. For a percentile, it is the mean of theirs.
func figureBetween(timeline *metrics.Timeline, name metrics.Name, from, to int) metrics.Value {
	sum := func(counts []int64) (total metrics.Value) {
		for _, count := range counts[from:to] {
			total += metrics.Value(count)
		}
		return total
	}
	calls := sum(timeline.Calls)
	switch {
	case calls == 0:
		return metrics.NoData()
	case name == metrics.SuccessRate:
		return sum(timeline.Succeeded) / calls
	case name == metrics.Amplification:
		var attempts metrics.Value
		for _, upstream := range timeline.Upstreams {
			attempts += sum(upstream.FirstTries) + sum(upstream.Repeats)
		}
		return attempts / calls
	case name == metrics.OKP50:
		return metrics.Value(stat.Mean(sample{values: timeline.OKP50[from:to]}.known(), nil))
	}
	return metrics.Value(stat.Mean(sample{values: timeline.OKP99[from:to]}.known(), nil))
}
