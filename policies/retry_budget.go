package policies

import (
	"cmp"
	"math"
	"sync/atomic"

	"github.com/drover/drover/internal/conf"
)

// Budget is a bucket of tokens, of which each retry spends one.
type Budget struct {
	// Ratio is the share of a token that is earned each time.
	Ratio Share `json:"ratio"`
	// Burst is the tokens at the start, and the most that are kept.
	Burst int `json:"burst"`
	// EarnedBy is successes or calls.
	EarnedBy Earner `json:"earned_by"`
	// TimeoutCost is the tokens that a retry after a timeout spends. Left out, it is 1.
	TimeoutCost *int `json:"timeout_cost,omitempty"`
	// Refund gives back what a retry spent if it succeeds, in place of what it would earn.
	Refund bool `json:"refund,omitempty"`
}

// Earner is what fills a [Budget].
type Earner string

// What may earn tokens.
const (
	EarnedBySuccesses Earner = "successes"
	EarnedByCalls     Earner = "calls"
)

// Choices lists the values that a file may give.
func (Earner) Choices() []string { return []string{"successes", "calls"} }

// SetDefaults makes b the budget that "budget: {}" stands for.
func (b *Budget) SetDefaults() { *b = Budget{Ratio: 0.1, Burst: 10, EarnedBy: EarnedBySuccesses} }

// Validate checks the settings. A nil budget is valid.
func (b *Budget) Validate() error {
	if b == nil {
		return nil
	}
	return cmp.Or(
		conf.Between("ratio", b.Ratio, 0, 1),
		conf.Between("burst", b.Burst, 1, 1_000_000_000),
		conf.Choose("earned_by", b.EarnedBy),
		conf.Between("timeout_cost", b.cost(TimedOut), 1, b.Burst),
	)
}

// cost is the tokens for a retry after the given failure.
func (b *Budget) cost(after Outcome) int {
	if after == TimedOut && b.TimeoutCost != nil {
		return *b.TimeoutCost
	}
	return 1
}

// token is counted in whole parts, so that ten tenths make exactly one.
const token = 1_000_000_000

// tokenStore is the state of a budget.
type tokenStore struct{ held, most atomic.Int64 }

func (b *Budget) newStore() *tokenStore {
	store := new(tokenStore)
	store.most.Store(int64(b.Burst) * token)
	store.held.Store(store.most.Load())
	return store
}

// Reconfigure implements [Reconfigurer]. Tokens over a lower burst are lost.
func (s *tokenStore) Reconfigure(layer Layer) bool {
	s.most.Store(int64(layer.(*Retry).Budget.Burst) * token)
	s.add(0)
	return true
}

// retryTokens is a budget with its state. Nil is no budget.
type retryTokens struct {
	*Budget
	*tokenStore
	income int64
}

func (b *Budget) newTokens(site *Site, shared bool) *retryTokens {
	return &retryTokens{Budget: b, tokenStore: State(site, shared, b.newStore), income: int64(math.Round(float64(b.Ratio) * token))}
}

func (t *retryTokens) earn(by Earner) {
	if t != nil && t.EarnedBy == by {
		t.add(t.income)
	}
}

// succeed records a success that came after the given failure, or after OK if it was a first attempt.
func (t *retryTokens) succeed(after Outcome) {
	if t != nil && t.Refund && after != OK {
		t.add(int64(t.cost(after)) * token)
	} else {
		t.earn(EarnedBySuccesses)
	}
}

func (t *retryTokens) spend(after Outcome) bool {
	return t == nil || t.add(-int64(t.cost(after))*token)
}

func (s *tokenStore) add(amount int64) bool {
	for {
		held := s.held.Load()
		after := min(s.most.Load(), held+amount)
		if after < 0 {
			return false
		}
		if after == held || s.held.CompareAndSwap(held, after) {
			return true
		}
	}
}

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
