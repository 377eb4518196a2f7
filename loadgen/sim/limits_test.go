package sim_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/sim"
)

func TestARunThatOutgrowsTheMemoryStopsWithAdviceThatApplies(t *testing.T) {
	const hanging = "upstreams: {primary: {faults: [kind: timeout]}}\n"
	for scenario, want := range map[string]string{
		hanging + "policies: {p: []}":              "add a timeout",
		hanging + "policies: {p: [timeout: 120s]}": "shorten the 2m",
		"upstreams: {primary: {latency: 1s, capacity: {workers: 1}}}\npolicies: {p: [timeout: 1ms]}": "give capacity a queue limit",
	} {
		job := scenariotest.Job(t, "duration: 1h\nload: {rate: 2000/s}\n"+scenario)
		runtime.GC()
		job.Memory = memory.InUse()*5/4 + 16*memory.MiB
		_, err := sim.Run(t.Context(), job)
		assert.ErrorIs(t, err, memory.ErrExhausted, scenario)
		assert.ErrorContains(t, err, want, scenario)
	}
}

func TestProgressCountsTheCallsThatGoOnAfterTheLoad(t *testing.T) {
	job := scenariotest.Job(t, "duration: 10s\nload: {rate: 2/s}\nupstreams: {primary: {faults: [status: 503]}}\npolicies: {p: [retry: {max_retries: unlimited}]}")
	job.Reached = new(atomic.Int64)
	var atHalfway time.Duration
	job.Plan.OnAttempt = func(attempt *recorder.Attempt) {
		if attempt.Arrived < 12*time.Hour {
			atHalfway = time.Duration(job.Reached.Load())
		}
	}
	_, err := sim.Run(t.Context(), job)
	require.NoError(t, err)
	assert.InDelta(t, 0.5, atHalfway.Seconds()/10, 0.05)
}
