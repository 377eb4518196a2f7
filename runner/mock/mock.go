// Package mock serves a scenario's upstreams to any program, and reports what they saw of it.
package mock

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// Options say how a scenario is served. The zero value uses free ports on loopback.
type Options struct {
	// Listen is the host:port of the default upstream, in place of its own.
	Listen string
	// AllowRemote allows addresses other than loopback.
	AllowRemote bool
	// Attempts, if set, gets the raw records. The caller commits it.
	Attempts *reports.AttemptLog
	// Read is what the scenario was read with, for the command that repeats the run.
	Read scenarios.Options
}

// Upstream is one upstream that is being served.
type Upstream struct {
	Name string
	API  mockupstream.API
	// URL has no path, as in http://127.0.0.1:8080.
	URL string
}

// Mock is a scenario's upstreams, each on a port of its own. It is safe for concurrent use.
type Mock struct {
	scenario *scenarios.Scenario
	options  Options
	limits   limits
	ports    []*port

	session     atomic.Pointer[session]
	resets      atomic.Int64
	bodies      server.Budget
	held        atomic.Int64 // attempts that the upstreams hold, those from before a reset included
	connections atomic.Int64
	stopping    atomic.Bool
	serving     sync.WaitGroup // the accept loops and the connections
}

// Start serves a scenario that was read with scenarios.Options.Serving, until [Mock.Stop].
// Its fault timeline starts at the first attempt.
func Start(scenario *scenarios.Scenario, options Options) (*Mock, error) {
	return start(scenario, options, usualLimits)
}

func start(scenario *scenarios.Scenario, options Options, limits limits) (*Mock, error) {
	m := &Mock{scenario: scenario, options: options, limits: limits}
	addresses, err := m.addresses()
	if err != nil {
		return nil, err
	}
	m.bodies.Bytes = limits.bodyBytes
	m.bodies.OnSpent = func() {
		m.turnedAway(fmt.Sprintf("over %d MB of request bodies were being read at once", limits.bodyBytes>>20))
	}
	m.session.Store(m.newSession(0))
	for i, address := range addresses {
		p, err := m.openPort(i, address)
		if err != nil {
			m.close()
			return nil, fmt.Errorf("upstream %q: %w", scenario.Upstreams[i].Name, err)
		}
		m.ports = append(m.ports, p)
	}
	for _, p := range m.ports {
		p.serve()
	}
	return m, nil
}

// addresses returns where each upstream is to listen, once all are known to be allowed.
func (m *Mock) addresses() ([]string, error) {
	scenario := *m.scenario
	if listen := m.options.Listen; listen != "" {
		err := (&mockupstream.Config{Listen: listen}).Validate()
		if err != nil {
			return nil, fmt.Errorf("--listen %q: not an address; write it like 127.0.0.1:8080", listen)
		}
		if err := loopback.CheckAddress(listen); err != nil && !m.options.AllowRemote {
			return nil, fmt.Errorf("--listen %q: %w", listen, err)
		}
		scenario.Upstreams = slices.Clone(scenario.Upstreams)
		scenario.Upstreams[m.defaultIndex()].Value.Listen = listen
	}
	var addresses []string
	for _, upstream := range scenario.Upstreams {
		addresses = append(addresses, cmp.Or(upstream.Value.Listen, server.FreePort))
	}
	return addresses, runner.CheckAddresses(&scenario, m.options.AllowRemote)
}

// defaultIndex is that of the only upstream, the one named primary, or else the first.
func (m *Mock) defaultIndex() int {
	return max(0, m.scenario.Upstreams.Index(m.scenario.DefaultUpstream()))
}

// Upstreams lists what is served: the default upstream, then the others in the scenario's order.
func (m *Mock) Upstreams() []Upstream {
	var list []Upstream
	for i, p := range m.ports {
		at, config := len(list), m.scenario.Upstreams[i]
		if i == m.defaultIndex() {
			at = 0
		}
		list = slices.Insert(list, at, Upstream{Name: config.Name, API: config.Value.API, URL: p.url()})
	}
	return list
}

// URL returns the base URL of the default upstream.
func (m *Mock) URL() string { return m.ports[m.defaultIndex()].url() }

// Stop ends the serving and returns what the upstreams saw since the last reset. Call it once.
func (m *Mock) Stop() (*reports.Results, error) { return m.stop(nil) }

func (m *Mock) close() {
	m.stopping.Store(true)
	var closing sync.WaitGroup
	for _, p := range m.ports {
		closing.Go(p.close)
	}
	closing.Wait()
	m.serving.Wait()
	m.session.Load().server.Close()
}

// reset starts afresh. The attempts that are under way go on, and are counted no more.
func (m *Mock) reset() {
	m.session.Store(m.newSession(int(m.resets.Add(1))))
	m.adjustPorts()
}

func (m *Mock) adjustPorts() {
	for _, p := range m.ports {
		p.adjust()
	}
}

// turnedAway makes the run invalid, since the client met a failure that the scenario does not have.
func (m *Mock) turnedAway(why string) {
	s := m.session.Load()
	s.lock.Lock()
	defer s.lock.Unlock()
	// Errors differ in their details, which could otherwise fill the list.
	kind, _, _ := strings.Cut(why, ":")
	if !slices.ContainsFunc(s.problems, func(problem string) bool { return strings.Contains(problem, kind) }) {
		s.problems = append(s.problems, "the mock turned requests away, as "+why)
	}
}
