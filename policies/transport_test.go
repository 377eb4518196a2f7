package policies_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/responsetest"
	"github.com/drover/drover/policies"
)

// These tests run on synctest's clock, which also fails one that leaves a goroutine behind.

const (
	chatURL  = "http://primary.test/v1/chat/completions"
	chatBody = `{"model":"large", "messages":[]}`
)

// reply is how a scripted base answers one attempt.
type reply func(*http.Request) (*http.Response, error)

func replyWith(status int, body string) reply {
	return func(*http.Request) (*http.Response, error) {
		response := responsetest.Of(status, strings.NewReader(body))
		response.ContentLength = int64(len(body))
		return response, nil
	}
}

func replyNever(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

// scriptedBase gives its replies in turn, and then the last for ever.
type scriptedBase struct {
	replies []reply

	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

func (s *scriptedBase) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body)
		request.Body.Close()
	}
	s.mu.Lock()
	next := s.replies[min(len(s.requests), len(s.replies)-1)]
	s.requests, s.bodies = append(s.requests, request), append(s.bodies, string(body))
	s.mu.Unlock()
	return next(request)
}

func transportOf(t *testing.T, text string, config policies.TransportConfig) *policies.Transport {
	t.Helper()
	policy, err := policies.Parse("test", []byte(text))
	require.NoError(t, err)
	transport, err := policies.NewTransport(policy, config)
	require.NoError(t, err)
	return transport
}

func scriptedTransport(t *testing.T, text string, replies ...reply) (*policies.Transport, *scriptedBase) {
	t.Helper()
	base := &scriptedBase{replies: replies}
	return transportOf(t, text, policies.TransportConfig{Base: base}), base
}

// requestOf gives a request a body that cannot be rewound.
func requestOf(t *testing.T, method, url, body string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	require.NoError(t, err)
	if body != "" {
		request.Body = io.NopCloser(strings.NewReader(body))
	}
	return request
}

// fetched is a whole answer, or as much of it as came before err.
type fetched struct {
	status int
	body   string
	err    error
}

func fetch(transport http.RoundTripper, request *http.Request) fetched {
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fetched{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fetched{response.StatusCode, string(body), err}
}

func requireFailure(t *testing.T, want policies.Outcome, err error) policies.Error {
	t.Helper()
	failure, ok := errors.AsType[*policies.Error](err)
	require.True(t, ok, "%v", err)
	require.Equal(t, want, failure.Outcome, "%v", err)
	return *failure
}

func TestTransportRetriesWithTheSameBytesAndReturnsTheLastStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, base := scriptedTransport(t, "retry: {max_retries: 3, jitter: none}",
			replyWith(200, `{"error":{}}`), replyWith(200, `{"cut`), replyWith(503, "third"), replyWith(502, "last"))
		began := time.Now()
		assert.Equal(t, fetched{status: 502, body: "last"}, fetch(transport, requestOf(t, "POST", chatURL, chatBody)))
		assert.Equal(t, []string{chatBody, chatBody, chatBody, chatBody}, base.bodies)
		assert.Equal(t, 7*time.Second, time.Since(began))
	})
}

func TestTransportDoesNotRetryASpentQuota(t *testing.T) {
	const spent = `{"error":{"type":"insufficient_quota"}}`
	transport, base := scriptedTransport(t, "retry", replyWith(429, spent))
	assert.Equal(t, fetched{status: 429, body: spent}, fetch(transport, requestOf(t, "POST", chatURL, chatBody)))
	assert.Len(t, base.requests, 1)
}

func TestAnErrorInsideA200IsAnErrorToTheCaller(t *testing.T) {
	transport, _ := scriptedTransport(t, "[]", replyWith(200, `{"error":{}}`))
	failure := requireFailure(t, 500, fetch(transport, requestOf(t, "POST", chatURL, chatBody)).err)
	body, err := io.ReadAll(failure.Response.Body)
	require.NoError(t, err)
	assert.JSONEq(t, `{"error":{}}`, string(body))
}

func TestTransportRepeatsOnlyWhatIsSafe(t *testing.T) {
	slow503 := func(request *http.Request) (*http.Response, error) {
		time.Sleep(time.Second)
		return replyWith(503, "")(request)
	}
	for _, c := range []struct {
		method, path, body, header string
		attempts                   int
	}{
		{"GET", "/orders", "", "", 2},
		{"PUT", "/orders/1", "x", "", 2},
		{"POST", "/orders", "x", "", 1},
		{"POST", "/orders", "", "", 1},
		{"PATCH", "/orders/1", "x", "", 1},
		{"POST", "/orders", "x", "Idempotency-Key", 2},
		{"POST", "/orders", "x", "Declared", 2},
		{"POST", "/openai/chat/completions", "{}", "", 2},
		{"POST", "/v1/messages", chatBody, "", 2},
		{"POST", "/v1/messages", `{"to":"a phone"}`, "", 1},
	} {
		for _, policy := range []string{"retry: {max_retries: 1}", "hedge: {after: 10ms}", "fallback: {to: [primary, primary]}"} {
			synctest.Test(t, func(t *testing.T) {
				base := &scriptedBase{replies: []reply{slow503}}
				transport := transportOf(t, policy, policies.TransportConfig{
					Base: base, SafeToRepeat: func(request *http.Request) bool { return request.Header.Get("Declared") != "" },
				})
				request := requestOf(t, c.method, "http://shop.test"+c.path, c.body)
				request.Header.Set(c.header, "1")
				assert.Equal(t, fetched{status: 503}, fetch(transport, request))
				assert.Len(t, base.bodies, c.attempts, "%s %v", policy, c)
				assert.Equal(t, c.body, base.bodies[len(base.bodies)-1])
			})
		}
	}
}

func TestCancellationEndsAWaitAndKeepsTheLastAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "retry: {base_delay: 1m, jitter: none}", replyWith(503, "busy"))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		began := time.Now()
		err := fetch(transport, requestOf(t, "GET", chatURL, "").WithContext(ctx)).err

		assert.Equal(t, time.Second, time.Since(began))
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 503, requireFailure(t, policies.Cancelled, err).Response.StatusCode)
		assert.EqualError(t, err, "primary.test: cancelled after status 503: context canceled")
	})
}

func TestCancellationEndsTheReadingOfARequestBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "retry", replyWith(200, ""))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		request := requestOf(t, "PUT", chatURL, "").WithContext(ctx)
		request.Body, _ = io.Pipe()
		require.ErrorIs(t, fetch(transport, request).err, context.DeadlineExceeded)
	})
}

func TestTheCallersDeadlineIsTheCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "[retry: {base_delay: 1m, jitter: none}, breaker: {failure_threshold: 2}]", replyWith(503, ""), replyNever)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		request, began := requestOf(t, "GET", chatURL, "").WithContext(ctx), time.Now()

		assert.Equal(t, 503, fetch(transport, request).status)
		assert.Zero(t, time.Since(began), "a backoff that would outlast the deadline is not begun")
		requireFailure(t, policies.TimedOut, fetch(transport, request).err)
		assert.Equal(t, 5*time.Second, time.Since(began))
		assert.Equal(t, policies.Open, transport.Health()[0].State)
	})
}

func TestACallerWhoseTimeWasUpDoesNotOpenTheBreaker(t *testing.T) {
	transport, base := scriptedTransport(t, "breaker: {failure_threshold: 1}", replyWith(200, ""))
	ctx, cancel := context.WithTimeout(t.Context(), -time.Second)
	defer cancel()
	requireFailure(t, policies.TimedOut, fetch(transport, requestOf(t, "GET", chatURL, "").WithContext(ctx)).err)
	assert.Empty(t, base.requests)
	assert.Equal(t, policies.Closed, transport.Health()[0].State)
}

func TestATimeoutIsATypedError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "timeout: 3s", replyWith(200, ""), replyNever, replyNever, replyWith(200, ""))
		request := requestOf(t, "GET", chatURL, "")
		assert.Equal(t, 200, fetch(transport, request).status)
		for range 2 {
			time.Sleep(time.Second)
			began := time.Now()
			err := fetch(transport, request).err
			assert.Equal(t, 3*time.Second, time.Since(began))
			require.ErrorIs(t, err, context.DeadlineExceeded)
			requireFailure(t, policies.TimedOut, err)
			assert.True(t, os.IsTimeout(err))
		}
		assert.Equal(t, 200, fetch(transport, request).status)
	})
}

func TestJitterDiffersBetweenTransports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waits := map[time.Duration]bool{}
		for range 5 {
			transport, _ := scriptedTransport(t, "retry: {max_retries: 1, base_delay: 1m}", replyWith(503, ""))
			began := time.Now()
			fetch(transport, requestOf(t, "GET", chatURL, ""))
			waits[time.Since(began)] = true
		}
		assert.Len(t, waits, 5)
	})
}

func TestEachHostHasItsOwnBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "breaker: {failure_threshold: 1}", replyWith(500, ""), replyWith(200, ""))
		assert.Equal(t, 500, fetch(transport, requestOf(t, "GET", "http://a.test/", "")).status)
		requireFailure(t, policies.BreakerOpen, fetch(transport, requestOf(t, "GET", "http://A.test:80/other", "")).err)
		assert.Equal(t, 200, fetch(transport, requestOf(t, "GET", "http://b.test/", "")).status)
		assert.Equal(t, []policies.BreakerHealth{
			{Upstream: "a.test", State: policies.Open, Since: time.Now(), Opens: 1, Refused: 1},
			{Upstream: "b.test", State: policies.Closed},
		}, transport.Health())
	})
}

func TestStateForHostsIsBoundedAndKeepsThoseInUse(t *testing.T) {
	transport, _ := scriptedTransport(t, "breaker: {failure_threshold: 1, open_for: 1h}", replyWith(500, ""), replyWith(200, ""))
	busy := requestOf(t, "GET", "http://busy.test/", "")
	fetch(transport, busy)
	const maxHosts = 1024
	for i := range maxHosts + 50 {
		fetch(transport, requestOf(t, "GET", fmt.Sprintf("http://%d.test/", i), ""))
		requireFailure(t, policies.BreakerOpen, fetch(transport, busy).err)
	}
	assert.Len(t, transport.Health(), maxHosts)
}

func TestClassesAndTokensReachTheLayers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transport, _ := scriptedTransport(t, "by_class: {batch: [limiter: {tokens: 1000/m, max_wait: 0}]}", replyWith(200, "{}"))
		send := func(class string) fetched {
			body := `{"max_tokens":300,"prompt":"` + strings.Repeat("abc ", 300) + `"}`
			return fetch(transport, requestOf(t, "POST", chatURL, body).WithContext(policies.WithClass(t.Context(), class)))
		}
		assert.Equal(t, 200, send("batch").status)
		requireFailure(t, policies.Limited, send("batch").err)
		assert.Equal(t, 200, send("chat").status)
	})
}

func TestAFailedDialIsAlwaysRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refused := func(*http.Request) (*http.Response, error) { return nil, &net.OpError{Op: "dial", Err: io.EOF} }
		transport, base := scriptedTransport(t, "retry", refused, replyWith(503, ""))
		request, err := http.NewRequest(http.MethodPost, "http://shop.test/orders", strings.NewReader("order"))
		require.NoError(t, err)
		assert.Equal(t, 503, fetch(transport, request).status)
		assert.Equal(t, []string{"order", "order"}, base.bodies)
	})
}

func TestNewTransportRefusesWhatItCannotFollow(t *testing.T) {
	backup := func(url string) map[string]policies.Upstream {
		return map[string]policies.Upstream{"backup": {BaseURL: url}}
	}
	for _, c := range []struct {
		policy    string
		upstreams map[string]policies.Upstream
		want      string
	}{
		{"by_class: {chat: [fallback: {degrade: true}]}", nil, "TransportConfig.Degraded"},
		{"via: http://127.0.0.1:8080", nil, "via"},
		{"fallback: {to: [primary, backup]}", nil, `"backup"`},
		{"fallback: {to: [bakcup]}", backup("http://b.test"), `did you mean "backup"?`},
		{"retry", backup("b.test?key=hush"), "BaseURL"},
		{"retry", backup("http://me:hush@b.test"), "Authorization"},
	} {
		policy, err := policies.Parse("test", []byte(c.policy))
		require.NoError(t, err)
		_, err = policies.NewTransport(policy, policies.TransportConfig{Upstreams: c.upstreams})
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "hush")
	}
	_, err := policies.NewTransport(policies.Policy{&policies.Retry{}}, policies.TransportConfig{})
	require.ErrorContains(t, err, "retry")
}
