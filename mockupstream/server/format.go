package server

import (
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/ratelimit"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// provider is what all the routes of an upstream share.
type provider interface {
	// prefixes are what may come before a route's own path, such as /models.
	prefixes() []string
	tokenCountPath() string
	requestIDHeader() string
	setRateLimitHeaders(http.Header, *policies.RateLimits)

	appendError(b []byte, why refusal) []byte
	appendModel(b []byte, model string) []byte
	appendModels(b []byte, models []string) []byte
	appendTokenCount(b []byte, tokens int64) []byte
}

func providerOf(api mockupstream.API) provider {
	switch api {
	case mockupstream.Anthropic:
		return anthropic{}
	case mockupstream.Plain:
		return plain{}
	}
	return openAI{}
}

// wireFormat writes the responses of one route. Bodies are appended by hand because they are on the hot path.
type wireFormat interface {
	appendCompletion(b []byte, m *message) []byte

	appendStreamStart(b []byte, m *message) []byte
	appendChunk(b []byte, m *message, token int64) []byte
	appendKeepAlive(b []byte) []byte
	appendStreamError(b []byte, m *message) []byte
	appendStreamEnd(b []byte, m *message) []byte
}

// appendEvent starts an event whose type is its name, leaving its object open.
func appendEvent(b []byte, name string) []byte {
	b = append(append(b, "event: "...), name...)
	return append(append(append(b, "\ndata: {\"type\":\""...), name...), '"')
}

const eventEnd = "}\n\n"

// appendList appends the items with commas between them.
func appendList(b []byte, items []string, appendItem func([]byte, string) []byte) []byte {
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return b
}

func appendNumber(b []byte, before string, n int64) []byte {
	return strconv.AppendInt(append(b, before...), n, 10)
}

func appendText(b []byte, before, text string) []byte {
	return gjson.AppendJSONString(append(b, before...), text)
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
