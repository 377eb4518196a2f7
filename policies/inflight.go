package policies

import (
	"cmp"
	"sync/atomic"

	"github.com/drover/drover/internal/conf"
)

// InFlight is a budget of retries at once, as Envoy has. A retry counts from the start
// of its wait until its answer, or until the first content of a stream.
type InFlight struct {
	// Ratio is the most retries, as a share of the attempts in flight.
	Ratio Share `json:"ratio"`
	// Min is the retries that are allowed however few attempts are in flight.
	Min int `json:"min"`
}

// SetDefaults makes b the budget that "in_flight: {}" stands for.
func (b *InFlight) SetDefaults() { *b = InFlight{Ratio: 0.2, Min: 3} }

// Validate checks the settings. A nil budget is valid.
func (b *InFlight) Validate() error {
	if b == nil {
		return nil
	}
	return cmp.Or(conf.Between("ratio", b.Ratio, 0, 1), conf.AtLeast("min", b.Min, 0))
}

// inFlightCounts is the state of an [InFlight].
type inFlightCounts struct{ attempts, retries atomic.Int64 }

// admit counts a retry if there is room for it.
func (c *inFlightCounts) admit(budget *InFlight) bool {
	// The attempt that has just failed is still in flight when its retry is decided.
	most := max(int64(float64(budget.Ratio)*float64(c.attempts.Load()+1)), int64(budget.Min))
	for {
		retries := c.retries.Load()
		if retries >= most {
			return false
		}
		if c.retries.CompareAndSwap(retries, retries+1) {
			return true
		}
	}
}

// release gives back the place of a retry that was admitted and then not made. Nil is no budget.
func (c *inFlightCounts) release() {
	if c != nil {
		c.retries.Add(-1)
	}
}

// do makes an attempt. If it is a retry, it gives back the place that was admitted.
func (c *inFlightCounts) do(next Handler, call *Call, isRetry bool) Result {
	c.attempts.Add(1)
	defer c.attempts.Add(-1)
	if !isRetry {
		return next.Do(call)
	}
	var released atomic.Bool
	releaseOnce := func() {
		if !released.Swap(true) {
			c.release()
		}
	}
	defer releaseOnce()
	outer := call.claim
	call.claim = func() bool {
		releaseOnce()
		return outer == nil || outer()
	}
	result := next.Do(call)
	call.claim = outer
	return result
}
