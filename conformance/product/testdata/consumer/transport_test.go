// Package consumer uses all that the manual of the first release shows of the Go API.
// It stands for users' code, so it is never edited to follow a change in drover.
package consumer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover/drover/policies"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// failFirst answers 503 so many times, and then succeeds.
func failFirst(t *testing.T, failures int64) string {
	var requests atomic.Int64
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) <= failures {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}

func clientOf(yaml string, config policies.TransportConfig) *http.Client {
	return &http.Client{Transport: must(policies.NewTransport(must(policies.Parse("policy.yaml", []byte(yaml))), config))}
}

func statusOf(response *http.Response, err error) int {
	must(response, err).Body.Close()
	return response.StatusCode
}

func TestAPolicyFromYAMLOrGoValues(t *testing.T) {
	client := clientOf("[timeout: 30s, retry: {max_retries: 3, base_delay: 1ms}, breaker: {failure_threshold: 5}, timeout: 10s]",
		policies.TransportConfig{Base: &http.Transport{}})
	equal(t, "the status", statusOf(client.Get(failFirst(t, 2))), 200)

	retry, breaker := policies.NewRetry(), policies.NewBreaker()
	retry.MaxRetries, retry.BaseDelay = 1, policies.Duration(time.Millisecond)
	breaker.OpenFor = policies.Duration(100 * time.Millisecond)
	var transport *policies.Transport = must(policies.NewTransport(
		policies.Policy{policies.NewTimeout(30 * time.Second), retry, breaker}, policies.TransportConfig{}))
	equal(t, "the status", statusOf((&http.Client{Transport: transport}).Get(failFirst(t, 2))), 503)

	var names []string
	for _, preset := range policies.Presets() {
		names = append(names, preset.Name)
	}
	equal(t, "aws-standard is a preset", slices.Contains(names, "aws-standard"), true)
}

func TestHooksHealthAndErrors(t *testing.T) {
	var kinds []string
	var summary policies.CallSummary
	client := clientOf("[retry: {base_delay: 1ms}, breaker: {failure_threshold: 2}]", policies.TransportConfig{
		OnEvent: func(event policies.Event) { kinds = append(kinds, fmt.Sprint(event.Kind)) },
		OnCall:  func(call policies.CallSummary) { summary = call },
	})
	_, err := client.Get(failFirst(t, 100))
	failure, _ := errors.AsType[*policies.Error](err)
	equal(t, "the outcome", failure.Outcome, policies.BreakerOpen)
	equal(t, "the last answer", failure.Response.StatusCode, 503)
	equal(t, "the events", strings.Join(kinds, " "), "breaker_added retrying breaker_changed retrying refused")
	equal(t, "the call", fmt.Sprintln(summary.Outcome, summary.Attempts, summary.Upstream == "", summary.Elapsed > time.Duration(0)), "breaker_open 2 true true\n")

	health := client.Transport.(*policies.Transport).Health()[0]
	equal(t, "the breaker", fmt.Sprintln(health.State, health.Since.IsZero(), health.Opens, health.Refused), "open false 1 1\n")
}

func TestTheContextGivesDeadlineCancellationAndClass(t *testing.T) {
	hanging := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	client := clientOf("by_class: {batch: [retry: {base_delay: 1ms}]}", policies.TransportConfig{})
	get := func(ctx context.Context, url string) (*http.Response, error) {
		return client.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil)))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := get(ctx, hanging)
	equal(t, "it timed out", errors.Is(err, context.DeadlineExceeded), true)

	ctx, cancel = context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	_, err = get(ctx, hanging)
	equal(t, "it was cancelled", errors.Is(err, context.Canceled), true)

	equal(t, "the status with no class", statusOf(get(t.Context(), failFirst(t, 1))), 503)
	equal(t, "the status of a batch", statusOf(get(policies.WithClass(t.Context(), "batch"), failFirst(t, 1))), 200)
}

func TestSafeToRepeat(t *testing.T) {
	for safe, status := range map[bool]int{false: 503, true: 200} {
		client := clientOf("retry: {base_delay: 1ms}", policies.TransportConfig{SafeToRepeat: func(*http.Request) bool { return safe }})
		equal(t, "the status", statusOf(client.Post(failFirst(t, 1)+"/orders", "text/plain", strings.NewReader("one"))), status)
	}
}

func TestFallbackAndDegrade(t *testing.T) {
	seen := make(chan string, 2)
	provider := func(w http.ResponseWriter, r *http.Request) {
		seen <- fmt.Sprintln(r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("X-Team"), string(must(io.ReadAll(r.Body))))
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	primary, backup := serve(t, provider), serve(t, provider)
	client := clientOf("fallback: {to: [primary, {upstream: backup, model: small}], degrade: true}", policies.TransportConfig{
		Upstreams: map[string]policies.Upstream{
			"primary": {BaseURL: primary + "/v1", Header: http.Header{"Authorization": {"one"}}},
			"backup":  {BaseURL: backup + "/api", Header: http.Header{"Authorization": {"two"}}, Forward: []string{"X-Team"}},
		},
		Degraded: func(*http.Request) *http.Response {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("later"))}
		},
	})
	request := must(http.NewRequest(http.MethodPost, primary+"/v1/chat/completions", strings.NewReader(`{"model":"large"}`)))
	request.Header.Set("X-Team", "search")
	response := must(client.Do(request))
	defer response.Body.Close()
	equal(t, "the answer", string(must(io.ReadAll(response.Body))), "later")
	equal(t, "the first request", <-seen, "/v1/chat/completions one search {\"model\":\"large\"}\n")
	equal(t, "the second request", <-seen, "/api/chat/completions two search {\"model\":\"small\"}\n")
}

// secondChance tries a failed call once more, after a jittered pause.
type secondChance struct {
	Pause policies.Duration `json:"pause"`
}

func (*secondChance) Kind() string { return "second_chance" }

func (s *secondChance) Build(site *policies.Site) policies.Handler {
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		result := next.Do(call)
		if result.Committed || !policies.Transient().Has(result) {
			return result
		}
		jitter := time.Duration(call.Random(site) * float64(time.Millisecond))
		if call.Sleep(s.Pause.Std()) != policies.WaitElapsed || call.Wait(nil, call.Now()+jitter) != policies.WaitElapsed {
			return result
		}
		return next.Do(call)
	})
}

var registerSecondChance = sync.OnceFunc(func() { policies.Register(func() policies.Layer { return new(secondChance) }) })

func TestALayerOfYourOwn(t *testing.T) {
	registerSecondChance()
	client := clientOf("[timeout: 30s, second_chance: {pause: 1ms}]", policies.TransportConfig{})
	equal(t, "the status", statusOf(client.Get(failFirst(t, 1))), 200)
}
