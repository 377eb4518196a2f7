package mock

import (
	"sync"
	"time"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// session is the upstreams and their figures, from the start or a reset until the next.
type session struct {
	mock   *Mock
	server *server.Server

	lock     sync.Mutex // guards the model and all that follows
	recorder *metrics.Recorder
	ledger   *ledger
	gauges   []gauges // by upstream
	started  bool
	problems []string
	changed  map[string]time.Duration // when each upstream's faults were first replaced
}

// gauges are one upstream's running counts.
type gauges struct {
	attempts, inFlight, queued int64
	answers                    [policies.OutcomeCount]int64
}

func (m *Mock) newSession(index int) *session {
	plan := metrics.Plan{Upstreams: m.scenario.Upstreams.Names(), Wanted: m.scenario.Wanted(), Detailed: true}
	if log := m.options.Attempts; log != nil {
		plan.OnAttempt = log.Run(reports.RunLabel{
			Scenario: m.scenario.Name, Engine: reports.Mock, Policy: scenarios.OutsideClient,
			Index: index, Seed: m.scenario.Seed, Upstreams: plan.Upstreams,
		})
	}
	s := &session{mock: m, recorder: metrics.NewRecorder(plan), gauges: make([]gauges, len(plan.Upstreams)), changed: map[string]time.Duration{}}
	s.ledger = newLedger(s.recorder, len(plan.Upstreams), &m.stopping)
	s.server = server.New(server.Config{
		Upstreams: m.scenario.Upstreams, Seed: m.scenario.Seed, Lock: &s.lock, Bodies: &m.bodies,
		Calls: s, Observer: s, OnFinish: s.ledger.finish,
	})
	return s
}

// Identify implements server.Calls.
func (s *session) Identify(now time.Duration, attempt *server.Attempt) {
	if !s.started {
		s.started = true
		go s.mock.adjustPorts() // it takes the lock that is held here
	}
	s.ledger.identify(now, attempt)
}

// AttemptArrived implements mockupstream.Observer.
func (s *session) AttemptArrived(attempt *metrics.Attempt) {
	s.recorder.AttemptArrived(attempt)
	g := &s.gauges[attempt.Upstream]
	g.attempts++
	if attempt.Early {
		s.ledger.manners.early++
	}
	if attempt.Held {
		g.inFlight++
		s.mock.held.Add(1)
	}
}

// AttemptEnded implements mockupstream.Observer.
func (s *session) AttemptEnded(attempt *metrics.Attempt) {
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

// barrier returns the fault for which an upstream's port is to be shut, or "", and for how long that answer holds.
func (s *session) barrier(upstream int) (how mockupstream.Kind, lasts time.Duration) {
	s.server.With(func(now time.Duration, model *mockupstream.Model) {
		var until time.Duration
		how, until = model.Upstreams[upstream].Unreachable(now)
		if lasts = until - now; !s.started {
			lasts = policies.Forever
		}
		// A window that waits for the first attempt must let that one in.
		if !s.started && until < policies.Forever || how == mockupstream.ConnectHang && !canHangConnections {
			how = ""
		}
		if how != "" {
			s.ledger.doubts.raise(everyTie, whyShut)
		}
	})
	return how, lasts
}
