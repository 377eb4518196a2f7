package policies

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

func (b *Breaker) review(r *reviewer, at *step, within limits) reach {
	under := r.walk(at.next, within)
	reason := b.whyNeverOpens(r.Facts, within.copies)
	r.warnIf(reason != "", at, "trip", "it can never open: %s", reason)
	onlyTimeouts := b.SlowCall == nil && slices.Equal(b.FailOn, Matches{Match(TimedOut)})
	r.warnIf(onlyTimeouts && !under.timesOut, at, "timeout",
		"it can never open: only timeouts count, and there is none; add a timeout layer")
	slow := valueOr(b.SlowCall, 0)
	r.warnIf(slow > 0 && float64(slow) >= under.longest, at, "slow",
		"its slow_call of %s never applies, since the timeouts end a call within %s; shorten it", slow, shown(under.longest))
	return under
}

// whyNeverOpens returns "" if it can open when each call reaches it the given number of times.
func (b *Breaker) whyNeverOpens(facts Facts, copies float64) string {
	clients, remedy := float64(max(1, facts.Clients)), ""
	if b.Shared {
		clients = 1
	}
	if clients > 1 {
		remedy = `, or set "shared: true"`
	}
	// Calls are dealt to the clients in turn.
	seen := func(calls float64) float64 { return math.Ceil(calls/clients) * copies }
	inRun := math.Inf(1)
	if facts.Calls > 0 {
		inRun = seen(float64(facts.Calls))
	}
	var reasons []string
	if need := b.inARow(); need > 0 {
		if inRun >= float64(need) {
			return ""
		}
		reasons = append(reasons, fmt.Sprintf("it needs %d failures in a row and sees at most %.0f results in the run; lower failure_threshold%s", need, inRun, remedy))
	}
	if b.FailureRate == nil {
		return reasons[0]
	}
	window, need := b.window(), b.minCalls()
	// Four standard deviations allow for arrivals that come at random.
	expected := facts.PeakRate * window.Length.Seconds()
	inWindow := seen(expected + 4*math.Sqrt(expected) + float64(facts.BurstCalls))
	var reason string
	switch {
	case window.Calls > 0 && need > window.Calls:
		reason = fmt.Sprintf("min_calls is %d and its window holds %d; lower min_calls", need, window.Calls)
	case inRun < float64(need):
		reason = fmt.Sprintf("min_calls is %d and it sees at most %.0f results in the run; lower min_calls%s", need, inRun, remedy)
	case expected > 0 && inWindow < float64(need):
		reason = fmt.Sprintf("min_calls is %d and at this load it sees at most %.0f results in %s; lower min_calls, lengthen the window%s",
			need, inWindow, window.Length, remedy)
	default:
		return ""
	}
	return strings.Join(append(reasons, reason), "; and ")
}
