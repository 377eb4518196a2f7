package tuning

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Retries with no budget keep this upstream overloaded after a freeze of 5 s, whichever timeout they have.
const nearCapacity = `duration: 10s
load: {rate: 7/s, arrival: uniform}
upstreams: {primary: {latency: 100ms, capacity: {workers: 1, queue: 1000}, faults: {kind: freeze, from: 1s, until: 3s}}}
policies: {p: [retry: {max_retries: 3, base_delay: 10ms}, timeout: 1s]}
tune: {vary: {timeout.total: [1s, 2.5s]}, maximize: success_rate, require: success_rate >= 99%}`

func TestABudgetEndsACollapseThatTheBaselineHasToo(t *testing.T) {
	result := guarded(t, Options{Runs: 2}, filesOf(t, nearCapacity)...)
	assert.Equal(t, []string{"timeout.total", "retry.budget"}, result.Winner.Settings.Names())
	assert.NotContains(t, prose(t, result), "collapse under a freeze")
}

func TestTheHeadlineNamesACollapseThatRemains(t *testing.T) {
	ownBudget := strings.Replace(nearCapacity, "10ms}", "10ms, budget: {burst: 1000}}", 1)
	result := guarded(t, Options{Runs: 2}, filesOf(t, ownBudget)...)
	assert.Contains(t, prose(t, result), "Like the baseline, it still ends in a collapse under a freeze of 5s")
}
