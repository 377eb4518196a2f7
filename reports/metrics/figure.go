package metrics

import (
	"math"
	"slices"

	"github.com/drover/drover/policies"
)

// Unfinished names the count of calls that were still open when the run stopped waiting.
var Unfinished = Outcome.Of(policies.Unfinished.String())

// Figure is a measured value with how far it can be trusted. Every table, ranking and gate reads figures
// through it, so that none takes a lower bound for the truth. A figure that would be a guess is no data.
type Figure struct {
	// Value is what was measured, and Most is the most that the true value can be, which may be infinite.
	// They are equal unless Value is a lower bound.
	Value, Most Value
	// Reason says why the figure is a lower bound or no data, if that is known.
	Reason string
}

// IsLowerBound reports whether the true value may be above the measured one.
func (f Figure) IsLowerBound() bool { return f.Most > f.Value }

// Exact returns the value, or no data for a lower bound.
func (f Figure) Exact() Value {
	if f.IsLowerBound() {
		return NoData()
	}
	return f.Value
}

// Format writes the figure for people, with ≥ before a lower bound.
func (f Figure) Format(unit Unit) string {
	if f.IsLowerBound() {
		return "≥" + unit.Format(f.Value)
	}
	return unit.Format(f.Value)
}

// In returns the reference to a figure in a scope. The name must be that of a metric.
func (n Name) In(scope Scope) Ref {
	_, outcome := n.split()
	return Ref{Metric: Lookup(n), Outcome: outcome, Scope: scope}
}

// Ref returns the reference to a figure of the whole run.
func (n Name) Ref() Ref { return n.In(Scope{}) }

// percentilesOfAllCalls include the unfinished calls, which were timed only until the run stopped
// waiting. The other percentiles leave them out, as they do any call that failed.
var percentilesOfAllCalls = []Name{P50, P90, P95, P99, P999, Max}

const whyUnfinished = "calls were left unfinished"

// Figure returns the figure that ref names.
func (s *Summary) Figure(ref Ref) Figure {
	value := s.Get(ref)
	name, unbounded := ref.Metric.Name, Value(math.Inf(1))
	hasUnfinished := s.values(ref.Scope).Get(Unfinished) > 0
	switch {
	case !value.Known():
		return Figure{value, value, s.whyNoData(ref)}
	case hasUnfinished && name == Elapsed:
		return Figure{value, unbounded, whyUnfinished}
	case hasUnfinished && slices.Contains(percentilesOfAllCalls, name):
		// At worst, the unfinished calls never end, and so rank after all the others.
		latencies := s.Histograms[ref.Scope.String()]
		most := latencies.ended().PercentileAmong(ref.Metric.rank, latencies.All().Total())
		if !most.Known() {
			most = unbounded
		}
		if most > value {
			return Figure{value, most, whyUnfinished}
		}
	}
	return Figure{Value: value, Most: value}
}

func (s *Summary) whyNoData(ref Ref) string {
	if why := s.NoData[Name(ref.String())]; why != "" || ref.Metric.everyRun {
		return why // each class recovers, or not, for a reason of its own
	}
	return s.NoData[ref.Name()]
}
