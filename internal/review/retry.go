package review

import (
	"math"

	"github.com/drover/drover/internal/units"
)

// Retry repeats the steps under it.
type Retry struct {
	MaxRetries           float64 // infinite if unlimited
	BaseDelay, MaxDelay  units.Duration
	OnTimeout, OnRefusal bool
	// The waits before its retries, with no Retry-After and with any that it obeys.
	Shortest, Longest, ShortestHinted, LongestHinted Delays
}

func (r *Retry) review(reviewer *reviewer, at *Step, within limits) cost {
	most, shortest, longest := r.MaxRetries, r.Shortest, r.Longest
	fit := min(most, shortest.countWithin(within.deadline, 0))
	reviewer.warnIf(most > 0 && fit == 0, at, "none",
		"it never retries, since its first delay is at least %s and the deadline is %s; shorten base_delay or lengthen the timeout",
		shown(shortest.sum(1)), shown(within.deadline))
	reviewer.warnIf(fit > 0 && fit < most && !math.IsInf(most, 1), at, "some",
		"only %.0f of its %.0f retries can start within the %s deadline, even if every attempt fails at once; lower max_retries or the delays",
		fit, most, shown(within.deadline))
	reviewer.warnIf(most > 0 && r.BaseDelay > r.MaxDelay, at, "cap",
		"its base_delay of %s is cut to its max_delay of %s; raise max_delay", r.BaseDelay, r.MaxDelay)

	if reviewer.assume == longHints {
		fit, longest = min(most, r.ShortestHinted.countWithin(within.deadline, 0)), r.LongestHinted
	}
	within.copies *= 1 + fit
	under := reviewer.under(at, within)
	total := under
	total.attempts, total.longest = times(1+fit, under.attempts), times(1+fit, under.longest)+longest.sum(fit)
	if r.OnRefusal {
		total.refusal = times(1+fit, under.refusal) + longest.sum(fit)
	}
	if r.OnTimeout && under.hung < within.deadline {
		again := min(most, shortest.countWithin(within.deadline, under.hung))
		total.hung = times(1+again, under.hung) + shortest.sum(again)
	}
	return total
}

// times takes any number of nothing as nothing.
func times(count, length float64) float64 {
	if length == 0 || count == 0 {
		return 0
	}
	return count * length
}

// Delays is a schedule's delays in order. The last one repeats for ever.
type Delays []float64

// sum adds the first count delays.
func (d Delays) sum(count float64) (total float64) {
	listed := int(min(count, float64(len(d))))
	for _, delay := range d[:listed] {
		total += delay
	}
	return total + times(count-float64(listed), d[len(d)-1])
}

// countWithin is the retries that start before the deadline if each attempt takes the given time.
func (d Delays) countWithin(deadline, attempt float64) float64 {
	for i, delay := range d {
		deadline -= attempt + delay
		if deadline <= 0 {
			return float64(i)
		}
	}
	return float64(len(d)) + math.Ceil(deadline/(attempt+d[len(d)-1])) - 1
}
