package compare

import (
	"slices"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/reports/document"
)

// Weakened is an expectation of the old side that the new side has deleted or loosened.
type Weakened struct {
	Scenario string `json:"scenario"`
	Policy   string `json:"policy"`
	Old      string `json:"old"`
	// New lists what the new side expects of the same figure. It is empty if the expectation was deleted.
	New []string `json:"new"`
}

// weakenedExpectations lists, once each, the expectations of the old side that those of the new side do not imply.
func weakenedExpectations(older, newer *document.Results, pairs []scenarioPair) []Weakened {
	weakened, seen := []Weakened{}, map[[3]string]bool{}
	for i := range older.Scenarios {
		before, after := &older.Scenarios[i], &document.Scenario{}
		if j := slices.IndexFunc(pairs, func(pair scenarioPair) bool { return pair.before == before }); j >= 0 {
			after = pairs[j].after
		} else if j := slices.IndexFunc(newer.Scenarios, func(s document.Scenario) bool { return s.Name == before.Name }); j >= 0 {
			after = &newer.Scenarios[j] // the same scenario in the other engine, or one whose run cannot be compared
		}
		for _, e := range before.Expectations {
			key := [3]string{before.Name, e.Policy, e.Text}
			// One with no metric is the exit code of the command of "drover mock", which no file sets.
			if e.Metric == "" || seen[key] {
				continue
			}
			seen[key] = true
			if successors, kept := findSuccessors(e, before, after); !kept {
				weakened = append(weakened, Weakened{Scenario: before.Name, Policy: e.Policy, Old: e.Text, New: successors})
			}
		}
	}
	return weakened
}

// findSuccessors lists what after expects of the same figure as old, and reports whether that demands as much.
func findSuccessors(old document.Expectation, before, after *document.Scenario) (texts []string, kept bool) {
	texts = []string{}
	var parsed []expect.Expectation
	for _, e := range after.Expectations {
		if e.Policy != old.Policy || e.Metric != old.Metric {
			continue
		}
		texts = append(texts, e.Text)
		if expectation, err := expect.ParseSaved(after, e); err == nil {
			parsed = append(parsed, expectation)
		}
	}
	expectation, err := expect.ParseSaved(before, old)
	return texts, slices.Contains(texts, old.Text) || err == nil && expect.Implies(parsed, expectation)
}
