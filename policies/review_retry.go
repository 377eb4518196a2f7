package policies

import (
	"maps"
	"math"
	"net/http"
	"slices"
)

func (r *Retry) review(reviewer *reviewer, at *step, within limits) reach {
	most := float64(r.MaxRetries)
	if r.MaxRetries == Unlimited {
		most = math.Inf(1)
	}
	shortest, longest := r.extremes()
	fit := min(most, shortest.countWithin(within.deadline, 0))
	reviewer.warnIf(most > 0 && fit == 0, at, "none",
		"it never retries, since its first delay is at least %s and the deadline is %s; shorten base_delay or lengthen the timeout",
		shown(shortest.sum(1)), shown(within.deadline))
	reviewer.warnIf(fit > 0 && fit < most && r.MaxRetries != Unlimited, at, "some",
		"only %.0f of its %.0f retries can start within the %s deadline, even if every attempt fails at once; lower max_retries or the delays",
		fit, most, shown(within.deadline))
	reviewer.warnIf(most > 0 && r.BaseDelay > r.MaxDelay, at, "cap",
		"its base_delay of %s is cut to its max_delay of %s; raise max_delay", r.BaseDelay, r.MaxDelay)

	if reviewer.assume == longHints && r.RetryAfter == ExactHint && r.MinRetryAfter <= r.MaxRetryAfter {
		// A hint can also be shorter than the backoff.
		fit = min(most, shortest.mapped(func(d float64) float64 { return min(d, float64(r.MinRetryAfter)) }).countWithin(within.deadline, 0))
	}
	within.copies *= 1 + fit
	under := reviewer.walk(at.next, within)
	longest = longest.mapped(func(d float64) float64 { return r.longestWait(d, reviewer.assume) })
	total := under
	total.attempts, total.longest = (1+fit)*under.attempts, times(1+fit, under.longest)+longest.sum(fit)
	if r.repeats(Result{Outcome: TimedOut}) && under.hung < within.deadline {
		again := min(most, shortest.countWithin(within.deadline, under.hung))
		total.hung = times(1+again, under.hung) + shortest.sum(again)
	}
	return total
}

// longestWait is the most that a retry with the given backoff waits.
func (r *Retry) longestWait(backoff float64, assume assumption) float64 {
	cause := Result{Outcome: http.StatusTooManyRequests}
	if assume == longHints {
		cause.HasHint, cause.Hint = true, r.MaxRetryAfter.Std()
	}
	anyCause := *r
	anyCause.RetryAfterOn = nil
	wait, _ := anyCause.withHint(lengthOf(backoff), cause)
	return max(backoff, float64(wait))
}

// times takes any number of nothing as nothing.
func times(count, length float64) float64 {
	if length == 0 || count == 0 {
		return 0
	}
	return count * length
}

// delays is a schedule's delays in order. The last one repeats for ever.
type delays []float64

// extremes returns the delays with the least and with the most luck and delay_factor.
func (s *Schedule) extremes() (shortest, longest delays) {
	least, most := OK, OK // which stand for a factor of 1
	factor := func(cause Outcome) float64 {
		if cause == OK {
			return 1
		}
		return s.DelayFactor[cause]
	}
	for _, cause := range slices.Sorted(maps.Keys(s.DelayFactor)) {
		if factor(cause) < factor(least) {
			least = cause
		}
		if factor(cause) > factor(most) {
			most = cause
		}
	}
	shortest, _ = s.series(least, 0)
	longest, settled := s.series(most, 1)
	if !settled {
		longest = append(longest, float64(s.MaxDelay))
	}
	return shortest, longest
}

// series follows the schedule until it stops growing, or for so long that it may never.
func (s *Schedule) series(cause Outcome, luck float64) (all delays, settled bool) {
	const followed = 2000
	var p progress
	for len(all) < followed {
		all = append(all, float64(s.delay(&p, cause, luck)))
	}
	settled = all[followed/2] == all[followed-1]
	for len(all) > 1 && all[len(all)-1] == all[len(all)-2] {
		all = all[:len(all)-1]
	}
	return all, settled
}

func (d delays) mapped(change func(float64) float64) delays {
	changed := make(delays, len(d))
	for i := range d {
		changed[i] = change(d[i])
	}
	return changed
}

// sum adds the first count delays.
func (d delays) sum(count float64) (total float64) {
	listed := int(min(count, float64(len(d))))
	for _, delay := range d[:listed] {
		total += delay
	}
	return total + times(count-float64(listed), d[len(d)-1])
}

// countWithin is the retries that start before the deadline if each attempt takes the given time.
func (d delays) countWithin(deadline, attempt float64) float64 {
	for i, delay := range d {
		if deadline -= attempt + delay; deadline <= 0 {
			return float64(i)
		}
	}
	return float64(len(d)) + math.Ceil(deadline/(attempt+d[len(d)-1])) - 1
}
