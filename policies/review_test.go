package policies

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReviewWorstCase(t *testing.T) {
	const three = "retry: {max_retries: 3, jitter: none, max_retry_after: 10s}"
	for policy, want := range map[string]Review{
		"":                                   {Attempts: 1, Wait: Forever, HintedWait: Forever},
		"timeout: {first_token: 2s}":         {Attempts: 1, Wait: 2 * sec, HintedWait: 2 * sec},
		three:                                {Attempts: 4, Wait: Forever, HintedWait: Forever, Backoff: 7 * sec},
		three + ", timeout: 3s":              {Attempts: 4, Wait: 19 * sec, HintedWait: 49 * sec, Backoff: 7 * sec},
		"timeout: 7s, " + three:              {Attempts: 3, Wait: 7 * sec, HintedWait: 7 * sec, Backoff: 3 * sec},
		three + "," + three + ",timeout: 1s": {Attempts: 16, Wait: 51 * sec, HintedWait: 201 * sec, Backoff: 35 * sec},
		"retry: {max_retries: 2, jitter: 50%, delay_factor: {429: 2}, retry_after: ignore}, timeout: 1s": {
			Attempts: 3, Wait: 12 * sec, HintedWait: 12 * sec, Backoff: 9 * sec,
		},
		"retry: {max_retries: unlimited}, timeout: 1s":                   {Attempts: Unbounded, Wait: Forever, HintedWait: Forever, Backoff: Forever},
		"retry: {max_retries: unlimited, base_delay: 0}":                 {Attempts: Unbounded, Wait: Forever, HintedWait: Forever},
		"timeout: 1h, retry: {max_retries: unlimited}":                   {Attempts: Unbounded, Wait: time.Hour, HintedWait: time.Hour, Backoff: time.Hour},
		"timeout: 1h, retry: {max_retries: unlimited, jitter: none}":     {Attempts: 65, Wait: time.Hour, HintedWait: time.Hour, Backoff: 3543 * sec},
		"timeout: 2s, retry: {jitter: none, retry_after: exact}":         {Attempts: 6, Wait: 2 * sec, HintedWait: 2 * sec, Backoff: sec},
		"fallback: {to: [a, {with: [timeout: 1s]}]}, timeout: 5s":        {Attempts: 2, Wait: 6 * sec, HintedWait: 6 * sec},
		"hedge: {after: 1s, max_hedges: 2}, timeout: 5s":                 {Attempts: 3, Wait: 7 * sec, HintedWait: 7 * sec},
		"timeout: 2s, hedge: {after: 1s, max_hedges: 9}":                 {Attempts: 2, Wait: 2 * sec, HintedWait: 2 * sec},
		"limiter: {rate: 1/s}, timeout: 1s":                              {Attempts: 1, Wait: Forever, HintedWait: Forever},
		"bulkhead: {max_concurrent: 1, max_wait: 2s}, timeout: 1s":       {Attempts: 1, Wait: 3 * sec, HintedWait: 3 * sec},
		"by_class: {a: [timeout: 1s], default: [timeout: 2s]}":           {Attempts: 1, Wait: 2 * sec, HintedWait: 2 * sec},
		strings.Repeat("by_class: {a: [], b: []}, ", 31) + "timeout: 1s": {Attempts: 1, Wait: sec, HintedWait: sec},
	} {
		got := mustParse(t, "["+policy+"]").Review(Facts{})
		got.Warnings = nil
		assert.Equal(t, want, got, policy)
	}
	assert.Equal(t, Forever, mustParse(t, "[timeout: {first_token: 2s}]").Review(Facts{Stream: true}).Wait)
	byClass := mustParse(t, "[by_class: {a: [timeout: 1s]}]")
	assert.Equal(t, sec, byClass.Review(Facts{Classes: []string{"a"}}).Wait)
	assert.Equal(t, Forever, byClass.Review(Facts{Classes: []string{"a", "b"}}).Wait)
}

var busyFleet = Facts{Clients: 100, Calls: 1000, PeakRate: 100, Tokens: 500}

func TestReviewWarns(t *testing.T) {
	for policy, want := range map[string]string{
		"timeout: 5s, fallback: {to: [a, b]}":                                       "fallback: a call whose first choice hangs spends all of the 5s deadline",
		"timeout: 5s, fallback: {degrade: true}":                                    "fallback: a call whose first choice hangs",
		"timeout: 9s, fallback: {to: [a, b]}, retry: {max_retries: 2}, timeout: 3s": "fallback: a call whose first choice hangs",
		"timeout: 1s, retry: {jitter: none}":                                        "retry: it never retries, since its first delay is at least 1s",
		"timeout: 5s, retry: {jitter: none}":                                        "retry: only 2 of its 5 retries can start within the 5s deadline",
		"retry: {base_delay: 2m}":                                                   "retry: its base_delay of 2m is cut to its max_delay of 1m",
		"timeout: 1s, hedge: {after: 1s}":                                           "hedge: it never starts a copy",
		"hedge: {after: 2s}, timeout: 1s":                                           "hedge: it never starts a copy",
		"timeout: 5s, retry, timeout: 5s":                                           "timeout.2: its total of 5s never applies",
		"timeout: {total: 5s, connect: 9s}":                                         "timeout: its connect of 9s never applies",
		"timeout: 5s, by_class: {chat: [timeout: 9s]}":                              "by_class.chat.timeout: its total of 9s never applies",
		"breaker: {failure_threshold: 11}":                                          "breaker: it can never open: it needs 11 failures in a row and sees at most 10",
		"breaker: {failure_rate: 5%, window: 5, min_calls: 6}":                      "min_calls is 6 and its window holds 5",
		"breaker: {failure_rate: 5%, min_calls: 11}":                                "min_calls is 11 and it sees at most 10",
		"breaker: {failure_rate: 5%, window: 2s}":                                   "at this load it sees at most 3 results in 2s",
		"breaker: {fail_on: [timeout]}":                                             "only timeouts count, and there is none",
		"breaker: {slow_call: 2s}, timeout: 2s":                                     "its slow_call of 2s never applies",
		"limiter: {tokens: 400/s}":                                                  "a request of 500 tokens never fits",
		"bulkhead: {max_concurrent: 1, queue: 0, max_wait: 1s}":                     "max_wait never applies",
	} {
		warnings := mustParse(t, "["+policy+"]").Review(busyFleet).Warnings
		if assert.Len(t, warnings, 1, policy) {
			assert.Contains(t, warnings[0].String(), want)
		}
	}
}

func TestReviewLeavesSensiblePoliciesAlone(t *testing.T) {
	for _, policy := range []string{
		"timeout: 30s, retry: {max_retries: 3, base_delay: 500ms, budget: {}}, breaker: {open_for: 5s}, timeout: 3s",
		"timeout: 30s, fallback: {to: [a, b, c, d]}, retry: {max_retries: 3}, breaker, timeout: 3s",
		"timeout: 5s, fallback: {to: [a, b]}, retry: {max_retries: 1, base_delay: 3s, jitter: none}, timeout: 3s",
		"timeout: 30s, fallback: {to: [{with: [timeout: 20s]}, {model: small, with: [timeout: 5s]}]}, timeout: 10s",
		"timeout: 30s, fallback: {to: [a, b]}, timeout: {first_token: 5s}",
		"timeout: 5s, fallback: {to: [a, b], fallback_on: [429]}",
		"fallback: {to: [a, b]}",
		"timeout: 10s, retry",
		"timeout: 10s, retry: {max_retries: unlimited, jitter: none}",
		"timeout: 30s, preset: openai-python",
		"hedge: {after: 1s}, retry, timeout: 1s",
		"retry: {max_retries: 1}, breaker: {failure_threshold: 20}",
		"breaker: {failure_threshold: 20, shared: true}",
		"breaker: {failure_threshold: 5, failure_rate: 50%, min_calls: 99}",
		"breaker: {failure_rate: 50%, window: 10s}",
		"breaker: {fail_on: [timeout]}, timeout: {connect: 1s}",
		"limiter: {tokens: 500/s}",
	} {
		assert.Empty(t, mustParse(t, "["+policy+"]").Review(busyFleet).Warnings, policy)
	}
}

func TestNoCallDoesWorseThanItsReview(t *testing.T) {
	layers := []string{
		"timeout: 3s", "timeout: 20s", "fallback: {to: [a, {with: [timeout: 1s]}]}", "hedge: {after: 700ms}", "limiter: {rate: 1/s, max_wait: 2s}",
		"retry: {max_retries: 2, jitter: 30%, max_retry_after: 2s}", "retry: {max_retries: 3, jitter: decorrelated, retry_after: exact}",
		"retry: {max_retries: 2, jitter: polly, delay_factor: {429: 3}}",
	}
	replies := []reply{hanging, atOnce(503), after(sec, 500), hinting(429, 0), hinting(429, 2*sec)}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text string
		for range 1 + random.IntN(4) {
			text += layers[random.IntN(len(layers))] + ", "
		}
		text = "[" + text + "timeout: 2s]"
		review := mustParse(t, text).Review(Facts{})
		virtually(t, text, inTurn(replies[random.IntN(len(replies))]), func(t *testing.T, r *rig) {
			require.LessOrEqual(t, r.do().at, review.HintedWait, fmt.Sprint(seed, text))
			require.LessOrEqual(t, int64(len(r.arrivals)), review.Attempts, fmt.Sprint(seed, text))
		})
	}
}
