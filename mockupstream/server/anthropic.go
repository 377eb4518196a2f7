package server

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// anthropic is the messages API.
type anthropic struct{}

const statusOverloaded = 529

func (anthropic) requestIDHeader() string { return "Request-Id" }

func (anthropic) appendHead(b []byte, m message) []byte {
	b = strconv.AppendUint(append(b, `{"id":"msg_`...), m.id, 10)
	return appendText(b, `","type":"message","role":"assistant","model":`, m.Model)
}

func (anthropic) appendUsage(b []byte, input, output int64) []byte {
	b = appendNumber(b, `,"usage":{"input_tokens":`, input)
	return append(appendNumber(b, `,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":`, output), "}}"...)
}

func (a anthropic) appendCompletion(b []byte, m message) []byte {
	b = appendWords(append(a.appendHead(b, m), `,"content":[{"type":"text","text":"`...), m.OutputTokens)
	return a.appendUsage(a.appendStop(append(b, `"}],`...), m), m.PromptTokens, m.OutputTokens)
}

func (anthropic) appendStop(b []byte, m message) []byte {
	return append(appendText(b, `"stop_reason":`, m.stopReason("end_turn", "max_tokens")), `,"stop_sequence":null`...)
}

var anthropicErrors = map[int]string{
	http.StatusUnauthorized: "authentication_error", http.StatusPaymentRequired: "billing_error",
	http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error",
	http.StatusConflict: "conflict_error", http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests: "rate_limit_error", http.StatusGatewayTimeout: "timeout_error",
	statusOverloaded: "overloaded_error",
}

func (anthropic) appendError(b []byte, status int, code string) []byte {
	usual := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		usual = "api_error"
	}
	b = appendText(b, `{"type":"error","error":{"type":`, cmp.Or(anthropicErrors[status], usual))
	b = appendText(b, `,"message":`, explain(status, code))
	if mockupstream.SpendsQuota(status, code) && !strings.HasSuffix(code, "_spend_limit_reached") {
		code = "enforced_spend_limit_reached"
	}
	if code != "" && explanations[code] == "" {
		b = append(appendText(b, `,"details":{"error_code":`, code), '}')
	}
	return append(b, `},"request_id":"req_drover"}`...)
}

func (anthropic) appendModels(b []byte, models []string) []byte {
	separator := `{"data":[`
	for _, model := range models {
		b = appendText(appendText(b, separator+`{"type":"model","id":`, model), `,"display_name":`, model)
		b, separator = append(b, `,"created_at":"1970-01-01T00:00:00Z"}`...), ","
	}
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

// appendEvent starts an event, leaving its object open.
func appendEvent(b []byte, name string) []byte {
	b = append(append(b, "event: "...), name...)
	return append(append(append(b, "\ndata: {\"type\":\""...), name...), '"')
}

const eventEnd = "}\n\n"

func (a anthropic) appendStreamStart(b []byte, m message) []byte {
	b = a.appendHead(append(appendEvent(b, "message_start"), `,"message":`...), m)
	b = a.appendUsage(append(b, `,"content":[],"stop_reason":null,"stop_sequence":null`...), m.PromptTokens, 1)
	b = appendEvent(append(b, eventEnd...), "content_block_start")
	return a.appendKeepAlive(append(b, `,"index":0,"content_block":{"type":"text","text":""}`+eventEnd...))
}

func (anthropic) appendChunk(b []byte, _ message) []byte {
	return append(appendEvent(b, "content_block_delta"), `,"index":0,"delta":{"type":"text_delta","text":"`+word+`"}`+eventEnd...)
}

func (anthropic) appendKeepAlive(b []byte) []byte { return append(appendEvent(b, "ping"), eventEnd...) }

func (a anthropic) appendStreamError(b []byte) []byte {
	return append(a.appendError(append(b, "event: error\ndata: "...), statusOverloaded, ""), "\n\n"...)
}

func (a anthropic) appendStreamEnd(b []byte, m message) []byte {
	b = append(appendEvent(b, "content_block_stop"), `,"index":0`+eventEnd...)
	b = append(appendEvent(b, "message_delta"), `,"delta":{`...)
	b = append(a.appendStop(b, m), '}')
	b = append(a.appendUsage(b, m.PromptTokens, m.OutputTokens), "\n\n"...)
	return append(appendEvent(b, "message_stop"), eventEnd...)
}
