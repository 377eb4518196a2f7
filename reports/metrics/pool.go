package metrics

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Pool returns the figures of one or more runs together: percentiles of the
// pooled calls, and means of the rest.
func Pool(runs []*Summary) *Summary {
	first := runs[0]
	pooled := &Summary{
		NoData:   map[Name]string{},
		Timeline: first.Timeline, Breakers: first.Breakers, Evidence: poolEvidence(runs), System: poolSystem(runs), Proxied: PoolProxied(runs),
	}
	for _, run := range runs {
		pooled.Late += run.Late
		for name, why := range run.NoData {
			if pooled.NoData[name] != NeverRecovered {
				pooled.NoData[name] = why
			}
		}
		pooled.Histograms = PoolLatencies(pooled.Histograms, run.Histograms)
	}
	pooled.Metrics = pooled.poolScope(Scope{}.String(), runs, func(run *Summary) Values { return run.Metrics })
	pooled.Upstreams = pooled.poolFamily(toUpstream, runs, func(run *Summary) map[string]Values { return run.Upstreams })
	pooled.Classes = pooled.poolFamily(toClass, runs, func(run *Summary) map[string]Values { return run.Classes })
	pooled.Spans = pooled.poolFamily(toSpan, runs, func(run *Summary) map[string]Values { return run.Spans })
	pooled.countOutcomes()
	return pooled
}

// PoolLatencies adds a run's Histograms to those pooled so far, which may be nil, and returns them. The order of the runs does not matter.
func PoolLatencies(pooled, run map[string]Latencies) map[string]Latencies {
	if pooled == nil {
		pooled = map[string]Latencies{}
	}
	for scope, more := range run {
		sofar := pooled[scope]
		pooled[scope] = Latencies{
			OK: sofar.OK.Merge(more.OK), Other: sofar.Other.Merge(more.Other),
			Unfinished: sofar.Unfinished.Merge(more.Unfinished), FirstContent: sofar.FirstContent.Merge(more.FirstContent),
		}
	}
	return pooled
}

func (s *Summary) poolFamily(kind narrowing, runs []*Summary, family func(*Summary) map[string]Values) map[string]Values {
	var pooled map[string]Values
	for name := range family(runs[0]) {
		if pooled == nil {
			pooled = map[string]Values{}
		}
		pooled[name] = s.poolScope(scopeLabel(kind, name), runs, func(run *Summary) Values { return family(run)[name] })
	}
	return pooled
}

func (s *Summary) poolScope(label string, runs []*Summary, values func(*Summary) Values) Values {
	pooled := Values{}
	each := make([]Value, len(runs))
	for _, run := range runs {
		for name := range values(run) {
			if _, done := pooled[name]; done {
				continue
			}
			for i := range runs {
				each[i] = values(runs[i]).Get(name)
			}
			pooled[name] = mean(Lookup(name), each)
		}
	}
	if latencies, timed := s.Histograms[label]; timed {
		latencies.fill(pooled)
	}
	return pooled
}

func mean(metric *Metric, each []Value) Value {
	known := KnownOf(each)
	if len(known) == 0 || metric != nil && metric.everyRun && len(known) < len(each) {
		return NoData()
	}
	return Value(stat.Mean(known, nil))
}

// KnownOf returns the values that are not no data.
func KnownOf(values []Value) []float64 {
	known := make([]float64, 0, len(values))
	for _, value := range values {
		if value.Known() {
			known = append(known, float64(value))
		}
	}
	return known
}

// Interval is a 95% confidence interval.
type Interval struct {
	Low  Value `json:"low"`
	High Value `json:"high"`
}

const tail = 0.025

// halfWidth is half of the 95% Student's t interval for the mean of the known values. It is no data for under two.
func halfWidth(values []Value) Value {
	known := KnownOf(values)
	n := float64(len(known))
	if n < 2 {
		return NoData()
	}
	return Value(distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-tail) * stat.StdErr(stat.StdDev(known, nil), n))
}

// Interval returns the interval around a pooled figure, given each run's own.
// There is none for a single run, or for a maximum.
func (m *Metric) Interval(pooled Value, each []Value) (Interval, bool) {
	half := halfWidth(each)
	if !pooled.Known() || !half.Known() || m.rank == 1 {
		return Interval{}, false
	}
	if m.Unit == Verdict {
		return clopperPearson(float64(pooled), float64(len(KnownOf(each)))), true
	}
	interval := Interval{Low: max(0, pooled-half), High: pooled + half}
	if m.Unit == Share {
		interval.High = min(1, interval.High)
	}
	return interval, true
}

// clopperPearson does not shrink to nothing when every run agrees, as a t interval would.
func clopperPearson(share, runs float64) Interval {
	found := math.Round(share * runs)
	interval := Interval{Low: 0, High: 1}
	if found > 0 {
		interval.Low = Value(distuv.Beta{Alpha: found, Beta: runs - found + 1}.Quantile(tail))
	}
	if found < runs {
		interval.High = Value(distuv.Beta{Alpha: found + 1, Beta: runs - found}.Quantile(1 - tail))
	}
	return interval
}
