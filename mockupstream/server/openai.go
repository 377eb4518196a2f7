package server

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// openAI is the chat completions API.
type openAI struct{}

func (openAI) requestIDHeader() string { return "X-Request-Id" }

func (openAI) appendHead(b []byte, m message, object string) []byte {
	b = strconv.AppendUint(append(b, `{"id":"chatcmpl-`...), m.id, 10)
	b = append(append(b, `","object":"`...), object...)
	return appendText(appendNumber(b, `","created":`, m.created), `,"model":`, m.Model)
}

func (openAI) appendUsage(b []byte, m message) []byte {
	b = appendNumber(b, `,"usage":{"prompt_tokens":`, m.PromptTokens)
	b = appendNumber(b, `,"completion_tokens":`, m.OutputTokens)
	return append(appendNumber(b, `,"total_tokens":`, m.PromptTokens+m.OutputTokens), "}}"...)
}

func (o openAI) appendCompletion(b []byte, m message) []byte {
	b = append(o.appendHead(b, m, "chat.completion"), `,"choices":[{"index":0,"message":{"role":"assistant","content":"`...)
	b = append(appendWords(b, m.OutputTokens), `","refusal":null},"logprobs":null,"finish_reason":`...)
	b = append(append(b, m.stopReason(`"stop"`, `"length"`)...), "}]"...)
	return o.appendUsage(b, m)
}

// openAIError is the type of a status's errors, and their code when a fault states none.
type openAIError struct{ kind, code string }

var openAIErrors = map[int]openAIError{
	http.StatusUnauthorized:       {"invalid_request_error", mockupstream.BadKeyCode},
	http.StatusForbidden:          {"request_forbidden", ""},
	http.StatusTooManyRequests:    {"requests", "rate_limit_exceeded"},
	http.StatusServiceUnavailable: {"service_unavailable_error", mockupstream.OverloadedCode},
}

func (openAI) appendError(b []byte, status int, code string) []byte {
	b = appendText(b, `{"error":{"message":`, explain(status, code))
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

func (openAI) appendModels(b []byte, models []string) []byte {
	separator := `{"object":"list","data":[`
	for _, model := range models {
		b = append(appendText(b, separator+`{"id":`, model), `,"object":"model","created":0,"owned_by":"drover"}`...)
		separator = ","
	}
	return append(b, "]}"...)
}

var (
	openAIRequestHeaders = [3]string{"X-Ratelimit-Limit-Requests", "X-Ratelimit-Remaining-Requests", "X-Ratelimit-Reset-Requests"}
	openAITokenHeaders   = [3]string{"X-Ratelimit-Limit-Tokens", "X-Ratelimit-Remaining-Tokens", "X-Ratelimit-Reset-Tokens"}
)

func (openAI) setRateLimitHeaders(header http.Header, left *policies.RateLimits) {
	setLimitHeaders(header, left.Requests, openAIRequestHeaders, left.Requests.Reset.String())
	setLimitHeaders(header, left.Tokens, openAITokenHeaders, left.Tokens.Reset.String())
}

func (o openAI) appendDelta(b []byte, m message, delta, finishReason string) []byte {
	b = append(o.appendHead(append(b, "data: "...), m, "chat.completion.chunk"), `,"choices":[{"index":0,"delta":`...)
	b = append(append(append(b, delta...), `,"finish_reason":`...), finishReason...)
	if m.withUsage {
		return append(b, "}],\"usage\":null}\n\n"...)
	}
	return append(b, "}]}\n\n"...)
}

func (o openAI) appendStreamStart(b []byte, m message) []byte {
	return o.appendDelta(b, m, `{"role":"assistant","content":""}`, "null")
}

func (o openAI) appendChunk(b []byte, m message) []byte {
	return o.appendDelta(b, m, `{"content":"`+word+`"}`, "null")
}

func (openAI) appendKeepAlive(b []byte) []byte { return append(b, ": keep-alive\n\n"...) }

const openAIDone = "data: [DONE]\n\n"

func (o openAI) appendStreamError(b []byte) []byte {
	return append(o.appendError(append(b, "data: "...), http.StatusInternalServerError, ""), "\n\n"+openAIDone...)
}

func (o openAI) appendStreamEnd(b []byte, m message) []byte {
	b = o.appendDelta(b, m, "{}", m.stopReason(`"stop"`, `"length"`))
	if m.withUsage {
		b = append(o.appendHead(append(b, "data: "...), m, "chat.completion.chunk"), `,"choices":[]`...)
		b = append(o.appendUsage(b, m), "\n\n"...)
	}
	return append(b, openAIDone...)
}
