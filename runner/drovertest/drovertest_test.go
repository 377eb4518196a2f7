package drovertest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// recordingT keeps what would have failed a test.
type recordingT struct {
	*testing.T
	logged, fatal string
	failures      []string
}

func (r *recordingT) Logf(format string, args ...any)   { r.logged += fmt.Sprintf(format, args...) }
func (r *recordingT) Fatalf(format string, args ...any) { r.fatal = fmt.Sprintf(format, args...) }
func (r *recordingT) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func always(f roundTripFunc) func() http.RoundTripper { return func() http.RoundTripper { return f } }

const down = `
engine: sim
load: {calls: 12, rate: 1000/s, clients: 3}
upstreams: {primary: {faults: {status: 503}}}
policies: {once: [], other: []}
expect: {once: [failed == 0], other: [calls == 12]}
	`

func TestFailedExpectationsFailTheTestWithTheirValues(t *testing.T) {
	path := filepath.Join(t.TempDir(), "down.yaml")
	require.NoError(t, os.WriteFile(path, []byte(down[:len(down)-1]), 0o600))
	r := &recordingT{T: t}
	results := Run(r, path, Only("once"), Seed(7), Set("load.calls=9"),
		Expect("once", "attempts == 9", "attempts(0s..10s) > 9"), Expect("other", "calls == 9"))
	assert.Equal(t, []string{
		"down (sim): once: expected failed == 0: measured 9",
		"down (sim): once: expected attempts(0s..10s) > 9: measured 9",
		"down (sim): other: expected calls == 9: other was not selected",
	}, r.failures)
	assert.Empty(t, r.fatal)
	assert.Contains(t, r.logged, "once")
	assert.Contains(t, r.logged, "go test -run '^"+t.Name()+"$'")
	assert.EqualValues(t, 7, results.Scenarios[0].Seed)
}

func TestAFaultThatAShorterLoadMissesIsNamed(t *testing.T) {
	const late = "engine: sim\nduration: 9s\nload: {rate: 5/s}\nupstreams: {fx: {faults: {status: 503, from: 5s}}}\npolicies: {p: []}"
	assert.Empty(t, RunYAML(t, late).Scenarios[0].Problems)
	r := &recordingT{T: t}
	RunYAML(r, late, Set("duration=5s"))
	assert.Contains(t, r.logged, "UNTESTED: the load ended at 5s, before the fault at fx from 5s.")

	batch := RunYAML(t, late, Set("load.calls=10", "load.arrival=uniform")).Scenarios[0]
	require.Len(t, batch.Problems, 1)
	assert.Regexp(t, `^UNTESTED: the load ended at [12][.\d]*s, before`, batch.Problems[0])
}

func TestPoliciesFileReplacesTheScenariosOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.yaml")
	require.NoError(t, os.WriteFile(path, []byte("policies: {mine: [retry: {max_retries: 2}]}"), 0o600))
	results := RunYAML(t, down, PoliciesFile(path), Expect("mine", "amplification == 3"))
	assert.Equal(t, "1 passed", wording.Score(&results.Scenarios[0]))
}

func TestWhatCannotBeJudgedEndsTheTest(t *testing.T) {
	canned := always(func(*http.Request) (*http.Response, error) { return &http.Response{StatusCode: http.StatusOK}, nil })
	for want, options := range map[string][]Option{
		`the expectation "no_such_rate > 0"`: {Expect("once", "no_such_rate > 0")},
		`did you mean "once"`:                {Expect("onec", "calls > 0")},
		"has the name of a policy":           {Policy("once")},
		"has no function":                    {Client("mine", nil)},
		"cannot be simulated":                {Client("mine", canned), Engine(scenarios.Sim)},
		"the mock saw no attempt":            {Client("mine", canned), Only("mine")},
	} {
		r := &recordingT{T: t}
		RunYAML(r, down, options...)
		assert.Contains(t, r.fatal, want)
	}
}

// hurriedT is a test that go test is about to stop.
type hurriedT struct{ recordingT }

func (h *hurriedT) Context() context.Context {
	ctx, cancel := context.WithTimeout(h.T.Context(), 200*time.Millisecond)
	h.Cleanup(cancel)
	return ctx
}

func TestARunThatIsCutShortEndsTheTest(t *testing.T) {
	h := &hurriedT{recordingT{T: t}}
	RunYAML(h, "load: {calls: 1}\nupstreams: {primary: {faults: {kind: timeout}}}",
		Client("mine", func() http.RoundTripper { return &http.Transport{} }))
	assert.Contains(t, h.fatal, "cut short")
}

func TestEachClientOfEachRunHasItsOwnRoundTripper(t *testing.T) {
	var made atomic.Int64
	breaker := policies.NewBreaker()
	breaker.FailureThreshold = new(1)
	results := RunYAML(t, down, Only("mine"), Runs(2), Set("load.rate=20/s", "load.calls=6", "load.arrival=uniform", "load.clients=2"),
		Client("mine", func() http.RoundTripper {
			made.Add(1)
			transport, err := policies.NewTransport(policies.Policy{policies.NewBulkhead(1), breaker}, policies.TransportConfig{Base: &http.Transport{}})
			assert.NoError(t, err)
			return transport
		}), Expect("mine", "attempts == 2"))
	assert.EqualValues(t, 4, made.Load())
	assert.Zero(t, results.Scenarios[0].Policy("mine").Outcomes["network"], "a refusal keeps its name")
}

func TestAClientThatRepeatsNoPostIsToldWhy(t *testing.T) {
	const flaky = "load: {calls: 3, rate: 1000/s}\nupstreams: {primary: {api: plain, faults: {status: 503, first: 1}}}"
	policy, err := policies.Parse("policy", []byte("[retry: {base_delay: 1ms}]"))
	require.NoError(t, err)
	client := func(name string, safe bool) Option {
		return Client(name, func() http.RoundTripper {
			transport, err := policies.NewTransport(policy, policies.TransportConfig{
				Base: &http.Transport{}, SafeToRepeat: func(*http.Request) bool { return safe },
			})
			assert.NoError(t, err)
			return transport
		})
	}
	results := RunYAML(t, flaky, client("once", false), client("again", true), Expect("once", "failed == 3"), Expect("again", "failed == 0"))
	require.Len(t, results.Scenarios[0].Problems, 1)
	assert.Contains(t, results.Scenarios[0].Problems[0], "once, seed 1: the client repeated no POST or PATCH, although 3 failed")
}

func TestAClientsErrorsAreNamed(t *testing.T) {
	errFull := errors.New("full")
	failing := func(err error) *live.Client {
		return &live.Client{
			New: always(func(*http.Request) (*http.Response, error) { return nil, err }),
			Classify: func(err error) policies.Outcome {
				if errors.Is(err, errFull) {
					return policies.BulkheadFull
				}
				return policies.OK
			},
		}
	}
	waiting := &live.Client{New: always(func(request *http.Request) (*http.Response, error) {
		_, told := request.Context().Deadline()
		assert.True(t, told)
		<-request.Context().Done()
		return nil, errors.New("gave up")
	})}
	results := RunYAML(t, "load: {calls: 2}\nupstreams: {primary: {}}",
		Policy("bulkhead_full", failing(errFull)), Policy("network", failing(nil)), Policy("timeout", policies.NewTimeout(50*time.Millisecond), waiting))
	require.Len(t, results.Scenarios[0].Policies, 3)
	for _, policy := range results.Scenarios[0].Policies {
		assert.Equal(t, metrics.Values{metrics.Name(policy.Name): 2}, policy.Outcomes)
	}
}
