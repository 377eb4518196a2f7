package loadgen_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/internal/timerheap"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/policies"
)

const anyUpstream = "\nupstreams: {primary: {}}\npolicies: {none: []}"

type dueCall struct {
	recorder.Origin
	request policies.Request
}

// takeAll empties a schedule whose calls each take the given time.
func takeAll(t *testing.T, load string, takes time.Duration) (calls []dueCall) {
	t.Helper()
	scenario := scenariotest.Parse(t, load+anyUpstream)
	schedule := loadgen.NewSchedule(scenario, scenario.Seed)
	for schedule.NextDue() != timerheap.Never {
		var call dueCall
		schedule.Take(&call.Origin, &call.request)
		if len(calls) > 0 {
			require.GreaterOrEqual(t, call.Due, calls[len(calls)-1].Due)
		}
		calls = append(calls, call)
		schedule.Ended(&recorder.Call{Origin: call.Origin, Ended: call.Due + takes})
	}
	require.True(t, schedule.Exhausted())
	return calls
}

func TestDueTimes(t *testing.T) {
	for load, seconds := range map[string][]float64{
		"duration: 1s\nload: {rate: 4/s, arrival: uniform}":                                                      {0, .25, .5, .75},
		"duration: 30s\nload: {rate: 0.1/s, arrival: uniform}":                                                   {0, 10, 20},
		"duration: 3s\nload: {rate: 1/s, arrival: uniform, stages: [{at: 2s, rate: 2/s}]}":                       {0, 1, 2, 2.5},
		"duration: 4s\nload: {rate: 1/s, arrival: uniform, stages: [{at: 1s, rate: 0/s}, {at: 3s, rate: 60/m}]}": {0, 3},
		"duration: 2s\nload: {arrival: uniform, stages: [{at: 0s, rate: 4/s, ramp: 2s}]}":                        {0, 1, math.Sqrt2, math.Sqrt(3)},
		"duration: 2s\nload: {rate: 1/s, arrival: uniform, bursts: [{at: 1.5s, calls: 1}, {at: 1s, calls: 2}]}":  {0, 1, 1, 1, 1.5},
		"load: {rate: 2/s, arrival: uniform, calls: 3}":                                                          {0, .5, 1},
		"duration: 3s\nload: {think: 1s, clients: 2}":                                                            {0, 0, 1.25, 1.25, 2.5, 2.5},
		"load: {calls: 5, clients: 2}":                                                                           {0, 0, .25, .25, .5},
	} {
		var got []float64
		for _, call := range takeAll(t, load, 250*time.Millisecond) {
			got = append(got, call.Due.Seconds())
		}
		assert.InDeltaSlice(t, seconds, got, 1e-9, load)
	}
}

func TestPoissonGapsAreExponential(t *testing.T) {
	calls := takeAll(t, "duration: 100s\nload: {rate: 1000/s}", 0)
	assert.InDelta(t, 100_000, len(calls), 4*math.Sqrt(100_000))
	long := 0
	for i := 1; i < len(calls); i++ {
		if calls[i].Due-calls[i-1].Due > time.Millisecond {
			long++
		}
	}
	assert.InDelta(t, 1/math.E, float64(long)/float64(len(calls)), 0.006)
}

func TestCallsAreDealtToClientsInTurn(t *testing.T) {
	for i, call := range takeAll(t, "duration: 1s\nload: {rate: 20/s, clients: 3, bursts: [{at: 500ms, calls: 4}]}", 0) {
		assert.Equal(t, uint64(i), call.Call)
		assert.Equal(t, i%3, call.Client)
	}
}

func TestClassesFollowTheirSharesInAnyOrder(t *testing.T) {
	const chat, batch = "chat: {share: 80%}", "batch: {share: 20%, request: {output_tokens: {min: 100, max: 300}}}"
	calls := takeAll(t, "load: {calls: 20000, classes: {"+chat+", "+batch+"}}", 0)
	reordered := takeAll(t, "load: {calls: 20000, classes: {"+batch+", "+chat+"}}", 0)
	var batches, tokens float64
	for i, call := range calls {
		require.Equal(t, call.request, reordered[i].request)
		if call.request.Class == "batch" {
			batches, tokens = batches+1, tokens+float64(call.request.OutputTokens)
		}
	}
	assert.InDelta(t, 0.2, batches/20000, 0.012)
	assert.InDelta(t, 200, tokens/batches, 4)
}
