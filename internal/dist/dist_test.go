package dist

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/units"
)

func read[T ~int64](text string) (d Of[T], err error) {
	node, err := conf.Parse("d.yaml", []byte(text))
	if err == nil {
		err = conf.Bind(node, &d)
	}
	return d, err
}

func sorted[T ~int64](d Of[T]) []float64 {
	values := make([]float64, 100_000)
	for i := range values {
		values[i] = float64(d.Sample(draw.Seed(1).With(uint64(i))))
	}
	slices.Sort(values)
	return values
}

func TestDelaysFollowTheirShape(t *testing.T) {
	for text, want := range map[string]struct{ p50, p99, mean float64 }{ // milliseconds
		"80ms":                        {80, 80, 80},
		"{p50: 80ms, p99: 400ms}":     {80, 400, 101.6},
		"{p50: 80ms, p95: 249.6ms}":   {80, 400, 101.6},
		"{p90: 194.2ms, p99: 400ms}":  {80, 400, 101.7},
		"{mean: 100ms}":               {69.3, 460.5, 100},
		"{mean: 100ms, stddev: 10ms}": {100, 123.3, 100},
		"{min: 100ms, max: 200ms}":    {150, 199, 150},
	} {
		delay, err := read[units.Duration](text)
		require.NoError(t, err)
		values := sorted(delay)
		assert.InEpsilon(t, want.p50*1e6, stat.Quantile(0.5, stat.Empirical, values, nil), 0.02, text)
		assert.InEpsilon(t, want.p99*1e6, stat.Quantile(0.99, stat.Empirical, values, nil), 0.03, text)
		assert.InEpsilon(t, want.mean*1e6, stat.Mean(values, nil), 0.02, text)
		assert.InEpsilon(t, want.mean*1e6, delay.Mean(), 0.001, text)

		written, err := json.Marshal(delay)
		require.NoError(t, err)
		again, err := read[units.Duration](string(written))
		require.NoError(t, err)
		assert.Equal(t, delay, again)
	}
}

func TestSamplesStayInRange(t *testing.T) {
	for text, want := range map[string][2]float64{
		"{min: 3, max: 5}":        {3, 5},
		"{mean: 1, stddev: 1e15}": {0, float64(units.MaxDuration)},
	} {
		count, err := read[int64](text)
		require.NoError(t, err)
		values := sorted(count)
		assert.Equal(t, want, [2]float64{values[0], values[len(values)-1]}, text)
	}
	assert.True(t, new(Count).IsZero())
	assert.False(t, new(Fixed[int64](1)).IsZero())
}

func TestBadShapesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"-1": "0 or more", "{mean: -1}": "negative", "{p50: 0, p99: 1}": "above 0", "{p50: 2, p99: 1}": "swap them",
		"{min: 2, max: 1}": "swap them", "{p50: 1}": "make no distribution", "{mean: 1, max: 2}": "make no distribution", "{p50: 1, p95: 2, p99: 3}": "make no distribution", "{p90: 2, p95: 1}": "below p90", "{p75: 1}": "unknown key",
	} {
		_, err := read[int64](text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestATableDrawsWhatItsDistributionDoes(t *testing.T) {
	for _, text := range []string{"20ms", "{p50: 20ms, p99: 2s}", "{mean: 20ms}", "{mean: 20ms, stddev: 30ms}", "{min: 0, max: 40ms}"} {
		delay, err := read[units.Duration](text)
		require.NoError(t, err)
		table := delay.Table()
		var sum, sumOfTable, worst float64
		for i := range uint64(100_000) {
			key := draw.Seed(1).With(i)
			exact, near := float64(delay.Sample(key)), float64(table.Sample(key))
			sum, sumOfTable, worst = sum+exact, sumOfTable+near, max(worst, math.Abs(near-exact)/max(exact, delay.Mean()))
		}
		assert.Less(t, worst, 0.002, text)
		assert.InEpsilon(t, sum, sumOfTable, 1e-4, text)
	}
}
