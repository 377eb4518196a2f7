package drovertest

import (
	"net/http"

	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// Option adds to a scenario, or says how it is run.
type Option func(*settings)

type settings struct {
	read         scenarios.Options
	run          runner.Options
	hasClient    bool
	expectations int
}

// Client adds a policy that sends each call through a RoundTripper of your own, in the live engine.
// create is called, from any goroutine, once for each client of the load in each run.
func Client(name string, create func() http.RoundTripper) Option {
	return Policy(name, &live.Client{New: create})
}

// Policy adds a policy of these layers, outermost first. A [live.Client] may be the last of them.
func Policy(name string, layers ...policies.Layer) Option { return System(name, layers) }

// System adds a policy with layers for the client, and for services that call other upstreams.
func System(name string, client policies.Policy, services ...scenarios.Service) Option {
	return func(s *settings) {
		s.read.AddPolicy(name, client, services...)
		for _, layer := range client {
			_, isClient := layer.(*live.Client)
			s.hasClient = s.hasClient || isClient
		}
	}
}

// Expect adds expectations about a policy, written as in a file: "p99 < 2s", "attempts < 0.5 * other.attempts".
func Expect(policy string, expectations ...string) Option {
	return func(s *settings) {
		s.read.AddExpectations(policy, expectations...)
		s.expectations += len(expectations)
	}
}

// Only runs just the named policies. The scenario's expectations about the others are skipped.
func Only(names ...string) Option {
	return func(s *settings) { s.read.Only = append(s.read.Only, names...) }
}

// Engine picks scenarios.Live, scenarios.Sim or scenarios.Both. The default is the scenario's own, or with a [Client] the live one.
func Engine(engine scenarios.Engine) Option { return func(s *settings) { s.run.Engine = engine } }

// Set changes settings as --set does: "load.rate=200/s", "current.retry.max_retries=2".
func Set(changes ...string) Option {
	return func(s *settings) { s.read.Set = append(s.read.Set, changes...) }
}

// PoliciesFile replaces the scenario's policies and expectations with that file's, as --policies does.
func PoliciesFile(path string) Option { return func(s *settings) { s.read.PoliciesFile = path } }

// Seed is the seed of the first run.
func Seed(seed uint64) Option { return func(s *settings) { s.read.Seed = &seed } }

// Runs is how many seeds each policy is run with.
func Runs(runs int) Option { return func(s *settings) { s.read.Runs = &runs } }
