package clients

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner/mock"
)

// The timeouts of calls that are never answered, and of streams that must first deliver something.
const (
	patience       = 300 * time.Millisecond
	streamPatience = 3 * time.Second
)

// mode is the kinds of call that a case is about.
type mode uint8

const (
	plain mode = 1 << iota
	streamed
	both = plain | streamed
)

const (
	deadline = "context deadline exceeded"
	cutShort = "unexpected EOF"
)

func fault(keys string) string { return "faults: [{" + keys + "}]" }

// answers says what each SDK makes of an upstream: how many words it gets, and which error.
var answers = []struct {
	upstream                          string
	mode                              mode
	words                             int
	openAIGo, anthropicGo, openAINode string
}{
	{"latency: 5ms, token_delay: 1ms, api_key: " + testKey + ", rate_limit: {rate: 100/s}", both, answerTokens, "", "", ""},
	{fault("status: 503, first: 2"), both, answerTokens, "", "", ""},
	{fault("kind: latency, delay: 50ms"), both, answerTokens, "", "", ""},
	{fault("kind: freeze, until: 100ms"), both, answerTokens, "", "", ""},

	{fault("status: 400, code: context_length_exceeded"), both, 0, "openai.Error 400 invalid_request_error context_length_exceeded",
		"anthropic.Error 400 invalid_request_error context_length_exceeded", "BadRequestError 400 invalid_request_error context_length_exceeded"},
	{"api_key: another", both, 0, "openai.Error 401 invalid_request_error invalid_api_key",
		"anthropic.Error 401 authentication_error", "AuthenticationError 401 invalid_request_error invalid_api_key"},
	{fault("status: 403"), both, 0, "openai.Error 403 request_forbidden", "anthropic.Error 403 permission_error", "PermissionDeniedError 403 request_forbidden"},
	{"models: [another]", both, 0, "openai.Error 404 invalid_request_error model_not_found",
		"anthropic.Error 404 not_found_error", "NotFoundError 404 invalid_request_error model_not_found"},
	{fault("status: 409"), both, 0, "openai.Error 409 invalid_request_error", "anthropic.Error 409 conflict_error", "ConflictError 409 invalid_request_error"},
	{fault("status: 422"), both, 0, "openai.Error 422 invalid_request_error",
		"anthropic.Error 422 invalid_request_error", "UnprocessableEntityError 422 invalid_request_error"},
	{fault("status: 429, retry_after: 20ms"), both, 0, "openai.Error 429 requests rate_limit_exceeded",
		"anthropic.Error 429 rate_limit_error", "RateLimitError 429 requests rate_limit_exceeded"},
	{"rate_limit: {tokens: 1/m}", both, 0, "openai.Error 429 tokens rate_limit_exceeded",
		"anthropic.Error 429 rate_limit_error", "RateLimitError 429 tokens rate_limit_exceeded"},
	{"quota: {requests: 0}", both, 0, "openai.Error 429 insufficient_quota insufficient_quota",
		"anthropic.Error 429 rate_limit_error enforced_spend_limit_reached", "RateLimitError 429 insufficient_quota insufficient_quota"},
	{fault("status: 500"), both, 0, "openai.Error 500 server_error", "anthropic.Error 500 api_error", "InternalServerError 500 server_error"},
	{fault("status: 503"), both, 0, "openai.Error 503 service_unavailable_error server_is_overloaded",
		"anthropic.Error 503 api_error", "InternalServerError 503 service_unavailable_error server_is_overloaded"},
	{fault("status: 529"), both, 0, "openai.Error 529 server_error", "anthropic.Error 529 overloaded_error", "InternalServerError 529 server_error"},

	{fault("kind: reset"), both, 0, "net.OpError connection reset by peer", "net.OpError connection reset by peer", "APIConnectionError"},
	{fault("kind: refuse"), both, 0, "net.OpError connection refused", "net.OpError connection refused", "APIConnectionError"},
	{fault("kind: timeout"), both, 0, deadline, deadline, "APIConnectionTimeoutError"},
	{fault("kind: connect_hang"), both, 0, deadline, deadline, "APIConnectionTimeoutError"},

	{fault("kind: malformed"), plain, 0, cutShort, cutShort, "SyntaxError"},
	{fault("kind: truncate"), plain, 0, cutShort, cutShort, "TypeError"},
	{fault("kind: stream_error, after: 2"), streamed, 2, "ssestream.StreamError", "anthropic.Error 200 overloaded_error", "APIError server_error"},
	{fault("kind: stall, after: 2"), streamed, 2, deadline, deadline, "aborted"},
	// The SDKs notice neither of these: the caller gets an empty answer, or part of one.
	{fault("kind: error_body"), both, 0, "", "", ""},
	{fault("kind: truncate, after: 2"), streamed, 2, "", "", ""},
}

func (call goClient) run(t *testing.T, jobs []job) [][]seen {
	calls := make([][]seen, len(jobs))
	var running sync.WaitGroup
	for i, j := range jobs {
		running.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(j.Timeout, time.Hour))
			defer cancel()
			for number := range j.Calls {
				calls[i] = append(calls[i], call(ctx, j, number))
			}
		})
	}
	running.Wait()
	return calls
}

// sdk is an official client.
type sdk struct {
	name string
	api  mockupstream.API
	run  func(*testing.T, []job) [][]seen
}

var sdks = []sdk{
	{"openai-go", mockupstream.OpenAI, goClient(openAIGo).run},
	{"anthropic-go", mockupstream.Anthropic, goClient(anthropicGo).run},
	{"openai-node", mockupstream.OpenAI, openAINode.run},
}

func TestSDKsCompleteCallsAndRaiseTypedErrors(t *testing.T) {
	t.Parallel()
	for column, client := range sdks {
		t.Run(client.name, func(t *testing.T) {
			t.Parallel()
			var jobs []job
			var wanted []seen
			var upstreams []string
			for _, c := range answers {
				want := seen{Text: strings.Repeat("moo ", c.words), Error: []string{c.openAIGo, c.anthropicGo, c.openAINode}[column]}
				if c.words == answerTokens {
					want.Tokens = answerTokens
				}
				for _, kind := range []mode{plain, streamed} {
					if c.mode&kind == 0 {
						continue
					}
					j := job{URL: serve(t, client.api, c.upstream).URL(), Calls: 1, Stream: kind == streamed}
					if c.openAIGo == deadline && c.words > 0 {
						j.Timeout = streamPatience
					} else if c.openAIGo == deadline {
						j.Timeout = patience
					}
					jobs, wanted, upstreams = append(jobs, j), append(wanted, want), append(upstreams, c.upstream)
				}
			}
			for i, calls := range client.run(t, jobs) {
				got, want := calls[0], wanted[i]
				if want.Text != "" || strings.Contains(want.Error, "_error") {
					assert.Regexp(t, `^req_0_[123]$`, got.RequestID, upstreams[i])
				}
				got.RequestID, got.Delays = "", nil
				assert.Equal(t, want, got, "%s, streamed: %t", upstreams[i], jobs[i].Stream)
			}
		})
	}
}

// The Go SDKs really wait here, so the mock's count of their retry violations is tested too.
func TestTheMockMatchesAnSDKsAttemptsToCalls(t *testing.T) {
	t.Parallel()
	for _, client := range sdks[:2] {
		m, err := mock.Start(served(t, client.api, "faults: [{status: 429, retry_after: 50ms, first: 1}, {status: 429, code: insufficient_quota, retry_after: 50ms}]"), mock.Options{})
		require.NoError(t, err)
		client.run(t, []job{{URL: m.URL(), Calls: 4}})
		results, err := m.Stop()
		require.NoError(t, err)
		figures := results.Scenarios[0].Policies[0].Metrics
		for name, want := range map[string]metrics.Value{
			"calls": 4, "attempts": 12, "amplification": 3, "outcome(quota)": 4, "early_retries": 0, "futile_retries": 4, "instant_retries": 0,
		} {
			assert.Equal(t, want, figures.Get(metrics.Name(name)), "%s: %s", client.name, name)
		}
		assert.GreaterOrEqual(t, figures.Get("p50"), metrics.Value(0.099))
	}
}
