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
	b.answered = outage
	g.toOpen.add(at-g.outages.starts[outage-1], fine)
	if outage > g.lastAnswered {
		g.lastAnswered = outage
		g.outagesAnswered++
	}
}

func (g *guard) closed(b *breaker, at time.Duration) {
	if outage := passed(g.outages.ends, at); outage > b.released && b.answered > b.released {
		b.released = outage
		if end := g.outages.ends[outage-1]; b.openSince <= end || b.answered >= outage {
			g.toClose.add(at-end, fine)
		}
	}
}

// stillOpen counts the breakers that had not closed after their outage when the run ended.
func (g *guard) stillOpen(end time.Duration) (count int64) {
	for _, b := range g.breakers {
		if b.state != policies.Closed && b.answered > b.released && passed(g.outages.ends, end) > b.released {
			count++
		}
	}
	return count
}
