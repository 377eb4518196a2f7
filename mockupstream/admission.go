package mockupstream

import (
	"net/http"
	"slices"
	"time"

	"github.com/drover/drover/internal/ratelimit"
	"github.com/drover/drover/policies"
)

// The codes of the refusals that an upstream makes by itself.
const (
	BadKeyCode        = "invalid_api_key"
	BadBodyCode       = "invalid_request"
	UnknownModelCode  = "model_not_found"
	RequestLimitCode  = "requests"
	TokenLimitCode    = "tokens"
	OverloadedCode    = "server_is_overloaded"
	WriteConflictCode = "conflict"
)

func (a *Attempt) refuse(status int, code string) {
	response := &a.Response
	limits, fromRateLimit := response.RateLimits, response.FromRateLimit
	*response = Response{}
	response.Status, response.Code, response.Outcome = status, code, statusOutcome(status, code)
	response.RateLimits, response.FromRateLimit = limits, fromRateLimit
}

// accepts checks an attempt's key, body and model, then the quota and the rate
// limit. A refused attempt uses up neither.
func (u *Upstream) accepts(now time.Duration, a *Attempt) bool {
	config := u.Config
	switch {
	case config.APIKey != "" && a.Key != string(config.APIKey):
		a.refuse(http.StatusUnauthorized, BadKeyCode)
	case a.Malformed:
		a.refuse(http.StatusBadRequest, BadBodyCode)
	case len(config.Models) > 0 && !slices.Contains(config.Models, a.Request.Model):
		a.refuse(http.StatusNotFound, UnknownModelCode)
	case config.Quota != nil && u.quotaSpent():
		a.refuse(http.StatusTooManyRequests, QuotaCode)
	case config.RateLimit == nil || u.withinRateLimit(now, a, a.Request.Tokens()):
		u.requestsSpent++
		u.tokensSpent += a.Request.PromptTokens + a.Output.Choices()*a.Request.OutputTokens
		return true
	}
	return false
}

func (u *Upstream) quotaSpent() bool {
	quota := u.Config.Quota
	return quota.Requests != nil && u.requestsSpent >= *quota.Requests || quota.Tokens != nil && u.tokensSpent >= *quota.Tokens
}

func (u *Upstream) withinRateLimit(now time.Duration, a *Attempt, tokens int64) bool {
	var forRequest, forTokens time.Duration
	if a.replica.requests != nil {
		forRequest = a.replica.requests.Delay(now, 1)
	}
	if a.replica.tokens != nil {
		if tokens > a.replica.tokens.Size() {
			// No wait would make room for it, so there is no Retry-After to give.
			a.refuse(http.StatusTooManyRequests, TokenLimitCode)
			return false
		}
		forTokens = a.replica.tokens.Delay(now, tokens)
	}
	wait := max(forRequest, forTokens)
	if wait > 0 {
		a.refuse(http.StatusTooManyRequests, RequestLimitCode)
		if forTokens > forRequest {
			a.Response.Code = TokenLimitCode
		}
		a.record.Overloaded = true
		a.Response.HasRetryAfter, a.Response.RetryAfter = true, roundUp(wait, time.Second)
		return false
	}
	if a.replica.requests != nil {
		a.replica.requests.Take(now, 1)
	}
	if a.replica.tokens != nil {
		a.replica.tokens.Take(now, tokens)
	}
	return true
}

// readRateLimits reads the meters as an attempt is admitted, as real servers do.
// Until the response is sent, the resets are times since the start of the run.
func (u *Upstream) readRateLimits(now time.Duration, a *Attempt) {
	if u.Config.RateLimit == nil || a.Response.RateLimits != nil {
		return
	}
	a.Response.RateLimits, a.Response.FromRateLimit = new(policies.RateLimits), true
	if a.replica.requests != nil {
		a.Response.RateLimits.Requests = a.replica.requests.Status(now)
		a.Response.RateLimits.Requests.Reset += now
	}
	if a.replica.tokens != nil {
		a.Response.RateLimits.Tokens = a.replica.tokens.Status(now)
		a.Response.RateLimits.Tokens.Reset += now
	}
}

// reportRateLimits turns the resets into waits from now, rounded as the API's headers round them.
func (u *Upstream) reportRateLimits(now time.Duration, a *Attempt) {
	if !a.Response.FromRateLimit {
		return
	}
	precision := time.Second
	if u.Config.API.Provider() == OpenAI {
		precision = time.Millisecond
	}
	for _, limitStatus := range []*ratelimit.Status{&a.Response.RateLimits.Requests, &a.Response.RateLimits.Tokens} {
		limitStatus.Reset = roundUp(max(0, limitStatus.Reset-now), precision)
	}
}

func roundUp(length, to time.Duration) time.Duration { return (length + to - 1).Truncate(to) }
