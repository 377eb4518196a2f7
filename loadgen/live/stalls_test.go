package live

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/loadgen"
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

func TestAHerdThatAStallExplainsIsNoDataAndSpoilsOnlyARunThatAsksForIt(t *testing.T) {
	for asked, invalid := range map[metrics.Name]bool{metrics.SuccessRate: false, metrics.Herd: true} {
		e := &engine{job: &loadgen.Job{Plan: recorder.Plan{Wanted: []metrics.Ref{asked.Ref()}}}}
		e.stalls.tick(200 * time.Millisecond)
		summary := &metrics.Summary{
			Metrics: metrics.Values{metrics.Herd: 1}, Upstreams: map[string]metrics.Values{"primary": {metrics.Herd: 1}},
			NoData: map[metrics.Name]string{}, Evidence: metrics.Evidence{Herd: &metrics.Wave{At: 0.2, Length: 0.01, LeastStall: 0.1}},
		}
		assert.Equal(t, invalid, len(e.audit(summary)) > 0)
		assert.False(t, summary.Metrics[metrics.Herd].Known() || summary.Upstreams["primary"][metrics.Herd].Known())
		assert.Contains(t, summary.NoData[metrics.Herd], "the harness stalled")
		assert.Nil(t, summary.Evidence.Herd)
	}
}
