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
