package expect

import "github.com/drover/drover/reports/document"

// ParseSaved reads the text of an expectation in a scenario's results again.
func ParseSaved(s *document.Scenario, e document.Expectation) (Expectation, error) {
	names := Vocabulary{Policies: []string{e.Rival}, Classes: s.Classes}
	for _, upstream := range s.Upstreams {
		names.Upstreams = append(names.Upstreams, upstream.Name)
	}
	return Parse(e.Text, names)
}
