//nolint:bodyclose // these bodies are in memory
package policies_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
)

const (
	roleEvent    = "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n"
	wordEvent    = "data: {\"choices\":[{\"delta\":{\"content\":\"word\"}}]}\n\n"
	errorEvent   = "data: {\"error\":{\"type\":\"server_error\"}}\n\n"
	doneEvent    = "data: [DONE]\n\n"
	commentEvent = ": alive\n\n"
	wholeStream  = roleEvent + wordEvent + wordEvent + doneEvent

	claudeStart = "event: message_start\ndata: {\"type\":\"message_start\"}\n\nevent: ping\ndata: {\"type\":\"ping\"}\n\n"
	claudeWord  = "event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"delta\":{\"type\":\"text_delta\",\"text\":\"a\"}}\n\n"
	claudeStop  = "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"
	claudeError = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n"
)

func wallCall(ctx context.Context, stream bool) *policies.Call {
	call := new(policies.Call)
	call.Begin(policies.NewWallEnv(ctx, time.Now()), 1, policies.Request{Stream: stream})
	return call
}

func responseOf(status int, body io.Reader) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(body)}
}

func streamOf(body io.Reader) *http.Response {
	response := responseOf(http.StatusOK, body)
	response.Header.Set("Content-Type", "text/event-stream; charset=utf-8")
	response.ContentLength = -1
	return response
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (n int, err error) {
	for len(p)-n >= len(e) {
		n += copy(p[n:], e)
	}
	return max(n, copy(p, e)), nil
}

// pacedBody gives one piece each second.
type pacedBody []string

func (b *pacedBody) Read(p []byte) (int, error) {
	if len(*b) == 0 {
		return 0, io.EOF
	}
	time.Sleep(time.Second)
	n := copy(p, (*b)[0])
	*b = (*b)[1:]
	return n, nil
}

func TestReadAnswerJudgesWholeBodies(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		json   bool
		want   policies.Outcome
	}{
		{200, `{"choices":[]}`, true, policies.OK},
		{200, `{"error":null,"choices":[{"error":{}}]}`, true, policies.OK},
		{200, `{"error":{"type":"server_error"}}`, true, 500},
		{200, `{"error":{"type":"server_error"}}`, false, policies.OK},
		{200, `{"choices":[`, true, policies.Network},
		{200, ``, true, policies.Network},
		{204, ``, false, policies.OK},
		{302, ``, true, 302},
		{503, `<html>`, true, 503},
		{700, ``, false, policies.Network},
		{429, `{"error":{"type":"tokens","code":"rate_limit_exceeded"}}`, true, 429},
		{429, `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted"}}`, true, policies.Quota},
		{429, `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`, true, policies.Quota},
		{429, `{"error":{"details":{"error_code":"ramp_limit_exceeded"}}}`, true, 429},
	} {
		var sink bytes.Buffer
		var ended bool
		result := policies.ReadAnswer(wallCall(t.Context(), false), responseOf(c.status, iotest.OneByteReader(strings.NewReader(c.body))),
			policies.Reading{JSON: c.json, Sink: &sink, Ended: &ended})
		want := policies.Result{Outcome: c.want}
		if c.status == http.StatusOK && c.want != policies.OK {
			want.Body = policies.ContentFault
		}
		assert.Equal(t, want, result, c)
		assert.Equal(t, c.body, sink.String())
		assert.True(t, ended)
	}
}

func TestReadAnswerOfBodiesThatDoNotEndWell(t *testing.T) {
	failing := func(err error) io.Reader { return io.MultiReader(strings.NewReader("{}"), iotest.ErrReader(err)) }
	for name, c := range map[string]struct {
		response *http.Response
		want     policies.Outcome
		ended    bool
	}{
		"cut":                  {responseOf(200, failing(io.ErrUnexpectedEOF)), policies.Network, false},
		"stalled":              {responseOf(200, failing(os.ErrDeadlineExceeded)), policies.TimedOut, false},
		"stalled in an event":  {streamOf(io.MultiReader(strings.NewReader("data: {"), failing(os.ErrDeadlineExceeded))), policies.TimedOut, false},
		"an endless error":     {responseOf(503, endless("x")), 503, false},
		"an endless event":     {streamOf(endless("x")), policies.Network, false},
		"endless comments":     {streamOf(endless(":\n")), policies.Network, false},
		"endless after [DONE]": {streamOf(io.MultiReader(strings.NewReader(wholeStream), endless(":\n"))), policies.OK, false},
		"too long to judge":    {responseOf(200, io.LimitReader(endless("xxxxxxxxxxxxxxxx"), 17<<20)), policies.OK, true},
	} {
		var ended bool
		result := policies.ReadAnswer(wallCall(t.Context(), false), c.response, policies.Reading{JSON: true, Sink: io.Discard, Ended: &ended})
		assert.Equal(t, c.want, result.Outcome, name)
		assert.Equal(t, c.ended, ended, name)
		assert.Equal(t, name == "cut", result.Body == policies.LengthFault, name)
	}
}

func TestReadAnswerPassesOnHints(t *testing.T) {
	response := responseOf(429, http.NoBody)
	response.Header.Set("Retry-After", "0.503")
	response.Header.Set("X-RateLimit-Remaining", "0")
	result := policies.ReadAnswer(wallCall(t.Context(), false), response, policies.Reading{})
	assert.True(t, result.HasHint)
	assert.Equal(t, 503*time.Millisecond, result.Hint)
	assert.True(t, result.Allowances.Requests.Known)
	assert.False(t, result.Allowances.Tokens.Known)
}

var judgedStreams = []struct {
	text      string
	json      bool
	want      policies.Outcome
	committed bool
}{
	{wholeStream, true, policies.OK, true},
	{strings.ReplaceAll(wholeStream, "\n", "\r\n"), true, policies.OK, true},
	{roleEvent + wordEvent + "data: [DONE]", true, policies.OK, true},
	{roleEvent + doneEvent, true, policies.OK, true},
	{roleEvent + commentEvent, true, policies.Network, false},
	{roleEvent + wordEvent, true, policies.Network, true},
	{roleEvent + "data: {\n\n", true, policies.Network, false},
	{roleEvent + errorEvent + doneEvent, true, 500, false},
	{roleEvent + wordEvent + errorEvent, true, 500, true},
	{claudeStart + claudeWord + claudeStop, true, policies.OK, true},
	{claudeStart + claudeError, true, 500, false},
	{claudeStart + claudeWord, true, policies.Network, true},
	{commentEvent + "data: anything\n\n", false, policies.OK, true},
}

func TestReadAnswerJudgesStreams(t *testing.T) {
	for _, c := range judgedStreams {
		var sink bytes.Buffer
		result := policies.ReadAnswer(wallCall(t.Context(), true), streamOf(iotest.OneByteReader(strings.NewReader(c.text))),
			policies.Reading{JSON: c.json, Sink: &sink})
		want := policies.Result{Outcome: c.want, Committed: c.committed}
		if c.want != policies.OK {
			want.Body = policies.ContentFault
		}
		assert.Equal(t, want, result, c.text)
		if c.committed {
			assert.Equal(t, c.text, sink.String())
		} else {
			assert.Empty(t, sink.String(), c.text)
		}
	}
}

func TestOnlyContentCommitsAndMovesTheIdleDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		call := wallCall(t.Context(), true)
		call.FirstToken, call.Idle = 10*time.Second, 2500*time.Millisecond
		var bounds []time.Duration
		body := pacedBody{roleEvent, commentEvent, wordEvent, commentEvent, wordEvent, commentEvent, commentEvent, commentEvent, doneEvent}
		result := policies.ReadAnswer(call, streamOf(&body), policies.Reading{JSON: true, Bound: func(at time.Duration) { bounds = append(bounds, at) }})

		assert.Equal(t, policies.Result{Outcome: policies.TimedOut, Committed: true}, result)
		assert.Equal(t, []time.Duration{5500 * time.Millisecond, 7500 * time.Millisecond}, bounds)
		first, _ := call.FirstContent()
		assert.Equal(t, 3*time.Second, first)
	})
}

func TestAStreamThatMayNotCommitDeliversNothing(t *testing.T) {
	var sink bytes.Buffer
	results := make(chan policies.Result)
	wallCall(t.Context(), true).Fork(func() bool { return false }, func(fork *policies.Call) {
		results <- policies.ReadAnswer(fork, streamOf(strings.NewReader(wholeStream)), policies.Reading{JSON: true, Sink: &sink})
	})
	assert.Equal(t, policies.Result{Outcome: policies.Cancelled}, <-results)
	assert.Empty(t, sink.String())
}

func TestFailureOfGoesByType(t *testing.T) {
	for err, want := range map[error]policies.Result{
		errors.New("dial: timeout, too many open files"):              {Outcome: policies.Network},
		fmt.Errorf("wrapped: %w", context.DeadlineExceeded):           {Outcome: policies.TimedOut},
		&net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}:         {Outcome: policies.TimedOut},
		&net.OpError{Op: "read", Err: io.ErrUnexpectedEOF}:            {Outcome: policies.Network},
		&net.OpError{Op: "dial", Err: &net.DNSError{}}:                {Outcome: policies.Network, Unsent: true},
		&net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}}: {Outcome: policies.TimedOut, Unsent: true},
	} {
		assert.Equal(t, want, policies.FailureOf(wallCall(t.Context(), false), err), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, policies.Cancelled, policies.FailureOf(wallCall(ctx, false), os.ErrDeadlineExceeded).Outcome)
}

func FuzzReadAnswerOfAStream(f *testing.F) {
	for _, c := range judgedStreams {
		f.Add(c.text, c.json)
	}
	f.Fuzz(func(t *testing.T, text string, json bool) {
		read := func(body io.Reader) (policies.Result, string) {
			var sink strings.Builder
			return policies.ReadAnswer(wallCall(t.Context(), true), streamOf(body), policies.Reading{JSON: json, Sink: &sink}), sink.String()
		}
		result, delivered := read(strings.NewReader(text))
		byBytes, _ := read(iotest.OneByteReader(strings.NewReader(text)))
		require.Equal(t, result, byBytes)
		require.True(t, strings.HasPrefix(text, delivered), "delivered %q", delivered)
		require.True(t, result.Committed || delivered == "")
	})
}

func BenchmarkReadAnswer(b *testing.B) {
	completion := `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,"message":` +
		`{"role":"assistant","content":"` + strings.Repeat("word ", 50) + `"},"finish_reason":"stop"}],"usage":{"total_tokens":250}}`
	var body strings.Reader
	for name, c := range map[string]struct {
		response *http.Response
		text     string
	}{
		"whole":              {responseOf(200, &body), completion},
		"stream-of-50-words": {streamOf(&body), roleEvent + strings.Repeat(wordEvent, 50) + doneEvent},
	} {
		c.response.Header.Set("Date", "Thu, 30 Oct 2025 16:17:35 GMT")
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			call := wallCall(b.Context(), false)
			for b.Loop() {
				body.Reset(c.text)
				if result := policies.ReadAnswer(call, c.response, policies.Reading{JSON: true}); result.Outcome != policies.OK {
					b.Fatal(result.Outcome)
				}
			}
		})
	}
}
