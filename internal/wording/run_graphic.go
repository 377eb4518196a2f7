package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// section is one scenario in each engine that ran it.
type section struct {
	report    *blocks.Document
	results   *document.Results
	engines   []*document.Scenario
	agreement *compare.Agreement
	// several is true if the report has other sections, which makes each fold more away.
	several bool
}

// fillGraphic arranges a run's report for a format that has charts and folds.
func fillGraphic(report *blocks.Document, r *document.Results) {
	report.Identities = identify(r)
	if slices.ContainsFunc(r.Scenarios, func(s document.Scenario) bool { return hasServices(&s) }) {
		report.Glossary = maps.Clone(Glossary)
		report.Glossary[string(metrics.Amplification)] = "attempts for each needed"
	}
	var sections []*section
	for i := range r.Scenarios {
		agreement := compare.AgreementAt(r, i)
		if agreement == nil {
			sections = append(sections, &section{report: report, results: r})
		}
		last := sections[len(sections)-1]
		last.engines, last.agreement = append(last.engines, &r.Scenarios[i]), agreement
	}
	anchors := map[string]string{}
	for i, s := range sections {
		anchor, name := fmt.Sprint("scenario-", i+1), s.engines[0].Name
		anchors[name], s.several = cmp.Or(anchors[name], anchor), len(sections) > 1
		report.Body = append(report.Body, blocks.Section{Anchor: anchor, Blocks: s.build()})
	}
	overview, title := overviewTable(r), text.Counted(len(sections), "scenario")
	for _, row := range overview.Rows {
		row[0].Anchor = anchors[row[0].Text]
	}
	report.Summary = blocks.Group{
		warnings(ResultsWarnings(r)),
		blocks.Paragraph(expectedTrouble(r)),
		when(len(sections) != 1, blocks.Group{
			blocks.Heading{Title: title}, overview, downtimeTable(r), blocks.List{Title: "What went wrong", Items: troublesOf(r)},
		}),
		skippedList(r),
	}
	if len(sections) == 1 {
		title = sections[0].engines[0].Name
	}
	report.Title, report.Body = "drover: "+title, append(report.Body, SourceList(sourcesOf(r)))
}

// expectedTrouble explains why a report that passed shows failures.
func expectedTrouble(r *document.Results) string {
	var troubled bool
	var expected []string
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		passed := s.ExpectationsThat(document.Passed)
		troubled = troubled || len(passed) > 0 && anyPolicy(s, func(p *document.Policy) bool { return len(verdictWords(p)) > 0 || len(causesOf(p)) > 0 })
		for _, e := range passed {
			if e.Unit == metrics.Verdict && e.Value > 0 {
				expected = append(expected, fmt.Sprintf("the %s of %q", e.Metric, e.Policy)+text.If(len(r.Scenarios) > 1, " in "+s.Name))
			}
		}
	}
	if !r.Passed || r.Shard != nil || !troubled {
		return ""
	}
	return "PASSED means that every expectation held, not that every policy did well. Failed calls and verdicts fail a run only where an expectation forbids them." +
		text.If(len(expected) > 0, " Some are expected, to show what goes wrong: "+text.Some(expected)+".")
}

// identify gives each name of a policy the first identity that no rival of it has, in any scenario.
func identify(results *document.Results) map[string]charts.Identity {
	scenarios := map[string][]*document.Scenario{}
	for i := range results.Scenarios {
		for _, p := range results.Scenarios[i].EachPolicy() {
			scenarios[p.Name] = append(scenarios[p.Name], &results.Scenarios[i])
		}
	}
	identities := map[string]charts.Identity{}
	for i := range results.Scenarios {
		for _, p := range results.Scenarios[i].EachPolicy() {
			if identities[p.Name] != 0 {
				continue
			}
			taken := map[charts.Identity]bool{0: true}
			for _, scenario := range scenarios[p.Name] {
				for _, rival := range scenario.EachPolicy() {
					taken[identities[rival.Name]] = true
				}
			}
			for taken[identities[p.Name]] {
				identities[p.Name]++
			}
		}
	}
	return identities
}

// tagOf names the engine beside its numbers, and what is wrong with them.
func tagOf(s *document.Scenario) string {
	trouble := s.Trouble()
	if trouble == document.OutcomeFailed {
		trouble = ""
	}
	return text.Join(", ", engineNames[s.Engine], string(trouble))
}

func tagged(table blocks.Table, run *document.Scenario) blocks.Table {
	table.Tag = tagOf(run)
	return table
}

func foldIf(wanted bool, title string, inside ...blocks.Block) blocks.Block {
	if wanted {
		return blocks.Fold{Title: title, Blocks: inside}
	}
	return blocks.Group(inside)
}

func (s *section) build() blocks.Group {
	const mostSettings = 12 // more rows would push the charts far down
	t, settings := newTimeCharts(s), settingsTable(s.engines[0])
	var first, second blocks.Block = t.load(), t.results()
	// With several upstreams, who served the calls says more than the load on any one.
	if len(frontUpstreams(s.engines[0])) > 1 {
		first, second = second, first
	}
	return blocks.Group{
		when(s.several, blocks.Link{Anchor: "top", Text: "↑ Summary"}),
		blocks.Heading{Title: s.engines[0].Name, Subtitle: s.setting()},
		blocks.Paragraph(s.engines[0].Description),
		s.stacked(func(run *document.Scenario) blocks.Block {
			return warnings(slicex.Map(ScenarioWarnings(run), func(warning string) string { return text.Join(": ", s.which(run), warning) }))
		}),
		s.beside(func(run *document.Scenario) blocks.Block {
			return blocks.Answer{Tag: s.which(run), Text: answerIn(s.results, run)}
		}),
		s.comparison(),
		s.beside(s.findings),
		s.stacked(realServices),
		s.tables(serviceTable),
		s.beside(s.systemChart),
		foldIf(s.several, "The hops and the replicas", s.tables(hopTable), s.tables(replicaTable)),
		foldIf(s.several || len(settings.Rows) > mostSettings, "Each policy's settings", settings),
		s.beside(checklist),
		s.engineAgreement(),
		first,
		foldIf(s.several, "More charts, the breakdowns and the scenario",
			second, t.losses(), t.openCalls(), t.latency(), t.queues(), t.breakers(), s.totals(), s.whatWasRun()),
	}
}

func (s *section) setting() string { return text.Join(" · ", slicex.Map(s.engines, runSetting)...) }

// which names the engine where there are two, and the heading alone would not say.
func (s *section) which(run *document.Scenario) string {
	return text.If(len(s.engines) > 1, engineNames[run.Engine])
}

// stacked sets the engines' blocks one under another.
func (s *section) stacked(build func(*document.Scenario) blocks.Block) blocks.Group {
	return slicex.Map(s.engines, build)
}

// beside sets the engines' blocks side by side.
func (s *section) beside(build func(*document.Scenario) blocks.Block) blocks.Block {
	if len(s.engines) == 1 {
		return build(s.engines[0])
	}
	return blocks.Beside(s.stacked(func(run *document.Scenario) blocks.Block { return blocks.Group{build(run)} }))
}

// comparison puts a policy's figures from both engines in neighbouring rows, if the two tables are alike.
func (s *section) comparison() blocks.Block {
	tables := slicex.Map(s.engines, func(run *document.Scenario) blocks.Table {
		table := tagged(comparisonTable(run), run)
		table.Title = "Comparison"
		return table
	})
	if len(tables) == 1 || !slices.Equal(tables[0].Columns, tables[1].Columns) || len(tables[0].Rows) != len(tables[1].Rows) {
		return blocks.Group(slicex.Map(tables, func(table blocks.Table) blocks.Block { return table }))
	}
	both := blocks.Table{
		Title: tables[0].Title, Labels: 2, Columns: slices.Insert(tables[0].Columns, 1, blocks.Words("engine")...),
		Legend: slices.MaxFunc(tables, func(a, b blocks.Table) int { return len(a.Legend) - len(b.Legend) }).Legend,
	}
	for row := range tables[0].Rows {
		for _, table := range tables {
			both.Add(slices.Insert(table.Rows[row], 1, blocks.Cell{Text: table.Tag}))
		}
	}
	return both
}

// findings folds a list that would push the charts far down.
func (s *section) findings(run *document.Scenario) blocks.Block {
	const mostShown = 5
	notes := notesOf(run)
	long := len(notes.Items) > mostShown
	notes.Title = text.If(!long, s.which(run))
	return foldIf(long, text.Join(": ", s.which(run), text.Counted(len(notes.Items), "finding")), notes)
}

func (s *section) engineAgreement() blocks.Group {
	if s.agreement == nil {
		return nil
	}
	statement := AgreementStatement(s.agreement)
	return blocks.Group{
		when(s.agreement.Agree(), blocks.List{Title: "Live against simulated", Items: []string{statement}}),
		when(!s.agreement.Agree(), blocks.Warning(statement)),
		foldIf(true, "Each difference between the engines", agreementTable(s.agreement)),
	}
}

// whatWasRun is all that it takes to get the same numbers again.
func (s *section) whatWasRun() blocks.Group {
	resolved := s.engines[0].Resolved
	scenario, err := conf.YAML(resolved)
	if err != nil {
		scenario = string(resolved) // JSON is a scenario file too
	}
	return blocks.Group{
		blocks.Subheading{Title: "What was run", Subtitle: s.setting() + " · drover " + s.report.Version},
		blocks.Code{Title: "The command that repeats it", Text: text.Join("\n", slicex.Map(s.engines, func(run *document.Scenario) string { return run.Command })...)},
		when(len(resolved) > 0 && string(resolved) != "null", blocks.Code{Title: "The scenario, with every default filled in", Text: scenario}),
	}
}
