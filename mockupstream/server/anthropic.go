package server

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// anthropic is the provider of messages.
type anthropic struct{}

const statusOverloaded = 529

func (anthropic) requestIDHeader() string { return "Request-Id" }

// prefixes has an empty one since the SDKs disagree on whether a base URL ends with /v1. The last is Azure's.
func (anthropic) prefixes() []string { return []string{"/v1", "", "/anthropic/v1"} }

func (anthropic) tokenCountPath() string { return "/messages/count_tokens" }

func (anthropic) appendTokenCount(b []byte, tokens int64) []byte {
	return append(appendNumber(b, `{"input_tokens":`, tokens), '}')
}

var anthropicErrors = map[int]string{
	http.StatusUnauthorized: "authentication_error", http.StatusPaymentRequired: "billing_error",
	http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error",
	http.StatusConflict: "conflict_error", http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests: "rate_limit_error", http.StatusGatewayTimeout: "timeout_error",
	statusOverloaded: "overloaded_error",
}

func (anthropic) appendError(b []byte, why refusal) []byte {
	status, code := why.status, why.code
	usual := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		usual = "api_error"
	}
	b = appendText(b, `{"type":"error","error":{"type":`, cmp.Or(anthropicErrors[status], usual))
	b = appendText(b, `,"message":`, why.message)
	if mockupstream.SpendsQuota(status, code) && !strings.HasSuffix(code, "_spend_limit_reached") {
		code = "enforced_spend_limit_reached"
	}
	if code != "" && explanations[code] == "" {
		b = append(appendText(b, `,"details":{"error_code":`, code), '}')
	}
	return append(b, `},"request_id":"req_drover"}`...)
}

func (anthropic) appendModel(b []byte, model string) []byte {
	b = appendText(appendText(b, `{"type":"model","id":`, model), `,"display_name":`, model)
	return append(b, `,"created_at":"1970-01-01T00:00:00Z"}`...)
}

func (a anthropic) appendModels(b []byte, models []string) []byte {
	b = appendList(append(b, `{"data":[`...), models, a.appendModel)
	b = appendText(b, `],"has_more":false,"first_id":`, models[0])
	return append(appendText(b, `,"last_id":`, models[len(models)-1]), '}')
}

var (
	anthropicRequestHeaders = [3]string{
		"Anthropic-Ratelimit-Requests-Limit", "Anthropic-Ratelimit-Requests-Remaining", "Anthropic-Ratelimit-Requests-Reset",
	}
	anthropicTokenHeaders = [3]string{
		"Anthropic-Ratelimit-Tokens-Limit", "Anthropic-Ratelimit-Tokens-Remaining", "Anthropic-Ratelimit-Tokens-Reset",
	}
)

// setRateLimitHeaders sets the Date too, since resets are instants that are read against it.
func (anthropic) setRateLimitHeaders(header http.Header, left *policies.RateLimits) {
	now := time.Now().UTC()
	header.Set("Date", now.Format(http.TimeFormat))
	setLimitHeaders(header, left.Requests, anthropicRequestHeaders, now.Add(left.Requests.Reset).Format(time.RFC3339))
	setLimitHeaders(header, left.Tokens, anthropicTokenHeaders, now.Add(left.Tokens.Reset).Format(time.RFC3339))
}
