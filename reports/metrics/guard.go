package metrics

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

// guard times how the breakers in front of one upstream follow its outages.
type guard struct {
	upstream int
	outages  *outages
	breakers []*breaker

	opens, falseOpens int64
	toOpen, toClose   stopwatch
	outagesAnswered   int64 // those for which any breaker opened
	lastAnswered      int
}

func (g *guard) opened(b *breaker, at time.Duration, duringOutage bool) {
	g.opens++
	if !duringOutage {
		g.falseOpens++
	}
	outage := passed(g.outages.starts, at)
	if outage <= b.answered {
		return
	}
	b.answered, b.answeredAt = outage, at
	g.toOpen.add(at-g.outages.starts[outage-1], fine)
	if outage > g.lastAnswered {
		g.lastAnswered = outage
		g.outagesAnswered++
	}
}

func (g *guard) closed(b *breaker, at time.Duration) {
	if outage, owed := g.owedClose(b, at); owed {
		b.released = outage
		g.toClose.add(at-g.outages.ends[outage-1], fine)
	}
}

// owedClose gives the last outage to have ended, and whether the breaker's present spell of not being closed
// is due to it. A spell that began after the end is so only if it was the breaker's first answer, as when timeouts delay it.
func (g *guard) owedClose(b *breaker, at time.Duration) (outage int, owed bool) {
	if outage = passed(g.outages.ends, at); outage <= b.released || b.answered <= b.released {
		return outage, false
	}
	return outage, b.openSince <= g.outages.ends[outage-1] || b.answered == outage && b.answeredAt == b.openSince
}

// stillOpen counts the breakers that had not closed after their outage when the run ended.
func (g *guard) stillOpen(end time.Duration) (count int64) {
	for _, b := range g.breakers {
		if _, owed := g.owedClose(b, end); owed && b.state != policies.Closed {
			count++
		}
	}
	return count
}
