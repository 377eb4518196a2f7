package live_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/metrics"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// runLive does not insist on a valid run, since a busy machine may stall or send calls late, and still count them right.
func runLive(t *testing.T, job loadgen.Job) metrics.Values {
	t.Helper()
	result, err := live.Run(t.Context(), job, live.Options{})
	require.NoError(t, err)
	require.False(t, result.Partial, result.Problems)
	for _, problem := range result.Problems {
		require.Regexp(t, "late|stalled", problem)
	}
	return result.Summary.Metrics
}

// counts are the figures that no timing decides.
func counts(figures metrics.Values) metrics.Values {
	kept := metrics.Values{}
	for name, value := range figures {
		switch metrics.Lookup(name).Name {
		case "calls", "succeeded", "degraded", "failed", "attempts", "outcome", "answers":
			kept[name] = value
		}
	}
	return kept
}

func TestCountsEqualTheSimulatorsWhereTimingDecidesNothing(t *testing.T) {
	const everyFault = `
load: {calls: 400, clients: 8, request: {prompt_tokens: {min: 10, max: 900}, output_tokens: {min: 3, max: 9}}}
upstreams:
  primary:
    price: 8
    api_key: right
    rate_limit: {rate: 100000/m, tokens: 100000000/m}
    faults:
      - {status: 503, probability: 8%}
      - {status: 429, probability: 8%, retry_after: 3ms}
      - {status: 429, probability: 2%, code: insufficient_quota}
      - {status: 401, probability: 2%, work: 1ms}
      - {status: 302, probability: 2%, headers: {Location: /elsewhere}}
      - {kind: reset, probability: 8%}
      - {kind: refuse, probability: 4%}
      - {kind: connect_hang, probability: 2%}
      - {kind: error_body, probability: 4%}
      - {kind: malformed, probability: 4%}
      - {kind: stream_error, probability: 3%}
      - {kind: stream_error, probability: 3%, after: 2}
      - {kind: truncate, probability: 3%}
      - {kind: truncate, probability: 3%, after: 1}
      - {status: 500, probability: 5%, per: call}
  backup: {api: anthropic, models: [small], price: 1, faults: [{status: 529, probability: 50%}]}
policies:
  p:
    - fallback: {to: [primary, {upstream: backup, model: small}], degrade: true}
    - retry: {max_retries: 1, base_delay: 1ms}
    - timeout: {connect: 5ms}`
	for _, api := range []string{"openai", "responses", "anthropic", "plain"} {
		for _, stream := range []string{"false", "true"} {
			t.Run(api+" stream="+stream, func(t *testing.T) {
				job := scenariotest.Job(t, everyFault, "upstreams.primary.api="+api, "load.request.stream="+stream)
				simulated, err := sim.Run(t.Context(), job)
				require.NoError(t, err)
				figures := runLive(t, job)
				assert.Equal(t, counts(simulated.Summary.Metrics), counts(figures))
				assert.InEpsilon(t, float64(simulated.Summary.Metrics["cost"]), float64(figures["cost"]), 1e-9)
				assert.Zero(t, figures["early_retries"])
			})
		}
	}
}

const tenCalls = "duration: 100ms\nload: {rate: 100/s, arrival: uniform}\n"

func TestHowCallsEnd(t *testing.T) {
	const stream = "duration: 100ms\nload: {rate: 100/s, arrival: uniform, request: {stream: true, output_tokens: 5}}\n"
	for name, test := range map[string]struct {
		scenario string
		want     metrics.Values
	}{
		"work that outlasts its timeout is wasted": {
			tenCalls + "upstreams: {primary: {latency: 1m}}\npolicies: {p: [timeout: 1s]}",
			metrics.Values{"outcome(timeout)": 10, "answers(timeout)": 10, "wasted": 10},
		},
		"calls that hang with no timeout are not waited for": {
			tenCalls + "upstreams: {primary: {faults: [kind: timeout]}}\npolicies: {p: [bulkhead: {max_concurrent: 2, queue: 9}]}",
			metrics.Values{"outcome(unfinished)": 10, "answers(unfinished)": 2},
		},
		"nor are stalled streams": {
			stream + "upstreams: {primary: {faults: [{kind: stall, after: 1}]}}\npolicies: {p: []}",
			metrics.Values{"outcome(unfinished)": 10},
		},
		"drain shortens the wait": {
			tenCalls + "drain: 1s\nupstreams: {primary: {latency: 1h}}\npolicies: {p: []}",
			metrics.Values{"outcome(unfinished)": 10, "wasted": 10},
		},
		"keep-alives do not hold off the idle timeout, and content is not retried": {
			stream + "upstreams: {primary: {faults: [{kind: stall, after: 1}]}}\npolicies: {p: [retry: {}, timeout: {first_token: 1m, idle: 500ms}]}",
			metrics.Values{"outcome(timeout)": 10, "attempts": 10},
		},
		"a lost hedge is cancelled": {
			tenCalls + "upstreams: {primary: {faults: [{kind: timeout, first: 1}]}}\npolicies: {p: [hedge: {after: 500ms}]}",
			metrics.Values{"succeeded": 10, "answers(cancelled)": 10},
		},
		"a wrong key is a 401": {
			"load: {calls: 3, request: {api_key: stale}}\nupstreams: {primary: {api_key: fresh}}\npolicies: {p: [retry: {}]}",
			metrics.Values{"outcome(401)": 3, "attempts": 3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			figures := runLive(t, scenariotest.Job(t, test.scenario))
			for metric, want := range test.want {
				assert.Equal(t, want, figures.Get(metric), metric)
			}
		})
	}
}

func TestTheEmptyRoleChunkIsNotTheFirstToken(t *testing.T) {
	figures := runLive(t, scenariotest.Job(t, "load: {calls: 2, request: {stream: true}}\nupstreams: {primary: {latency: 150ms}}\npolicies: {p: []}"))
	assert.GreaterOrEqual(t, float64(figures["ttft_p50"]), 0.149)
}

// A recorder that blocks stalls the whole generator, as a long pause of the process would.
func TestAStalledGeneratorTimesTheWaitAndIsInvalid(t *testing.T) {
	job := scenariotest.Job(t, "duration: 1s\nload: {rate: 100/s, arrival: uniform}\nupstreams: {primary: {}}\npolicies: {p: []}")
	job.Plan.OnCall = func(call *recorder.Call) {
		if call.Call == 0 {
			time.Sleep(time.Second)
		}
	}
	result, err := live.Run(t.Context(), job, live.Options{})
	require.NoError(t, err)
	assert.Equal(t, metrics.Value(100), result.Summary.Metrics["calls"])
	assert.Greater(t, float64(result.Summary.Metrics["p90"]), 0.5)
	require.Len(t, result.Problems, 1)
	assert.Contains(t, result.Problems[0], "could not keep up")
}

func TestAHerdThatAStallMadeIsNotBlamedOnThePolicy(t *testing.T) {
	job := scenariotest.Job(t, `
duration: 1s
load: {rate: 300/s, arrival: uniform}
upstreams: {primary: {faults: [{status: 503}]}}
policies: {p: [retry: {max_retries: 1, base_delay: 300ms, jitter: none}]}`)
	job.Plan.OnCall = func(call *recorder.Call) {
		if call.Call == 50 {
			time.Sleep(200 * time.Millisecond) // too short to make any call late
		}
	}
	result, err := live.Run(t.Context(), job, live.Options{})
	require.NoError(t, err)
	assert.True(t, result.Summary.Evidence.Herd == nil || len(result.Problems) > 0, "a valid run has the herd %+v", result.Summary.Evidence.Herd)
}

func TestAnInterruptEndsEveryWait(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	job := scenariotest.Job(t, `
duration: 24h
load: {rate: 1/h, arrival: uniform, bursts: [{at: 0s, calls: 40}]}
upstreams: {primary: {latency: 1h, faults: [{status: 503, probability: 50%}]}}
policies: {p: [retry: {base_delay: 1h, max_delay: 1h, jitter: none}]}`)
	job.Plan.OnAttempt = func(*recorder.Attempt) { interrupt() }
	result, err := live.Run(ctx, job, live.Options{})
	require.NoError(t, err)
	assert.True(t, result.Partial)
	assert.Equal(t, result.Summary.Metrics["calls"], result.Summary.Metrics["outcome(unfinished)"])
}
