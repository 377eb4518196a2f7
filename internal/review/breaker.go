package review

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/drover/drover/internal/units"
)

// Breaker is a circuit breaker, with the traffic that reaches it. A zero is unused or not known.
type Breaker struct {
	Threshold, MinCalls, WindowCalls int
	Window, SlowCall                 units.Duration
	OnlyTimeouts                     bool // no other failure counts

	Clients           int // how many breakers the traffic is spread over
	Members           int // how many members of a balance each client spreads it over again
	Calls, BurstCalls int64
	PeakRate          float64
}

func (b *Breaker) review(r *reviewer, at *Step, within limits) cost {
	under := r.under(at, within)
	reason := b.whyNeverOpens(within.copies)
	r.warnIf(reason != "", at, "trip", "it can never open: %s", reason)
	share, need := b.memberShare(within.copies), cmp.Or(min(b.Threshold, b.MinCalls), b.Threshold, b.MinCalls)
	r.warnIf(reason == "" && share < float64(need), at, "members",
		"it will seldom open: it needs %d results, and each of its %d copies, one for each client and member, sees about %.2g in the run; "+
			`set "shared: true", or lower what it needs`, need, max(1, b.Clients)*b.Members, share)
	r.warnIf(b.OnlyTimeouts && b.SlowCall == 0 && !under.timesOut, at, "timeout",
		"it can never open: only timeouts count, and there is none; add a timeout layer")
	slow := b.SlowCall
	r.warnIf(slow > 0 && float64(slow) >= under.longest, at, "slow",
		"its slow_call of %s never applies, since the timeouts end a call within %s; shorten it", slow, shown(under.longest))
	return under
}

// memberShare is the most results that the breaker of an average member sees in the run.
func (b *Breaker) memberShare(copies float64) float64 {
	if b.Members <= 1 || b.Calls == 0 {
		return math.Inf(1)
	}
	return float64(b.Calls) * copies / float64(max(1, b.Clients)*b.Members)
}

// whyNeverOpens returns "" if it can open when each call reaches it the given number of times.
func (b *Breaker) whyNeverOpens(copies float64) string {
	clients, remedy := float64(max(1, b.Clients)), ""
	if clients > 1 {
		remedy = `, or set "shared: true"`
	}
	// Calls are dealt to the clients in turn.
	seen := func(calls float64) float64 { return math.Ceil(calls/clients) * copies }
	inRun := math.Inf(1)
	if b.Calls > 0 {
		inRun = seen(float64(b.Calls))
	}
	var reasons []string
	if need := b.Threshold; need > 0 {
		if inRun >= float64(need) {
			return ""
		}
		reasons = append(reasons, fmt.Sprintf("it needs %d failures in a row and sees at most %.0f results in the run; lower failure_threshold%s", need, inRun, remedy))
	}
	if b.MinCalls == 0 {
		return reasons[0]
	}
	need := b.MinCalls
	// Four standard deviations allow for arrivals that come at random.
	expected := b.PeakRate * b.Window.Seconds()
	inWindow := seen(expected + 4*math.Sqrt(expected) + float64(b.BurstCalls))
	var reason string
	switch {
	case b.WindowCalls > 0 && need > b.WindowCalls:
		reason = fmt.Sprintf("min_calls is %d and its window holds %d; lower min_calls", need, b.WindowCalls)
	case inRun < float64(need):
		reason = fmt.Sprintf("min_calls is %d and it sees at most %.0f results in the run; lower min_calls%s", need, inRun, remedy)
	case expected > 0 && inWindow < float64(need):
		reason = fmt.Sprintf("min_calls is %d and at this load it sees at most %.0f results in %s; lower min_calls, lengthen the window%s",
			need, inWindow, b.Window, remedy)
	default:
		return ""
	}
	return strings.Join(append(reasons, reason), "; and ")
}
