package policies

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/review"
)

func withReplicas(count int) Facts {
	return Facts{Upstreams: []string{"primary"}, Replicas: func(string) int { return count }}
}

func TestABalanceAddsWaitsButNoAttempts(t *testing.T) {
	worst := mustParse(t, "[balance, bulkhead: {max_concurrent: 1, max_wait: 1s}, timeout: 2s]").Review(withReplicas(4))
	assert.Equal(t, Review{Attempts: 1, Wait: 6 * sec, HintedWait: 6 * sec}, worst)

	worst = mustParse(t, "[balance: {to: [a, b]}, by_upstream: {a: [timeout: 1s], b: [timeout: 3s]}]").Review(Facts{})
	assert.Equal(t, Review{Attempts: 1, Wait: 3 * sec, HintedWait: 3 * sec}, worst, "no call takes the default branch")

	assert.Equal(t, Forever, mustParse(t, "[balance, limiter: {rate: 1/s}, timeout: 2s]").Review(withReplicas(4)).Wait)
}

func TestWarningsUnderABalance(t *testing.T) {
	policy := mustParse(t, "[balance, breaker]")
	warnings := policy.Review(withReplicas(1)).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].String(), "balance: it has nothing to choose from")

	facts := withReplicas(100)
	facts.Clients, facts.Calls = 50, 10_000
	warnings = policy.Review(facts).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].String(), "needs 5 results, and each of its 5000 copies, one for each client and member, sees about 2 in the run")
	assert.Empty(t, mustParse(t, "[balance, breaker: {shared: true}]").Review(facts).Warnings)
}

// lingering retries twice, and waits once more after the last attempt.
type lingering struct{ unbuildable }

func (lingering) WorstCase() []review.Rule {
	second := review.Delays{float64(sec)}
	return []review.Rule{
		&review.Warn{Reason: "it lingers"},
		&review.Delay{Longest: float64(sec), LongestHinted: float64(5 * sec)},
		&review.Retry{MaxRetries: 2, Shortest: second, Longest: second, ShortestHinted: second, LongestHinted: second},
	}
}

func TestALayerOfAnotherPackageStatesItsWorstCase(t *testing.T) {
	assert.Equal(t,
		Review{Attempts: 3, Wait: 33 * sec, HintedWait: 37 * sec, Backoff: 3 * sec, Warnings: []Warning{{"unbuildable", "it lingers"}}},
		Policy{lingering{}, NewTimeout(10 * sec)}.Review(Facts{}))
}
