package server

import (
	"cmp"
	"net/http"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// openAI is the provider of chat, responses and embeddings, at its own paths and at Azure's.
type openAI struct{}

func (openAI) requestIDHeader() string { return "X-Request-Id" }

func (openAI) prefixes() []string { return []string{"/v1", "/openai", "/openai/v1"} }

func (openAI) tokenCountPath() string { return "/responses/input_tokens" }

func (openAI) appendTokenCount(b []byte, tokens int64) []byte {
	return append(appendNumber(b, `{"object":"response.input_tokens","input_tokens":`, tokens), '}')
}

// openAIError is the type of a status's errors, and their code when a fault states none.
type openAIError struct{ kind, code string }

var openAIErrors = map[int]openAIError{
	http.StatusUnauthorized:       {"invalid_request_error", mockupstream.BadKeyCode},
	http.StatusForbidden:          {"request_forbidden", ""},
	http.StatusTooManyRequests:    {"requests", "rate_limit_exceeded"},
	http.StatusServiceUnavailable: {"service_unavailable_error", mockupstream.OverloadedCode},
}

func (openAI) appendError(b []byte, why refusal) []byte {
	status, code := why.status, why.code
	b = appendText(b, `{"error":{"message":`, why.message)
	usual := openAIErrors[status]
	switch {
	case mockupstream.SpendsQuota(status, code):
		usual.kind = mockupstream.QuotaCode
	case code == mockupstream.RequestLimitCode || code == mockupstream.TokenLimitCode:
		usual.kind, code = code, ""
	case status >= http.StatusInternalServerError:
		usual.kind = cmp.Or(usual.kind, "server_error")
	}
	b = appendText(b, `,"type":`, cmp.Or(usual.kind, "invalid_request_error"))
	code = cmp.Or(code, usual.code)
	if code == "" {
		return append(b, `,"param":null,"code":null}}`...)
	}
	return append(appendText(b, `,"param":null,"code":`, code), "}}"...)
}

func (openAI) appendModel(b []byte, model string) []byte {
	return append(appendText(b, `{"id":`, model), `,"object":"model","created":0,"owned_by":"drover"}`...)
}

func (o openAI) appendModels(b []byte, models []string) []byte {
	return append(appendList(append(b, `{"object":"list","data":[`...), models, o.appendModel), "]}"...)
}

var (
	openAIRequestHeaders = [3]string{"X-Ratelimit-Limit-Requests", "X-Ratelimit-Remaining-Requests", "X-Ratelimit-Reset-Requests"}
	openAITokenHeaders   = [3]string{"X-Ratelimit-Limit-Tokens", "X-Ratelimit-Remaining-Tokens", "X-Ratelimit-Reset-Tokens"}
)

func (openAI) setRateLimitHeaders(header http.Header, left *policies.RateLimits) {
	setLimitHeaders(header, left.Requests, openAIRequestHeaders, left.Requests.Reset.String())
	setLimitHeaders(header, left.Tokens, openAITokenHeaders, left.Tokens.Reset.String())
}
