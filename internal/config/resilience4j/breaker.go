package resilience4j

import (
	"math"
	"sync"
	"time"

	"github.com/drover/drover/policies"
)

// breaker is resilience4j's CircuitBreaker. Unlike [policies.Breaker], it counts a failure that it does not
// record as a success, has a separate rate for slow calls, and judges a fixed batch of probes by the same rates.
type breaker struct {
	Window        int               `json:"window"`
	TimeBased     bool              `json:"window_in_seconds,omitempty"`
	MinCalls      int               `json:"min_calls"`
	FailureRate   float64           `json:"failure_percent"`
	SlowRate      float64           `json:"slow_percent"`
	SlowCall      policies.Duration `json:"slow_call"`
	OpenFor       interval          `json:"open_for"`
	Automatic     bool              `json:"automatic_half_open,omitempty"`
	Probes        int               `json:"probes"`
	HalfOpenFor   policies.Duration `json:"half_open_for,omitempty"`
	ClosesAfterIt bool              `json:"closes_after_half_open,omitempty"`
	Record        policies.Matches  `json:"record"`
	Ignore        policies.Matches  `json:"ignore,omitempty"`
}

// Kind implements [policies.Layer].
func (*breaker) Kind() string { return "circuitbreaker" }

// Build implements [policies.Layer].
func (b *breaker) Build(site *policies.Site) policies.Handler {
	c := policies.State(site, false, func() *circuit {
		site.Emit(policies.Event{Kind: policies.BreakerAdded, State: policies.Closed})
		return &circuit{breaker: b, state: policies.Closed, until: policies.Forever}
	})
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		permitted := false
		c.update(call, site, func(time.Duration) {
			permitted = c.state == policies.Closed || c.state == policies.HalfOpen && c.permits > 0
			if permitted {
				c.permits--
			}
		}, true)
		if !permitted {
			return site.Refuse(call, policies.BreakerOpen)
		}
		began := call.Now()
		result := next.Do(call)
		c.update(call, site, func(now time.Duration) { c.record(call, site, result, now, now-began) }, false)
		return result
	})
}

// circuit is the state of one breaker. It has no timers: the next call finds what they would have done.
type circuit struct {
	*breaker

	mu       sync.Mutex
	state    policies.BreakerState
	until    time.Duration // when the state ends by itself
	openings int           // since it was last closed
	permits  int           // the probes that may still start
	window   window
	changes  []policies.Event // to be emitted once the lock is free
}

// update runs change under the lock. Without the automatic transition, only an arriving call ends the open state.
func (c *circuit) update(call *policies.Call, site *policies.Site, change func(now time.Duration), arriving bool) {
	c.mu.Lock()
	now := call.Now()
	for now >= c.until && (c.state != policies.Open || c.Automatic || arriving) {
		switch {
		case c.state == policies.Open && c.Automatic:
			c.changeTo(policies.HalfOpen, c.until, policies.Forever)
		case c.state == policies.Open:
			c.changeTo(policies.HalfOpen, now, policies.Forever)
		case c.ClosesAfterIt:
			c.changeTo(policies.Closed, c.until, policies.Forever)
		default:
			c.open(call, site, c.until)
		}
	}
	change(now)
	changes := c.changes
	c.changes = nil
	c.mu.Unlock()
	for _, event := range changes {
		site.EmitFor(call, event)
	}
}

func (c *circuit) changeTo(state policies.BreakerState, at, length time.Duration) {
	event := policies.Event{Kind: policies.BreakerChanged, At: at, State: state}
	switch {
	case state == policies.Open:
		event.Delay = length
	case state == policies.Closed:
		c.openings = 0
	case c.HalfOpenFor > 0:
		length = c.HalfOpenFor.Std()
	}
	c.state, c.until, c.permits, c.window = state, at+length, c.Probes, window{}
	c.changes = append(c.changes, event)
}

func (c *circuit) open(call *policies.Call, site *policies.Site, at time.Duration) {
	length := float64(c.OpenFor.Wait)
	if c.OpenFor.Exponential {
		length = min(length*math.Pow(c.OpenFor.Multiplier, float64(c.openings)), float64(c.OpenFor.limit()))
	}
	if c.OpenFor.Randomized {
		length *= 1 + c.OpenFor.Factor*(2*call.Random(site)-1)
	}
	c.openings++
	c.changeTo(policies.Open, at, max(time.Millisecond, time.Duration(length)))
}

// record counts a result in the present state, whichever state let the call through.
func (c *circuit) record(call *policies.Call, site *policies.Site, result policies.Result, now, took time.Duration) {
	if c.state == policies.Open {
		return
	}
	answered := result.Outcome == policies.OK || result.Outcome == policies.Degraded
	if c.Ignore.Has(result) || !answered && !everything.Has(result) {
		c.permits++
		return
	}
	size, least, position := c.Window, c.MinCalls, c.window.added
	switch {
	case c.state == policies.HalfOpen:
		size, least = c.Probes, min(least, c.Probes)
	case c.TimeBased:
		position = int64(now / time.Second)
	default:
		least = min(least, size)
	}
	total := c.window.add(position, size, tally{calls: 1, failed: one(c.Record.Has(result)), slow: one(took > c.SlowCall.Std())})
	switch calls := float64(total.calls); {
	case total.calls < int64(least):
	case 100*float64(total.failed)/calls >= c.FailureRate || 100*float64(total.slow)/calls >= c.SlowRate:
		c.open(call, site, now)
	case c.state == policies.HalfOpen:
		c.changeTo(policies.Closed, now, policies.Forever)
	}
}

func one(yes bool) int64 {
	if yes {
		return 1
	}
	return 0
}

type tally struct{ calls, failed, slow int64 }

func (t *tally) add(other tally, times int64) {
	t.calls, t.failed, t.slow = t.calls+times*other.calls, t.failed+times*other.failed, t.slow+times*other.slow
}

// window holds the results of the latest positions, each of which is one call or one second.
type window struct {
	buckets []bucket
	total   tally
	added   int64
}

type bucket struct {
	position int64
	tally
}

func (w *window) add(position int64, size int, result tally) tally {
	for len(w.buckets) > 0 && w.buckets[0].position <= position-int64(size) {
		w.total.add(w.buckets[0].tally, -1)
		w.buckets = w.buckets[1:]
	}
	if len(w.buckets) == 0 || w.buckets[len(w.buckets)-1].position != position {
		w.buckets = append(w.buckets, bucket{position: position})
	}
	w.buckets[len(w.buckets)-1].add(result, 1)
	w.total.add(result, 1)
	w.added++
	return w.total
}
