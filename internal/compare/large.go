package compare

import (
	"math"

	"github.com/drover/drover/reports/metrics"
)

// A difference this large counts even where too few seeds were run to test it.
const (
	largeSuccessGap       = 0.1  // ten points
	largeAmplificationGap = 0.15 // of the larger figure
	largeGap              = 0.5  // of the larger figure, for all other metrics
	largeUnstableTailGap  = 0.75 // four times, since chance can triple such a tail
	// Near 100%, success is judged by its failures: five times as many, and this many more in a run.
	largeFailureGap  = 0.8 // of the larger share that failed
	largeFailedCalls = 100
	largeDowntimeGap = 10 // seconds, which is more than a breaker that opens once more by chance usually costs
)

// largeMargin is the least difference that counts with no test over seeds.
func (t significance) largeMargin(a, b side, name metrics.Name) float64 {
	larger := float64(max(a.Metrics.Get(name), b.Metrics.Get(name)))
	switch unit := metrics.Lookup(name).Unit; {
	case unit == metrics.Verdict && t.isGate && t.isLoadAlike(a, b):
		return 1
	case unit == metrics.Verdict:
		return mostRuns
	case name == metrics.Recovery && isRecoveryUnstable(a, b):
		return larger
	case unit == metrics.Share:
		failing := 1 - float64(min(a.Metrics.Get(name), b.Metrics.Get(name)))
		calls := float64(min(a.Metrics.Get(metrics.Calls), b.Metrics.Get(metrics.Calls)))
		if !(calls > 0) {
			return largeSuccessGap
		}
		margin := min(largeSuccessGap, max(largeFailureGap*failing, largeFailedCalls/calls))
		if haveOtherOpenings(a, b) {
			return max(margin, largeGap*failing)
		}
		return margin
	case t.isGate && (name == metrics.P99 || name == metrics.OKP99 || name == metrics.TTFTP99) && isTailUnstable(a, b, name):
		return largeUnstableTailGap * larger
	case name == metrics.Amplification:
		return largeAmplificationGap * larger
	case name == metrics.Recovery || name == metrics.LatencyRecovery:
		return max(largeGap*larger, leastRecoveryGap)
	}
	return largeGap * larger
}

// haveOtherOpenings reports whether breakers opened in both runs, and with different seeds. How often they open is then largely chance.
func haveOtherOpenings(a, b side) bool {
	return min(a.Metrics.Get(metrics.BreakerOpens), b.Metrics.Get(metrics.BreakerOpens)) > 0 &&
		len(a.Runs) == 1 && len(b.Runs) == 1 && a.Runs[0].Seed != b.Runs[0].Seed
}

// isRecoveryUnstable reports whether two recoveries rest on one seed, and the slower lost too few more calls to be believed.
// The last bad second decides a recovery, so one stray opening of a breaker can move it by any amount.
func isRecoveryUnstable(a, b side) bool {
	pair := samplePairs(a, b, metrics.Recovery)[0]
	x, y := float64(a.Metrics.Get(metrics.Downtime)), float64(b.Metrics.Get(metrics.Downtime))
	return max(len(pair[0].seeds), len(pair[1].seeds)) == 1 && math.Abs(x-y) <= max(largeGap*max(x, y), largeDowntimeGap)
}

// isTailUnstable reports whether another seed could easily bring two 99th percentiles together. It could
// if the quicker side has nearly enough calls as slow as the other's, or if those all met one brief queue.
func isTailUnstable(a, b side, name metrics.Name) bool {
	const (
		nearly     = 0.9 // a timeline's latencies are within 7%
		briefQueue = 3   // seconds
	)
	quicker, slower := a, b
	if a.Metrics.Get(name) > b.Metrics.Get(name) {
		quicker, slower = b, a
	}
	slow := nearly * slower.Metrics.Get(name)
	latencies, rank := metrics.Lookup(name).Population(quicker.Latencies())
	return latencies.Percentile((1+rank)/2) >= slow || slower.Timeline != nil && slower.secondsAsSlowAs(slow, name) <= briefQueue
}

// secondsAsSlowAs is the most time for which a 99th percentile can have been that high, going by the timeline.
func (s side) secondsAsSlowAs(slow metrics.Value, name metrics.Name) (seconds float64) {
	latencies, timeline := s.Latencies(), s.Timeline
	// The timeline has the latencies of successes alone, so any failure in it may be a slow one.
	failsSlowly := name != metrics.OKP99 && metrics.Value(max(latencies.Other.Max, latencies.Unfinished.Max)) >= slow
	for i, calls := range timeline.Calls {
		if timeline.OKP99[i] >= slow || failsSlowly && timeline.Succeeded[i] < calls {
			seconds += timeline.Step
		}
	}
	return seconds
}

// isLoadAlike reports whether the upstreams got the same load from both, as far as one run of each can tell.
// A verdict that differs even so lies at its rule's threshold, and comes and goes with the seed.
func (t significance) isLoadAlike(a, b side) bool {
	for _, name := range []metrics.Name{metrics.Amplification, metrics.PeakRPS, metrics.PeakRetryRPS} {
		gap := a.Metrics.Get(name) - b.Metrics.Get(name)
		if !gap.Known() || math.Abs(float64(gap)) > t.samplingMargin(a, b, name) {
			return false
		}
	}
	return true
}
