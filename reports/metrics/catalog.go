package metrics

import (
	"fmt"
	"slices"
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
	Name   Name
	Unit   Unit
	Better Direction

	narrows    narrowing
	ofAttempts bool // it is made from the upstream's records alone
	byOutcome  bool // it takes an outcome, and its parts add up to total
	total      Name
	everyRun   bool // over several runs it is no data if it is in any one
	// A percentile of the latencies that population picks; otherwise 0.
	rank       float64
	population func(*Latencies) Histogram
}

// IsPercentile reports whether the metric is made from pooled calls, not as a mean of runs.
func (m *Metric) IsPercentile() bool { return m.population != nil }

// TakesOutcome reports whether the metric names a figure only with an outcome, as in "outcome(503)".
func (m *Metric) TakesOutcome() bool { return m.byOutcome }

// CountsAttempts reports whether the metric is made from the attempts that upstreams saw.
func (m *Metric) CountsAttempts() bool { return m.ofAttempts }

// CheckScope returns an error if the metric cannot be narrowed to a scope.
func (m *Metric) CheckScope(scope Scope) error {
	if kind := scope.narrowing(); kind != 0 && m.narrows&kind == 0 {
		return fmt.Errorf("%s is not measured by %s", m.Name, narrowingNames[kind])
	}
	return nil
}

var catalog = slices.Concat(
	[]Metric{
		{Name: Calls, Unit: Count, narrows: toAny},
		{Name: Succeeded, Unit: Count, Better: HigherIsBetter, narrows: toAny},
		{Name: Degraded, Unit: Count, narrows: toAny},
		{Name: Failed, Unit: Count, Better: LowerIsBetter, narrows: toAny},
		{Name: SuccessRate, Unit: Share, Better: HigherIsBetter, narrows: toAny},
	},
	percentiles((*Latencies).All, P50, P90, P95, P99, P999, Max),
	percentiles(func(l *Latencies) Histogram { return l.OK }, OKP50, OKP90, OKP95, OKP99, OKP999, OKMax),
	percentiles(func(l *Latencies) Histogram { return l.FirstContent }, TTFTP50, TTFTP99),
	[]Metric{
		{Name: Attempts, Unit: Count, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: Amplification, Unit: Ratio, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: PeakRPS, Unit: PerSecond, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: PeakRetryRPS, Unit: PerSecond, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: PeakInflight, Unit: Count, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: PeakOpenCalls, Unit: Count, Better: LowerIsBetter, narrows: toClass | toSpan},
		{Name: Wasted, Unit: Count, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: EarlyRetries, Unit: Count, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: Cost, Unit: Dollars, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: Elapsed, Unit: Seconds, Better: LowerIsBetter, narrows: toAny},
		{Name: Outcome, Unit: Count, narrows: toAny, byOutcome: true, total: Calls},
		{Name: Answers, Unit: Count, narrows: toAny, byOutcome: true, total: Attempts, ofAttempts: true},
		{Name: BreakerOpens, Unit: Count, narrows: toUpstream},
		{Name: FalseOpens, Unit: Count, Better: LowerIsBetter, narrows: toUpstream},
		{Name: TimeToOpen, Unit: Seconds, Better: LowerIsBetter, narrows: toUpstream, everyRun: true},
		{Name: TimeToClose, Unit: Seconds, Better: LowerIsBetter, narrows: toUpstream, everyRun: true},
		{Name: Recovery, Unit: Seconds, Better: LowerIsBetter, narrows: toClass, everyRun: true},
		{Name: LatencyRecovery, Unit: Seconds, Better: LowerIsBetter, narrows: toClass, everyRun: true},
		{Name: Herd, Unit: Verdict, Better: LowerIsBetter, narrows: toAny, ofAttempts: true},
		{Name: Storm, Unit: Verdict, Better: LowerIsBetter, narrows: toClass},
		{Name: Collapse, Unit: Verdict, Better: LowerIsBetter, narrows: toClass},
		// Only "drover mock" measures these two.
		{Name: FutileRetries, Unit: Count, Better: LowerIsBetter},
		{Name: InstantRetries, Unit: Count, Better: LowerIsBetter},
		// New metrics go last, so that the columns of CSV files keep their places.
		{Name: PeakAmplification, Unit: Ratio, Better: LowerIsBetter, narrows: toClass},
		{Name: Downtime, Unit: Seconds, Better: LowerIsBetter, narrows: toClass},
	},
)

var ranks = map[Name]float64{
	P50: 0.5, P90: 0.9, P95: 0.95, P99: 0.99, P999: 0.999, Max: 1,
	OKP50: 0.5, OKP90: 0.9, OKP95: 0.95, OKP99: 0.99, OKP999: 0.999, OKMax: 1,
	TTFTP50: 0.5, TTFTP99: 0.99,
}

func percentiles(population func(*Latencies) Histogram, names ...Name) []Metric {
	list := make([]Metric, len(names))
	for i, name := range names {
		list[i] = Metric{
			Name: name, Unit: Seconds, Better: LowerIsBetter,
			narrows: toAny, rank: ranks[name], population: population,
		}
	}
	return list
}

// Names lists the metrics that take no argument, in the order for reports.
func Names() []Name {
	var names []Name
	for _, metric := range catalog {
		if !metric.byOutcome {
			names = append(names, metric.Name)
		}
	}
	return names
}

// Lookup returns the metric of a name such as "p99" or "outcome(503)", or nil.
func Lookup(name Name) *Metric {
	name, _ = name.split()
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
