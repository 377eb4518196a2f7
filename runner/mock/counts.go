package mock

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// Counts is what the upstreams have seen since the start or the last reset.
// The figures that need calls are no data while attempts cannot be tied to them.
type Counts struct {
	// Elapsed is the seconds since the first attempt.
	Elapsed        float64                   `json:"elapsed"`
	Attempts       int64                     `json:"attempts"`
	Calls          metrics.Value             `json:"calls"`
	EarlyRetries   metrics.Value             `json:"early_retries"`
	FutileRetries  metrics.Value             `json:"futile_retries"`
	InstantRetries metrics.Value             `json:"instant_retries"`
	NoData         map[string]string         `json:"no_data,omitempty"`
	Upstreams      map[string]UpstreamCounts `json:"upstreams"`
}

// UpstreamCounts is one upstream's part of [Counts].
type UpstreamCounts struct {
	Attempts int64 `json:"attempts"`
	InFlight int64 `json:"in_flight"`
	Queued   int64 `json:"queued"`
	// Answers has the attempts that have ended, by outcome.
	Answers map[string]int64 `json:"answers"`
}

// Counts returns the running counts.
func (m *Mock) Counts() Counts {
	s, counts := m.session.Load(), Counts{NoData: map[string]string{}, Upstreams: map[string]UpstreamCounts{}}
	s.server.With(func(now time.Duration, model *mockupstream.Model) {
		counts.Elapsed = now.Round(time.Microsecond).Seconds()
		for i := range s.gauges {
			g, answers := &s.gauges[i], map[string]int64{}
			for outcome, count := range &g.answers {
				if count > 0 {
					answers[policies.Outcome(outcome).String()] = count
				}
			}
			counts.Attempts += g.attempts
			counts.Upstreams[model.Upstreams[i].Name] = UpstreamCounts{Attempts: g.attempts, InFlight: g.inFlight, Queued: g.queued, Answers: answers}
		}
		l, doubts := s.ledger, s.ledger.verdict()
		ifKnown := func(name metrics.Name, count int64) metrics.Value {
			if why := doubts.about(name); why != "" {
				counts.NoData[string(name)] = why
				return metrics.NoData()
			}
			return metrics.Value(count)
		}
		counts.Calls, counts.EarlyRetries = ifKnown("calls", l.calls), ifKnown("early_retries", l.manners.early)
		counts.FutileRetries, counts.InstantRetries = ifKnown("futile_retries", l.manners.futile), ifKnown("instant_retries", l.manners.instant)
	})
	return counts
}

func (m *Mock) prometheusHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{m})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector gives the counts to Prometheus. It describes nothing beforehand, since a series with no data is left out.
type collector struct{ mock *Mock }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	put := func(name, help string, kind prometheus.ValueType, value metrics.Value, labels prometheus.Labels) {
		if value.Known() {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("drover_"+name, help, nil, labels), kind, float64(value))
		}
	}
	counts := c.mock.Counts()
	put("elapsed_seconds", "Time since the first attempt.", gauge, metrics.Value(counts.Elapsed), nil)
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
