package mockupstream

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/ratelimit"
	"github.com/drover/drover/policies"
)

func TestChecksComeInOrderAndUseUpNothing(t *testing.T) {
	r := newRig(t, "latency: 1s, api_key: right, models: [known], quota: {requests: 1}, rate_limit: {rate: 1/h}")
	known := policies.Request{Model: "known"}
	var codes []string
	for _, attempt := range []Attempt{
		{Malformed: true}, {Key: "wrong", Request: known}, {Key: "right", Malformed: true}, {Key: "right"},
		{Key: "right", Request: known}, {Key: "right", Request: known},
	} {
		codes = append(codes, r.ask(0, attempt).Response.Code)
	}
	assert.Equal(t, []string{"401 at 0s", "401 at 0s", "400 at 0s", "404 at 0s", "ok at 1s", "quota at 0s"}, r.finish())
	assert.Equal(t, []string{BadKeyCode, BadKeyCode, BadBodyCode, UnknownModelCode, "", QuotaCode}, codes)
}

func TestAQuotaOfTokensNeverRefills(t *testing.T) {
	r := newRig(t, "quota: {tokens: 200}")
	assert.False(t, r.send(0, 0, time.Hour).Response.HasRetryAfter)
	assert.Equal(t, []string{"ok at 0s", "ok at 0s", "quota at 1h0m0s"}, r.finish())
}

func TestFaultsComeBeforeTheRateLimit(t *testing.T) {
	r := newRig(t, "rate_limit: {rate: 1/h}, faults: [{status: 500, until: 1ms}]")
	r.send(0, ms, 2*ms)
	assert.Equal(t, []string{"500 at 0s", "ok at 1ms", "429 at 2ms"}, r.finish())
}

func TestRetryAfterIsEnoughAndNotASecondTooMuch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, limit := range []string{"rate: 7/m, burst: 2", "rate: 3/10s, algorithm: sliding", "rate: 3/10s, algorithm: fixed", "rate: 60/m, tokens: 500/m"} {
		for range 50 {
			r := newRig(t, "rate_limit: {"+limit+"}")
			refused := r.send(0)
			for refused.Response.Status == 200 {
				refused = r.send(r.now + time.Duration(random.Int64N(int64(2*time.Second))))
			}
			at, hint := r.now, refused.Response.RetryAfter
			require.True(t, refused.Response.HasRetryAfter && hint > 0 && hint%time.Second == 0, "%s: %s", limit, hint)
			require.Equal(t, 429, r.send(at+hint-time.Second).Response.Status, limit)
			require.Equal(t, 200, r.send(at+hint).Response.Status, limit)
		}
	}
}

func TestARefusalNamesTheLimitAndSpendsNeither(t *testing.T) {
	r := newRig(t, "rate_limit: {rate: 2/m, tokens: 1000/m}")
	sized := func(prompt int64) Response {
		return r.ask(0, Attempt{Request: policies.Request{PromptTokens: prompt}}).Response
	}
	require.Equal(t, 200, sized(490).Status)
	for prompt, want := range map[int64][]any{590: {TokenLimitCode, true, 6 * time.Second}, 991: {TokenLimitCode, false, time.Duration(0)}} {
		answer := sized(prompt)
		assert.Equal(t, want, []any{answer.Code, answer.HasRetryAfter, answer.RetryAfter})
	}
	require.Equal(t, 200, sized(90).Status)
	answer := sized(90)
	assert.Equal(t, []any{RequestLimitCode, 30 * time.Second}, []any{answer.Code, answer.RetryAfter})
}

func TestAnAnswerStatesWhatRemainedAndTheResetFromThen(t *testing.T) {
	for api, reset := range map[string]time.Duration{"openai": 5750 * ms, "anthropic": 6 * time.Second} {
		r := newRig(t, "api: "+api+", latency: 250ms, rate_limit: {rate: 10/m}")
		first := r.send(0)
		r.send(ms)
		r.finish()
		assert.Equal(t, &policies.RateLimits{Requests: ratelimit.Status{Known: true, Limit: 10, Remaining: 9, Reset: reset}}, first.Response.RateLimits, api)
	}
}
