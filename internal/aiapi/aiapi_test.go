package aiapi

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var events = []struct {
	name, data string
	want       Kind
}{
	{"", `{"choices":[{"delta":{"role":"assistant","content":"","refusal":null,"tool_calls":[]}}]}`, Metadata},
	{"", `{"choices":[{"delta":{"content":" "}}],"error":null}`, Content},
	{"", `{"choices":[{"delta":{}},{"delta":{"content":"second choice"}}]}`, Content},
	{"", `{"choices":[{"delta":{"content":"the word \"error\""}}]}`, Content},
	{"", `{"choices":[{"delta":{"tool_calls":[{"index":0}]}}]}`, Content},
	{"", `{"choices":[{"delta":{"reasoning_content":"hm"}}]}`, Content},
	{"", `{"choices":[{"text":"legacy"}]}`, Content},
	{"", `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, Metadata},
	{"", `{"choices":[],"usage":{"total_tokens":3}}`, Metadata},
	{"", `[DONE]`, End},
	{"", `{"error":{"type":"server_error"}}`, Failure},
	{"", `{"choices":[`, Malformed},
	{"", ``, Metadata},
	{"message_start", `{"type":"message_start","message":{"content":[]}}`, Metadata},
	{"content_block_start", `{"type":"content_block_start","content_block":{"type":"text","text":""}}`, Metadata},
	{"ping", `{"type": "ping"}`, Metadata},
	{"content_block_delta", `{"type":"content_block_delta","delta":{"type":"text_delta","text":"Hi"}   }`, Content},
	{"content_block_delta", `{"type":"content_block_delta","delta":{"type":"input_json_delta","partial_json":""}}`, Metadata},
	{"message_delta", `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, Metadata},
	{"message_stop", `{"type":"message_stop"  }`, End},
	{"error", `{"type":"error","error":{"type":"overloaded_error"}}`, Failure},
}

// apiOf relies on Anthropic naming its events, which OpenAI's chat does not.
func apiOf(eventName string) *API {
	if eventName == "" {
		return Chat
	}
	return Messages
}

func TestForPath(t *testing.T) {
	for _, api := range all {
		assert.Same(t, api, ForPath("/gateway"+api.Path))
		assert.True(t, api.Owns(Request{Model: "m"}), api.Path)
	}
	assert.False(t, ForPath("/v1/messages").Owns(Request{}))
	assert.False(t, ForPath("/orders").Owns(Request{Model: "m"}))
}

func TestEvent(t *testing.T) {
	for _, event := range events {
		assert.Equal(t, event.want, apiOf(event.name).Event([]byte(event.name), []byte(event.data)), event.data)
	}
}

func TestDeepNestingIsBrokenAndNotACrash(t *testing.T) {
	assert.Equal(t, Malformed, Chat.Body([]byte(strings.Repeat("[", 16<<20))))
}

func TestReadRequest(t *testing.T) {
	body := `{"messages":[{"model":"inner","content":"` + strings.Repeat("word ", 80) + `"}],"model":"m","stream":true,"max_tokens":50}`
	assert.Equal(t, Request{Model: "m", Stream: true, HasMessages: true, PromptTokens: int64(len(body)+3) / 4, MaxTokens: 50}, Chat.ReadRequest([]byte(body)))
	assert.Zero(t, Chat.ReadRequest([]byte(`{"max_tokens":-5}`)).MaxTokens)
	assert.Positive(t, Chat.ReadRequest([]byte(`{"max_tokens":1e300}`)).MaxTokens)

	image := `{"url":"data:image/png;base64,` + strings.Repeat("aB3/", 1<<18) + `"}`
	assert.InDelta(t, 1500, Chat.ReadRequest([]byte(image)).PromptTokens, 10)
}

func FuzzEvent(f *testing.F) {
	for _, event := range events {
		f.Add(event.name, event.data)
	}
	f.Add("", `{"requests":[{"model":"a"},{"model":7}],"generateContentRequest":{"model":"c"},"model":"b"}`)
	f.Fuzz(func(t *testing.T, name, data string) {
		if apiOf(name).Event([]byte(name), []byte(data)) == Content {
			require.True(t, json.Valid([]byte(strings.TrimSpace(data))))
		}
		if Valid([]byte(data)) {
			changed, err := gemini.WithModel([]byte(data), "m")
			require.NoError(t, err)
			require.True(t, Valid(changed))
		}
		request := Chat.ReadRequest([]byte(data))
		require.GreaterOrEqual(t, min(request.PromptTokens, request.MaxTokens), int64(0))
	})
}

func TestErrorCode(t *testing.T) {
	for _, body := range []string{
		`{"error":{"code":"SlowDown"}}`, `{"error":{"details":{"error_code":"SlowDown"}}}`, `{"__type":"com.amazonaws.s3#SlowDown"}`,
	} {
		assert.Equal(t, "SlowDown", ErrorCode(nil, []byte(body)), body)
	}
	assert.Equal(t, "SlowDown", ErrorCode(http.Header{"X-Amzn-Errortype": {"SlowDown:http://internal.example/"}}, nil))
	assert.Empty(t, ErrorCode(nil, []byte("<html>")))
}

func TestTheModelIsReadAndChangedWhereEachAPIKeepsIt(t *testing.T) {
	for _, c := range []struct{ path, body, model, newPath, newBody string }{
		{"/v1beta/models/old:generateContent", `{}`, "old", "/v1beta/models/a%2Fb:generateContent", `{}`},
		{"/model/arn:aws:x%2Fold/converse", `{}`, "arn:aws:x/old", "/model/a%2Fb/converse", `{}`},
		{"/openai/deployments/old/completions", `{"model": "x"}`, "old", "/openai/deployments/a%2Fb/completions", `{"model": "a/b"}`},
		{"/p/models/old@1:rawPredict", `{}`, "old@1", "/p/models/a%2Fb:rawPredict", `{}`},
		{"/p/models/count-tokens:rawPredict", `{"model":"x"}`, "", "/p/models/count-tokens:rawPredict", `{"model":"a/b"}`},
		{
			"/v1/models/old:batchEmbedContents", ` {"requests":[{"model":"models/old"},{},{"n":1,"model":"models/old"}]}`, "old",
			"/v1/models/a%2Fb:batchEmbedContents", ` {"requests":[{"model":"models/a/b"},{},{"n":1,"model":"models/a/b"}]}`,
		},
	} {
		api := ForPath(c.path)
		body, err := api.WithModel([]byte(c.body), "a/b")
		require.NoError(t, err)
		assert.Equal(t, []string{c.model, c.newPath, c.newBody}, []string{api.ModelIn(c.path), api.PathWithModel(c.path, "a/b"), string(body)})
	}
	for _, path := range []string{"/functions/f/invoke", "/model/invoke", "/v1/endpoints/7:rawPredict", "/rooms/converse"} {
		assert.Same(t, Unknown, ForPath(path), path)
	}
}

func TestABodyWithNoAnswerIsEmpty(t *testing.T) {
	for _, body := range []string{`{"choices":[]}`, `{"choices": [ ]}`, `{"choices":null}`} {
		assert.Equal(t, Empty, Chat.Body([]byte(body)), body)
	}
	assert.Equal(t, Empty, Embeddings.Body([]byte(`{"data":[]}`)))
	assert.Equal(t, Empty, gemini.Body([]byte(`{"candidates":[]}`)))
	assert.Equal(t, Content, gemini.Body([]byte(`{"candidates":[],"promptFeedback":{"blockReason":"SAFETY"}}`)))
	assert.Equal(t, Content, Messages.Body([]byte(`{"content":[],"stop_reason":"end_turn"}`)))
}

func TestUsage(t *testing.T) {
	anthropic := []string{
		`{"message":{"usage":{"input_tokens":4,"cache_read_input_tokens":6,"output_tokens":1}}}`, `{"usage":{"output_tokens":3}}`,
	}
	for api, texts := range map[*API][]string{
		Chat:            {`{"usage":null}`, `{"usage":{"prompt_tokens":10,"completion_tokens":3}}`},
		Responses:       {`{"response":{"usage":{"input_tokens":10,"output_tokens":3}}}`},
		Messages:        anthropic,
		vertex:          anthropic,
		gemini:          {`{"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":1,"thoughtsTokenCount":2}}`},
		bedrockConverse: {`{"usage":{"inputTokens":10,"outputTokens":3}}`},
	} {
		var usage Usage
		for _, text := range texts {
			usage = api.Usage([]byte(text), usage)
		}
		assert.Equal(t, Usage{Input: 10, Output: 3}, usage, api.Path)
	}
}

func TestCountTokensCapsEveryLongRunOfBase64(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var body string
		counted := 0
		for _, run := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 3000, 5999, 6000, 6001, 6004, 13000}), 1, 6).Draw(t, "runs") {
			body, counted = body+" "+strings.Repeat("A", run), counted+1+min(run, 6000)
		}
		assert.EqualValues(t, (counted-1+3)/4, CountTokens([]byte(body[1:])))
	})
}
