package server_test

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

const (
	schema  = `{"type":"object","required":["city","unit"],"properties":{"city":{"type":"string"},"unit":{"enum":["°C"]}}}`
	example = `{"city":"moo","unit":"°C"}`
	user    = `{"role":"user","content":"hi"}`
)

// dialect is how one API asks for a schema or a tool, and where its responses keep things.
type dialect struct {
	api                                 mockupstream.API
	prompt, format, tools, forced, turn string
	text, arguments, tool, reason       string
	textDelta, argumentsDelta           string
	whole, cut, called                  string
}

var dialects = []dialect{
	{
		api: mockupstream.OpenAI, prompt: "messages", format: `"response_format":{"type":"json_schema","json_schema":{"schema":` + schema + `}}`,
		tools:  `"tools":[{"type":"function","function":{"name":"a","parameters":` + schema + `}},{"type":"function","function":{"name":"b"}}]`,
		forced: `"tool_choice":{"type":"function","function":{"name":"b"}}`,
		turn:   `{"role":"assistant","tool_calls":[{"type":"function","function":{"name":"a"}}]},{"role":"tool","content":"x"}`,
		text:   "choices.0.message.content", arguments: "choices.0.message.tool_calls.0.function.arguments",
		tool: "choices.0.message.tool_calls.0.function.name", reason: "choices.0.finish_reason",
		textDelta: "choices.0.delta.content", argumentsDelta: "choices.0.delta.tool_calls.0.function.arguments",
		whole: "stop", cut: "length", called: "tool_calls",
	},
	{
		api: mockupstream.Responses, prompt: "input", format: `"text":{"format":{"type":"json_schema","schema":` + schema + `}}`,
		tools:  `"tools":[{"type":"web_search"},{"type":"function","name":"a","parameters":` + schema + `},{"type":"function","name":"b"}]`,
		forced: `"tool_choice":{"type":"function","name":"b"}`,
		turn:   `{"type":"function_call","name":"a"},{"type":"function_call_output","output":"x"}`,
		text:   "output.0.content.0.text", arguments: "output.0.arguments", tool: "output.0.name", reason: "status",
		textDelta: "delta", argumentsDelta: "delta", whole: "completed", cut: "incomplete", called: "completed",
	},
	{
		api: mockupstream.Anthropic, prompt: "messages", format: `"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}`,
		tools:  `"tools":[{"type":"web_search_20250305","name":"web_search"},{"name":"a","input_schema":` + schema + `},{"name":"b","input_schema":{"type":"object"}}]`,
		forced: `"tool_choice":{"type":"tool","name":"b"}`,
		turn:   `{"role":"assistant","content":[{"type":"tool_use","name":"a"}]},{"role":"user","content":[{"type":"tool_result"}]}`,
		text:   "content.0.text", arguments: "content.0.input", tool: "content.0.name", reason: "stop_reason",
		textDelta: "delta.text", argumentsDelta: "delta.partial_json", whole: "end_turn", cut: "max_tokens", called: "tool_use",
	},
}

func (d dialect) body(messages string, keys ...string) string {
	return fmt.Sprintf(`{"model":"m",%q:[%s],%s}`, d.prompt, messages, strings.Join(keys, ","))
}

func (r *rig) postTo(path, body string, header ...string) answer {
	return r.do(r.request(r.t.Context(), http.MethodPost, path, strings.NewReader(body), header...))
}

// pieces returns the content of each event that has any.
func pieces(t *testing.T, stream answer, path string) (found []string) {
	for _, piece := range events(t, stream, path) {
		if piece != "" && piece != "[DONE]" {
			found = append(found, piece)
		}
	}
	return found
}

func TestStructuredOutputFitsItsSchemaUnlessItIsCut(t *testing.T) {
	t.Parallel()
	for _, d := range dialects {
		r := start(t, d.api, "")
		assertFields(t, r.post(d.body(user, d.format, `"max_tokens":7`)).body, map[string]string{d.text: example, d.reason: d.whole})
		assertFields(t, r.post(d.body(user, d.format, `"max_tokens":2`)).body, map[string]string{d.text: example[:8], d.reason: d.cut})
		for _, tokens := range []int{1, 7, 26, 90} {
			r := start(t, d.api, fmt.Sprint("output_tokens: ", tokens))
			for path, keys := range map[string]string{d.textDelta: d.format, d.argumentsDelta: d.tools} {
				got := pieces(t, r.post(d.body(user, keys, `"stream":true`)), path)
				assert.Len(t, got, tokens, d.api)
				assert.JSONEq(t, example, strings.Join(got, ""))
			}
		}
		got := r.post(d.body(user, strings.Replace(d.format, `["°C"]`, "[]", 1)))
		assert.Equal(t, http.StatusBadRequest, got.status)
		assert.Contains(t, got.body, "JSON schema")
	}
}

func TestAToolIsCalledOnceInATurn(t *testing.T) {
	t.Parallel()
	for _, d := range dialects {
		r, answered := start(t, d.api, "output_tokens: 1"), user+","+d.turn
		callsA := map[string]string{d.tool: "a", d.arguments: example, d.reason: d.called}
		callsB := map[string]string{d.tool: "b", d.arguments: "{}", d.reason: d.called}
		text := map[string]string{d.tool: "", d.text: "moo ", d.reason: d.whole}
		for body, want := range map[string]map[string]string{
			d.body(user, d.tools):                                                 callsA,
			d.body(user, d.tools, d.format):                                       callsA,
			d.body(user, d.tools, d.forced):                                       callsB,
			d.body(user, d.tools, `"tool_choice":"none"`):                         text,
			d.body(answered, d.tools, `"tool_choice":"required"`):                 text,
			d.body(answered, d.tools, d.format):                                   {d.text: example},
			d.body(answered, d.tools, d.forced):                                   callsB,
			d.body(answered, d.tools, strings.Replace(d.forced, `"b"`, `"a"`, 1)): text,
			d.body(answered+","+user, d.tools):                                    callsA,
		} {
			assertFields(t, r.post(body).body, want)
		}
	}
}

func TestEveryChoiceIsCountedAndPaidFor(t *testing.T) {
	t.Parallel()
	r := start(t, mockupstream.OpenAI, "output_tokens: 2, price: {input: 0, output: 1000000}")
	assertFields(t, r.post(`{"model":"m","messages":[],"n":3}`).body, map[string]string{
		"choices.#.index": "[0,1,2]", "choices.2.message.content": "moo moo ", "usage.completion_tokens": "6",
	})
	assert.InDelta(t, 6, (<-r.ended).Cost, 1e-9)
	assert.Equal(t, strings.Fields("0 1 0 1 0 1 0 1"), pieces(t, r.post(`{"model":"m","messages":[],"n":2,"stream":true}`), "choices.0.index"))
	assert.Equal(t, http.StatusBadRequest, r.post(`{"model":"m","messages":[],"n":129}`).status)
}

func TestAResponsesStreamHasNumberedEvents(t *testing.T) {
	t.Parallel()
	const body = `{"model":"m","input":"hi","stream":true,"max_output_tokens":2}`
	const opening = "created in_progress output_item.added content_part.added output_text.delta "
	const closing = "output_text.delta output_text.done content_part.done output_item.done "
	for keys, want := range map[string]string{
		"output_tokens: 2": opening + closing + "completed",
		"":                 opening + closing + "incomplete",
		"faults: [{kind: stream_error, after: 1}]": opening + "error failed",
		"faults: [{kind: truncate}]":               "created in_progress",
	} {
		got := start(t, mockupstream.OpenAI, keys).postTo("/v1/responses", body)
		assert.Equal(t, want, strings.ReplaceAll(strings.Join(events(t, got, "type"), " "), "response.", ""))
		for i, number := range events(t, got, "sequence_number") {
			assert.Equal(t, fmt.Sprint(i), number)
		}
	}
}

func TestEmbeddingsAreUnitVectorsOfTheirInputs(t *testing.T) {
	t.Parallel()
	r := start(t, mockupstream.OpenAI, "price: {input: 0, output: 1}, token_delay: 1h")
	embed := func(keys string) answer { return r.postTo("/v1/embeddings", `{"model":"m",`+keys+`}`) }
	vectors := gjson.Get(embed(`"input":["a","b","a"]`).body, "data.#.embedding").Array()
	require.Len(t, vectors, 3)
	assert.Equal(t, vectors[0].Raw, vectors[2].Raw)
	assert.NotEqual(t, vectors[0].Raw, vectors[1].Raw)
	assert.Zero(t, (<-r.ended).Cost)

	raw, err := base64.StdEncoding.DecodeString(gjson.Get(embed(`"input":"a","encoding_format":"base64"`).body, "data.0.embedding").Str)
	require.NoError(t, err)
	require.Len(t, raw, 4*1536)
	var squares float64
	for i, value := range vectors[0].Array() {
		require.Equal(t, math.Float32bits(float32(value.Num)), binary.LittleEndian.Uint32(raw[4*i:]))
		squares += value.Num * value.Num
	}
	assert.InDelta(t, 1, squares, 1e-6)

	assertFields(t, embed(`"input":[1,2,3],"dimensions":5`).body, map[string]string{"data.#": "1", "data.0.embedding.#": "5"})
	for _, keys := range []string{`"input":[]`, `"input":"a","dimensions":1e9`, `"input":"a","stream":true`, `"input":[` + strings.Repeat(`"",`, 2048) + `""]`} {
		assert.Equal(t, http.StatusBadRequest, embed(keys).status)
	}
}

func TestEachProvidersOtherPaths(t *testing.T) {
	t.Parallel()
	const body, keys = `{"model":"m","messages":[],"input":"hi"}`, "api_key: right, models: [m, d/1, d]"
	key := []string{"Api-Key", "right"}
	for api, paths := range map[mockupstream.API]map[string]map[string]string{
		mockupstream.OpenAI: {
			"/openai/deployments/d/chat/completions?api-version=1": {"object": "chat.completion", "model": "d"},
			"/openai/deployments/d/embeddings":                     {"object": "list", "model": "d"},
			"/openai/deployments/e/embeddings":                     {"error.code": "model_not_found"},
			"/openai/responses":                                    {"object": "response"},
			"/openai/v1/chat/completions":                          {"object": "chat.completion", "model": "m"},
			"/v1/responses/input_tokens":                           {"input_tokens": "10"},
			"/v1/messages":                                         {"error.code": "unknown_url"},
		},
		mockupstream.Anthropic: {
			"/messages": {"type": "message", "usage.input_tokens": "10"}, "/anthropic/v1/messages": {"type": "message"},
			"/v1/messages/count_tokens?beta=true": {"input_tokens": "10"}, "/messages/count_tokens": {"input_tokens": "10"},
		},
	} {
		r := start(t, api, keys)
		for path, want := range paths {
			attempts := len(r.arrived)
			assertFields(t, r.postTo(path, body, key...).body, want)
			if strings.Contains(path, "_tokens") {
				assert.Equal(t, http.StatusUnauthorized, r.postTo(path, body).status)
				assert.Equal(t, http.StatusBadRequest, r.postTo(path, "{", key...).status)
				assert.Len(t, r.arrived, attempts)
			}
		}
		assertFields(t, r.get("/v1/models/d/1", key...).body, map[string]string{"id": "d/1"})
		assert.Equal(t, http.StatusNotFound, r.get("/v1/models/other", key...).status)
		r.lock.Lock()
		assert.NotContains(t, r.server.Unserved().String(), "models", "an unknown model is an answer, not a missing route")
		r.lock.Unlock()
	}
}

func TestEveryQuotaCodeReadsOnTheWireAsTheModelHasIt(t *testing.T) {
	t.Parallel()
	for code, spent := range map[string]bool{
		"insufficient_quota": true, "Project_Spend_Limit_Exceeded": true, "enforced_spend_limit_reached": true,
		"workspace_spend_limit_reached": true, "SPEND_LIMIT_REACHED": true, "ramp_limit_exceeded": false,
	} {
		for _, api := range apis {
			r := start(t, api, "faults: [{status: 429, code: "+code+"}]")
			assert.Equal(t, spent, aiapi.SpentQuota([]byte(r.post(question).body)), "%s at %s", code, api)
			assert.Equal(t, spent, <-r.finished == policies.Quota, "%s at %s", code, api)
		}
	}
}
