package policies_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

const smallerModel = "[fallback: {to: [{}, {model: small}]}]"

func withHeader(next reply, pairs ...string) reply {
	return func(request *http.Request) (*http.Response, error) {
		response, err := next(request)
		for i := 0; i < len(pairs); i += 2 {
			response.Header.Set(pairs[i], pairs[i+1])
		}
		return response, err
	}
}

func TestAFallbackChangesTheModelWhereTheAPIKeepsIt(t *testing.T) {
	for path, body := range map[string]string{
		"/v1beta/models/large:generateContent?key=k":                         `{"contents":[]}`,
		"/v1beta/models/large:countTokens":                                   `{"contents":[]}`,
		"/model/large/converse":                                              `{"messages":[]}`,
		"/model/large/invoke":                                                `{"messages":[]}`,
		"/v1/projects/p/publishers/anthropic/models/large:rawPredict":        `{"messages":[]}`,
		"/openai/deployments/large/chat/completions?api-version=2024-10-21":  chatBody,
		"/openai/deployments/large/embeddings":                               `{"input":"a"}`,
		"/v1/messages/count_tokens":                                          chatBody,
		"/v1/responses/input_tokens":                                         chatBody,
		"/v1/projects/p/publishers/anthropic/models/count-tokens:rawPredict": chatBody,
	} {
		transport, base := scriptedTransport(t, smallerModel, replyWith(503, ""), replyWith(200, "{}"))
		require.Equal(t, fetched{status: 200, body: "{}"}, fetch(transport, requestOf(t, "POST", "http://ai.test"+path, body)), path)
		assert.Equal(t, path, base.requests[0].URL.RequestURI())
		assert.Equal(t, strings.ReplaceAll(path, "large", "small"), base.requests[1].URL.RequestURI())
		assert.Equal(t, []string{body, strings.ReplaceAll(body, "large", "small")}, base.bodies)
	}
}

func TestABaseURLKeepsTheDeploymentThatItNames(t *testing.T) {
	base := &scriptedBase{replies: []reply{replyWith(503, "")}}
	transport := transportOf(t, "[fallback: {to: [primary, {upstream: azure, model: small}]}]", policies.TransportConfig{
		Base: base, Upstreams: map[string]policies.Upstream{
			"primary": {BaseURL: "http://primary.test/v1"}, "azure": {BaseURL: "http://azure.test/openai/deployments/ours"},
		},
	})
	fetch(transport, requestOf(t, "POST", chatURL, chatBody))
	assert.Equal(t, "/openai/deployments/ours/chat/completions", base.requests[1].URL.Path)
}

func TestAGzippedBodyIsReadAndStaysGzipped(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(chatBody))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	request := requestOf(t, "POST", "http://ai.test/v1/messages", zipped.String())
	request.Header.Set("Content-Encoding", "gzip")
	request.ContentLength = int64(zipped.Len())

	transport, base := scriptedTransport(t, smallerModel, replyWith(503, ""))
	fetch(transport, request)
	assert.Equal(t, zipped.String(), base.bodies[0])
	assert.EqualValues(t, len(base.bodies[1]), base.requests[1].ContentLength)
	reader, err := gzip.NewReader(strings.NewReader(base.bodies[1]))
	require.NoError(t, err)
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.JSONEq(t, `{"model":"small","messages":[]}`, string(text))
}

func TestARequestWhoseModelCannotChangeKeepsItsFailure(t *testing.T) {
	for name, value := range map[string]string{"Content-Encoding": "zstd", "Authorization": "AWS4-HMAC-SHA256 Credential=x"} {
		transport, base := scriptedTransport(t, smallerModel, replyWith(503, "busy"))
		request := requestOf(t, "POST", "http://ai.test/model/large/converse", "{}")
		request.Header.Set(name, value)
		assert.Equal(t, fetched{status: 503, body: "busy"}, fetch(transport, request))
		assert.Len(t, base.requests, 1)
	}
}

func TestAGeminiStreamEndsWithItsFinishReason(t *testing.T) {
	const (
		url  = "http://ai.test/v1beta/models/m:streamGenerateContent?alt=sse"
		word = "data: {\"candidates\":[{\"content\":{\"parts\":[{\"text\":\"a\"}]}}]}\r\n\r\n"
		last = "data: {\"candidates\":[{\"finishReason\":\"STOP\"}]}\r\n\r\n"
	)
	transport, _ := scriptedTransport(t, "retry: {base_delay: 0}", replyStream(""), replyStream(word+last), replyStream(word))
	assert.Equal(t, fetched{status: 200, body: word + last}, fetch(transport, requestOf(t, "POST", url, "{}")))
	requireFailure(t, policies.Network, fetch(transport, requestOf(t, "POST", url, "{}")).err)
}

func TestABinaryStreamIsReturnedAtItsHeaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quiet, _ := io.Pipe()
		transport, base := scriptedTransport(t, "retry", replyWith(503, ""),
			func(*http.Request) (*http.Response, error) { return responsetest.Of(200, quiet), nil })
		response, err := transport.RoundTrip(requestOf(t, "POST", "http://ai.test/model/m/converse-stream", "{}"))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Len(t, base.requests, 2)
	})
}

func TestA200WithNoChoicesIsABadBody(t *testing.T) {
	transport, base := scriptedTransport(t, "retry: {max_retries: 1, base_delay: 0, retry_on: [bad_body]}", replyWith(200, `{"choices":[]}`))
	err := fetch(transport, requestOf(t, "POST", chatURL, chatBody)).err
	requireFailure(t, policies.Network, err)
	assert.ErrorContains(t, err, "no answer")
	assert.Len(t, base.requests, 2)
}

func TestEveryKindOfHintIsObeyed(t *testing.T) {
	const (
		delayed = `{"error":{"code":429,"details":[{"violations":[{"quotaId":"RequestsPerMinute"}]},{"retryDelay":"36.5s"}]}}`
		daily   = `[{"error":{"code":429,"details":[{"violations":[{"quotaId":"RequestsPerDayPerProject"}]},{"retryDelay":"3s"}]}}]`
	)
	limited := replyWith(429, "")
	for name, c := range map[string]struct {
		first reply
		wait  time.Duration // 0 for no retry
	}{
		"told not to":       {withHeader(replyWith(503, ""), "x-should-retry", "false"), 0},
		"told to":           {withHeader(replyWith(409, ""), "x-should-retry", "true"), time.Second},
		"delay in the body": {replyWith(429, delayed), 36500 * time.Millisecond},
		"header over body":  {withHeader(replyWith(429, delayed), "Retry-After", "4"), 4 * time.Second},
		"daily quota":       {replyWith(429, daily), 0},
		"reset alone":       {withHeader(limited, "X-RateLimit-Reset", "20"), 20 * time.Second},
		"the spent limit": {withHeader(limited, "x-ratelimit-remaining-requests", "0", "x-ratelimit-reset-requests", "7s",
			"x-ratelimit-remaining-tokens", "9", "x-ratelimit-reset-tokens", "50s"), 7 * time.Second},
		"reset on a 503": {withHeader(replyWith(503, ""), "X-RateLimit-Reset", "20"), time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			transport, _ := scriptedTransport(t, "retry: {jitter: none, retry_after: exact}", c.first, replyWith(200, "{}"))
			began := time.Now()
			assert.Equal(t, c.wait > 0, fetch(transport, requestOf(t, "POST", chatURL, chatBody)).status == 200, name)
			assert.Equal(t, c.wait, time.Since(began), name)
		})
	}
}

func TestTheTransportCountsTokensAsTheMockDoes(t *testing.T) {
	for _, body := range []string{
		`{"model":"m","max_tokens":2000,"messages":[]}`,
		`{"model":"m","max_completion_tokens":9,"messages":[{"content":"data:image/png;base64,` + strings.Repeat("aB3/", 50_000) + `"}]}`,
	} {
		synctest.Test(t, func(t *testing.T) {
			var attempt mockupstream.Attempt
			attempt.ReadHTTP(aiapi.Chat, "", nil, []byte(body))
			transport, _ := scriptedTransport(t, "limiter: {tokens: 10000/s}", replyWith(200, "{}"))
			began := time.Now()
			for range 20 {
				require.NoError(t, fetch(transport, requestOf(t, "POST", chatURL, body)).err)
				require.NoError(t, fetch(transport, requestOf(t, "POST", "http://primary.test/v1/messages/count_tokens", body)).err)
			}
			assert.InDelta(t, float64(20*attempt.Request.Tokens())/10000-1, time.Since(began).Seconds(), 1e-3)
		})
	}
}
