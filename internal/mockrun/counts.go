package mockrun

import (
	"time"

	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// gauges are one upstream's running counts.
type gauges struct {
	attempts, inFlight, queued int64
	answers                    [policies.OutcomeCount]int64
}

// AttemptArrived implements mockupstream.Observer.
func (s *session) AttemptArrived(attempt *recorder.Attempt) {
	s.recorder.AttemptArrived(attempt)
	g := &s.gauges[attempt.Upstream]
	g.attempts++
	if attempt.Early {
		s.early++
	}
	if attempt.Held {
		g.inFlight++
		s.mock.held.Add(1)
	}
}

// AttemptEnded implements mockupstream.Observer.
func (s *session) AttemptEnded(attempt *recorder.Attempt) {
	s.recorder.AttemptEnded(attempt)
	g := &s.gauges[attempt.Upstream]
	g.answers[attempt.Outcome]++
	if attempt.Held {
		g.inFlight--
		s.mock.held.Add(-1)
	}
}

// QueueChanged implements mockupstream.Observer.
func (s *session) QueueChanged(upstream int, now time.Duration, depth int) {
	s.recorder.QueueChanged(upstream, now, depth)
	s.gauges[upstream].queued = int64(depth)
}

func (s *session) counts() metrics.Counts {
	counts := metrics.Counts{NoData: map[metrics.Name]string{}, Upstreams: map[string]metrics.UpstreamCounts{}}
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
			counts.Upstreams[model.Upstreams[i].Name] = metrics.UpstreamCounts{Attempts: g.attempts, InFlight: g.inFlight, Queued: g.queued, Answers: answers}
		}
		counts.Unserved = s.server.Unserved().Total()
		unknown := s.unknown()
		ifKnown := func(name metrics.Name, count int64) metrics.Value {
			if why := unknown.Why(name); why != "" {
				counts.NoData[name] = why
				return metrics.NoData()
			}
			return metrics.Value(count)
		}
		counts.Calls = ifKnown(metrics.Calls, s.calls.Calls)
		counts.EarlyRetries = ifKnown(metrics.EarlyRetries, s.early)
		counts.FutileRetries = ifKnown(metrics.FutileRetries, s.calls.Violations.Futile)
		counts.InstantRetries = ifKnown(metrics.InstantRetries, s.calls.Violations.Instant)
	})
	return counts
}
