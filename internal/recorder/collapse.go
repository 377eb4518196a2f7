package recorder

import (
	"math"
	"sort"
	"time"

	"github.com/drover/drover/reports/metrics"
)

const (
	collapseWindow        = 10 // seconds
	collapseLength        = 30 // seconds in a row, for one that ends before the load does
	collapseLeastLoad     = 20 * time.Second
	collapseAmplification = 1.05
)

// demand sums whole seconds of traffic, as one upstream saw it.
type demand struct {
	from, until    int64 // seconds
	due, succeeded int64
	// calls is what the upstream would have got with no repeats, and capacity what it could serve.
	calls, attempts, capacity float64
	// firstTries is above calls while a client releases calls that it had held back.
	firstTries float64
}

// add appends the closed seconds from so many back up to so many back.
func (d *demand) add(s *seconds, upstream int, oldest, newest int64) {
	for back := oldest; back >= newest; back-- {
		second, index := s.closed(back), s.first-back
		if d.from == d.until {
			d.from = index
		}
		d.until = index + 1
		d.due += second.due
		d.succeeded += second.succeeded
		d.attempts += float64(second.allArrivedAt[upstream])
		d.firstTries += float64(second.firstTriesAt[upstream])
		d.capacity += s.plan.throughputAt(upstream, time.Duration(index)*time.Second+time.Second/2)
		switch system := s.plan.System; {
		case len(s.plan.Upstreams) == 1:
			d.calls += float64(max(second.allDue, second.allRequests))
		case system != nil && !system.Positions[upstream].SharesLoad:
			// Calls that fail on the way never make their first tries here.
			d.calls += float64(max(second.allExpected[upstream], int64(second.firstTriesAt[upstream])))
		default:
			d.calls += float64(second.firstTriesAt[upstream])
		}
	}
}

// repeatsExceed reports whether it took the repeats to bring the attempts above the capacity.
func (d *demand) repeatsExceed() bool {
	return max(d.calls, d.firstTries) <= d.capacity && d.attempts > d.capacity
}

// callsClearlyExceed reports whether the calls alone were above the capacity by more than chance.
func (d *demand) callsClearlyExceed() bool {
	return d.calls > d.capacity+chanceMargin*math.Sqrt(d.capacity)
}

// capacityAt is the attempts a second that an upstream can serve at a time. It is infinite if there is no limit.
func (p *Plan) capacityAt(upstream int, at time.Duration) float64 {
	if upstream >= len(p.Capacity) {
		return math.Inf(1)
	}
	levels := p.Capacity[upstream]
	return levels[sort.Search(len(levels), func(i int) bool { return levels[i].From > at })-1].Rate
}

// episode follows one kind of overload through the windows. Each window that shows it adds its
// middle second, so that an episode is about as long as the overload itself.
type episode struct {
	upstream         int
	current, longest demand
	longestUpstream  int
}

func (e *episode) active() bool { return e.current.until > e.current.from }

// observe takes the upstream that the last window shows to be overloaded, or None.
func (e *episode) observe(s *seconds, upstream int) {
	if upstream != e.upstream {
		e.end(collapseLength)
	}
	e.upstream = upstream
	if upstream != None {
		e.current.add(s, upstream, collapseWindow/2+1, collapseWindow/2+1)
	}
}

func (e *episode) end(leastLength int64) {
	if length := e.current.until - e.current.from; length >= leastLength && length > e.longest.until-e.longest.from {
		e.longest, e.longestUpstream = e.current, e.upstream
	}
	e.current = demand{}
}

// finish returns the longest episode, or nil. One that lasts to the end of the load needs only one window.
func (e *episode) finish(s *seconds) *metrics.Overload {
	if e.active() {
		e.current.add(s, e.upstream, collapseWindow/2, 1)
		if e.current.until-e.current.from < collapseWindow {
			e.current = demand{}
			e.current.add(s, e.upstream, collapseWindow, 1)
		}
		e.end(collapseWindow)
	}
	d := e.longest
	length := float64(d.until - d.from)
	if length == 0 {
		return nil
	}
	return &metrics.Overload{
		Traffic: metrics.Traffic{
			From: float64(d.from), Until: float64(d.until), CallRate: d.calls / length, AttemptRate: d.attempts / length, Upstream: s.plan.Upstreams[e.longestUpstream],
		},
		Capacity: d.capacity / length, SuccessRate: float64(d.succeeded) / float64(max(1, d.due)),
	}
}

// collapseDetector looks at each window in which most calls failed for no injected reason. If an upstream's
// capacity would have held the calls but did not hold the attempts, that is a collapse. If it
// would not have held even the calls, the upstream was overloaded whatever the policy.
type collapseDetector struct{ collapsed, overloaded episode }

func (d *collapseDetector) observe(s *seconds) {
	collapsed, overloaded := None, None
	failing, amplified := s.lastWindow()
	if failing && s.plan.System != nil {
		collapsed, overloaded = d.findInSystem(s)
	} else if failing {
		for upstream := range s.plan.Upstreams {
			var window demand
			window.add(s, upstream, collapseWindow, 1)
			switch {
			// Calls that arrive at just the capacity exceed it in half of all windows, by chance.
			case window.callsClearlyExceed() && overloaded == None:
				overloaded = upstream
			case window.repeatsExceed() && amplified && collapsed == None:
				collapsed = upstream
			}
		}
	}
	d.collapsed.observe(s, collapsed)
	d.overloaded.observe(s, overloaded)
}

// findInSystem looks for the upstream furthest down that got more than it can serve, since that holds up all above it.
func (d *collapseDetector) findInSystem(s *seconds) (collapsed, overloaded int) {
	collapsed, overloaded = None, None
	for _, upstream := range s.plan.System.Order {
		if s.mostlyFaultedFrom(upstream) {
			continue
		}
		var window demand
		window.add(s, upstream, collapseWindow, 1)
		switch {
		case window.calls > window.capacity:
			if window.callsClearlyExceed() && (window.attempts > window.capacity || s.plan.System.Positions[upstream].IsEntry) {
				overloaded = d.overloaded.prefer(overloaded, upstream)
			}
		case window.repeatsExceed() && window.attempts >= collapseAmplification*window.calls:
			collapsed = d.collapsed.prefer(collapsed, upstream)
		}
	}
	// If the calls alone do not fit at one upstream, retries at another are not why they fail.
	if overloaded != None {
		collapsed = None
	}
	return collapsed, overloaded
}

// prefer keeps the upstream that was found first, unless the next is the one that the episode already follows.
func (e *episode) prefer(found, next int) int {
	if found == None || e.active() && next == e.upstream {
		return next
	}
	return found
}

// mostlyFaultedFrom reports whether most of the window's attempts met an injected fault at an upstream, or at one below it.
func (s *seconds) mostlyFaultedFrom(top int) bool {
	for upstream := range s.plan.Upstreams {
		var arrived, faulted int64
		for i := range s.recent {
			arrived, faulted = arrived+int64(s.recent[i].allArrivedAt[upstream]), faulted+int64(s.recent[i].faultedAt[upstream])
		}
		if (upstream == top || s.plan.System.Positions[top].Reaches[upstream]) && faulted > 0 && 2*faulted >= arrived {
			return true
		}
	}
	return false
}

// lastWindow reports whether most of the window's calls failed though most attempts met
// no injected fault, and whether there were markedly more attempts than calls.
func (s *seconds) lastWindow() (failing, amplified bool) {
	var due, succeeded, allDue, arrived, faulted int64
	for i := range s.recent {
		second := &s.recent[i]
		due, succeeded, allDue = due+second.due, succeeded+second.succeeded, allDue+max(second.allDue, second.allRequests)
		for upstream := range s.plan.Upstreams {
			arrived, faulted = arrived+int64(second.allArrivedAt[upstream]), faulted+int64(second.faultedAt[upstream])
		}
	}
	return s.first >= collapseWindow && 2*succeeded < due && 2*faulted < arrived, float64(arrived) >= collapseAmplification*float64(allDue)
}

// finish is called when the last second of the load has just been closed.
func (d *collapseDetector) finish(s *seconds, load time.Duration) (collapse, overloaded *metrics.Overload) {
	if load < collapseLeastLoad {
		return nil, nil
	}
	return d.collapsed.finish(s), d.overloaded.finish(s)
}
