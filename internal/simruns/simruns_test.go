package simruns

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// seriesOf returns a series of two scenarios that differ in their rate, whose samples count the failed calls.
func seriesOf(t *testing.T) *Series[metrics.Value] {
	series := &Series[metrics.Value]{Reduce: func(_, _ int, s *metrics.Summary) metrics.Value { return s.Metrics[metrics.Failed] }}
	for _, rate := range []string{"20/s", "200/s"} {
		text := "{duration: 2s, load: {rate: " + rate + "}, upstreams: {a: {faults: [{status: 503, probability: 30%}]}}, policies: {p: []}}"
		scenario, err := scenarios.Parse("s", []byte(text), scenarios.Options{})
		require.NoError(t, err)
		series.Variants = append(series.Variants, Variant{Scenario: scenario, Plan: new(scenario.Plan()), FirstSeed: 7})
	}
	return series
}

func extend(ctx context.Context, series *Series[metrics.Value], seeds ...int) (cost Cost) {
	for _, n := range seeds {
		Extend(ctx, []Request[metrics.Value]{{series, n}, {series, n}}, &cost)
	}
	return cost
}

func TestSamplesAndCostDependOnNeitherCoresNorBatches(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	atOnce, inSteps := seriesOf(t), seriesOf(t)
	cost := extend(t.Context(), atOnce, 6)
	runtime.GOMAXPROCS(5)
	assert.Equal(t, cost, extend(t.Context(), inSteps, 1, 4, 2, 6))
	assert.Equal(t, 12, cost.Runs)
	assert.Equal(t, atOnce.Samples, inSteps.Samples)
	assert.NotEqual(t, atOnce.Samples[0], atOnce.Samples[1])
	assert.Greater(t, atOnce.Column(1)[0], atOnce.Column(0)[0])
}

func TestAnInterruptIsNoErrorAndLeavesNoGap(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	series := seriesOf(t)
	extend(ctx, series, 3)
	assert.Zero(t, series.Seeds())
	extend(t.Context(), series, 3)
	assert.Equal(t, 3, series.Seeds())
}
