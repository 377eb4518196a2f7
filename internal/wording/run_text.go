package wording

import (
	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
)

// fillText arranges a run's report for a format that has no charts, and so gives the same figures in tables.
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
