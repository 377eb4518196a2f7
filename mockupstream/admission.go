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

func (x *Exchange) refuse(status int, code string) {
	x.Answer = Answer{Status: status, Code: code, Outcome: statusOutcome(status, code), Allowances: x.Answer.Allowances, Metered: x.Answer.Metered}
}

// accepts checks an attempt's key, body and model, then the quota and the rate
// limit. A refused attempt uses up neither.
func (u *Upstream) accepts(now time.Duration, x *Exchange) bool {
	config, tokens := u.Config, x.Request.Tokens()
	switch {
	case config.APIKey != "" && x.Key != string(config.APIKey):
		x.refuse(http.StatusUnauthorized, BadKeyCode)
	case x.Malformed:
		x.refuse(http.StatusBadRequest, BadBodyCode)
	case len(config.Models) > 0 && !slices.Contains(config.Models, x.Request.Model):
		x.refuse(http.StatusNotFound, UnknownModelCode)
	case config.Quota != nil && u.quotaSpent():
		x.refuse(http.StatusTooManyRequests, QuotaCode)
	case config.RateLimit == nil || u.withinRateLimit(now, x, tokens):
		u.requestsSpent++
		u.tokensSpent += tokens
		return true
	}
	return false
}

func (u *Upstream) quotaSpent() bool {
	quota := u.Config.Quota
	return quota.Requests != nil && u.requestsSpent >= *quota.Requests || quota.Tokens != nil && u.tokensSpent >= *quota.Tokens
}

func (u *Upstream) withinRateLimit(now time.Duration, x *Exchange, tokens int64) bool {
	var forRequest, forTokens time.Duration
	if u.requests != nil {
		forRequest = u.requests.Delay(now, 1)
	}
	if u.tokens != nil {
		if tokens > u.tokens.Size() {
			// No wait would make room for it, so there is no true hint to give.
			x.refuse(http.StatusTooManyRequests, TokenLimitCode)
			return false
		}
		forTokens = u.tokens.Delay(now, tokens)
	}
	if wait := max(forRequest, forTokens); wait > 0 {
		x.refuse(http.StatusTooManyRequests, RequestLimitCode)
		if forTokens > forRequest {
			x.Answer.Code = TokenLimitCode
		}
		x.Answer.HasHint, x.Answer.Hint = true, roundUp(wait, time.Second)
		return false
	}
	if u.requests != nil {
		u.requests.Take(now, 1)
	}
	if u.tokens != nil {
		u.tokens.Take(now, tokens)
	}
	return true
}

// noteAllowances reads the meters as an attempt is let in, as real servers do.
// Until it is answered, the resets are times of the run.
func (u *Upstream) noteAllowances(now time.Duration, x *Exchange) {
	if u.Config.RateLimit == nil || x.Answer.Allowances != nil {
		return
	}
	x.Answer.Allowances, x.Answer.Metered = new(policies.Allowances), true
	if u.requests != nil {
		x.Answer.Allowances.Requests = u.requests.Allowance(now)
		x.Answer.Allowances.Requests.Reset += now
	}
	if u.tokens != nil {
		x.Answer.Allowances.Tokens = u.tokens.Allowance(now)
		x.Answer.Allowances.Tokens.Reset += now
	}
}

// stateAllowances brings the resets up to the moment of answering, as exactly as the API's headers can say them.
func (u *Upstream) stateAllowances(now time.Duration, x *Exchange) {
	if !x.Answer.Metered {
		return
	}
	precision := time.Second
	if u.Config.API == OpenAI {
		precision = time.Millisecond
	}
	for _, allowance := range []*ratelimit.Allowance{&x.Answer.Allowances.Requests, &x.Answer.Allowances.Tokens} {
		allowance.Reset = roundUp(max(0, allowance.Reset-now), precision)
	}
}

func roundUp(length, to time.Duration) time.Duration { return (length + to - 1).Truncate(to) }
