package scenarios_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/policies"
)

const s = time.Second

func TestWhatCountsAsADisturbance(t *testing.T) {
	const faults, phases, stages = "upstreams.primary.faults=", "upstreams.primary.phases=", "load.stages={at: 5s, rate: 20/s, ramp: 2s}"
	const workers = "upstreams.primary.capacity={workers: 10, stages: "
	for _, c := range []struct {
		set  []string
		want *recorder.Window
	}{
		{nil, nil},
		{[]string{faults + "{status: 503}"}, nil},
		{[]string{faults + "{status: 503, from: 2s, until: 3s, every: 10s}"}, &recorder.Window{From: 2 * s, Until: 23 * s}},
		{[]string{faults + "{status: 503, from: 2s}"}, &recorder.Window{From: 2 * s, Until: policies.Forever}},
		{[]string{stages, "load.bursts={at: 1s, calls: 9}"}, &recorder.Window{From: s, Until: 7 * s}},
		{[]string{"load.stages={at: 5s, rate: 1/s}"}, nil},
		{[]string{"load.stages=[{at: 5s, rate: 20/s}, {at: 8s, rate: 10/s}, {at: 9s, rate: 1/s}]"}, &recorder.Window{From: 5 * s, Until: 8 * s}},
		{[]string{workers + "[{at: 5s, workers: 20}]}"}, nil},
		{[]string{workers + "[{at: 5s, workers: 2}]}"}, &recorder.Window{From: 5 * s, Until: 5 * s}},
		{[]string{workers + "[{at: 5s, workers: 2}, {at: 6s, workers: 4}, {at: 7s, workers: 10}, {at: 9s, workers: 20}]}"}, &recorder.Window{From: 5 * s, Until: 7 * s}},
		{[]string{stages, "load.background=true"}, nil},
		{[]string{phases + "[{at: 0, errors: 2%}, {at: 1s, errors: 7%, latency: 100ms}]"}, nil},
		{[]string{phases + "[{at: 1s, errors: 6%}, {at: 2s}, {at: 4s, latency: 101ms}, {at: 5s}, {at: 30s, errors: 1}]"}, &recorder.Window{From: s, Until: 5 * s}},
	} {
		assert.Equal(t, c.want, mustParse(t, sound, c.set...).Plan().Disturbed, "%q", c.set)
	}
}

func TestTheRateOverTime(t *testing.T) {
	scenario := mustParse(t, sound, "load.stages=[{at: 10s, rate: 0/s}, {at: 20s, rate: 40/s, ramp: 20s}]", "load.bursts={at: 0, calls: 7}")
	assert.Equal(t, []spec.Segment{
		{Until: 10 * s, Start: 10, End: 10}, {From: 10 * s, Until: 20 * s}, {From: 20 * s, Until: 30 * s, End: 20},
	}, scenario.Segments())
	assert.Equal(t, []float64{207, 20}, []float64{scenario.ExpectedCalls(), scenario.PeakRate()})
}

func TestTheRepeatsOfABatchsFaultsAreBounded(t *testing.T) {
	faults := repeated("{status: 50%d, until: 1ms, every: 2ms}", 10)
	plan := mustParse(t, sound, "duration=0", "load={calls: 10}", "upstreams.primary.faults=["+faults+"]").Plan()
	assert.Len(t, plan.Outages, spec.MaxWindows)
}
