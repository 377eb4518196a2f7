package policies_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drover/drover/policies"
)

// flakyServer answers 503 the given number of times, and from then on succeeds.
func flakyServer(failures int64) *httptest.Server {
	var requests atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= failures {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
}

// A policy is read from the same YAML that stands under its name in a scenario.
func ExampleNewTransport() {
	server := flakyServer(2)
	defer server.Close()

	policy, err := policies.Parse("policy.yaml", []byte(`
- timeout: 30s
- retry: {max_retries: 3, base_delay: 5ms}
- breaker: {failure_threshold: 5, open_for: 5s}
`))
	if err != nil {
		log.Panic(err)
	}
	transport, err := policies.NewTransport(policy, policies.TransportConfig{})
	if err != nil {
		log.Panic(err)
	}
	client := &http.Client{Transport: transport}

	response, err := client.Get(server.URL)
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status)
	// Output: 200 OK
}

// When the retries run out, the last answer comes back as it was.
func ExampleNewTransport_goValues() {
	server := flakyServer(2)
	defer server.Close()

	retry := policies.NewRetry()
	retry.MaxRetries = 1
	retry.BaseDelay = policies.Duration(5 * time.Millisecond)
	policy := policies.Policy{policies.NewTimeout(30 * time.Second), retry, policies.NewBreaker()}
	transport, err := policies.NewTransport(policy, policies.TransportConfig{})
	if err != nil {
		log.Panic(err)
	}

	response, err := (&http.Client{Transport: transport}).Get(server.URL)
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status)
	// Output: 503 Service Unavailable
}

// Hooks feed logs and metrics, and Health feeds a status page.
func ExampleTransport_Health() {
	server := flakyServer(100)
	defer server.Close()

	policy, err := policies.Parse("policy.yaml", []byte("[retry: {base_delay: 1ms}, breaker: {failure_threshold: 2}]"))
	if err != nil {
		log.Panic(err)
	}
	transport, err := policies.NewTransport(policy, policies.TransportConfig{
		OnEvent: func(event policies.Event) { fmt.Println("event:", event.Kind) },
		OnCall: func(call policies.CallSummary) {
			fmt.Println("call:", call.Outcome, "after", call.Attempts, "attempts")
		},
	})
	if err != nil {
		log.Panic(err)
	}

	response, err := (&http.Client{Transport: transport}).Get(server.URL)
	if failure, ok := errors.AsType[*policies.Error](err); ok {
		fmt.Println("error:", failure.Outcome, "last answer:", failure.Response.StatusCode)
	} else if err == nil {
		response.Body.Close()
	}
	for _, breaker := range transport.Health() {
		fmt.Println("breaker:", breaker.State, "refused:", breaker.Refused)
	}
	// Output:
	// event: breaker_added
	// event: retrying
	// event: breaker_changed
	// event: retrying
	// event: refused
	// call: breaker_open after 2 attempts
	// error: breaker_open last answer: 503
	// breaker: open refused: 1
}

// The backup gets its own key and model. When it fails too, the caller gets a canned answer.
func ExampleUpstream_fallback() {
	provider := func(name string) *httptest.Server {
		return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Println(name, r.URL.Path, r.Header.Get("Authorization"), string(body))
			w.WriteHeader(http.StatusServiceUnavailable)
		}))
	}
	primary, backup := provider("primary"), provider("backup")
	defer primary.Close()
	defer backup.Close()

	policy, err := policies.Parse("policy.yaml", []byte("fallback: {to: [primary, {upstream: backup, model: small}], degrade: true}"))
	if err != nil {
		log.Panic(err)
	}
	transport, err := policies.NewTransport(policy, policies.TransportConfig{
		Upstreams: map[string]policies.Upstream{
			"primary": {BaseURL: primary.URL + "/v1", Header: http.Header{"Authorization": {"Bearer one"}}},
			"backup":  {BaseURL: backup.URL + "/api", Header: http.Header{"Authorization": {"Bearer two"}}},
		},
		Degraded: func(*http.Request) *http.Response {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("Please try again later."))}
		},
	})
	if err != nil {
		log.Panic(err)
	}

	client := &http.Client{Transport: transport}
	response, err := client.Post(primary.URL+"/v1/chat/completions", "application/json", strings.NewReader(`{"model":"large"}`))
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	fmt.Println(string(answer))
	// Output:
	// primary /v1/chat/completions Bearer one {"model":"large"}
	// backup /api/chat/completions Bearer two {"model":"small"}
	// Please try again later.
}
