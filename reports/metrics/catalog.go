package metrics

import (
	"slices"
	"strings"
)

// Unit is what a metric measures.
type Unit string

// The units.
const (
	Count     Unit = "count"
	Share     Unit = "share"
	Seconds   Unit = "seconds"
	Ratio     Unit = "ratio"
	PerSecond Unit = "per_second"
	Dollars   Unit = "dollars"
	Verdict   Unit = "verdict" // 0 or 1 for a run, and the share of runs for several
)

// Direction says which way a metric is better.
type Direction int

// The directions.
const (
	LowerIsBetter  Direction = -1
	Neutral        Direction = 0
	HigherIsBetter Direction = 1
)

// narrowing is a set of the ways in which a metric may be narrowed.
type narrowing uint8

const (
	toUpstream narrowing = 1 << iota
	toClass
	toSpan
	toAny = toUpstream | toClass | toSpan
)

// Metric describes one figure.
type Metric struct {
	Name   string
	Unit   Unit
	Better Direction

	narrows    narrowing
	ofAttempts bool // it is made from the upstream's records alone
	byOutcome  bool // it takes an outcome, and its parts add up to total
	total      string
	everyRun   bool // over several runs it is no data if it is in any one
	// A percentile of the latencies that population picks; otherwise 0.
	rank       float64
	population func(*Latencies) Histogram
}

// IsPercentile reports whether the metric is made from pooled calls, not as a mean of runs.
func (m *Metric) IsPercentile() bool { return m.population != nil }

var catalog = slices.Concat(
	[]Metric{
		{Name: "calls", Unit: Count, narrows: toAny},
		{Name: "succeeded", Unit: Count, Better: HigherIsBetter, narrows: toAny},
		{Name: "degraded", Unit: Count, narrows: toAny},
		{Name: "failed", Unit: Count, Better: LowerIsBetter, narrows: toAny},
		{Name: "success_rate", Unit: Share, Better: HigherIsBetter, narrows: toAny},
	},
	percentiles("", (*Latencies).All, "p50", "p90", "p95", "p99", "p999", "max"),
	percentiles("ok_", func(l *Latencies) Histogram { return l.OK }, "p50", "p90", "p95", "p99", "p999", "max"),
	percentiles("ttft_", func(l *Latencies) Histogram { return l.FirstContent }, "p50", "p99"),
	[]Metric{
		{Name: "attempts", Unit: Count, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "amplification", Unit: Ratio, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "peak_rps", Unit: PerSecond, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "peak_retry_rps", Unit: PerSecond, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "peak_inflight", Unit: Count, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "peak_open_calls", Unit: Count, Better: LowerIsBetter, narrows: toClass | toSpan},
		{Name: "wasted", Unit: Count, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "early_retries", Unit: Count, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "cost", Unit: Dollars, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "elapsed", Unit: Seconds, Better: LowerIsBetter, narrows: toAny},
		{Name: "outcome", Unit: Count, narrows: toAny, byOutcome: true, total: "calls"},
		{Name: "answers", Unit: Count, narrows: toAny, byOutcome: true, total: "attempts", ofAttempts: true},
		{Name: "breaker_opens", Unit: Count, narrows: toUpstream},
		{Name: "false_opens", Unit: Count, Better: LowerIsBetter, narrows: toUpstream},
		{Name: "time_to_open", Unit: Seconds, Better: LowerIsBetter, narrows: toUpstream, everyRun: true},
		{Name: "time_to_close", Unit: Seconds, Better: LowerIsBetter, narrows: toUpstream, everyRun: true},
		{Name: "recovery", Unit: Seconds, Better: LowerIsBetter, narrows: toClass, everyRun: true},
		{Name: "latency_recovery", Unit: Seconds, Better: LowerIsBetter, narrows: toClass, everyRun: true},
		{Name: "herd", Unit: Verdict, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: "storm", Unit: Verdict, Better: LowerIsBetter, narrows: toClass},
		{Name: "collapse", Unit: Verdict, Better: LowerIsBetter, narrows: toClass},
		// A client's manners, which only "drover mock" measures.
		{Name: "futile_retries", Unit: Count, Better: LowerIsBetter},
		{Name: "instant_retries", Unit: Count, Better: LowerIsBetter},
	},
)

var ranks = map[string]float64{"p50": 0.5, "p90": 0.9, "p95": 0.95, "p99": 0.99, "p999": 0.999, "max": 1}

func percentiles(prefix string, population func(*Latencies) Histogram, names ...string) []Metric {
	list := make([]Metric, len(names))
	for i, name := range names {
		list[i] = Metric{
			Name: prefix + name, Unit: Seconds, Better: LowerIsBetter,
			narrows: toAny, rank: ranks[name], population: population,
		}
	}
	return list
}

// Names lists the metrics that take no argument, in the order for reports.
func Names() []string {
	var names []string
	for _, metric := range catalog {
		if !metric.byOutcome {
			names = append(names, metric.Name)
		}
	}
	return names
}

// Lookup returns the metric of a name such as "p99" or "outcome(503)", or nil.
func Lookup(name string) *Metric {
	name, _, _ = strings.Cut(name, "(")
	if i := slices.IndexFunc(catalog, func(metric Metric) bool { return metric.Name == name }); i >= 0 {
		return &catalog[i]
	}
	return nil
}

// Population returns the latencies that a percentile is taken from, and its rank from 0 to 1.
// It is only for a metric of which [Metric.IsPercentile] is true.
func (m *Metric) Population(latencies Latencies) (Histogram, float64) {
	return m.population(&latencies), m.rank
}
