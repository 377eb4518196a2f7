package metrics_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/reports/metrics"
)

func TestIntervals(t *testing.T) {
	for _, c := range []struct {
		metric    string
		pooled    metrics.Value
		each      []metrics.Value
		low, high float64
	}{
		{"attempts", 12, []metrics.Value{10, 12, 14}, 7.0317, 16.9683}, // t is 4.3027 for 2 degrees of freedom
		{"success_rate", 0.95, []metrics.Value{0.9, 1}, 0.3147, 1},
		{"p99", 1, []metrics.Value{0.5, metrics.NoData(), 1.5}, 0, 7.3531},
		{"herd", 0, make([]metrics.Value, 10), 0, 0.3085},
		{"herd", 1, []metrics.Value{1, 1, 1}, 0.2924, 1},
	} {
		interval, has := metrics.Lookup(metrics.Name(c.metric)).Interval(c.pooled, c.each)
		require.True(t, has, c.metric)
		assert.InDelta(t, c.low, float64(interval.Low), 1e-4, c.metric)
		assert.InDelta(t, c.high, float64(interval.High), 1e-4, c.metric)
	}
	_, has := metrics.Lookup("p99").Interval(1, []metrics.Value{1})
	assert.False(t, has, "one run")
	_, has = metrics.Lookup("max").Interval(2, []metrics.Value{1, 2})
	assert.False(t, has, "a maximum")
}
