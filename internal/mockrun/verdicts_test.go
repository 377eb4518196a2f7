package mockrun

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/calls"
	"github.com/drover/drover/reports/metrics"
)

// steadily starts calls at a fixed rate, and waits for them all.
func steadily(perSecond, seconds int, call func(number string)) {
	together(perSecond*seconds, func(n string) {
		number, _ := strconv.Atoi(n)
		time.Sleep(time.Duration(number) * time.Second / time.Duration(perSecond))
		call(n)
	})
}

func TestAnOutageUnderASteadyClientHasItsDowntimeAndPeakButNoHerd(t *testing.T) {
	t.Parallel()
	results := observe(t, upstream("faults: [{status: 503, from: 3s, until: 5s}]"), func(v virtual) {
		steadily(20, 10, func(n string) { v.call(n, 10*time.Millisecond, always(calls.Header, n)) })
	})
	assertFigures(t, results, figures{"peak_amplification": 3, "herd": 0, "collapse": 0, "failed": 40})
	assert.InDelta(t, 2, float64(client(results).Metrics[metrics.Downtime]), 1e-6)
	assertNoData(t, results, whyClientOnly, metrics.Recovery, metrics.LatencyRecovery)
}

func TestRetriesThatAllComeAtOneMomentAreAHerd(t *testing.T) {
	t.Parallel()
	retryAt4s := func(header func(number string) []string) func(virtual) {
		return func(v virtual) {
			start := time.Now()
			steadily(40, 6, func(n string) {
				if v.send("same", header(n)...) != 200 {
					time.Sleep(time.Until(start.Add(4 * time.Second)))
					v.send("same", header(n)...)
				}
			})
		}
	}
	outage := upstream("faults: [{status: 503, from: 1s, until: 4s}]")
	results := observe(t, outage, retryAt4s(func(n string) []string { return []string{calls.Header, n} }))
	assertFigures(t, results, figures{"herd": 1, "downtime": 0})
	assert.EqualValues(t, 120, client(results).Evidence.Herd.Attempts)

	results = observe(t, outage, retryAt4s(func(string) []string { return nil }))
	assertNoData(t, results, calls.Header, metrics.Herd, metrics.Storm, metrics.Collapse, metrics.PeakAmplification, metrics.Downtime)
	assert.Zero(t, client(results).Evidence)
}

func TestACollapseNeedsCallsThatFitAKnownCapacity(t *testing.T) {
	t.Parallel()
	// The upstream serves 10 a second. A freeze fills its queue, and attempts then time out in it.
	run := func(keys string, perSecond int, header func(string) func(int) []string) *metrics.Summary {
		text := upstream(keys + "latency: 100ms, capacity: {workers: 1, queue: 10000, stages: [{at: 1s, workers: 0}, {at: 5s, workers: 1}]}")
		return &client(observe(t, text, func(v virtual) {
			v.timeout = time.Second
			steadily(perSecond, 25, func(n string) { v.call(n, 20*time.Millisecond, header(n)) })
		})).Summary
	}
	named := func(n string) func(int) []string { return always(calls.Header, n) }
	assert.EqualValues(t, 1, run("", 8, named).Metrics[metrics.Collapse])

	tooMany := run("", 15, named)
	assert.EqualValues(t, 0, tooMany.Metrics[metrics.Collapse])
	assert.NotNil(t, tooMany.Evidence.Overloaded)

	byTokens := run("token_delay: 1us, ", 8, named)
	assert.False(t, byTokens.Metrics[metrics.Collapse].Known())
	assert.Equal(t, whyCapacity, byTokens.NoData[metrics.Collapse])
	assert.Nil(t, byTokens.Evidence.Collapse)
}
