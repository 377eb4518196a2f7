package control

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/drover/drover/reports/metrics"
)

func prometheusHandler(target Target) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{target})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector gives the counts to Prometheus. It describes nothing beforehand, since a series with no data is left out.
type collector struct{ target Target }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	put := func(name, help string, kind prometheus.ValueType, value metrics.Value, labels prometheus.Labels) {
		if value.Known() {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("drover_"+name, help, nil, labels), kind, float64(value))
		}
	}
	counts := c.target.Counts()
	put("elapsed_seconds", "Time since the first attempt.", gauge, metrics.Value(counts.Elapsed), nil)
	put("unserved_total", "Requests that the mock could not serve.", counter, metrics.Value(counts.Unserved), nil)
	put("calls_total", "Calls that reached an upstream.", counter, counts.Calls, nil)
	put("early_retries_total", "Retries that came before their Retry-After had run out.", counter, counts.EarlyRetries, nil)
	put("futile_retries_total", "Retries of a failure that no retry can mend.", counter, counts.FutileRetries, nil)
	put("instant_retries_total", "Retries with no backoff.", counter, counts.InstantRetries, nil)
	for name, upstream := range counts.Upstreams {
		labels := prometheus.Labels{"upstream": name}
		put("attempts_total", "Attempts that have arrived.", counter, metrics.Value(upstream.Attempts), labels)
		put("attempts_in_flight", "Attempts that are queued, being served or left hanging.", gauge, metrics.Value(upstream.InFlight), labels)
		put("attempts_queued", "Attempts that wait for a worker.", gauge, metrics.Value(upstream.Queued), labels)
		for outcome, count := range upstream.Answers {
			put("answers_total", "Attempts that have ended.", counter, metrics.Value(count), prometheus.Labels{"upstream": name, "outcome": outcome})
		}
	}
}
