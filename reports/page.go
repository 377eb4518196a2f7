package reports

import "slices"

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
	p.heading(s.Name, s.Setting())
	p.paragraph(s.Description)
	for _, warning := range s.Warnings() {
		p.lead(warning)
	}
	p.lead(s.Answer())
	p.grid(s.Comparison())
	p.chart(s.loadChart())
	p.list("", s.notes())
	for _, grid := range s.Breakdowns() {
		p.grid(grid)
	}
	writeExpectations(p, s, len(results.Scenarios) == 1)
	if agreement := results.AgreementAt(index); agreement != nil {
		p.grid(agreement.Grid())
		p.lead(agreement.Statement())
	}
}

// writeExpectations leaves it to the conclusion to say that all held, if the scenario is alone.
func writeExpectations(p page, s *Scenario, alone bool) {
	failed := s.ExpectationsThat(Failed)
	if notPassed := slices.Concat(failed, s.ExpectationsThat(NotJudged)); len(notPassed) > 0 || len(s.Expectations) > 0 && !alone {
		p.list("Expectations: "+s.Score(), mapped(notPassed, s.report))
	}
	if len(failed) > 0 || !s.Valid {
		p.command("Replay with:", s.Command)
	}
}

// report is an expectation that did not pass, with its value or the reason.
func (s *Scenario) report(e Expectation) string {
	word := "FAILED"
	if e.Status == NotJudged {
		word = "skipped"
	}
	return word + " " + e.Policy + ": " + e.Text + " (" + joinSome("; ", e.Measured(), s.Replay(e)) + ")"
}

// writeSummary says how the document came out as a whole.
func writeSummary(p page, results *Results) {
	overview := results.Overview()
	p.grid(overview)
	if len(results.Skipped) > 0 {
		p.list("Skipped scenarios", results.skippedNotes())
	}
	if len(overview.Rows) > 0 {
		p.list("", results.troubles())
	}
	for _, warning := range results.Warnings() {
		p.lead(warning)
	}
}

func (s *Scenario) notes() []string {
	return slices.Concat(mapped(s.Findings(), func(f Finding) string { return joinSome(" ", f.Text, f.Evidence) }), s.MannersNotes(), s.RecoveryNotes())
}

func (r *Results) skippedNotes() []string {
	return mapped(r.Skipped, func(s Skipped) string { return s.Name + ": " + s.Reason })
}

// troubles lists the failed expectations, and where the engines disagree.
func (r *Results) troubles() []string {
	var troubles []string
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		for _, e := range s.ExpectationsThat(Failed) {
			troubles = append(troubles, s.Name+" ("+s.Engine+"): "+s.report(e))
		}
		if agreement := r.AgreementAt(i); agreement != nil && !agreement.Agree() {
			troubles = append(troubles, s.Name+": "+agreement.Statement())
		}
	}
	return troubles
}
