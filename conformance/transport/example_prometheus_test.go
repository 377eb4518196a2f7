package transport_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/drover/drover/policies"
)

// withMetrics returns config with hooks that feed a Prometheus registry.
func withMetrics(config policies.TransportConfig, registry prometheus.Registerer) policies.TransportConfig {
	metrics := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return metrics.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.05, 2, 14)
		return metrics.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"model"})
	}
	calls := counter("llm_calls_total", "Calls that have ended.", "model", "outcome")
	tokens := counter("llm_tokens_total", "Tokens used.", "model", "direction")
	events := counter("llm_policy_events_total", "Retries, hedges, fallbacks, refusals and changes of breakers.", "kind")
	duration := histogram("llm_call_seconds", "Time to the end of a call.")
	firstContent := histogram("llm_first_content_seconds", "Time to the first content of a stream.")

	config.OnCall = func(call policies.CallSummary) {
		// Prometheus panics on a label that is not UTF-8. If your users can name any model, limit the names too.
		model := strings.ToValidUTF8(call.Model, "?")
		calls.WithLabelValues(model, call.Outcome.String()).Inc()
		tokens.WithLabelValues(model, "input").Add(float64(call.InputTokens))
		tokens.WithLabelValues(model, "output").Add(float64(call.OutputTokens))
		duration.WithLabelValues(model).Observe(call.Elapsed.Seconds())
		if call.FirstContent > 0 {
			firstContent.WithLabelValues(model).Observe(call.FirstContent.Seconds())
		}
	}
	config.OnEvent = func(event policies.Event) { events.WithLabelValues(string(event.Kind)).Inc() }
	return config
}

func Example_prometheus() {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"choices":[{"message":{"content":"Hi"}}],"usage":{"prompt_tokens":12,"completion_tokens":3}}`)
	}))
	defer server.Close()

	policy, err := policies.Parse("policy.yaml", []byte("[retry: {base_delay: 1ms}, timeout: 30s]"))
	check(err)
	registry := prometheus.NewRegistry()
	transport, err := policies.NewTransport(policy, withMetrics(policies.TransportConfig{}, registry))
	check(err)
	client := &http.Client{Transport: transport}
	response, err := client.Post(server.URL+"/v1/chat/completions", "application/json", strings.NewReader(`{"model":"small"}`))
	check(err)
	response.Body.Close()

	// A service would serve promhttp.HandlerFor(registry, promhttp.HandlerOpts{}) instead.
	families, err := registry.Gather()
	check(err)
	for _, family := range families {
		if strings.HasSuffix(family.GetName(), "_total") {
			_, err = expfmt.MetricFamilyToText(os.Stdout, family)
			check(err)
		}
	}
	// Output:
	// # HELP llm_calls_total Calls that have ended.
	// # TYPE llm_calls_total counter
	// llm_calls_total{model="small",outcome="ok"} 1
	// # HELP llm_policy_events_total Retries, hedges, fallbacks, refusals and changes of breakers.
	// # TYPE llm_policy_events_total counter
	// llm_policy_events_total{kind="retrying"} 1
	// # HELP llm_tokens_total Tokens used.
	// # TYPE llm_tokens_total counter
	// llm_tokens_total{direction="input",model="small"} 12
	// llm_tokens_total{direction="output",model="small"} 3
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
