package sim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

// figuresOf returns figures that any change of a draw would move.
func figuresOf(t *testing.T, layers ...string) (figures []float64) {
	t.Helper()
	metric := measureLayers(t, "duration: 10s\nload: {rate: 50/s, clients: 5}",
		"{latency: {mean: 20ms}, faults: [{status: 503, probability: 60%}]}", "["+strings.Join(layers, ", ")+"]")
	return append(figures, metric("succeeded"), metric("attempts"), metric("p50"), metric("p99"))
}

func TestALayerThatNeverActsChangesNoDraw(t *testing.T) {
	active := []string{
		"retry: {max_retries: 2, base_delay: 100ms}", "timeout: 1m", "retry: {max_retries: 1, base_delay: 10ms}",
		"breaker: {open_for: 200ms, open_jitter: full}", "throttle: {k: 1.5}",
	}
	want := figuresOf(t, active...)
	for _, idle := range []string{
		"timeout: 1h", "breaker: {failure_threshold: 100000, open_jitter: full}", "fallback: {to: [primary]}",
		"limiter: {rate: 100000/s}", "bulkhead: {max_concurrent: 100000}", "hedge: {after: 1h}", "by_class: {default: []}",
		"retry: {max_retries: 0}", "retry: {retry_on: [418]}", "throttle: {fail_on: [418]}",
		"timeout: 1h, retry: {base_delay: 2h, max_delay: 2h, jitter: equal}",
	} {
		for at := range len(active) + 1 {
			assert.Equal(t, want, figuresOf(t, slices.Insert(slices.Clone(active), at, idle)...), "%s at %d", idle, at)
		}
	}
}

func TestAPresetDrawsAsItsLayersWould(t *testing.T) {
	for _, preset := range policies.Presets() {
		layers, err := preset.Policy.MarshalJSON()
		require.NoError(t, err)
		assert.Equal(t, figuresOf(t, string(layers[1:len(layers)-1])), figuresOf(t, "preset: "+preset.Name), preset.Name)
	}
}

type detour struct{}

func (detour) Kind() string { return "detour" }

func (detour) Branches() []policies.Branch {
	return []policies.Branch{{Target: policies.Target{Upstream: "primery"}}}
}

func (detour) Build(site *policies.Site) policies.Handler { return site.Branches()[0] }

func TestALayerThatSendsToAnUnknownUpstreamIsAnError(t *testing.T) {
	var options scenarios.Options
	options.AddPolicy("mine", policies.Policy{detour{}})
	_, err := scenarios.Parse("layers.yaml", []byte(tenCallsASecond+"\nupstreams: {primary: {}}\npolicies: {p: []}"), options)
	require.ErrorContains(t, err, `a layer sends to the upstream "primery", which does not exist`)
}
