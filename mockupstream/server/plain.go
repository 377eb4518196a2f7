package server

import (
	"net/http"

	"github.com/drover/drover/policies"
)

// plain stands for any JSON API. Its errors and streams are shaped as OpenAI's are.
type plain struct {
	openAI
	chat
}

func (plain) appendCompletion(b []byte, _ *message) []byte { return append(b, `{"status":"ok"}`...) }

var plainRequestHeaders = [3]string{"X-Ratelimit-Limit", "X-Ratelimit-Remaining", "X-Ratelimit-Reset"}

func (plain) setRateLimitHeaders(header http.Header, left *policies.RateLimits) {
	setLimitHeaders(header, left.Requests, plainRequestHeaders, wholeSeconds(left.Requests.Reset))
	setLimitHeaders(header, left.Tokens, openAITokenHeaders, left.Tokens.Reset.String())
}
