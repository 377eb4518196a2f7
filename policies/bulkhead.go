package policies

import (
	"cmp"
	"math"
	"time"

	"github.com/drover/drover/internal/conf"
)

// Bulkhead bounds the calls that are under it at once, as a pool of workers does.
type Bulkhead struct {
	// MaxConcurrent is the most calls under it at once.
	MaxConcurrent int `json:"max_concurrent"`
	// Queue is the most calls that may wait for a slot. Left out, it is 0, or unlimited if max_wait is set.
	Queue *int `json:"queue,omitempty"`
	// MaxWait bounds the wait for a slot. Left out, a call waits as long as the timeouts allow.
	MaxWait *Duration `json:"max_wait,omitempty"`
	// Shared gives the whole fleet one pool.
	Shared bool `json:"shared,omitempty"`
}

// NewBulkhead returns a bulkhead with the given number of slots and no queue.
func NewBulkhead(maxConcurrent int) *Bulkhead { return &Bulkhead{MaxConcurrent: maxConcurrent} }

// Kind implements [Layer].
func (*Bulkhead) Kind() string { return "bulkhead" }

// Validate checks the settings.
func (b *Bulkhead) Validate() error {
	if b.MaxConcurrent < 1 {
		return conf.Problem("max_concurrent", "must be set, to 1 or more")
	}
	return cmp.Or(atLeastIfSet("queue", b.Queue, 0), atLeastIfSet("max_wait", b.MaxWait, 0))
}

func (b *Bulkhead) capacity() int {
	switch {
	case b.Queue != nil:
		return *b.Queue
	case b.MaxWait != nil:
		return math.MaxInt
	}
	return 0
}

// Build implements [Layer].
func (b *Bulkhead) Build(site *Site) Handler {
	slots := State(site, b.Shared, func() *pool {
		p := new(pool)
		p.resource = p
		p.Reconfigure(b)
		return p
	})
	next := site.Next()
	return HandlerFunc(func(call *Call) Result {
		taken, _ := slots.enter(call, demand{requests: 1})
		if taken.requests == 0 {
			return reject(site, call, BulkheadFull)
		}
		defer slots.update(call, func(time.Duration) { slots.inUse-- })
		return next.Do(call)
	})
}

// reject ends a call that was not admitted by a [waitQueue].
func reject(site *Site, call *Call, outcome Outcome) Result {
	if call.Cancelled() {
		return Result{Outcome: Cancelled}
	}
	return site.Refuse(call, outcome)
}

type pool struct {
	waitQueue
	size, inUse int
}

// Reconfigure implements [Reconfigurer]. Under a lower limit, no call enters until enough have left.
func (p *pool) Reconfigure(layer Layer) bool {
	b := layer.(*Bulkhead)
	p.reconfigure(func(time.Duration) {
		p.size, p.maxWait, p.capacity = b.MaxConcurrent, orForever(b.MaxWait), b.capacity()
	})
	return true
}

func (p *pool) delay(time.Duration, demand) (delay, soonest time.Duration) {
	if p.inUse < p.size {
		return 0, 0
	}
	return Forever, 0
}

func (p *pool) take(_ time.Duration, need demand) demand {
	p.inUse++
	return need
}
