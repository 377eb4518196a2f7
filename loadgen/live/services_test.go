package live_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/metrics"
)

// hopCounts are the figures of a system that no timing decides.
func hopCounts(system *metrics.System) (hops []metrics.Hop, replicas [][2]metrics.Value) {
	for _, hop := range system.Hops {
		hop.Latency, hop.Rate = metrics.Histogram{}, 0
		hops = append(hops, hop)
	}
	for _, upstream := range system.Upstreams {
		for _, replica := range upstream.Replicas {
			replicas = append(replicas, [2]metrics.Value{replica.Attempts, replica.Failed})
		}
	}
	return hops, replicas
}

func TestEveryHopCountsAsInTheSimulator(t *testing.T) {
	t.Parallel()
	job := scenariotest.Job(t, `
load: {calls: 100, clients: 4, classes: {chat: {share: 50%}, batch: {share: 50%}}}
upstreams:
  primary:
    replicas: 3
    faults: [{status: 503, probability: 50%, replicas: [2]}]
    steps:
      - {upstream: llm, times: {min: 1, max: 3}, request: {prompt_tokens: {min: 10, max: 99}, stream: true, output_tokens: 3}, prompt_growth: 7}
      - parallel: [orders, {upstream: db, times: 2, optional: true, request: {api_key: wrong}}]
  orders: {api: plain, replicas: 2, steps: [db], faults: [{kind: reset, probability: 10%}]}
  db: {api: plain, api_key: right, replicas: 4, faults: [{kind: refuse, replicas: 25%}, {status: 500, probability: 10%}]}
  llm: {api: anthropic, price: 5, faults: [{status: 529, probability: 30%}, {kind: truncate, after: 1, probability: 5%}]}
  spare: {price: 1, faults: [{status: 503, probability: 30%}]}
x-retry: &retry {retry: {max_retries: 1, base_delay: 1ms}}
policies:
  p:
    client: [*retry, balance: {strategy: random}]
    services:
      primary: [*retry, by_upstream: {llm: [balance: {to: [llm, spare], strategy: random}]}]
      orders: [by_class: {chat: [*retry]}, balance: {strategy: random}]`)
	simulated, err := sim.Run(t.Context(), job)
	require.NoError(t, err)
	result, err := live.Run(t.Context(), job, live.Options{})
	require.NoError(t, err)
	require.False(t, result.Partial, result.Problems)
	want, got := simulated.Summary, result.Summary
	assert.Equal(t, counts(want.Metrics), counts(got.Metrics))
	assert.Equal(t, want.Metrics[metrics.Amplification], got.Metrics[metrics.Amplification])
	assert.InEpsilon(t, float64(want.Metrics[metrics.Cost]), float64(got.Metrics[metrics.Cost]), 1e-9)
	wantHops, wantReplicas := hopCounts(want.System)
	gotHops, gotReplicas := hopCounts(got.System)
	assert.Len(t, gotHops, 6)
	assert.Equal(t, wantHops, gotHops)
	assert.Equal(t, wantReplicas, gotReplicas)
}

func TestServicesOutliveTheirCallersUnlessTheyDropThem(t *testing.T) {
	const chain = `
load: {bursts: [{at: 0s, calls: 4}]}
upstreams:
  primary: {steps: [parallel: [slow, slow], db], capacity: {drop_abandoned: false}}
  slow: {latency: 1s}
  db: {}
policies: {p: [timeout: 400ms]}`
	for name, test := range map[string]struct {
		set  []string
		want metrics.Values
	}{
		"they go on":  {nil, metrics.Values{"attempts": 16, "answers(ok)": 12, "answers(timeout)": 4}},
		"they cancel": {[]string{"upstreams.primary.capacity.drop_abandoned=true"}, metrics.Values{"attempts": 12, "answers(cancelled)": 8, "answers(timeout)": 4}},
		"a hang with no timeout is not waited for": {
			[]string{"upstreams.slow.faults=[kind: timeout]", "upstreams.primary.capacity.workers=1", "policies.p=[]"},
			metrics.Values{"attempts": 6, "outcome(unfinished)": 4, "answers(unfinished)": 6},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job := scenariotest.Job(t, chain, test.set...)
			simulated, err := sim.Run(t.Context(), job)
			require.NoError(t, err)
			figures := runLive(t, job)
			for name, want := range test.want {
				assert.Equal(t, want, simulated.Summary.Metrics.Get(name), "simulated %s", name)
				assert.Equal(t, want, figures.Get(name), "live %s", name)
			}
		})
	}
}
