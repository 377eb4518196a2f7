package scenarios

import (
	"slices"

	"github.com/drover/drover/internal/scenariofile"
)

// origin is a scenario's document as it was written, and what read it.
type origin struct {
	document scenariofile.Document
	reader   reader
}

// With returns the scenario as it would have been read with more changes at the end of [Options.Set].
func (s *Scenario) With(changes ...string) (*Scenario, error) {
	r := s.origin.reader
	r.Set = slices.Concat(r.Set, changes)
	return s.readAgain(r)
}

func (s *Scenario) readAgain(r reader) (*Scenario, error) {
	document := s.origin.document
	document.Root, r.offered = document.Root.Clone(), nil
	return r.read(document)
}

// Options returns those that the scenario was read with.
func (s *Scenario) Options() Options { return s.origin.reader.Options }
