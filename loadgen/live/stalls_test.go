package live

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/reports/metrics"
)

func TestAStallExplainsOnlyASmallEnoughHerdSoonAfterIt(t *testing.T) {
	var seen stalls
	for _, ms := range []time.Duration{25, 75, 275, 300} {
		seen.tick(ms * time.Millisecond)
	}
	herd := func(at, leastStall float64) *metrics.Wave {
		return &metrics.Wave{At: at, Length: 0.01, LeastStall: leastStall}
	}
	assert.Contains(t, seen.explain(herd(0.28, 0.02)), "stalled for 200ms at 80ms, which could have caused the herd at 0.28s")
	assert.Empty(t, seen.explain(herd(0.28, 0.4)), "too large")
	assert.Empty(t, seen.explain(herd(0.01, 0.01)), "before it")
	assert.Empty(t, seen.explain(herd(60, 0.1)), "long after it")
	assert.Empty(t, seen.explain(nil))
}
