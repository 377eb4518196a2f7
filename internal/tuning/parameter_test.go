package tuning

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/policies"
)

func parameterOf(t *testing.T, vary string, coarse bool) parameter {
	return problemOf(t, blip+"policies: {p: [retry: {base_delay: 333ms}, limiter: {rate: 60/m}, breaker: {failure_rate: 50%}]}\ntune: {vary: {"+vary+"}}").parameters(coarse)[0]
}

func TestRangesBecomeRoundValues(t *testing.T) {
	for vary, want := range map[string]string{
		"retry.base_delay: 10ms..1s":          "10ms 30ms 50ms 200ms 500ms 1s",
		"retry.base_delay: 0..1s":             "0s 5ms 20ms 100ms 300ms 1s",
		"retry.max_retries: 0..4":             "0 1 2 3 4",
		"retry.multiplier: 1..2":              "1 1.2 1.4 1.6 1.8 2",
		"breaker.failure_rate: 10%..60%":      "10% 20% 30% 40% 50% 60%",
		"limiter.rate: [2/s, 30/m, 90/m]":     "30/m 90/m 2/s",
		"retry.base_delay: [1s, 0, 50ms]":     "0 50ms 1s",
		"retry.max_retries: [3, unlimited]":   "3 unlimited",
		"retry.jitter: [full, 75%..100%, 5%]": "full 75%..100% 5%",
	} {
		assert.Equal(t, want, strings.Join(parameterOf(t, vary, true).values, " "), vary)
	}
}

func TestAFineRangeIsOnALogScaleAndHoldsTheBaseline(t *testing.T) {
	param := parameterOf(t, "retry.base_delay: 10ms..10s", false)
	assert.Equal(t, "333ms", param.values[param.baselineIndex])
	for i := 1; i < len(param.numbers); i++ {
		assert.Less(t, param.numbers[i]/param.numbers[i-1], 1.26, param.values[i])
		assert.LessOrEqual(t, param.complexity(i), 5, param.values[i])
	}
	assert.Equal(t, []string{"333ms", "800ms"}, slicex.Map(param.near(slices.Index(param.values, "1.1s"))[:2], func(i int) string { return param.values[i] }))
}

func TestEveryPresetGetsRangesThatItAccepts(t *testing.T) {
	for _, preset := range policies.Presets() {
		block := tunespec.Tune{Vary: defaultRanges(system.Policy{Client: preset.Policy})}
		assert.NoError(t, block.CheckVary(system.Policy{Client: preset.Policy}), preset.Name)
	}
}

func TestDefaultRangesHoldThePresentValues(t *testing.T) {
	policy, err := policies.Parse("", []byte("[timeout: 40s, retry: {max_retries: 20}, limiter: {rate: 600/m, burst: 2}, timeout: 2s]"))
	require.NoError(t, err)
	text, err := defaultRanges(system.Policy{Client: policy}).MarshalJSON()
	require.NoError(t, err)
	assert.JSONEq(t, `{"timeout.2.total": "500ms..8s",
		"retry.max_retries": "0..20", "retry.base_delay": "10ms..10s", "retry.max_delay": "100ms..1m",
		"retry.jitter": ["none", "equal", "full", "decorrelated"], "limiter.rate": "150/m..2500/m", "limiter.burst": "1..20"}`, string(text))
}
