package recorder

import (
	"iter"
	"math"
	"math/bits"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/drover/drover/reports/metrics"
)

// longestLatency is beyond the longest load and the wait after it, in microseconds.
const longestLatency = int64(32 * 24 * time.Hour / time.Microsecond)

// The significant digits of a histogramBuilder: 2 is within 0.8%, and 1 within 6.3%.
const (
	fine   = 2
	coarse = 1
)

// histogramBuilder collects lengths of time, to the microsecond.
type histogramBuilder struct {
	counts      *hdr.Histogram
	least, most int64
}

func (s *histogramBuilder) add(length time.Duration, digits int) {
	micros := min(max(int64((length+time.Microsecond/2)/time.Microsecond), 0), longestLatency)
	if s.counts == nil {
		s.counts, s.least = hdr.New(1, longestLatency, digits), micros
	}
	s.least, s.most = min(s.least, micros), max(s.most, micros)
	_ = s.counts.RecordValue(micros) // it fails only out of range
}

func (s *histogramBuilder) absorb(other histogramBuilder) {
	if s.counts == nil {
		*s = other
	} else if other.counts != nil {
		s.counts.Merge(other.counts)
		s.least, s.most = min(s.least, other.least), max(s.most, other.most)
	}
}

func (s *histogramBuilder) histogram() metrics.Histogram {
	if s.counts == nil {
		return metrics.Histogram{}
	}
	histogram := metrics.Histogram{Min: float64(s.least) / 1e6, Max: float64(s.most) / 1e6}
	for bar := range filledBars(s.counts) {
		histogram.Values = append(histogram.Values, float64(roundest(bar.From, bar.To))/1e6)
		histogram.Counts = append(histogram.Counts, bar.Count)
	}
	return histogram
}

// filledBars is Distribution without its thousands of empty bars, which take a twentieth of a short run to list.
// In the layout of an HdrHistogram, each doubling of the values has the same number of bars.
func filledBars(h *hdr.Histogram) iter.Seq[hdr.Bar] {
	return func(yield func(hdr.Bar) bool) {
		perDoubling := int64(1) << bits.Len64(uint64(math.Pow10(int(h.SignificantFigures()))))
		for i, count := range h.Export().Counts {
			if count == 0 {
				continue
			}
			shift := max(int64(i)/perDoubling-1, 0)
			from := (int64(i) - shift*perDoubling) << shift
			if !yield(hdr.Bar{From: from, To: from + 1<<shift - 1, Count: count}) {
				return
			}
		}
	}
}

// roundest stands for a bucket. Any of its values would be near enough, and
// this one makes a fixed latency of 850ms read 850ms.
func roundest(from, to int64) int64 {
	best := to
	for step, factor := int64(5), int64(2); to/step*step >= from && step <= to; step, factor = step*factor, 7-factor {
		best = to / step * step
	}
	return best
}
