package mockrun

import (
	"context"
	"errors"
	"time"

	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// serviceLayers is the policy that the scenario has kept for its services, or an empty one.
func (m *Mock) serviceLayers() system.Policy {
	if len(m.scenario.Policies) == 0 {
		return system.Policy{}
	}
	return m.scenario.Policies[0].Value
}

// startServices makes the upstreams with steps take them. If it cannot, the run is invalid.
func (s *session) startServices(graph *steps.Graph) {
	const why = "its services could not call each other"
	var err error
	s.services, err = live.StartServices(context.Background(), live.ServicesConfig{
		Upstreams: s.mock.scenario.Upstreams, Graph: graph, Server: s.server, Lock: &s.lock,
		OnProblem: func(problem string) { s.refused(why, errors.New(problem)) },
	})
	if err != nil {
		s.refused(why, err)
	}
}

// finish is for server.Config.OnFinish. The requests of steps are not the client's.
func (s *session) finish(now time.Duration, attempt *server.Attempt, outcome policies.Outcome) {
	if attempt.Step == 0 {
		s.calls.Finish(now, attempt, outcome)
	}
}

// retire lets the services of a session that was reset finish their steps, and then closes them.
func (m *Mock) retire(s *session) {
	if s.services != nil {
		m.retiring.Go(func() {
			s.services.Await(m.stopped, live.LongestDrain)
			s.services.Close()
		})
	}
}

// closeServices lets the steps of calls that have ended go on for as long as the engines do.
func (m *Mock) closeServices() {
	if services := m.session.Load().services; services != nil {
		services.Await(context.Background(), loadgen.ServicesDrain)
		services.Close()
	}
	m.stopRetiring()
	m.retiring.Wait()
}
