package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover/drover/policies"
)

// What a BreakerReport lists in full. The metrics and the timeline count everything.
const (
	maxBreakersListed = 1000
	maxChangesListed  = 5000
)

// BreakerReport is the health of a fleet's breakers in one run.
type BreakerReport struct {
	Count int `json:"count"`
	// Each lists them by client, up to a thousand.
	Each []BreakerHealth `json:"each"`
	// ChangesUntil is when the list of changes became too long to go on with, in seconds; 0 if it is whole.
	ChangesUntil float64 `json:"changes_until,omitempty"`
}

// BreakerHealth is what one breaker did.
type BreakerHealth struct {
	Client   int             `json:"client"` // policies.EveryClient if it is shared
	Upstream string          `json:"upstream"`
	Opens    int64           `json:"opens"`
	TimeOpen float64         `json:"time_open"` // seconds in which it was not closed
	Refused  int64           `json:"refused"`
	Changes  []BreakerChange `json:"changes,omitempty"`
}

// BreakerChange is a breaker entering a state.
type BreakerChange struct {
	At    float64               `json:"at"`
	State policies.BreakerState `json:"state"`
}

type breaker struct {
	BreakerHealth
	guard      *guard
	state      policies.BreakerState
	openSince  time.Duration
	answered   int // the last outage that it opened for, counted from 1
	answeredAt time.Duration
	released   int // the last outage that it closed after, counted from 1
}

// breakers follows every breaker of a fleet by its events.
type breakers struct {
	plan     *Plan
	timeline *timeline // nil unless the plan is detailed

	byInstance   map[uint64]*breaker
	all          []*breaker
	guards       []*guard
	anywhere     *outages
	inState      map[policies.BreakerState]int
	changes      int
	changesUntil time.Duration
}

func (bs *breakers) observe(event policies.Event) {
	switch {
	case event.Kind == policies.BreakerAdded:
		bs.find(event)
	case event.Kind == policies.BreakerChanged:
		bs.change(bs.find(event), event.At, event.State)
	case event.Kind == policies.Refused && event.Outcome == policies.BreakerOpen:
		bs.find(event).Refused++
	}
}

func (bs *breakers) find(event policies.Event) *breaker {
	if b := bs.byInstance[event.Instance]; b != nil {
		return b
	}
	if bs.byInstance == nil {
		bs.byInstance, bs.inState = map[uint64]*breaker{}, map[policies.BreakerState]int{}
		bs.anywhere = newOutages(bs.plan.Outages, None)
	}
	b := &breaker{state: policies.Closed, guard: bs.guardOf(event.Upstream)}
	b.Client, b.Upstream = event.Client, event.Upstream
	b.guard.breakers = append(b.guard.breakers, b)
	bs.byInstance[event.Instance], bs.all = b, append(bs.all, b)
	if bs.timeline != nil {
		bs.timeline.hasBreakers = true
	}
	return b
}

func (bs *breakers) guardOf(name string) *guard {
	upstream := bs.plan.UpstreamIndex(name)
	i := slices.IndexFunc(bs.guards, func(g *guard) bool { return g.upstream == upstream })
	if i < 0 {
		i, bs.guards = len(bs.guards), append(bs.guards, &guard{upstream: upstream, outages: newOutages(bs.plan.Outages, upstream)})
	}
	return bs.guards[i]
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
		b.guard.opened(b, at, bs.anywhere.contains(at))
	case policies.Closed:
		b.TimeOpen += (at - b.openSince).Seconds()
		b.guard.closed(b, at)
	}
	if bs.timeline == nil {
		return
	}
	bs.inState[from]--
	bs.inState[to]++
	bs.timeline.set(&bs.timeline.open, at, bs.inState[policies.Open])
	bs.timeline.set(&bs.timeline.halfOpen, at, bs.inState[policies.HalfOpen])
	if bs.changes++; bs.changes <= maxChangesListed {
		b.Changes = append(b.Changes, BreakerChange{At: at.Round(time.Microsecond).Seconds(), State: to})
	} else if bs.changesUntil == 0 {
		bs.changesUntil = max(at, time.Microsecond)
	}
}

// fill sets the breaker metrics of one upstream, or of all for None.
func (bs *breakers) fill(values Values, upstream int, end time.Duration) {
	var opens, falseOpens, shouldOpen, shouldClose int64
	var toOpen, toClose Histogram
	for _, g := range bs.guards {
		if upstream != None && g.upstream != upstream {
			continue
		}
		opens, falseOpens = opens+g.opens, falseOpens+g.falseOpens
		toOpen, toClose = toOpen.Merge(g.toOpen.histogram()), toClose.Merge(g.toClose.histogram())
		shouldOpen += g.outagesAnswered * int64(len(g.breakers))
		shouldClose += g.stillOpen(end)
	}
	values[BreakerOpens], values[FalseOpens] = Value(opens), Value(falseOpens)
	// Breakers that never got there rank last, so a median that falls on one is no data.
	values[TimeToOpen] = toOpen.nth(nearestRank(0.5, shouldOpen))
	values[TimeToClose] = toClose.nth(nearestRank(0.5, toClose.Total()+shouldClose))
}

func (bs *breakers) health(end time.Duration) *BreakerReport {
	if len(bs.all) == 0 {
		return nil
	}
	slices.SortStableFunc(bs.all, func(a, b *breaker) int { return cmp.Compare(a.Client, b.Client) })
	report := &BreakerReport{Count: len(bs.all), ChangesUntil: bs.changesUntil.Seconds()}
	for _, b := range bs.all[:min(len(bs.all), maxBreakersListed)] {
		if b.state != policies.Closed {
			b.TimeOpen += max(0, end-b.openSince).Seconds()
		}
		report.Each = append(report.Each, b.BreakerHealth)
	}
	return report
}
