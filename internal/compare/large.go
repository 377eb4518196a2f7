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
	// One brief queue can triple a high percentile with one seed and not with the next, so a gate asks for four times.
	largeTailGap = 0.75
	// Near 100%, success is judged by its failures: five times as many, and this many more in a run.
	largeFailureGap  = 0.8 // of the larger share that failed
	largeFailedCalls = 100
)

// largeMargin is the least difference that counts with no test over seeds.
func (t significance) largeMargin(a, b side, name metrics.Name) float64 {
	larger := float64(max(a.Metrics.Get(name), b.Metrics.Get(name)))
	switch unit := metrics.Lookup(name).Unit; {
	case unit == metrics.Verdict && t.isGate && t.isLoadAlike(a, b):
		return 1
	case unit == metrics.Verdict:
		return mostRuns
	case unit == metrics.Share:
		failing := 1 - float64(min(a.Metrics.Get(name), b.Metrics.Get(name)))
		calls := float64(min(a.Metrics.Get(metrics.Calls), b.Metrics.Get(metrics.Calls)))
		if !(calls > 0) {
			return largeSuccessGap
		}
		return min(largeSuccessGap, max(largeFailureGap*failing, largeFailedCalls/calls))
	case t.isGate && (name == metrics.P99 || name == metrics.OKP99 || name == metrics.TTFTP99):
		return largeTailGap * larger
	case name == metrics.Amplification:
		return largeAmplificationGap * larger
	case name == metrics.Recovery || name == metrics.LatencyRecovery:
		return max(largeGap*larger, leastRecoveryGap)
	}
	return largeGap * larger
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
