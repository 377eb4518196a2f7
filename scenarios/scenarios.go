// Package scenarios reads scenario files, and holds the built-in ones.
//
// A scenario is a load, the mock upstreams that it goes to, and the policies to compare.
// docs/scenarios.md describes the format. [Open] reads scenarios, changed by [Options], into
// a [Selection] for runner.Run. One [Scenario] read with Options.Serving goes to mock.Start.
package scenarios

import (
	"github.com/drover/drover/internal/replay"
	"github.com/drover/drover/internal/scenariofile"
	"github.com/drover/drover/internal/spec"
)

// Scenario is one scenario file that has been read and checked. Get one from [Open] or [Parse],
// and change it only through [Options]. Any number of runs may use it at once.
type Scenario struct {
	format

	// File is where it was read from, or "" for a built-in one.
	File string `json:"-"`
	// ReplayFile is the CSV file that it replays, or "".
	ReplayFile string `json:"-"`
	// Trace is the requests that it replays, if that file has a row for each. Its type is not part of the supported API.
	Trace *replay.Trace `json:"trace,omitempty"`

	replayed     replay.Replayed
	needsService bool
	found        scenariofile.Found
	origin       *origin
}

// format gives a Scenario the keys of the file. Their Go types are not part of the supported API.
type format = spec.Scenario

// DefaultEngine returns the engine that the file asks for, or "" if it names none.
func (s *Scenario) DefaultEngine() Engine { return Engine(s.Engine) }

// Named reports whether the scenario was asked for by its own name, not as part of a folder or of "all".
func (s *Scenario) Named() bool { return s.found == scenariofile.ByName }

// InAll reports whether the scenario was asked for as part of "all".
func (s *Scenario) InAll() bool { return s.found == scenariofile.InAll }

// NeedsService reports whether the scenario has no policies but the one that [Options.ForService] gives it.
func (s *Scenario) NeedsService() bool { return s.needsService }

// Engine is what runs a scenario.
type Engine string

// The engines.
const (
	Live Engine = "live" // real HTTP on loopback, in real time
	Sim  Engine = "sim"  // the simulator, in virtual time
	Both Engine = "both" // each in turn, so that they can be compared
)

// Choices lists the names of the engines.
func (Engine) Choices() []string { return spec.Engine("").Choices() }
