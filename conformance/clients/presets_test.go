package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/runner/mock"
	"github.com/drover/drover/scenarios"
)

const simulatedCalls = 1000

// trial is a fault that a library and its preset both meet.
type trial struct {
	fault  string
	stream bool
	// spread asks that the library's delays fill the preset's range, besides staying within it.
	spread bool
}

// calls is how many the library makes. To fill a range is to come within a third of it of
// each end, which 40 uniform draws fail to do less than once in ten million.
func (c trial) calls() int {
	if c.spread {
		return 40
	}
	return 3
}

var trials = []trial{
	{fault: "status: 400"}, {fault: "status: 401"}, {fault: "status: 404"}, {fault: "status: 408"}, {fault: "status: 409"},
	{fault: "status: 429", spread: true}, {fault: "status: 429, code: insufficient_quota"},
	{fault: "status: 500"}, {fault: "status: 501"}, {fault: "status: 502"}, {fault: "status: 503", spread: true}, {fault: "status: 529"},
	{fault: "status: 503, first: 1"}, {fault: "status: 503", stream: true},
	{fault: "status: 429, retry_after: 3s"}, {fault: "status: 503, retry_after: 3s"}, {fault: "status: 500, retry_after: 3s"},
	{fault: "status: 429, retry_after: 0"}, {fault: "status: 429, retry_after: 2m"}, {fault: "status: 429, retry_after: 3m"},
	{fault: "kind: reset", spread: true}, {fault: "kind: refuse"},
	{fault: "kind: error_body"}, {fault: "kind: malformed"}, {fault: "kind: truncate"},
	{fault: "kind: stream_error", stream: true}, {fault: "kind: stream_error, after: 2", stream: true}, {fault: "kind: truncate", stream: true},
}

// sdkTrials add what only the SDKs read.
var sdkTrials = append(slices.Clone(trials),
	trial{fault: "status: 429, retry_after: 1500ms"}, trial{fault: "status: 429, retry_after: 60s"}, trial{fault: "status: 429, retry_after: 61s"})

func (c trial) String() string { return fmt.Sprintf("%s, stream: %t", c.fault, c.stream) }

// delays holds, for each call, its wait before each retry.
type delays [][]time.Duration

func delaysOf(attempts []recorder.Attempt, calls int) delays {
	all, last := make(delays, calls), map[uint64]time.Duration{}
	for _, attempt := range attempts {
		if ended, repeats := last[attempt.Call]; repeats {
			all[attempt.Call] = append(all[attempt.Call], attempt.Arrived-ended)
		}
		last[attempt.Call] = attempt.Ended
	}
	return all
}

// retries lists the different numbers of retries that the calls made.
func (d delays) retries() (counts []int) {
	for _, call := range d {
		counts = append(counts, len(call))
	}
	return slices.Compact(slices.Sorted(slices.Values(counts)))
}

func (d delays) span(retry int) (least, most time.Duration) {
	least = d[0][retry]
	for _, call := range d {
		least, most = min(least, call[retry]), max(most, call[retry])
	}
	return least, most
}

func simulate(t *testing.T, preset string, api mockupstream.API, c trial) (d delays, attemptsEach int64) {
	scenario, err := scenarios.Parse("simulated", fmt.Appendf(nil, `
load: {rate: 100/s, calls: %d, request: {stream: %t}}
upstreams: {primary: {api: %s, %s}}
policies: {library: [preset: %s]}`, simulatedCalls, c.stream, api, fault(c.fault), preset), scenarios.Options{})
	require.NoError(t, err)
	var attempts []recorder.Attempt
	job := loadgen.Job{Scenario: scenario, Policy: scenario.Policies[0].Value, Seed: 1, Plan: scenario.Plan()}
	job.Plan.OnAttempt = func(attempt *recorder.Attempt) { attempts = append(attempts, *attempt) }
	_, err = sim.Run(t.Context(), job)
	require.NoError(t, err)
	return delaysOf(attempts, simulatedCalls), int64(len(attempts) / simulatedCalls)
}

// assertMatches compares a library's delays with its preset's in the simulator. arrived is the attempts that the mock counted.
func assertMatches(t *testing.T, preset string, api mockupstream.API, c trial, measured delays, arrived int64) {
	modelled, attemptsEach := simulate(t, preset, api, c)
	if !assert.Equal(t, modelled.retries(), measured.retries(), "retries for %s", c) {
		return
	}
	assert.Equal(t, attemptsEach*int64(c.calls()), arrived, "attempts for %s", c)
	for retry := range modelled[0] {
		least, most := modelled.span(retry)
		shortest, longest := measured.span(retry)
		// The simulated calls do not quite reach the ends of the range either.
		margin, third := (most-least)/50, (most-least)/3
		inside, fills := shortest >= least-margin && longest <= most+margin, shortest <= least+third && longest >= most-third
		assert.True(t, inside && (fills || !c.spread),
			"retry %d for %s: the library waits %s to %s, and the preset %s to %s", retry+1, c, shortest, longest, least, most)
	}
}

func TestPresetsMatchGoLibraries(t *testing.T) {
	withTimeout := append(slices.Clone(sdkTrials), trial{fault: "kind: timeout"})
	for _, library := range []struct {
		preset string
		api    mockupstream.API
		call   goClient
		trials []trial
	}{
		{"openai-go", mockupstream.OpenAI, openAIGo, withTimeout},
		{"anthropic-go", mockupstream.Anthropic, anthropicGo, withTimeout},
		{"go-retryablehttp", mockupstream.OpenAI, retryableHTTP, trials},
	} {
		t.Run(library.preset, func(t *testing.T) {
			// A client that got past the pipes would come to this mock, and to nothing else.
			standIn := serve(t, library.api, "")
			for _, c := range library.trials {
				attempts := library.call.inVirtualTime(t, served(t, library.api, fault(c.fault)), job{URL: standIn.URL(), Calls: c.calls(), Stream: c.stream})
				assertMatches(t, library.preset, library.api, c, delaysOf(attempts, c.calls()), int64(len(attempts)))
				if c.fault == "kind: timeout" {
					assert.Equal(t, 10*time.Minute, attempts[0].Ended-attempts[0].Arrived)
				}
			}
			assert.Zero(t, standIn.Counts().Attempts)
		})
	}
}

func TestPresetsMatchOtherLanguagesLibraries(t *testing.T) {
	t.Parallel()
	for _, library := range []struct {
		preset string
		script script
		trials []trial
	}{{"openai-node", openAINode, sdkTrials}, {"urllib3", urllib3, trials}} {
		t.Run(library.preset, func(t *testing.T) {
			t.Parallel()
			var mocks []*mock.Mock
			var jobs []job
			for i, c := range library.trials {
				mocks = append(mocks, serve(t, mockupstream.OpenAI, fault(c.fault)))
				jobs = append(jobs, job{URL: mocks[i].URL(), Calls: c.calls(), Stream: c.stream})
			}
			for i, calls := range library.script.run(t, jobs) {
				c, arrived := library.trials[i], mocks[i].Counts().Attempts
				var measured delays
				for _, call := range calls {
					measured = append(measured, call.Delays)
					if strings.Contains(c.fault, "refuse") {
						arrived += int64(len(call.Delays)) + 1 // a port that is shut counts nothing
					}
				}
				assertMatches(t, library.preset, mockupstream.OpenAI, c, measured, arrived)
			}
		})
	}
}
