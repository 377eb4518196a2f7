// Package mockrun serves a scenario's upstreams to an outside client, and reports what they saw of it.
// It puts together the model's server, the ports, the control API and the correlator.
package mockrun

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/control"
	"github.com/drover/drover/internal/forward"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/listen"
	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/internal/rawlog"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Options say how a scenario is served. The zero value uses free ports on loopback.
type Options struct {
	// Listen is the host:port of the default upstream, in place of its own.
	Listen string
	// AllowRemote allows addresses other than loopback.
	AllowRemote bool
	// MaxForwarded is the most requests that proxy upstreams may forward, or 0 for no limit. With AllowRemote, a proxy needs one.
	MaxForwarded int64
	// Attempts, if set, gets the raw records. The caller commits it.
	Attempts *rawlog.AttemptLog
	// Read is what the scenario was read with, for the command that repeats the run.
	Read scenarios.Options
}

// Limits keep slow, large or numerous requests from exhausting the mock.
type Limits struct {
	listen.Limits
	HeldAttempts int64 // at all upstreams, abandoned ones included
	BodyBytes    int64 // of the large bodies that are being read
	Calls        int   // that are remembered
}

// DefaultLimits are those that the manual states.
var DefaultLimits = Limits{
	Limits:       listen.Limits{Connections: 10_000, HeaderBytes: 32 << 10, Header: 10 * time.Second, Request: 30 * time.Second, Idle: 10 * time.Minute},
	HeldAttempts: 100_000, BodyBytes: 128 << 20, Calls: 100_000,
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
	scenario   *scenarios.Scenario
	options    Options
	limits     Limits
	ports      *listen.Ports
	forwarding forward.Limits // over all sessions

	session  atomic.Pointer[session]
	resets   atomic.Int64
	bodies   server.Budget
	held     atomic.Int64 // attempts that the upstreams hold, those from before a reset included
	stopping atomic.Bool

	retiring     sync.WaitGroup  // the services of sessions that were reset
	stopped      context.Context // ends their steps
	stopRetiring context.CancelFunc
}

// Start serves a scenario that was read with scenarios.Options.Serving, until [Mock.Stop].
// Its fault timeline starts at the first attempt.
func Start(scenario *scenarios.Scenario, options Options, limits Limits) (*Mock, error) {
	m := &Mock{scenario: scenario, options: options, limits: limits}
	upstreams, err := m.addressed()
	if err != nil {
		return nil, err
	}
	m.forwarding.AllowRemote, m.forwarding.Max = options.AllowRemote, options.MaxForwarded
	if err := harness.CheckProxies(scenario, &m.forwarding); err != nil {
		return nil, err
	}
	m.ports, err = listen.Open(listen.Config{
		Upstreams: upstreams, Handler: m.handler, Limits: limits.Limits, OnRefused: m.refused,
		Fault: func(upstream int) (mockupstream.Kind, time.Duration) { return m.session.Load().portFault(upstream) },
	})
	if err != nil {
		return nil, err
	}
	m.stopped, m.stopRetiring = context.WithCancel(context.Background())
	m.bodies.Bytes = limits.BodyBytes
	m.bodies.OnSpent = func() {
		m.refused(fmt.Sprintf("over %d MB of request bodies were being read at once", limits.BodyBytes>>20), nil)
	}
	m.session.Store(m.newSession(0))
	m.ports.Serve()
	return m, nil
}

// addressed returns the upstreams with Options.Listen applied, and checks that their addresses are allowed.
func (m *Mock) addressed() (conf.Named[mockupstream.Config], error) {
	scenario := *m.scenario
	if address := m.options.Listen; address != "" {
		err := (&mockupstream.Config{Listen: address}).Validate()
		if err != nil {
			return nil, fmt.Errorf("--listen %q: not an address; write it like 127.0.0.1:8080", address)
		}
		if err := loopback.CheckAddress(address); err != nil && !m.options.AllowRemote {
			return nil, fmt.Errorf("--listen %q: %w", address, err)
		}
		scenario.Upstreams = slices.Clone(scenario.Upstreams)
		scenario.Upstreams[m.defaultIndex()].Value.Listen = address
	}
	return scenario.Upstreams, harness.CheckAddresses(&scenario, m.options.AllowRemote)
}

// handler serves one upstream's port.
func (m *Mock) handler(upstream int) http.Handler {
	api := control.API{Target: m, Upstreams: m.scenario.Upstreams, AllowRemote: m.options.AllowRemote}.Handler(upstream)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case control.Serves(r.URL.Path):
			api.ServeHTTP(w, r)
		case m.held.Load() >= m.limits.HeldAttempts:
			why := fmt.Sprintf("the upstreams already held %d attempts", m.limits.HeldAttempts)
			m.refused(why, nil)
			http.Error(w, why, http.StatusServiceUnavailable)
		default:
			m.session.Load().server.Handler(upstream).ServeHTTP(w, r)
		}
	})
}

// defaultIndex is that of the only upstream, the one named primary, or else the first.
func (m *Mock) defaultIndex() int {
	return max(0, m.scenario.Upstreams.Index(m.scenario.DefaultUpstream()))
}

// Upstreams lists what is served: the default upstream, then the others in the scenario's order.
func (m *Mock) Upstreams() []Upstream { return listUpstreams(m.scenario, m.ports.Addresses()) }

func listUpstreams(scenario *scenarios.Scenario, addresses []string) (list []Upstream) {
	for i, config := range scenario.Upstreams {
		at := len(list)
		if config.Name == scenario.DefaultUpstream() {
			at = 0
		}
		list = slices.Insert(list, at, Upstream{Name: config.Name, API: config.Value.API, URL: "http://" + addresses[i]})
	}
	return list
}

// URL returns the base URL of the default upstream.
func (m *Mock) URL() string { return m.Upstreams()[0].URL }

// Stop ends the serving and returns what the upstreams saw since the last reset. Call it once.
func (m *Mock) Stop() (*document.Results, error) { return m.stop(nil) }

func (m *Mock) close() {
	m.stopping.Store(true)
	m.ports.Close()
	m.closeServices()
	m.session.Load().server.Close()
}

// Counts returns the running counts.
func (m *Mock) Counts() metrics.Counts { return m.session.Load().counts() }

// Reset starts afresh. The attempts that are under way go on, but are no longer counted.
func (m *Mock) Reset() {
	m.retire(m.session.Swap(m.newSession(int(m.resets.Add(1)))))
	m.ports.ApplyFaults()
}

// SetFaults implements control.Target.
func (m *Mock) SetFaults(upstream int, faults []mockupstream.Fault) {
	m.session.Load().setFaults(upstream, faults)
	m.ports.ApplyFaults()
}

// refused makes the run invalid, since the client met a failure that the scenario does not have.
func (m *Mock) refused(why string, cause error) { m.session.Load().refused(why, cause) }
