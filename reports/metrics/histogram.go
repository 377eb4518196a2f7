package metrics

import "math"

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

// PercentileAmong is [Histogram.Percentile] among so many values, of which those that the histogram
// lacks rank last. It is no data if the rank falls on one of those.
func (h Histogram) PercentileAmong(rank float64, total int64) Value {
	return h.nth(nearestRank(rank, total))
}

func nearestRank(rank float64, total int64) int64 {
	// The slack keeps 0.99 * 1000, which is not exact in binary, at 990.
	return max(1, int64(math.Ceil(rank*float64(total)*(1-1e-14))))
}

// nth counts from 1, and is no data past the end.
func (h Histogram) nth(n int64) Value {
	for i, count := range h.Counts {
		n -= count
		if n == 0 && i == len(h.Counts)-1 {
			return Value(h.Max)
		}
		if n <= 0 {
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
