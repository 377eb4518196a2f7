package speed

import "testing"

// best is the highest of several rates, which is the one least disturbed by other work on the machine.
type best float64

func (b *best) add(rate float64) { *b = max(*b, best(rate)) }

func report(b *testing.B, unit string, ours, peer best) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ours), unit)
	b.ReportMetric(float64(peer), "peer-"+unit)
	b.ReportMetric(float64(ours/peer), "ratio")
}
