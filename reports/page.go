package reports

import (
	"slices"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/reports/document"
)

// page is a text format. What a report says, and in which order, is the same in each.
// Every argument is plain text, and an empty one writes nothing.
type page interface {
	heading(title, subtitle string)
	paragraph(text string)
	// lead is a paragraph that must not be missed.
	lead(text string)
	list(title string, items []string)
	grid(grid Grid)
	// chart is a grid that needs letters of equal width.
	chart(grid Grid)
	command(label, text string)
}

func writeScenario(p page, results *Results, index int) {
	s := &results.Scenarios[index]
	p.heading(s.Name, Setting(s))
	p.paragraph(s.Description)
	for _, warning := range ScenarioWarnings(s) {
		p.lead(warning)
	}
	p.lead(Answer(s))
	p.grid(Comparison(s))
	p.chart(loadChart(s))
	p.list("", notesOf(s))
	for _, grid := range Breakdowns(s) {
		p.grid(grid)
	}
	writeExpectations(p, s, len(results.Scenarios) == 1)
	if agreement := compare.AgreementAt(results, index); agreement != nil {
		p.grid(agreementGrid(agreement))
		p.lead(AgreementStatement(agreement))
	}
}

// writeExpectations leaves it to the conclusion to say that all held, if the scenario is alone.
func writeExpectations(p page, s *Scenario, alone bool) {
	failed := s.ExpectationsThat(document.Failed)
	if notPassed := slices.Concat(failed, s.ExpectationsThat(document.NotJudged)); len(notPassed) > 0 || len(s.Expectations) > 0 && !alone {
		p.list("Expectations: "+Score(s), mapped(notPassed, func(e document.Expectation) string { return expectationReport(s, e) }))
	}
	if len(failed) > 0 || !s.Valid {
		p.command("Replay with:", s.Command)
	}
}

// expectationReport is an expectation that did not pass, with its value or the reason.
func expectationReport(s *Scenario, e document.Expectation) string {
	word := "FAILED"
	if e.Status == document.NotJudged {
		word = "skipped"
	}
	return word + " " + e.Policy + ": " + e.Text + " (" + joinSome("; ", e.Measured(), Replay(s, e)) + ")"
}

// writeSummary says how the document came out as a whole.
func writeSummary(p page, results *Results) {
	overview := Overview(results)
	p.grid(overview)
	if len(results.Skipped) > 0 {
		p.list("Skipped scenarios", skippedNotes(results))
	}
	if len(overview.Rows) > 0 {
		p.list("", troublesOf(results))
	}
	for _, warning := range ResultsWarnings(results) {
		p.lead(warning)
	}
}

func notesOf(s *Scenario) []string {
	return slices.Concat(mapped(Findings(s), func(f Finding) string { return joinSome(" ", f.Text, f.Evidence) }), MannersNotes(s), RecoveryNotes(s))
}

func skippedNotes(r *Results) []string {
	return mapped(r.Skipped, func(s document.Skipped) string { return s.Name + ": " + s.Reason })
}

// troublesOf lists the failed expectations, and where the engines disagree.
func troublesOf(r *Results) []string {
	var troubles []string
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		for _, e := range s.ExpectationsThat(document.Failed) {
			troubles = append(troubles, s.Name+" ("+s.Engine+"): "+expectationReport(s, e))
		}
		if agreement := compare.AgreementAt(r, i); agreement != nil && !agreement.Agree() {
			troubles = append(troubles, s.Name+": "+AgreementStatement(agreement))
		}
	}
	return troubles
}
