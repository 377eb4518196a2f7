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
}

// Earner is what fills a [Budget].
type Earner string

// What may earn tokens.
const (
	EarnedBySuccesses Earner = "successes"
	EarnedByCalls     Earner = "calls"
)

// Choices implements conf.Chooser.
func (Earner) Choices() []string { return []string{"successes", "calls"} }

// SetDefaults implements conf.Defaulter.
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
	)
}

// token is counted in whole parts, so that ten tenths make exactly one.
const token = 1_000_000_000

// retryTokens is the state of a budget. Nil is no budget.
type retryTokens struct {
	earner       Earner
	income, most int64
	held         atomic.Int64
}

func (b *Budget) newTokens() *retryTokens {
	tokens := &retryTokens{earner: b.EarnedBy, income: int64(math.Round(float64(b.Ratio) * token)), most: int64(b.Burst) * token}
	tokens.held.Store(tokens.most)
	return tokens
}

func (t *retryTokens) earn(by Earner) {
	if t != nil && t.earner == by {
		t.add(t.income)
	}
}

func (t *retryTokens) spend() bool { return t == nil || t.add(-token) }

func (t *retryTokens) add(amount int64) bool {
	for {
		held := t.held.Load()
		after := min(t.most, held+amount)
		if after < 0 {
			return false
		}
		if after == held || t.held.CompareAndSwap(held, after) {
			return true
		}
	}
}
