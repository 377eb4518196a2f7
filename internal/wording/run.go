// Package wording says what results mean. It builds the blocks of a report, and knows no format.
package wording

import (
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/document"
)

// Run returns the builder of the report of a run. Its two arrangements share their sentences and tables.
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

// notesOf lists the findings, each with its evidence under it, and then the lesser notes.
func notesOf(s *document.Scenario) (list blocks.List) {
	for _, f := range findingsOf(s) {
		list.Items, list.Details = append(list.Items, f.Text), append(list.Details, f.Evidence)
	}
	list.Items = slices.Concat(list.Items, hopFindings(s), unlimitedNotes(s), retryNotes(s), recoveryNotes(s))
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
