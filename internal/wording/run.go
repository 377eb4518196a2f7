package wording

import (
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
)

// Run returns the builder of the report of a run.
func Run(r *document.Results) func(blocks.Medium) *blocks.Document {
	return func(medium blocks.Medium) *blocks.Document {
		report := &blocks.Document{Command: "drover", Status: Conclusion(r), Tone: toneOf(r), Version: r.Version, Glossary: Glossary}
		if medium == blocks.Graphic {
			fillGraphic(report, r)
		} else {
			fillText(report, r)
		}
		return report
	}
}

func toneOf(results *document.Results) blocks.Tone {
	switch results.Outcome() {
	case document.OutcomePassed:
		return blocks.Good
	case document.OutcomeFailed, document.OutcomeInvalid:
		return blocks.Bad
	case document.NothingJudged:
		return ""
	}
	return blocks.Caution
}

func fillText(report *blocks.Document, r *document.Results) {
	overview := overviewTable(r)
	several := len(overview.Rows) > 0
	report.Summary = blocks.Group{
		overview,
		downtimeTable(r),
		when(len(r.Skipped) > 0, skippedList(r)),
		when(several, blocks.List{Items: troublesOf(r)}),
		SourceList(sourcesOf(r)),
		warnings(ResultsWarnings(r)),
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		section := blocks.Section{Urgent: s.Trouble() != "", Title: text.If(several, text.Join(": ", s.Name+" ("+s.Engine+")", string(s.Trouble())))}
		section.Blocks = blocks.Group{
			blocks.Heading{Title: s.Name, Subtitle: runSetting(s)},
			blocks.Paragraph(s.Description),
			warnings(ScenarioWarnings(s)),
			blocks.Answer{Text: answerIn(r, s)},
			comparisonTable(s),
			blocks.Sparklines(loadChart(s)),
			notesOf(s),
			serviceTable(s),
			systemDiagram(s), hopTable(s), replicaTable(s),
			failureTable(s), extraTable(s), classTable(s), upstreamTable(s), breakerTable(s),
			realServices(s),
			unmetExpectations(s, len(r.Scenarios) == 1),
		}
		if agreement := compare.AgreementAt(r, i); agreement != nil {
			section.Blocks = append(section.Blocks, agreementTable(agreement), blocks.Warning(AgreementStatement(agreement)))
		}
		report.Body = append(report.Body, section)
	}
}

// when returns the block if it is wanted, and nothing otherwise.
func when(wanted bool, block blocks.Block) blocks.Block {
	if wanted {
		return block
	}
	return nil
}

func warnings(all []string) blocks.Group {
	return slicex.Map(all, func(warning string) blocks.Block { return blocks.Warning(warning) })
}

// unmetExpectations leaves it to the conclusion to say that all held, if the scenario is alone.
func unmetExpectations(s *document.Scenario, alone bool) blocks.Group {
	failed := s.ExpectationsThat(document.Failed)
	unmet := slicex.Map(slices.Concat(failed, s.ExpectationsThat(document.NotJudged)), func(e document.Expectation) string { return ExpectationReport(s, e) })
	return blocks.Group{
		when(len(unmet) > 0 || len(s.Expectations) > 0 && !alone, blocks.List{Title: "Expectations: " + Score(s), Items: unmet}),
		when(len(failed) > 0 || s.IsInvalid(), blocks.Command{Title: "Replay with:", Text: s.Command}),
	}
}

// ExpectationReport is an expectation that did not pass, with its value or the reason.
func ExpectationReport(s *document.Scenario, e document.Expectation) string {
	word := "FAILED"
	if e.Status == document.NotJudged {
		word = "skipped"
	}
	return word + " " + e.Policy + ": " + e.Text + " (" + text.Join("; ", e.Measured(), Replay(s, e)) + ")"
}

// notesOf lists the findings, each with its evidence under it, and then the lesser notes.
func notesOf(s *document.Scenario) (list blocks.List) {
	for _, f := range findingsOf(s) {
		list.Items, list.Details = append(list.Items, f.Text), append(list.Details, f.Evidence)
	}
	list.Items = slices.Concat(list.Items, hopFindings(s), retryNotes(s), recoveryNotes(s))
	return list
}

// troublesOf lists the failed expectations, and where the engines disagree.
func troublesOf(r *document.Results) []string {
	var troubles []string
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		for _, e := range s.ExpectationsThat(document.Failed) {
			troubles = append(troubles, s.Name+" ("+s.Engine+"): "+ExpectationReport(s, e))
		}
		if agreement := compare.AgreementAt(r, i); agreement != nil && !agreement.Agree() {
			troubles = append(troubles, s.Name+": "+AgreementStatement(agreement))
		}
	}
	return troubles
}

func skippedList(r *document.Results) blocks.List {
	return blocks.List{Title: "Skipped scenarios", Items: slicex.Map(r.Skipped, func(s document.Skipped) string { return s.Name + ": " + s.Reason })}
}
