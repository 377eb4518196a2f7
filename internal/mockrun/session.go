package mockrun

import (
	"sync"
	"time"

	"github.com/drover/drover/internal/calls"
	"github.com/drover/drover/internal/facts"
	"github.com/drover/drover/internal/listen"
	"github.com/drover/drover/internal/rawlog"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/scenarios"
)

// Why a figure is no data.
const (
	whyShut       = "a port was shut for a refuse or connect_hang fault, so the attempts of that time could not be seen"
	whyUnserved   = "the mock could not serve some of the client's requests, so its calls are not all known"
	whyNoAttempts = "no attempt reached the mock"
	whyCapacity   = "an upstream's capacity depends on the tokens of each request, which the scenario does not give"
	whyClientOnly = "only the client can know it"
)

// session is the upstreams and their figures, from the start or a reset until the next.
type session struct {
	mock     *Mock
	server   *server.Server
	services *live.Services // nil unless an upstream has steps

	lock     sync.Mutex // guards the model and all that follows
	recorder *recorder.Recorder
	calls    *calls.Correlator
	gauges   []gauges // by upstream
	early    int64    // retries that came before their Retry-After had run out
	started  bool
	wasShut  bool                     // a port has been shut for a fault
	refusals map[string]error         // why the mock turned requests away, with the first cause if there is one
	changed  map[string]time.Duration // when each upstream's faults were first replaced
}

func (m *Mock) newSession(index int) *session {
	plan := recorder.Plan{Upstreams: m.scenario.Upstreams.Names(), Wanted: m.scenario.Wanted(), Capacity: m.scenario.Capacities(), Detailed: true}
	graph := steps.NewGraph(m.scenario.Upstreams, m.serviceLayers(), m.scenario.Seed, plan.Classes)
	plan.System = graph.ForOutsideClient(m.defaultIndex())
	if log := m.options.Attempts; log != nil {
		plan.OnAttempt = log.Run(rawlog.RunLabel{
			Scenario: m.scenario.Name, Engine: document.Mock, Policy: scenarios.OutsideClient,
			Index: index, Seed: m.scenario.Seed, Upstreams: plan.Upstreams,
		})
	}
	s := &session{mock: m, recorder: recorder.New(plan), gauges: make([]gauges, len(plan.Upstreams))}
	s.refusals, s.changed = map[string]error{}, map[string]time.Duration{}
	s.calls = calls.NewCorrelator(s.recorder, len(plan.Upstreams), m.limits.Calls, &m.stopping)
	s.server = server.New(server.Config{
		Upstreams: m.scenario.Upstreams, Seed: m.scenario.Seed, Lock: &s.lock, Bodies: &m.bodies,
		Calls: s, Observer: s, OnFinish: s.finish,
		Forwarding: &m.forwarding, OnProblem: func(problem string) { s.refused(problem, nil) },
	})
	if graph.HasSteps() {
		s.startServices(graph)
	}
	return s
}

// Identify implements server.Calls.
func (s *session) Identify(now time.Duration, attempt *server.Attempt) {
	if s.services.Identify(attempt) {
		return
	}
	if !s.started {
		s.started = true
		go s.mock.ports.ApplyFaults() // it takes the lock that is held here
	}
	s.calls.Identify(now, attempt)
}

func (s *session) refused(why string, cause error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if _, ok := s.refusals[why]; !ok {
		s.refusals[why] = cause
	}
}

// portFault is for listen.Config.Fault.
func (s *session) portFault(upstream int) (kind mockupstream.Kind, lasts time.Duration) {
	s.server.With(func(now time.Duration, model *mockupstream.Model) {
		var until time.Duration
		kind, until = model.Upstreams[upstream].Unreachable(now)
		lasts = until - now
		if !s.started {
			lasts = policies.Forever
		}
		// The timeline starts at the first attempt, so a fault that is to end must let that attempt in.
		if !s.started && until < policies.Forever || kind == mockupstream.ConnectHang && !listen.CanHang {
			kind = ""
		}
		s.wasShut = s.wasShut || kind != ""
	})
	return kind, lasts
}

func (s *session) setFaults(upstream int, faults []mockupstream.Fault) {
	s.server.With(func(now time.Duration, model *mockupstream.Model) {
		for i := range faults {
			faults[i].From += units.Duration(now)
			if faults[i].Until != nil {
				*faults[i].Until += units.Duration(now)
			}
		}
		u := model.Upstreams[upstream]
		u.SetFaults(faults)
		if _, ok := s.changed[u.Name]; !ok {
			s.changed[u.Name] = now
		}
	})
}

// unknown says what cannot be told about the client's calls. The lock is held.
func (s *session) unknown() (unknown facts.Unknown) {
	if s.wasShut {
		unknown.Add(facts.EveryMatch, whyShut)
	} else {
		unknown = s.calls.Unknown()
	}
	if len(s.server.Unserved()) > 0 {
		unknown.Add(facts.EveryMatch, whyUnserved)
	}
	unknown.Add(facts.ClientState, whyClientOnly)
	return unknown
}
