package draw

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"
)

const samples = 100_000

func drawn(key Key, value func(Key) float64) []float64 {
	values := make([]float64, samples)
	for i := range values {
		values[i] = value(key.With(uint64(i)))
	}
	return values
}

// A seed that was saved must replay the same run in a later version.
func TestKeysAreSplitMix64(t *testing.T) {
	assert.Equal(t, []Key{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4}, []Key{Seed(0), Seed(1)})
}

func TestDifferentPathsGiveDifferentKeys(t *testing.T) {
	root := Seed(1)
	seen := map[Key]bool{}
	for _, key := range []Key{
		root, root.With(0), root.With(1).With(2), root.With(2).With(1), root.With('a'),
		root.Named(""), root.Named("a"), root.Named("ab"), root.Named("a").Named("b"), Seed(2).Named("a"),
	} {
		assert.False(t, seen[key])
		seen[key] = true
	}
}

func TestDrawsHaveTheirMoments(t *testing.T) {
	for name, c := range map[string]struct {
		value        func(Key) float64
		mean, stddev float64
	}{"uniform": {Key.Uniform, 0.5, math.Sqrt(1.0 / 12)}, "exponential": {Key.Exponential, 1, 1}, "normal": {Key.Normal, 0, 1}} {
		mean, stddev := stat.MeanStdDev(drawn(Seed(1), c.value), nil)
		assert.InDelta(t, c.mean, mean, 4*c.stddev/math.Sqrt(samples), name)
		assert.InEpsilon(t, c.stddev, stddev, 0.02, name)
		for _, extreme := range []Key{0, math.MaxUint64} {
			assert.Less(t, math.Abs(c.value(extreme)), 40.0, name)
		}
	}
	assert.Positive(t, Key(0).Uniform())
	assert.Less(t, Key(math.MaxUint64).Uniform(), 1.0)
}

func TestNeighbouringDrawsAreUncorrelated(t *testing.T) {
	one, other := drawn(Seed(1), Key.Uniform), drawn(Seed(2), Key.Uniform)
	assert.InDelta(t, 0, stat.Correlation(one, other, nil), 4/math.Sqrt(samples))
	assert.InDelta(t, 0, stat.Correlation(one[1:], one[:samples-1], nil), 4/math.Sqrt(samples))
}
