package mockrun

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/calls"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// A part of each reason that the correlator gives for no data.
const (
	whyInFlight  = "identical requests were in flight"
	whyReused    = "does not give each call a body of its own"
	whyRestarted = "a retry loop around the SDK"
	whyNoSuccess = "none succeeded"
	whySharedID  = "one request id was used"
	whyMixed     = "it is not known whose it was"
	whyOrphan    = "had not seen fail"
	whyFallback  = "may be fallbacks"
	whyForgotten = "too many calls"
)

var failsTwice = upstream("latency: 100ms, faults: [{status: 503, first: 2}]")

var matched = []metrics.Name{"calls", "succeeded", "success_rate", "amplification", "herd", "peak_retry_rps", "storm", "p50", "ok_p99", "early_retries", "futile_retries", "instant_retries"}

func TestEachKindOfFingerprintMatchesAttemptsToCalls(t *testing.T) {
	t.Parallel()
	for name, client := range map[string]func(virtual){
		"X-Drover-Call": func(v virtual) {
			together(20, func(n string) { v.call("same", time.Second, always(calls.Header, "call "+n)) })
		},
		"an idempotency key": func(v virtual) {
			together(20, func(n string) { v.call("same", time.Second, always("Idempotency-Key", n)) })
		},
		"a request id": func(v virtual) {
			inTurn(20, func(n string) { v.call("same", time.Second, always("X-Request-Id", n)) })
		},
		"the retry count, with bodies that differ": func(v virtual) { together(20, func(n string) { v.call(n, time.Second, counted) }) },
		"the retry count, one call at a time":      func(v virtual) { inTurn(20, func(string) { v.call("same", time.Second, counted) }) },
		"the retry count, with a new id each time": func(v virtual) {
			together(20, func(n string) {
				v.call(n, time.Second, func(attempt int) []string {
					return append(counted(attempt), "X-Request-Id", fmt.Sprint(n, "/", attempt))
				})
			})
		},
		"the body": func(v virtual) { together(20, func(n string) { v.call(n, time.Second, bare) }) },
	} {
		t.Run(name, func(t *testing.T) {
			results := observe(t, failsTwice, client)
			assertFigures(t, results, figures{
				"calls": 20, "attempts": 60, "amplification": 3, "success_rate": 1, "p50": 2.1, "ok_max": 2.1, "answers(503)": 40,
				"early_retries": 0, "futile_retries": 0, "instant_retries": 0,
			})
			assertNoData(t, results, whyClientOnly, "peak_open_calls", "breaker_opens", "recovery")
			words := tableWords(t, results)
			assert.Contains(t, words, `"client" retried politely`)
			assert.Equal(t, name == "the body", strings.Contains(words, "nothing else matches this client's attempts"))
		})
	}
}

func TestWhatCannotBeMatchedIsNoData(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		upstreams, why string
		attempts       float64
		client         func(virtual)
	}{
		"identical bodies in flight": {upstream("latency: 1s"), whyInFlight, 20, func(v virtual) { together(20, func(string) { v.send("same") }) }},
		"one body that always fails": {upstream("faults: [{status: 503}]"), whyReused, 5, func(v virtual) { inTurn(5, func(string) { v.send("same") }) }},
		"a body that comes back after its success": {failsTwice, whyReused, 9, func(v virtual) {
			for _, prompt := range []string{"a", "b", "a"} {
				v.call(prompt, time.Second, bare)
			}
		}},
		"a new id for each attempt": {failsTwice, whyRestarted, 3, func(v virtual) {
			v.call("a", time.Millisecond, func(attempt int) []string { return []string{"X-Request-Id", fmt.Sprint(attempt)} })
		}},
		"one id for every call": {upstream(""), whySharedID, 3, func(v virtual) { inTurn(3, func(n string) { v.send(n, "X-Request-Id", "job") }) }},
		"one id for calls that fail": {upstream("faults: [{status: 503}]"), whySharedID, 3, func(v virtual) {
			inTurn(3, func(n string) { v.send(n, "X-Request-Id", "job") })
		}},
		"a loop around an SDK, with one body": {upstream("faults: [{status: 503}]"), whyRestarted, 9, func(v virtual) {
			inTurn(3, func(string) { v.call("same", time.Second, counted) })
		}},
		"a loop around an SDK, before a second body is seen": {upstream("faults: [{status: 503, until: 1ms}]"), whyRestarted, 3, func(v virtual) {
			inTurn(2, func(n string) { v.call(n, time.Millisecond, always(counted(0)...)) })
		}},
		"a loop around an SDK, long before the end": {upstream("faults: [{status: 503, until: 1ms}]"), whyRestarted, 3, func(v virtual) {
			v.call("a", time.Millisecond, always(counted(0)...))
			time.Sleep(time.Hour)
			v.send("b", counted(0)...)
		}},
		"a loop that retries before its timeout is noticed": {upstream("faults: [{kind: timeout, until: 1s}]"), whyRestarted, 2, func(v virtual) {
			go v.send("a", counted(0)...)
			time.Sleep(v.timeout - time.Millisecond)
			v.send("a", counted(0)...)
			time.Sleep(time.Second)
		}},
		"a few bodies that always fail": {upstream("faults: [{status: 503}]"), whyNoSuccess, 6, func(v virtual) {
			inTurn(3, func(string) { inTurn(2, func(n string) { v.send(n) }) })
		}},
		"a retry of nothing": {upstream(""), whyOrphan, 1, func(v virtual) { v.send("a", counted(1)...) }},
	} {
		t.Run(name, func(t *testing.T) {
			results := observe(t, c.upstreams+"\nexpect: {client: [herd == 0, outcome(ok) >= 0, attempts(0s..1h) >= 0, attempts > 0]}", c.client)
			assertNoData(t, results, c.why, matched...)
			assertFigures(t, results, figures{"attempts": c.attempts})
			assert.False(t, client(results).Upstreams["primary"].Get("amplification").Known())
			assert.Empty(t, client(results).Histograms)
			failed := results.Scenarios[0].ExpectationsThat(document.Failed)
			assert.Len(t, failed, 3)
			for _, expectation := range failed {
				assert.Contains(t, expectation.Reason, c.why)
			}
			assert.Contains(t, tableWords(t, results), "There is no data for calls, amplification, herd")
		})
	}
}

func TestARepeatedBodyThatAlwaysSucceedsIsANewCall(t *testing.T) {
	t.Parallel()
	results := observe(t, upstream("latency: 1s"), func(v virtual) { inTurn(5, func(string) { v.send("same") }) })
	assertFigures(t, results, figures{"calls": 5, "amplification": 1, "p50": 1, "elapsed": 5})
}

func TestIdenticalCallsOfAnSDKAreCountedButNotTimed(t *testing.T) {
	t.Parallel()
	hinted := upstream("faults: [{status: 429, retry_after: 1s, first: 2}]")
	results := observe(t, hinted, func(v virtual) { together(50, func(string) { v.call("same", time.Second, counted) }) })
	assertFigures(t, results, figures{"calls": 50, "amplification": 3, "success_rate": 1, "herd": 1, "peak_retry_rps": 500, "early_retries": 0})
	assertNoData(t, results, whyMixed, "p50", "ok_p99", "storm")

	// The first call's retry is on time, unless it is really the second's.
	results = observe(t, hinted, func(v virtual) {
		together(2, func(n string) {
			if n == "1" {
				time.Sleep(time.Second / 2)
			}
			v.call("same", time.Second, counted)
		})
	})
	assertNoData(t, results, whyMixed, "early_retries")
	assertFigures(t, results, figures{"calls": 2, "futile_retries": 0, "instant_retries": 0})
}

// The program is the oracle: whatever its loop and its bodies, a figure is the one that it saw, or no data.
func TestARetryLoopAroundAnSDKGivesTheTrueFigureOrNoData(t *testing.T) {
	t.Parallel()
	headers := map[string]func(turn string, attempt int) []string{
		"a count":  func(_ string, attempt int) []string { return counted(attempt) },
		"a new id": func(turn string, _ int) []string { return []string{"X-Request-Id", turn} },
		"a made-up key": func(turn string, attempt int) []string {
			return append(counted(attempt), "Idempotency-Key", "stainless-python-retry-"+turn)
		},
	}
	for name, header := range headers {
		for variant := range 16 {
			sdkTries, ownBodies := 1+variant&1, variant&2 != 0
			wait := []time.Duration{0, 2 * time.Second}[variant>>2&1]
			var succeeded atomic.Int64
			var policy *reports.Policy
			synctest.Test(t, func(t *testing.T) {
				v := newVirtual(t, upstream("latency: 10ms, faults: [{status: 503, probability: 50%}]"))
				[]func(int, func(string)){inTurn, together}[variant>>3](30, func(n string) {
					prompt := map[bool]string{true: n}[ownBodies]
					for try := range 3 * sdkTries {
						if v.send(prompt, header(fmt.Sprint(n, "/", try/sdkTries), try%sdkTries)...) == http.StatusOK {
							succeeded.Add(1)
							return
						}
						time.Sleep(wait)
					}
				})
				results, err := v.Stop()
				require.NoError(t, err)
				policy = client(results)
			})
			if ownBodies && wait > 0 || policy.Metrics[metrics.Calls].Known() {
				assert.EqualValues(t, 30, policy.Metrics[metrics.Calls], "%s, variant %d", name, variant)
				assert.EqualValues(t, succeeded.Load(), policy.Metrics[metrics.Succeeded], "%s, variant %d", name, variant)
			} else {
				assert.Contains(t, policy.NoData[metrics.SuccessRate], calls.Header, "%s, variant %d", name, variant)
			}
		}
	}
}

func TestAFallbackIsMatchedOnlyByName(t *testing.T) {
	t.Parallel()
	fallBack := func(header ...string) func(virtual) {
		return func(v virtual) {
			v.send("a", header...)
			v.upstream = 1
			v.send("a", header...)
		}
	}
	const upstreams = "upstreams: {primary: {faults: [{status: 401}]}, backup: {}}"
	results := observe(t, upstreams, fallBack(calls.Header, "7"))
	assertFigures(t, results, figures{"calls": 1, "success_rate": 1, "amplification": 2, "futile_retries": 0, "instant_retries": 0})
	assert.EqualValues(t, 1, client(results).Upstreams["backup"]["succeeded"])
	assertNoData(t, observe(t, upstreams, fallBack(counted(0)...)), whyFallback, "calls", "success_rate", "amplification", "p50")
	assertFigures(t, observe(t, upstreams, fallBack("X-Request-Id", "7")), figures{"calls": 1, "success_rate": 1})

	// The fallback may arrive before the upstream learns that its sender has left.
	results = observe(t, "upstreams: {primary: {faults: [{kind: timeout}]}, backup: {}}", func(v virtual) {
		together(2, func(n string) {
			v := v
			if n == "1" {
				time.Sleep(v.timeout - time.Millisecond)
				v.upstream = 1
			}
			v.send("a")
		})
	})
	assertNoData(t, results, whyFallback, "calls")
}

func TestAFallbackToAnotherModelIsMatchedOnlyByName(t *testing.T) {
	t.Parallel()
	ask := func(second string, header ...string) *reports.Results {
		return observe(t, upstream("models: [small]"), func(v virtual) {
			v.post(`{"messages":["a"],"model":"large"}`, header...)
			v.post(second, header...)
		})
	}
	const fallback = `{"messages":["a"],"model":"small"}`
	assertFigures(t, ask(fallback, calls.Header, "7"), figures{"calls": 1, "success_rate": 1, "futile_retries": 0, "instant_retries": 0})
	assertNoData(t, ask(fallback), "for another model", "calls", "success_rate", "amplification")
	assertNoData(t, ask(fallback, counted(0)...), "for another model", "calls", "success_rate", "amplification")
	assertFigures(t, ask(`{"messages":["b"],"model":"small"}`), figures{"calls": 2, "success_rate": 0.5})
}

func TestAHedgedCallEndsWithItsFirstSuccess(t *testing.T) {
	t.Parallel()
	results := observe(t, upstream("latency: 100ms, faults: [{kind: timeout, first: 1}]"), func(v virtual) {
		v.timeout = time.Second
		go v.send("a", calls.Header, "1")
		time.Sleep(200 * time.Millisecond)
		v.send("a", calls.Header, "1")
		time.Sleep(time.Second)
	})
	assertFigures(t, results, figures{"calls": 1, "succeeded": 1, "ok_max": 0.3, "answers(timeout)": 1, "instant_retries": 0})
}

func TestStreamsAreTimedToTheirFirstContentAndTheirEnd(t *testing.T) {
	t.Parallel()
	results := observe(t, upstream("latency: 1s, network: 50ms, token_delay: 100ms"), func(v virtual) {
		v.post(`{"model":"m","messages":[],"stream":true,"max_tokens":11}`)
	})
	assertFigures(t, results, figures{"ttft_p50": 1.1, "ok_p50": 2.1})
}

func TestRetryViolations(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault                  string
		wait                   time.Duration
		early, futile, instant float64
		words                  string
	}{
		{"status: 429, retry_after: 2s", 2*time.Second - 1, 2, 0, 0, `2 of the retries of "client" came before the Retry-After`},
		{"status: 429, retry_after: 2s", 2 * time.Second, 0, 0, 0, "politely"},
		{"status: 401", time.Second, 0, 2, 0, "no retry can mend"},
		{"status: 422", time.Second, 0, 2, 0, "no retry can mend"},
		{"status: 429, code: insufficient_quota", time.Second, 0, 2, 0, "spent quota"},
		{"status: 408", time.Second, 0, 0, 0, "politely"},
		{"status: 409", time.Second, 0, 0, 0, "politely"},
		{"status: 503", 10*time.Millisecond - 1, 0, 0, 2, "with no backoff"},
		{"status: 503", 10 * time.Millisecond, 0, 0, 0, "politely"},
		{"status: 503, retry_after: 0", 0, 0, 0, 0, "politely"},
		{"status: 403, retry_after: 1s", 0, 2, 2, 2, "with no backoff"},
	} {
		// The time that the answer takes is not the client's wait.
		results := observe(t, upstream("faults: [{delay: 1s, "+c.fault+"}]"), func(v virtual) { v.call("a", c.wait, counted) })
		assertFigures(t, results, figures{"attempts": 3, "early_retries": c.early, "futile_retries": c.futile, "instant_retries": c.instant})
		assert.Contains(t, tableWords(t, results), c.words, c.fault)
		assert.Contains(t, resultstest.Report(t, results, reports.Markdown), c.words[strings.LastIndex(c.words, " ")+1:], c.fault)
	}
}

func TestARetryAfterATimeoutHasWaitedAlready(t *testing.T) {
	t.Parallel()
	results := observe(t, upstream("faults: [{kind: timeout}]"), func(v virtual) {
		v.timeout = time.Second
		inTurn(3, func(string) { v.send("a", calls.Header, "1") })
	})
	assertFigures(t, results, figures{"calls": 1, "outcome(timeout)": 1, "max": 3, "instant_retries": 0})
}

func TestANumberedCallOrClientMeetsTheSameFaultsInAnyOrder(t *testing.T) {
	t.Parallel()
	for header, per := range map[string]string{calls.Header: "attempt", calls.ClientHeader: "client"} {
		var statuses [2][40]int
		for order := range statuses {
			observe(t, upstream("faults: [{status: 500, probability: 50%, per: "+per+"}]"), func(v virtual) {
				for i := range 40 {
					number := []int{i, 39 - i}[order]
					statuses[order][number] = v.send(fmt.Sprint(i), header, fmt.Sprint(number))
				}
			})
		}
		assert.Equal(t, statuses[0], statuses[1])
		assert.Subset(t, statuses[0], []int{http.StatusOK, http.StatusInternalServerError})
	}
}

func TestAClientThatNeverCamePassesNothing(t *testing.T) {
	t.Parallel()
	results := observe(t, upstream("")+"\nexpect: {client: [herd == 0, early_retries(primary) == 0, attempts == 0]}", func(virtual) {})
	assert.Len(t, results.Scenarios[0].ExpectationsThat(document.Failed), 2)
	assert.Contains(t, tableWords(t, results), "NO ATTEMPTS")
}

func TestAFaultThatTheClientLeftBeforeIsNamed(t *testing.T) {
	t.Parallel()
	for wait, named := range map[time.Duration]bool{time.Second: true, 5 * time.Second: false} {
		results := observe(t, upstream("faults: [{status: 503, from: 5s}]"), func(v virtual) {
			v.send("first")
			time.Sleep(wait)
			v.send("last")
		})
		assert.Equal(t, named, strings.Contains(tableWords(t, results), "before the fault at primary from 5s"), wait)
	}
}

func TestOldCallsAreForgottenUnlessTheyWereToldToWait(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		v := newVirtual(t, upstream("faults: [{status: 429, retry_after: 24h, until: 1s}, {status: 503, probability: 50%}]"))
		v.send("told to wait", counted(0)...)
		for i := range 1000 {
			time.Sleep(time.Minute)
			v.send(fmt.Sprint(i), [][]string{nil, counted(0), {calls.Header, fmt.Sprint(i)}, {"X-Request-Id", fmt.Sprint(i)}}[i%4]...)
		}
		v.send("told to wait", counted(1)...)
		counts := v.Counts()
		assert.EqualValues(t, 1001, counts.Calls)
		assert.EqualValues(t, 1, counts.EarlyRetries)
	})
}

func TestTooManyFailedCallsAreNotKeptOrGuessedAt(t *testing.T) {
	t.Parallel()
	results := observe(t, upstream("faults: [{status: 503}]"), func(v virtual) {
		v.limits.Calls = 100
		v.Reset()
		inTurn(300, func(n string) { v.send(n) })
	})
	assertNoData(t, results, whyForgotten, matched...)
}
