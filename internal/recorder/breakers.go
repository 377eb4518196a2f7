package recorder

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// What a BreakerReport lists in full. The metrics and the timeline count everything.
const (
	maxBreakersListed = 1000
	maxChangesListed  = 5000
)

type breaker struct {
	metrics.BreakerHealth
	group       *breakerGroup
	state       policies.BreakerState
	openSince   time.Duration
	openedFor   int // the last outage that it opened for, counted from 1
	openedAt    time.Duration
	closedAfter int // the last outage that it closed after, counted from 1
}

// breakers follows every breaker of a fleet by its events.
type breakers struct {
	plan     *Plan
	timeline *timeline // nil unless the plan is detailed

	byInstance   map[uint64]*breaker
	all          []*breaker
	groups       []*breakerGroup
	anywhere     *outages
	inState      map[policies.BreakerState]int
	changes      int
	changesUntil time.Duration
}

func (bs *breakers) observe(service string, event policies.Event) {
	switch {
	case event.Kind == policies.BreakerAdded:
		bs.find(service, event)
	case event.Kind == policies.BreakerChanged:
		bs.change(bs.find(service, event), event.At, event.State)
	case event.Kind == policies.Refused && event.Outcome == policies.BreakerOpen:
		// A layer that ejects hosts refuses with this outcome too, and is no breaker.
		if b := bs.byInstance[event.Instance]; b != nil {
			b.Refused++
		}
	}
}

func (bs *breakers) find(service string, event policies.Event) *breaker {
	if b := bs.byInstance[event.Instance]; b != nil {
		return b
	}
	if bs.byInstance == nil {
		bs.byInstance, bs.inState = map[uint64]*breaker{}, map[policies.BreakerState]int{}
		bs.anywhere = newOutages(bs.plan.Outages, None)
	}
	b := &breaker{state: policies.Closed, group: bs.groupOf(event.Upstream, event.Replica)}
	b.Service, b.Client, b.Upstream, b.Replica = service, event.Client, event.Upstream, event.Replica
	b.group.breakers = append(b.group.breakers, b)
	bs.byInstance[event.Instance], bs.all = b, append(bs.all, b)
	if bs.timeline != nil {
		bs.timeline.hasBreakers = true
	}
	return b
}

// groupOf keeps the replicas apart, since an outage of one should open only the breakers in front of it.
func (bs *breakers) groupOf(name string, replica int) *breakerGroup {
	group := &breakerGroup{upstream: bs.plan.UpstreamIndex(name), replica: replica}
	for _, other := range bs.groups {
		if other.upstream == group.upstream && other.replica == replica {
			return other
		} else if other.upstream == group.upstream {
			group.outages = other.outages
		}
	}
	if group.outages == nil {
		group.outages = newOutages(bs.plan.outagesFeltAt(group.upstream), group.upstream)
	}
	bs.groups = append(bs.groups, group)
	return group
}

func (bs *breakers) change(b *breaker, at time.Duration, to policies.BreakerState) {
	from := b.state
	b.state = to
	if from == policies.Closed {
		b.openSince = at
	}
	switch to {
	case policies.Open:
		b.Opens++
		b.group.opened(b, at, bs.anywhere.contains(at))
	case policies.Closed:
		b.TimeOpen += (at - b.openSince).Seconds()
		b.group.closed(b, at)
	}
	if bs.timeline == nil {
		return
	}
	bs.inState[from]--
	bs.inState[to]++
	bs.timeline.set(&bs.timeline.open, at, bs.inState[policies.Open])
	bs.timeline.set(&bs.timeline.halfOpen, at, bs.inState[policies.HalfOpen])
	bs.changes++
	if bs.changes <= maxChangesListed {
		b.Changes = append(b.Changes, metrics.BreakerChange{At: at.Round(time.Microsecond).Seconds(), State: to})
	} else if bs.changesUntil == 0 {
		bs.changesUntil = max(at, time.Microsecond)
	}
}

// fill sets the breaker metrics of one upstream, or of all for None.
func (bs *breakers) fill(values metrics.Values, upstream int, end time.Duration) {
	var opens, falseOpens, shouldOpen, shouldClose int64
	var toOpen, toClose metrics.Histogram
	for _, g := range bs.groups {
		if upstream != None && g.upstream != upstream {
			continue
		}
		opens, falseOpens = opens+g.opens, falseOpens+g.falseOpens
		toOpen, toClose = toOpen.Merge(g.toOpen.histogram()), toClose.Merge(g.toClose.histogram())
		shouldOpen += g.outagesDetected * int64(len(g.breakers))
		shouldClose += g.stillOpen(end)
	}
	values[metrics.BreakerOpens], values[metrics.FalseOpens] = metrics.Value(opens), metrics.Value(falseOpens)
	// Breakers that never got there rank last, so a median that falls on one is no data.
	values[metrics.TimeToOpen] = toOpen.PercentileAmong(0.5, shouldOpen)
	values[metrics.TimeToClose] = toClose.PercentileAmong(0.5, toClose.Total()+shouldClose)
}

func (bs *breakers) health(end time.Duration) *metrics.BreakerReport {
	if len(bs.all) == 0 {
		return nil
	}
	slices.SortStableFunc(bs.all, func(a, b *breaker) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Client, b.Client))
	})
	report := &metrics.BreakerReport{Count: len(bs.all), ChangesUntil: bs.changesUntil.Seconds()}
	for _, b := range bs.all[:min(len(bs.all), maxBreakersListed)] {
		if b.state != policies.Closed {
			b.TimeOpen += max(0, end-b.openSince).Seconds()
		}
		report.Each = append(report.Each, b.BreakerHealth)
	}
	return report
}
