package recorder

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/drover/drover/policies"
)

// outages answers questions about timed faults in logarithmic time.
type outages struct {
	starts, ends []time.Duration // each sorted
	reach        []time.Duration // the latest end among the outages up to each start
}

func newOutages(windows []Window, upstream int) *outages {
	windows = slices.DeleteFunc(slices.Clone(windows), func(w Window) bool { return upstream != None && w.Upstream != upstream })
	slices.SortFunc(windows, func(a, b Window) int { return cmp.Compare(a.From, b.From) })
	o := &outages{}
	var reach time.Duration
	for _, window := range windows {
		reach = max(reach, window.Until)
		o.starts, o.ends, o.reach = append(o.starts, window.From), append(o.ends, window.Until), append(o.reach, reach)
	}
	slices.Sort(o.ends)
	return o
}

// passed counts the sorted times that are not after at.
func passed(times []time.Duration, at time.Duration) int {
	return sort.Search(len(times), func(i int) bool { return times[i] > at })
}

func (o *outages) contains(at time.Duration) bool {
	started := passed(o.starts, at)
	return started > 0 && at < o.reach[started-1]
}

// breakerGroup times how the breakers in front of one upstream follow its outages.
type breakerGroup struct {
	upstream, replica int
	outages           *outages
	breakers          []*breaker

	opens, falseOpens int64
	toOpen, toClose   histogramBuilder
	outagesDetected   int64 // those for which any breaker opened
	lastDetected      int
}

func (g *breakerGroup) opened(b *breaker, at time.Duration, duringOutage bool) {
	g.opens++
	if !duringOutage {
		g.falseOpens++
	}
	outage := passed(g.outages.starts, at)
	if outage <= b.openedFor {
		return
	}
	b.openedFor, b.openedAt = outage, at
	g.toOpen.add(at-g.outages.starts[outage-1], fine)
	if outage > g.lastDetected {
		g.lastDetected = outage
		g.outagesDetected++
	}
}

func (g *breakerGroup) closed(b *breaker, at time.Duration) {
	if outage, awaits := g.awaitsClose(b, at); awaits {
		b.closedAfter = outage
		g.toClose.add(at-g.outages.ends[outage-1], fine)
	}
}

// awaitsClose returns the last outage that has ended, and whether that outage is why the breaker is not closed.
// An open after the outage's end counts only if it was the breaker's first for that outage, as when timeouts delay it.
func (g *breakerGroup) awaitsClose(b *breaker, at time.Duration) (outage int, awaits bool) {
	outage = passed(g.outages.ends, at)
	if outage <= b.closedAfter || b.openedFor <= b.closedAfter {
		return outage, false
	}
	return outage, b.openSince <= g.outages.ends[outage-1] || b.openedFor == outage && b.openedAt == b.openSince
}

// stillOpen counts the breakers that had not closed after their outage when the run ended.
func (g *breakerGroup) stillOpen(end time.Duration) (count int64) {
	for _, b := range g.breakers {
		if _, awaits := g.awaitsClose(b, end); awaits && b.state != policies.Closed {
			count++
		}
	}
	return count
}
