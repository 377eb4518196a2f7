package compare

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/reports/metrics"
)

// A run that is too large for other seeds is cut into parts of equal length, which stand in for them.
// A change that lasts shows in every part. One episode, which may be chance, shows in too few to pass the test.
const (
	leastParts = 10
	// A shorter or smaller part would share its queues with the next, or have no 99th percentile to speak of.
	leastPartSeconds, leastPartCalls = 3, 1000
	// Queues and breakers seldom outlast a minute, so a long run has more parts, and an incident in it fills enough of them.
	longPartSeconds = 60
)

// countParts says into how many parts to cut both runs. It is 0 if enough seeds were run, or if parts cannot stand in for them.
// They cannot show what is drawn once for a whole run: the state of a live machine, or the clients that a seed gives a fault to.
func countParts(a, b side, name metrics.Name) int {
	inTimeline := name == metrics.SuccessRate || name == metrics.OKP50 || name == metrics.OKP99 || name == metrics.Amplification && !a.HasServices() && !b.HasServices()
	parts := min(a.mostParts(), b.mostParts())
	if !inTimeline || parts < leastParts || a.Runs[0].Seed != b.Runs[0].Seed || min(a.ownSeeds(), b.ownSeeds()) >= EnoughSeeds {
		return 0
	}
	return parts
}

func (s side) mostParts() int {
	calls := s.Metrics.Get(metrics.Calls)
	if !s.simulated || s.Timeline == nil || len(s.Runs) == 0 || !calls.Known() {
		return 0
	}
	steps := s.loadedSteps()
	seconds := int(float64(steps) * s.Timeline.Step)
	return min(max(leastParts, seconds/longPartSeconds), seconds/leastPartSeconds, int(calls)/leastPartCalls, steps)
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
func (s side) inParts(name metrics.Name, parts int) (all sample) {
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
