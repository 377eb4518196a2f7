package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

const (
	geminiPath  = "/v1beta/models/m:streamGenerateContent?alt=sse"
	geminiChunk = `data: {"candidates":[{"content":{"parts":[{"text":"one"}]}}]}` + "\r\n\r\n"
	geminiError = `{"error":{"code":500,"message":"Internal Server Error","status":"INTERNAL"}}`
)

// geminiStream sends a chunk, and then the given text.
func geminiStream(rest string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		send(w, geminiChunk)
		send(w, rest)
	}
}

func (r *rig) askGemini() *http.Request {
	return r.request(r.t.Context(), http.MethodPost, geminiPath, strings.NewReader(`{"contents":[]}`))
}

func TestFaultsOnGeminisRoutesHaveGooglesForm(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]string{
		"kind: stream_error, after: 1": geminiChunk + geminiError + "\n",
		"kind: error_body":             geminiError,
		"status: 503":                  `{"error":{"code":503,"message":"Service Unavailable","status":"UNAVAILABLE"}}`,
	} {
		r, _ := startProxy(t, mockupstream.OpenAI, "faults: [{"+fault+"}]", geminiStream(geminiChunk))
		assert.Equal(t, want, r.do(r.askGemini()).body, fault)
	}

	r, _ := startProxy(t, mockupstream.OpenAI, "faults: [{status: 429, code: insufficient_quota}]", geminiStream(""))
	assert.True(t, aiapi.SpentQuota([]byte(r.do(r.askGemini()).body)))

	r, _ = startProxy(t, mockupstream.OpenAI, "faults: [{kind: stall, after: 1}]", geminiStream(geminiChunk))
	response, err := r.transport.RoundTrip(r.askGemini())
	require.NoError(t, err)
	defer response.Body.Close()
	got, _ := io.ReadAll(io.LimitReader(response.Body, int64(len(geminiChunk)+2)))
	assert.Equal(t, geminiChunk+"\n\n", string(got))
}

func TestGeminisOwnErrorInAStreamCountsByItsCode(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]policies.Outcome{
		geminiError + "\n": 500,
		"{\n  \"error\": {\n    \"code\": 429\n  }\n}\n": 429,
		geminiError[:20]: policies.Network,
	} {
		r, _ := startProxy(t, mockupstream.OpenAI, "", geminiStream(text))
		assert.Equal(t, geminiChunk+text, r.do(r.askGemini()).body)
		assert.Equal(t, want, (<-r.ended).Outcome, text)
	}
}

func TestAStreamErrorOnVertexHasThePublishersForm(t *testing.T) {
	t.Parallel()
	for publisher, want := range map[string]string{"anthropic": "event: error\ndata: {\"type\":\"error\"", "mistralai": `data: {"error":`} {
		r, _ := startProxy(t, mockupstream.Anthropic, "faults: [{kind: stream_error, after: 0}]", geminiStream(""))
		path := "/v1/projects/p/locations/l/publishers/" + publisher + "/models/m:streamRawPredict"
		got := r.do(r.request(t.Context(), http.MethodPost, path, strings.NewReader(`{"messages":[],"stream":true}`)))
		assert.True(t, strings.HasPrefix(got.body, want), got.body)
		assert.EqualValues(t, http.StatusInternalServerError, (<-r.ended).Outcome)
	}
}

const watchEvent = `{"result":{}}` + "\n"

func TestAnEndlessStreamOfJSONIsCut(t *testing.T) {
	t.Parallel()
	r, _ := startProxy(t, mockupstream.Plain, "faults: [{kind: truncate, after: 1}]", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		send(w, watchEvent)
		<-r.Context().Done()
	})
	got := r.get("/watch")
	require.Error(t, got.err)
	assert.Equal(t, []any{watchEvent, policies.Network}, []any{got.body, (<-r.ended).Outcome})
}

func TestLinesOfJSONAreJudgedOneByOne(t *testing.T) {
	t.Parallel()
	for last, want := range map[string]policies.Outcome{watchEvent: policies.OK, `{"error":"lost"}`: 500, `{"resu`: policies.Network} {
		r, _ := startProxy(t, mockupstream.Plain, "", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			send(w, watchEvent)
			send(w, last)
		})
		assert.Equal(t, watchEvent+last, r.get("/watch").body)
		assert.Equal(t, want, (<-r.ended).Outcome, last)
	}
}
