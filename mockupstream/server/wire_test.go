package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
)

// assertFields checks values in a JSON body, given as gjson paths.
func assertFields(t *testing.T, body string, want map[string]string) {
	t.Helper()
	require.True(t, gjson.Valid(body), body)
	for path, value := range want {
		assert.Equal(t, value, gjson.Get(body, path).String(), "%s of %s", path, body)
	}
}

func TestAnswersHaveEachAPIsShape(t *testing.T) {
	t.Parallel()
	const model = `a "<model>" \ é`
	body := `{"model":"a \"<model>\" \\ é","max_tokens":3,"messages":[]}`
	for api, c := range map[mockupstream.API]struct {
		idHeader string
		fields   map[string]string
	}{
		mockupstream.OpenAI: {"X-Request-Id", map[string]string{
			"object": "chat.completion", "model": model, "choices.0.message.content": "moo moo moo ", "choices.0.finish_reason": "length",
			"usage.prompt_tokens": "15", "usage.completion_tokens": "3", "usage.total_tokens": "18",
		}},
		mockupstream.Anthropic: {"Request-Id", map[string]string{
			"type": "message", "model": model, "content.0.text": "moo moo moo ", "stop_reason": "max_tokens",
			"usage.input_tokens": "15", "usage.output_tokens": "3",
		}},
		mockupstream.Plain: {"X-Request-Id", map[string]string{"status": "ok"}},
	} {
		r := start(t, api, "")
		for _, id := range []string{"req_1_1", "req_2_1"} {
			got := r.post(body)
			assert.Equal(t, "application/json", got.header.Get("Content-Type"))
			assert.Equal(t, id, got.header.Get(c.idHeader))
			assertFields(t, got.body, c.fields)
		}
	}
}

// events gives one value of each event's data, or the data itself if it is not an object.
func events(t *testing.T, stream answer, path string) (values []string) {
	assert.Equal(t, "text/event-stream; charset=utf-8", stream.header.Get("Content-Type"))
	for frame := range strings.SplitSeq(strings.TrimSuffix(stream.body, "\n\n"), "\n\n") {
		name, data, _ := strings.Cut(frame, "data: ")
		if name != "" {
			assert.Equal(t, "event: "+gjson.Get(data, "type").Str+"\n", name)
		}
		if gjson.Valid(data) {
			data = gjson.Get(data, path).String()
		}
		values = append(values, data)
	}
	return values
}

func TestStreamsHaveEachAPIsEvents(t *testing.T) {
	t.Parallel()
	const word, parts = `[{"content":"moo "},null]`, "[choices.0.delta,choices.0.finish_reason,usage.completion_tokens]"
	opening := []string{`[{"role":"assistant","content":""},null]`, word, word, word, `[{},"length"]`}
	r := start(t, mockupstream.OpenAI, "")
	assert.Equal(t, append(opening, "[DONE]"), events(t, r.post(streamed), parts))
	withUsage := strings.Replace(streamed, "}", `,"stream_options":{"include_usage":true}}`, 1)
	assert.Equal(t, append(opening, "[3]", "[DONE]"), events(t, r.post(withUsage), parts))

	const delta = "content_block_delta"
	assert.Equal(t, []string{"message_start", "content_block_start", "ping", delta, delta, delta, "content_block_stop", "message_delta", "message_stop"},
		events(t, start(t, mockupstream.Anthropic, "").post(streamed), "type"))
	assert.Equal(t, []string{"message_start", "content_block_start", "ping", delta, "error"},
		events(t, start(t, mockupstream.Anthropic, "faults: [{kind: stream_error, after: 1}]").post(streamed), "type"))
}

func TestAResponseWithinMaxTokensEndsByItself(t *testing.T) {
	t.Parallel()
	openAI, anthropic := start(t, mockupstream.OpenAI, "output_tokens: 3"), start(t, mockupstream.Anthropic, "output_tokens: 2")
	assertFields(t, openAI.post(question).body, map[string]string{"choices.0.finish_reason": "stop", "usage.completion_tokens": "3"})
	assertFields(t, anthropic.post(question).body, map[string]string{"stop_reason": "end_turn", "content.0.text": "moo moo "})
	assert.Contains(t, events(t, openAI.post(streamed), "choices.0.finish_reason"), "stop")
	assert.Contains(t, events(t, anthropic.post(streamed), "delta.stop_reason"), "end_turn")
	assert.Contains(t, events(t, start(t, mockupstream.Anthropic, "").post(streamed), "delta.stop_reason"), "max_tokens")
}

func TestBadRequestsGetEachAPIsErrors(t *testing.T) {
	t.Parallel()
	key := []string{"Authorization", "Bearer right"}
	for _, c := range []struct {
		body                      string
		header                    []string
		status                    int
		openAICode, anthropicType string
	}{
		{question, key, 200, "", ""},
		{question, []string{"X-Api-Key", "right"}, 200, "", ""},
		{question, nil, 401, "invalid_api_key", "authentication_error"},
		{question, []string{"Authorization", "Bearer wrong"}, 401, "invalid_api_key", "authentication_error"},
		{"", key, 400, "invalid_request", "invalid_request_error"},
		{question[:20], key, 400, "invalid_request", "invalid_request_error"},
		{`{"model":"m"}`, key, 400, "invalid_request", "invalid_request_error"},
		{`{"model":"other","messages":[]}`, key, 404, "model_not_found", "not_found_error"},
	} {
		for api, fields := range map[mockupstream.API]map[string]string{
			mockupstream.OpenAI: {"error.code": c.openAICode}, mockupstream.Anthropic: {"error.type": c.anthropicType},
		} {
			got := start(t, api, "api_key: right, models: [m]").post(c.body, c.header...)
			assert.Equal(t, c.status, got.status, c)
			assert.Equal(t, c.status == http.StatusUnauthorized, got.header.Get("WWW-Authenticate") == "Bearer")
			assert.NotContains(t, got.body, "right")
			assertFields(t, got.body, fields)
		}
	}
}

func TestABodyPastTheLimitIsNoAttempt(t *testing.T) {
	t.Parallel()
	r := start(t, mockupstream.OpenAI, "")
	largest := question + strings.Repeat(" ", server.MaxBody-len(question))
	// Waiting for leave to send keeps the refusal from racing with the upload.
	r.transport.ExpectContinueTimeout = time.Minute
	assert.Equal(t, http.StatusRequestEntityTooLarge, r.post(largest+" ", "Expect", "100-continue").status)
	ofUnstatedLength := io.MultiReader(strings.NewReader(largest + " "))
	got := r.do(r.request(t.Context(), http.MethodPost, r.api.Path(), ofUnstatedLength))
	assertFields(t, got.body, map[string]string{"error.code": "request_too_large"})
	assert.Empty(t, r.arrived)
	assert.Equal(t, http.StatusOK, r.post(largest).status)
}

func TestRateLimitHeaders(t *testing.T) {
	t.Parallel()
	for api, names := range map[mockupstream.API][3]string{
		mockupstream.OpenAI:    {"X-Ratelimit-Limit-Requests", "X-Ratelimit-Remaining-Requests", "X-Ratelimit-Reset-Requests"},
		mockupstream.Anthropic: {"Anthropic-Ratelimit-Requests-Limit", "Anthropic-Ratelimit-Requests-Remaining", "Anthropic-Ratelimit-Requests-Reset"},
		mockupstream.Plain:     {"X-Ratelimit-Limit", "X-Ratelimit-Remaining", "X-Ratelimit-Reset"},
	} {
		r := start(t, api, "rate_limit: {rate: 2/h, burst: 2}")
		for _, want := range []struct {
			status    int
			remaining string
		}{{200, "1"}, {200, "0"}, {429, "0"}} {
			got := r.post(question)
			assert.Equal(t, want.status, got.status)
			assert.Equal(t, []string{"2", want.remaining}, []string{got.header.Get(names[0]), got.header.Get(names[1])}, api)
			assert.NotEmpty(t, got.header.Get(names[2]))
			if want.status == http.StatusTooManyRequests {
				assert.Regexp(t, `^(1800|17\d\d)$`, got.header.Get("Retry-After"))
			}
		}
	}
}

func TestAFaultsHeaders(t *testing.T) {
	t.Parallel()
	got := start(t, mockupstream.OpenAI, "faults: [{status: 503, retry_after: 1500ms, headers: {x-should-retry: 'false'}}]").post(question)
	for name, value := range map[string]string{"Retry-After": "2", "Retry-After-Ms": "1500", "X-Should-Retry": "false"} {
		assert.Equal(t, value, got.header.Get(name))
	}
}

func TestOtherRoutesAreNoAttempts(t *testing.T) {
	t.Parallel()
	for _, api := range apis[:2] {
		r := start(t, api, "api_key: right, models: [a, b], faults: [{status: 503, probability: 99%}]")
		assertFields(t, r.get("/v1/models", "X-Api-Key", "right").body, map[string]string{"data.#.id": `["a","b"]`})
		for path, status := range map[string]int{"/v1/models": 401, "/health": 200, "/healthz": 200, "/v1/nothing": 404} {
			got := r.get(path)
			assert.Equal(t, status, got.status, path)
			assert.True(t, gjson.Valid(got.body))
		}
		assert.Equal(t, http.StatusMethodNotAllowed, r.get(api.Path()).status)
		assert.Empty(t, r.arrived)
		assert.Equal(t, http.StatusServiceUnavailable, start(t, api, "faults: [{kind: timeout}]").get("/health").status)
	}
}

func TestAPlainUpstreamTakesAnyRequest(t *testing.T) {
	t.Parallel()
	r := start(t, mockupstream.Plain, "")
	assert.JSONEq(t, `{"status":"ok"}`, r.get("/any//path?x=1").body)
	assert.Len(t, r.arrived, 1)
}
