//nolint:bodyclose // these bodies are in memory
package httpjudge_test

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

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/policies"
)

const (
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

// judge returns the part of a result that the layers see.
func judge(call *policies.Call, response *http.Response, options httpjudge.Options) httpjudge.Result {
	options.Deadline = call.Deadline
	result := httpjudge.Read(call, response, options)
	result.Drained, result.Kept, result.Err = false, nil, nil
	return result
}

func apiIf(isAI bool) *aiapi.API {
	if isAI {
		return aiapi.Unknown
	}
	return nil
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

func TestReadJudgesWholeBodies(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		json   bool
		want   httpjudge.Outcome
	}{
		{200, `{"choices":[{}]}`, true, httpjudge.OK},
		{200, `{"error":null,"choices":[{"error":{}}]}`, true, httpjudge.OK},
		{200, `{"error":{"type":"server_error"}}`, true, 500},
		{200, `{"error":{"type":"server_error"}}`, false, httpjudge.OK},
		{200, `{"choices":[`, true, httpjudge.Network},
		{200, ``, true, httpjudge.Network},
		{204, ``, false, httpjudge.OK},
		{302, ``, true, 302},
		{503, `<html>`, true, 503},
		{700, ``, false, 500},
		{429, `{"error":{"type":"tokens","code":"rate_limit_exceeded"}}`, true, 429},
		{429, `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted"}}`, true, httpjudge.Quota},
		{429, `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`, true, httpjudge.Quota},
		{429, `{"error":{"details":{"error_code":"ramp_limit_exceeded"}}}`, true, 429},
	} {
		result := httpjudge.Read(wallCall(t.Context(), false), responsetest.Of(c.status, iotest.OneByteReader(strings.NewReader(c.body))),
			httpjudge.Options{API: apiIf(c.json), Keep: true})
		want := httpjudge.Result{Outcome: c.want, Definitive: c.status == http.StatusFound, Drained: true, Kept: []byte(c.body)}
		if c.status == http.StatusOK && c.want != httpjudge.OK {
			want.Body = httpjudge.ContentFault
		}
		assert.Equal(t, want, result, c)
	}
}

func TestReadOfBodiesThatDoNotEndWell(t *testing.T) {
	failing := func(err error) io.Reader { return io.MultiReader(strings.NewReader("{}"), iotest.ErrReader(err)) }
	for name, c := range map[string]struct {
		response *http.Response
		want     httpjudge.Outcome
		ended    bool
	}{
		"cut":                  {responsetest.Of(200, failing(io.ErrUnexpectedEOF)), httpjudge.Network, false},
		"stalled":              {responsetest.Of(200, failing(os.ErrDeadlineExceeded)), httpjudge.TimedOut, false},
		"stalled in an event":  {responsetest.Stream(io.MultiReader(strings.NewReader("data: {"), failing(os.ErrDeadlineExceeded))), httpjudge.TimedOut, false},
		"an endless error":     {responsetest.Of(503, responsetest.Endless("x")), 503, false},
		"an endless event":     {responsetest.Stream(responsetest.Endless("x")), httpjudge.Network, false},
		"endless comments":     {responsetest.Stream(responsetest.Endless(":\n")), httpjudge.Network, false},
		"endless after [DONE]": {responsetest.Stream(io.MultiReader(strings.NewReader(responsetest.WholeStream), responsetest.Endless(":\n"))), httpjudge.OK, false},
		"too long to judge":    {responsetest.Of(200, io.LimitReader(responsetest.Endless("xxxxxxxxxxxxxxxx"), 17<<20)), httpjudge.OK, true},
	} {
		result := httpjudge.Read(wallCall(t.Context(), false), c.response, httpjudge.Options{API: aiapi.Chat, Keep: name == "endless comments"})
		assert.Equal(t, c.want, result.Outcome, name)
		assert.Equal(t, c.ended, result.Drained, name)
		assert.Equal(t, name == "cut", result.Body == httpjudge.LengthFault, name)
	}
}

func TestReadPassesOnHints(t *testing.T) {
	response := responsetest.Of(429, http.NoBody)
	response.Header.Set("Retry-After", "0.503")
	response.Header.Set("X-RateLimit-Remaining", "0")
	result := judge(wallCall(t.Context(), false), response, httpjudge.Options{})
	assert.True(t, result.HasHint)
	assert.Equal(t, 503*time.Millisecond, result.Hint)
	assert.True(t, result.RateLimits.Requests.Known)
	assert.False(t, result.RateLimits.Tokens.Known)
}

var judgedStreams = []struct {
	text      string
	json      bool
	want      httpjudge.Outcome
	committed bool
}{
	{responsetest.WholeStream, true, httpjudge.OK, true},
	{strings.ReplaceAll(responsetest.WholeStream, "\n", "\r\n"), true, httpjudge.OK, true},
	{responsetest.Role + responsetest.Word + "data: [DONE]", true, httpjudge.OK, true},
	{responsetest.Role + responsetest.Done, true, httpjudge.OK, true},
	{responsetest.Role + responsetest.Comment, true, httpjudge.Network, false},
	{responsetest.Role + responsetest.Word, true, httpjudge.Network, true},
	{responsetest.Role + "data: {\n\n", true, httpjudge.Network, false},
	{responsetest.Role + responsetest.Error + responsetest.Done, true, 500, false},
	{responsetest.Role + responsetest.Word + responsetest.Error, true, 500, true},
	{claudeStart + claudeWord + claudeStop, true, httpjudge.OK, true},
	{claudeStart + claudeError, true, 500, false},
	{claudeStart + claudeWord, true, httpjudge.Network, true},
	{responsetest.Comment + "data: anything\n\n", false, httpjudge.OK, true},
}

func TestReadJudgesStreams(t *testing.T) {
	for _, c := range judgedStreams {
		var sink bytes.Buffer
		result := judge(wallCall(t.Context(), true), responsetest.Stream(iotest.OneByteReader(strings.NewReader(c.text))),
			httpjudge.Options{API: apiIf(c.json), Keep: true, Sink: &sink})
		want := httpjudge.Result{Outcome: c.want, Committed: c.committed}
		if c.want != httpjudge.OK {
			want.Body = httpjudge.ContentFault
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
		body := pacedBody{responsetest.Role, responsetest.Comment, responsetest.Word, responsetest.Comment, responsetest.Word, responsetest.Comment, responsetest.Comment, responsetest.Comment, responsetest.Done}
		result := judge(call, responsetest.Stream(&body), httpjudge.Options{API: aiapi.Chat, SetDeadline: func(at time.Duration) { bounds = append(bounds, at) }})

		assert.Equal(t, httpjudge.Result{Outcome: httpjudge.TimedOut, Committed: true}, result)
		assert.Equal(t, []time.Duration{5500 * time.Millisecond, 7500 * time.Millisecond}, bounds)
		first, _ := call.FirstContent()
		assert.Equal(t, 3*time.Second, first)
	})
}

func TestAStreamThatMayNotCommitDeliversNothing(t *testing.T) {
	var sink bytes.Buffer
	results := make(chan httpjudge.Result)
	wallCall(t.Context(), true).Fork(func() bool { return false }, func(fork *policies.Call) {
		results <- judge(fork, responsetest.Stream(strings.NewReader(responsetest.WholeStream)), httpjudge.Options{API: aiapi.Chat, Keep: true, Sink: &sink})
	})
	assert.Equal(t, httpjudge.Result{Outcome: httpjudge.Cancelled}, <-results)
	assert.Empty(t, sink.String())
}

func TestFailureGoesByType(t *testing.T) {
	for err, want := range map[error]httpjudge.Result{
		errors.New("dial: timeout, too many open files"):              {Outcome: httpjudge.Network},
		fmt.Errorf("wrapped: %w", context.DeadlineExceeded):           {Outcome: httpjudge.TimedOut},
		&net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}:         {Outcome: httpjudge.TimedOut},
		&net.OpError{Op: "read", Err: io.ErrUnexpectedEOF}:            {Outcome: httpjudge.Network},
		&net.OpError{Op: "dial", Err: &net.DNSError{}}:                {Outcome: httpjudge.Network, Unsent: true},
		&net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}}: {Outcome: httpjudge.TimedOut, Unsent: true},
	} {
		want.Err = err
		assert.Equal(t, want, httpjudge.Failure(wallCall(t.Context(), false), err), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, httpjudge.Cancelled, httpjudge.Failure(wallCall(ctx, false), os.ErrDeadlineExceeded).Outcome)
}

func FuzzReadOfAStream(f *testing.F) {
	for _, c := range judgedStreams {
		f.Add(c.text, c.json)
	}
	f.Fuzz(func(t *testing.T, text string, json bool) {
		read := func(body io.Reader) (httpjudge.Result, string) {
			var sink strings.Builder
			return judge(wallCall(t.Context(), true), responsetest.Stream(body), httpjudge.Options{API: apiIf(json), Keep: true, Sink: &sink}), sink.String()
		}
		result, delivered := read(strings.NewReader(text))
		byBytes, _ := read(iotest.OneByteReader(strings.NewReader(text)))
		require.Equal(t, result, byBytes)
		require.True(t, strings.HasPrefix(text, delivered), "delivered %q", delivered)
		require.True(t, result.Committed || delivered == "")
	})
}

func BenchmarkRead(b *testing.B) {
	completion := `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,"message":` +
		`{"role":"assistant","content":"` + strings.Repeat("word ", 50) + `"},"finish_reason":"stop"}],"usage":{"total_tokens":250}}`
	var body strings.Reader
	for name, c := range map[string]struct {
		response *http.Response
		text     string
	}{
		"whole":              {responsetest.Of(200, &body), completion},
		"stream-of-50-words": {responsetest.Stream(&body), responsetest.Role + strings.Repeat(responsetest.Word, 50) + responsetest.Done},
	} {
		c.response.Header.Set("Date", "Thu, 30 Oct 2025 16:17:35 GMT")
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			call := wallCall(b.Context(), false)
			for b.Loop() {
				body.Reset(c.text)
				if result := httpjudge.Read(call, c.response, httpjudge.Options{API: aiapi.Chat}); result.Outcome != httpjudge.OK {
					b.Fatal(result.Outcome)
				}
			}
		})
	}
}

func TestTheNumbersAreThoseOfPolicies(t *testing.T) {
	for ours, theirs := range map[httpjudge.Outcome]policies.Outcome{
		httpjudge.OK: policies.OK, httpjudge.TimedOut: policies.TimedOut, httpjudge.Network: policies.Network,
		httpjudge.Quota: policies.Quota, httpjudge.Cancelled: policies.Cancelled, httpjudge.LocalResource: policies.LocalResource,
	} {
		assert.EqualValues(t, theirs, ours)
	}
	assert.EqualValues(t, policies.ContentFault, httpjudge.ContentFault)
	assert.EqualValues(t, policies.LengthFault, httpjudge.LengthFault)
	assert.Equal(t, policies.Forever, httpjudge.Forever)
}
