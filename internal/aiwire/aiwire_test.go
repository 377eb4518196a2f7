package aiwire

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var events = []struct {
	name, data string
	want       Meaning
}{
	{"", `{"choices":[{"delta":{"role":"assistant","content":"","refusal":null,"tool_calls":[]}}]}`, Nothing},
	{"", `{"choices":[{"delta":{"content":" "}}],"error":null}`, Content},
	{"", `{"choices":[{"delta":{}},{"delta":{"content":"second choice"}}]}`, Content},
	{"", `{"choices":[{"delta":{"content":"the word \"error\""}}]}`, Content},
	{"", `{"choices":[{"delta":{"tool_calls":[{"index":0}]}}]}`, Content},
	{"", `{"choices":[{"delta":{"reasoning_content":"hm"}}]}`, Content},
	{"", `{"choices":[{"text":"legacy"}]}`, Content},
	{"", `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, Nothing},
	{"", `{"choices":[],"usage":{"total_tokens":3}}`, Nothing},
	{"", `[DONE]`, End},
	{"", `{"error":{"type":"server_error"}}`, Failure},
	{"", `{"choices":[`, Broken},
	{"", ``, Nothing},
	{"message_start", `{"type":"message_start","message":{"content":[]}}`, Nothing},
	{"content_block_start", `{"type":"content_block_start","content_block":{"type":"text","text":""}}`, Nothing},
	{"ping", `{"type": "ping"}`, Nothing},
	{"content_block_delta", `{"type":"content_block_delta","delta":{"type":"text_delta","text":"Hi"}   }`, Content},
	{"content_block_delta", `{"type":"content_block_delta","delta":{"type":"input_json_delta","partial_json":""}}`, Nothing},
	{"message_delta", `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, Nothing},
	{"message_stop", `{"type":"message_stop"  }`, End},
	{"error", `{"type":"error","error":{"type":"overloaded_error"}}`, Failure},
}

func TestEvent(t *testing.T) {
	for _, event := range events {
		assert.Equal(t, event.want, Event([]byte(event.name), []byte(event.data)), event.data)
	}
}

func TestDeepNestingIsBrokenAndNotACrash(t *testing.T) {
	assert.Equal(t, Broken, Body([]byte(strings.Repeat("[", 16<<20))))
}

func TestReadRequest(t *testing.T) {
	body := `{"messages":[{"model":"inner","content":"` + strings.Repeat("word ", 80) + `"}],"model":"m","stream":true,"max_tokens":50}`
	assert.Equal(t, Request{Model: "m", Stream: true, PromptTokens: int64(len(body)+3) / 4, OutputTokens: 50}, ReadRequest([]byte(body)))
	assert.Zero(t, ReadRequest([]byte(`{"max_tokens":-5}`)).OutputTokens)
	assert.Positive(t, ReadRequest([]byte(`{"max_tokens":1e300}`)).OutputTokens)

	image := `{"url":"data:image/png;base64,` + strings.Repeat("aB3/", 1<<18) + `"}`
	assert.InDelta(t, 1500, ReadRequest([]byte(image)).PromptTokens, 10)
}

func FuzzEvent(f *testing.F) {
	for _, event := range events {
		f.Add(event.name, event.data)
	}
	f.Fuzz(func(t *testing.T, name, data string) {
		if Event([]byte(name), []byte(data)) == Content {
			require.True(t, json.Valid([]byte(strings.TrimSpace(data))))
		}
		request := ReadRequest([]byte(data))
		require.GreaterOrEqual(t, min(request.PromptTokens, request.OutputTokens), int64(0))
	})
}
