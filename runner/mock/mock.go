// Package mock serves a scenario's upstreams to any HTTP client, and reports what
// they saw of it. It is the server behind "drover mock", for use in Go tests.
package mock

import (
	"github.com/drover/drover/internal/mockrun"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Options say how a scenario is served. The zero value uses each upstream's own listen address, or else a free port on loopback.
type Options struct {
	// Listen is the host:port of the default upstream, in place of its own.
	Listen string
	// AllowRemote allows addresses other than loopback.
	AllowRemote bool
	// MaxForwarded is the most requests that proxy upstreams may forward in all, or 0 for no limit. With AllowRemote, a proxy needs one.
	MaxForwarded int64
}

// Mock is a scenario's upstreams, each on a port of its own. It is safe for concurrent use.
type Mock struct{ run *mockrun.Mock }

// Counts is what [Mock.Counts] returns.
type Counts = metrics.Counts

// Start serves a scenario that was read with scenarios.Options.Serving, until [Mock.Stop].
// Its fault timeline starts at the first attempt.
func Start(scenario *scenarios.Scenario, options Options) (*Mock, error) {
	run, err := mockrun.Start(scenario, mockrun.Options{Listen: options.Listen, AllowRemote: options.AllowRemote, MaxForwarded: options.MaxForwarded}, mockrun.DefaultLimits)
	if err != nil {
		return nil, err
	}
	return &Mock{run}, nil
}

// URL returns the base URL of the default upstream, with no path.
func (m *Mock) URL() string { return m.run.URL() }

// Counts returns what the upstreams have seen so far.
func (m *Mock) Counts() Counts { return m.run.Counts() }

// Stop ends the serving and returns what the upstreams saw since the last reset. Call it once.
func (m *Mock) Stop() (*reports.Results, error) { return m.run.Stop() }
