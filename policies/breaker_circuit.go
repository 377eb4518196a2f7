package policies

import (
	"sync"
	"sync/atomic"
	"time"
)

// circuit is the state of one [Breaker]. It has no timer: the first call after
// the open period finds that it is over.
type circuit struct {
	// status is the generation and the flags below, for reading without the lock.
	status atomic.Uint64

	mu         sync.Mutex
	settings   *Breaker
	state      BreakerState
	generation uint64 // changes with the state, so that results from before are dropped
	failures   int    // closed: in a row; half open: in all
	successes  int
	recent     slidingWindow // nil without a failure rate
	until      time.Duration // open: when it ends; half open: when the probes' slots expire
	probes     int
	round      uint64 // changes when all slots are freed at once
}

const (
	closedFlag = 1 << iota
	idleFlag   // closed, and a success would change nothing
	flagBits   = iota
)

// permit is a circuit's answer to a call.
type permit struct {
	state             BreakerState
	generation, round uint64
}

func newCircuit(settings *Breaker) *circuit {
	c := &circuit{settings: settings}
	c.changeTo(Closed, 0)
	return c
}

// Reconfigure implements [Reconfigurer]. An open period keeps its end, and a window of another size starts empty.
func (c *circuit) Reconfigure(layer Layer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.settings
	c.settings = layer.(*Breaker)
	if c.recent == nil || c.settings.FailureRate == nil || before.window() != c.settings.window() {
		c.clearWindow()
	}
	c.publish()
	return true
}

func (c *circuit) clearWindow() {
	c.recent = nil
	if c.state == Closed && c.settings.FailureRate != nil {
		c.recent = c.settings.window().newSlidingWindow()
	}
}

func (c *circuit) closedIn() (generation uint64, closed bool) {
	status := c.status.Load()
	return status >> flagBits, status&closedFlag != 0
}

func (c *circuit) isIdle() bool { return c.status.Load()&idleFlag != 0 }

func (c *circuit) publish() {
	status := c.generation << flagBits
	if c.state == Closed {
		status |= closedFlag
		if c.failures == 0 && c.recent == nil {
			status |= idleFlag
		}
	}
	if status != c.status.Load() {
		c.status.Store(status)
	}
}

func (c *circuit) changeTo(state BreakerState, at time.Duration) *Event {
	c.state, c.failures, c.successes = state, 0, 0
	c.generation++
	c.freeSlots()
	c.clearWindow()
	c.publish()
	return &Event{Kind: BreakerChanged, At: at, State: state}
}

func (c *circuit) freeSlots() {
	c.probes = 0
	c.round++
}

// admit answers Open to refuse the call, and HalfOpen to make it a probe, which must be released.
func (c *circuit) admit(call *Call, probeTimeout time.Duration) (_ permit, change *Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := call.Now()
	if c.state == Open && now >= c.until {
		change = c.changeTo(HalfOpen, c.until)
	}
	if c.state == HalfOpen {
		if now > c.until {
			c.freeSlots()
		}
		if c.probes >= c.settings.HalfOpenMaxCalls {
			return permit{state: Open}, change
		}
		expires := call.Deadline
		if expires == Forever {
			expires = now + probeTimeout
		}
		c.probes, c.until = c.probes+1, max(c.until, expires)
	}
	return permit{c.state, c.generation, c.round}, change
}

func (c *circuit) release(probe permit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if probe.round == c.round {
		c.probes--
	}
}

// record counts a result, and returns the change of state that it caused, if any.
func (c *circuit) record(call *Call, site *Site, generation uint64, failed bool) *Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	if generation != c.generation {
		return nil
	}
	switch {
	case failed:
		c.failures++
	case c.state == Closed:
		c.failures = 0
	default:
		c.successes++
	}
	switch {
	case c.state == Closed && c.trips(call, failed), c.state == HalfOpen && c.failures >= c.settings.ReopenThreshold:
		change := c.changeTo(Open, call.Now())
		change.Delay = c.settings.OpenJitter.scale(float64(c.settings.OpenFor), float64(Forever), call.Random(site))
		c.until = change.At + change.Delay
		return change
	case c.successes >= c.settings.SuccessThreshold:
		return c.changeTo(Closed, call.Now())
	}
	c.publish()
	return nil
}

func (c *circuit) trips(call *Call, failed bool) bool {
	reached := failed && c.settings.threshold() > 0 && c.failures >= c.settings.threshold()
	if reached || c.recent == nil {
		return reached
	}
	var now time.Duration
	if c.settings.window().Length > 0 {
		now = call.Now()
	}
	c.recent.add(now, failed)
	total := c.recent.total(now)
	return total.calls >= int64(c.settings.minCalls()) && Share(float64(total.failures)/float64(total.calls)) >= *c.settings.FailureRate
}
