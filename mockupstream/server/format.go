package server

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/ratelimit"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// wireFormat is one API's wire format. Bodies are appended by hand because they are on the hot path.
type wireFormat interface {
	requestIDHeader() string
	appendCompletion(b []byte, m message) []byte
	appendError(b []byte, status int, code string) []byte
	appendModels(b []byte, models []string) []byte
	setRateLimitHeaders(http.Header, *policies.RateLimits)

	appendStreamStart(b []byte, m message) []byte
	appendChunk(b []byte, m message) []byte
	appendKeepAlive(b []byte) []byte
	appendStreamError(b []byte) []byte
	appendStreamEnd(b []byte, m message) []byte
}

func formatOf(api mockupstream.API) wireFormat {
	switch api {
	case mockupstream.Anthropic:
		return anthropic{}
	case mockupstream.Plain:
		return plain{}
	}
	return openAI{}
}

// message is what a response is made from.
type message struct {
	policies.Request
	id        uint64
	created   int64
	withUsage bool
	cut       bool // it stopped at max_tokens
}

// stopReason picks between an API's words for a response that ended by itself, and for one that was cut.
func (m *message) stopReason(whole, cut string) string {
	if m.cut {
		return cut
	}
	return whole
}

// word is one token of every response.
const word = "moo "

var manyWords = strings.Repeat(word, 256)

func appendWords(b []byte, count int64) []byte {
	for length := int(count) * len(word); length > 0; length -= len(manyWords) {
		b = append(b, manyWords[:min(length, len(manyWords))]...)
	}
	return b
}

func appendNumber(b []byte, before string, n int64) []byte {
	return strconv.AppendInt(append(b, before...), n, 10)
}

func appendText(b []byte, before, text string) []byte {
	return gjson.AppendJSONString(append(b, before...), text)
}

// The codes of refusals that never reach the model.
const (
	unknownRouteCode = "unknown_url"
	tooLargeCode     = "request_too_large"
	noRoomCode       = "mock_is_full"
)

var explanations = map[string]string{
	mockupstream.BadKeyCode:        "The API key is missing or wrong.",
	mockupstream.BadBodyCode:       "The body must be a JSON object with a model and messages.",
	mockupstream.UnknownModelCode:  "There is no such model.",
	mockupstream.RequestLimitCode:  "The rate limit on requests has been reached.",
	mockupstream.TokenLimitCode:    "The rate limit on tokens has been reached.",
	mockupstream.OverloadedCode:    "Every worker is busy and the queue is full.",
	mockupstream.WriteConflictCode: "Another request succeeded while this one was being served.",
	mockupstream.QuotaCode:         "The quota is spent.",
	unknownRouteCode:               "There is no such route.",
	noRoomCode:                     "The mock is reading too many large requests at once.",
}

func explain(status int, code string) string {
	return cmp.Or(explanations[code], http.StatusText(status), "Overloaded")
}

// setLimitHeaders states one limit in the headers of the given names: limit, remaining and reset.
func setLimitHeaders(header http.Header, limitStatus ratelimit.Status, names [3]string, reset string) {
	if limitStatus.Known {
		values := []string{strconv.FormatInt(limitStatus.Limit, 10), strconv.FormatInt(limitStatus.Remaining, 10), reset}
		for i, name := range names {
			header[name] = values[i : i+1]
		}
	}
}
