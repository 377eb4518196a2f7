package reports

import (
	"io"
	"strings"

	"github.com/drover/drover/internal/junit"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/document"
)

// writeJUnit writes a suite for each scenario and a test case for each expectation.
// A run that was invalid or cut short adds a case in error, so that it cannot look green.
func writeJUnit(w io.Writer, results *Results) error {
	suites := junit.Report{Name: "drover"}
	for i := range results.Scenarios {
		s := &results.Scenarios[i]
		suites.AddSuite(s.Name+" ("+s.Engine+")", junitCases(s))
	}
	for _, skipped := range results.Skipped {
		suites.AddSuite(skipped.Name, []junit.Case{{Name: "the scenario runs", Skipped: &junit.Message{Message: skipped.Reason}}})
	}
	if warning := strings.Join(wording.ResultsWarnings(results), " "); results.Partial {
		suites.AddSuite("drover", []junit.Case{{Name: "every run is there", Error: &junit.Message{Message: warning}}})
	} else if results.Shard != nil {
		suites.AddSuite("drover", []junit.Case{{Name: "every run is there", Skipped: &junit.Message{Message: warning}}})
	} else if results.Outcome() == document.NothingJudged {
		suites.AddSuite("drover", []junit.Case{{Name: "an expectation is judged", Skipped: &junit.Message{Message: wording.Conclusion(results)}}})
	}
	return suites.Write(w)
}

func junitCases(s *Scenario) []junit.Case {
	var cases []junit.Case
	sound := s.Valid && !s.Partial
	if !sound || s.IsInvalid() {
		cases = append(cases, junit.Case{
			Name: "the run is valid and whole", Error: &junit.Message{Message: strings.Join(wording.ScenarioWarnings(s), " "), Details: s.Command},
		})
	}
	for _, e := range s.Expectations {
		c := junit.Case{Name: e.Policy + ": " + e.Text}
		switch {
		case e.Status == document.Failed:
			c.Failure = &junit.Message{Message: e.Measured(), Details: text.Join("\n", wording.ExpectationReport(s, e), s.Command)}
		case e.Status == document.NotJudged:
			c.Skipped = &junit.Message{Message: e.Measured()}
		case !sound:
			c.Skipped = &junit.Message{Message: e.Measured() + ", but the run was invalid or cut short"}
		default:
			c.Output = e.Measured()
		}
		cases = append(cases, c)
	}
	// Some CI servers reject a report with no test case.
	if len(cases) == 0 {
		cases = append(cases, junit.Case{Name: "the run is valid and whole"})
	}
	return cases
}
