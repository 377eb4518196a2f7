package metrics

import (
	"math"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// longestLatency is beyond the longest load and the wait after it, in microseconds.
const longestLatency = int64(32 * 24 * time.Hour / time.Microsecond)

// The significant digits of a stopwatch: 2 is within 0.8%, and 1 within 6.3%.
const (
	fine   = 2
	coarse = 1
)

// stopwatch collects lengths of time, to the microsecond.
type stopwatch struct {
	counts      *hdr.Histogram
	least, most int64
}

func (s *stopwatch) add(length time.Duration, digits int) {
	micros := min(max(int64((length+time.Microsecond/2)/time.Microsecond), 0), longestLatency)
	if s.counts == nil {
		s.counts, s.least = hdr.New(1, longestLatency, digits), micros
	}
	s.least, s.most = min(s.least, micros), max(s.most, micros)
	_ = s.counts.RecordValue(micros) // it fails only out of range
}

func (s *stopwatch) absorb(other stopwatch) {
	if s.counts == nil {
		*s = other
	} else if other.counts != nil {
		s.counts.Merge(other.counts)
		s.least, s.most = min(s.least, other.least), max(s.most, other.most)
	}
}

func (s *stopwatch) histogram() Histogram {
	if s.counts == nil {
		return Histogram{}
	}
	histogram := Histogram{Min: float64(s.least) / 1e6, Max: float64(s.most) / 1e6}
	for _, bar := range s.counts.Distribution() {
		if bar.Count > 0 {
			histogram.Values = append(histogram.Values, float64(roundest(bar.From, bar.To))/1e6)
			histogram.Counts = append(histogram.Counts, bar.Count)
		}
	}
	return histogram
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

// Histogram is a set of latencies in seconds. Min and Max are exact, and Values ascend.
type Histogram struct {
	Min    float64   `json:"min"`
	Max    float64   `json:"max"`
	Values []float64 `json:"values"`
	Counts []int64   `json:"counts"`
}

// IsZero reports whether the histogram is empty.
func (h Histogram) IsZero() bool { return len(h.Counts) == 0 }

// Total is the number of latencies.
func (h Histogram) Total() int64 {
	var total int64
	for _, count := range h.Counts {
		total += count
	}
	return total
}

// Percentile returns the latency at a rank from 0 to 1, by nearest rank.
func (h Histogram) Percentile(rank float64) Value { return h.nth(nearestRank(rank, h.Total())) }

func nearestRank(rank float64, total int64) int64 {
	// The slack keeps 0.99 * 1000, which is not exact in binary, at 990.
	return max(1, int64(math.Ceil(rank*float64(total)*(1-1e-14))))
}

// nth counts from 1, and is no data past the end.
func (h Histogram) nth(n int64) Value {
	for i, count := range h.Counts {
		if n -= count; n == 0 && i == len(h.Counts)-1 {
			return Value(h.Max)
		} else if n <= 0 {
			return Value(min(max(h.Values[i], h.Min), h.Max))
		}
	}
	return NoData()
}

// Merge returns the latencies of both.
func (h Histogram) Merge(other Histogram) Histogram {
	if h.IsZero() {
		return other
	}
	if other.IsZero() {
		return h
	}
	merged := Histogram{Min: min(h.Min, other.Min), Max: max(h.Max, other.Max)}
	for i, j := 0, 0; i < len(h.Values) || j < len(other.Values); {
		value, count := math.Inf(1), int64(0)
		if i < len(h.Values) {
			value = h.Values[i]
		}
		if j < len(other.Values) && other.Values[j] <= value {
			value, count = other.Values[j], other.Counts[j]
			j++
		}
		if i < len(h.Values) && h.Values[i] == value {
			count += h.Counts[i]
			i++
		}
		merged.Values, merged.Counts = append(merged.Values, value), append(merged.Counts, count)
	}
	return merged
}

// Latencies are the times from when calls were due.
type Latencies struct {
	OK           Histogram `json:"ok,omitzero"`            // to the end of those that succeeded
	Other        Histogram `json:"other,omitzero"`         // to the end of the rest that ended
	Unfinished   Histogram `json:"unfinished,omitzero"`    // to when the run stopped waiting
	FirstContent Histogram `json:"first_content,omitzero"` // to the first content of streams
}

// All returns the latencies of every call.
func (l *Latencies) All() Histogram { return l.ended().Merge(l.Unfinished) }

func (l *Latencies) ended() Histogram { return l.OK.Merge(l.Other) }

// fill sets every percentile in values.
func (l *Latencies) fill(values Values) {
	var histogram Histogram
	for i, metric := range catalog {
		if !metric.IsPercentile() {
			continue
		}
		// Each population's percentiles stand together, from the lowest rank.
		if metric.rank <= catalog[i-1].rank || !catalog[i-1].IsPercentile() {
			histogram = metric.population(l)
		}
		values[metric.Name] = histogram.Percentile(metric.rank)
	}
}
