package reports

import (
	"fmt"
	"io"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// subject is one scenario in each engine that ran it.
type subject struct {
	*HTMLPage
	engines   []*Scenario
	agreement *compare.Agreement
	anchor    string
}

func writeHTML(w io.Writer, results *Results) error {
	page := &HTMLPage{Status: Conclusion(results), Tone: toneOf(results), Version: results.Version, identities: identify(results)}
	subjects := subjectsOf(results, page)
	for _, warning := range ResultsWarnings(results) {
		page.Warning(warning)
	}
	page.Paragraph(expectedTrouble(results))
	if page.Title = "drover: " + counted(len(subjects), "scenario"); len(subjects) == 1 {
		page.Title = "drover: " + subjects[0].engines[0].Name
	} else {
		page.summary(results, subjects)
	}
	page.List("Skipped scenarios", skippedNotes(results))
	for _, s := range subjects {
		page.within(h.Section, h.ID(s.anchor), func() { s.write(len(subjects) > 1) })
	}
	return page.Write(w)
}

func toneOf(results *Results) Tone {
	switch results.Outcome() {
	case document.OutcomePassed:
		return GoodNews
	case document.OutcomeFailed, document.OutcomeInvalid:
		return BadNews
	case document.NothingJudged:
		return Plain
	}
	return Caution
}

// expectedTrouble explains why a report that passed shows failures.
func expectedTrouble(r *Results) string {
	var troubled bool
	var expected []string
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		passed := s.ExpectationsThat(document.Passed)
		troubled = troubled || len(passed) > 0 && anyPolicy(s, func(p *Policy) bool { return len(Verdicts(p)) > 0 || len(Causes(p)) > 0 })
		for _, e := range passed {
			if e.Unit == metrics.Verdict && e.Value > 0 {
				expected = append(expected, fmt.Sprintf("the %s of %q", e.Metric, e.Policy)+textIf(len(r.Scenarios) > 1, " in "+s.Name))
			}
		}
	}
	if !r.Passed || r.Shard != nil || !troubled {
		return ""
	}
	return "PASSED means that every expectation held, not that every policy did well. Failed calls and verdicts fail a run only where an expectation forbids them." +
		textIf(len(expected) > 0, " Some are expected, to show what goes wrong: "+someOf(expected)+".")
}

// identify gives each name of a policy the first identity that no rival of it has, in any scenario.
func identify(results *Results) map[string]charts.Identity {
	fields := map[string][]*Scenario{}
	for i := range results.Scenarios {
		for _, p := range results.Scenarios[i].EachPolicy() {
			fields[p.Name] = append(fields[p.Name], &results.Scenarios[i])
		}
	}
	identities := map[string]charts.Identity{}
	for i := range results.Scenarios {
		for _, p := range results.Scenarios[i].EachPolicy() {
			if identities[p.Name] != 0 {
				continue
			}
			taken := map[charts.Identity]bool{0: true}
			for _, field := range fields[p.Name] {
				for _, rival := range field.EachPolicy() {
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

func subjectsOf(results *Results, page *HTMLPage) []*subject {
	var subjects []*subject
	for i := range results.Scenarios {
		agreement := compare.AgreementAt(results, i)
		if agreement == nil {
			subjects = append(subjects, &subject{HTMLPage: page, anchor: fmt.Sprint("scenario-", len(subjects)+1)})
		}
		last := subjects[len(subjects)-1]
		last.engines, last.agreement = append(last.engines, &results.Scenarios[i]), agreement
	}
	return subjects
}

func (p *HTMLPage) summary(results *Results, subjects []*subject) {
	anchors := map[string]string{}
	for _, s := range slices.Backward(subjects) {
		anchors[s.engines[0].Name] = s.anchor
	}
	p.Heading(counted(len(subjects), "scenario"), "")
	p.linkedTable(Overview(results), "", func(row []Cell) string { return anchors[row[0].Text] })
	p.List("What went wrong", troublesOf(results))
}

// tagOf names the engine beside its numbers, and what is wrong with them.
func tagOf(s *Scenario) string {
	trouble := s.Trouble()
	if trouble == document.OutcomeFailed {
		trouble = ""
	}
	return joinSome(", ", engineNames[s.Engine], string(trouble))
}

// write keeps one of several scenarios short, by folding all that follows its first charts.
func (s *subject) write(oneOfSeveral bool) {
	if oneOfSeveral {
		s.add(h.A(h.Class("back"), h.Href("#top"), g.Text("↑ Summary")))
	}
	s.verdict(oneOfSeveral)
	timeline := newTimeCharts(s)
	// With several upstreams, who served the calls says more than the load on any one.
	first, second := timeline.load, timeline.results
	if len(s.engines[0].Upstreams) > 1 {
		first, second = second, first
	}
	first()
	rest := func() {
		second()
		timeline.effects()
		s.breakdowns()
		s.recipe()
	}
	if oneOfSeveral {
		s.Folded("More charts, the breakdowns and the scenario", rest)
	} else {
		rest()
	}
}

func (s *subject) setting() string {
	return joinSome(" · ", mapped(s.engines, Setting)...)
}

func (s *subject) verdict(oneOfSeveral bool) {
	s.Heading(s.engines[0].Name, s.setting())
	s.Paragraph(s.engines[0].Description)
	for _, run := range s.engines {
		for _, warning := range ScenarioWarnings(run) {
			s.Warning(joinSome(": ", s.which(run), warning))
		}
	}
	s.eachEngine(func(run *Scenario) { s.Answer(s.which(run), Answer(run)) })
	s.comparison()
	s.eachEngine(s.findings)
	s.settings(oneOfSeveral)
	s.eachEngine(s.expectations)
	if s.agreement == nil {
		return
	}
	if s.agreement.Agree() {
		s.List("Live against simulated", []string{AgreementStatement(s.agreement)})
	} else {
		s.Warning(AgreementStatement(s.agreement))
	}
	s.Folded("Each difference between the engines", func() { s.Table(agreementGrid(s.agreement), "") })
}

// which names the engine where there are two, and the heading alone would not say.
func (s *subject) which(run *Scenario) string {
	if len(s.engines) == 1 {
		return ""
	}
	return engineNames[run.Engine]
}

// eachEngine sets the engines' blocks side by side.
func (s *subject) eachEngine(add func(*Scenario)) {
	if len(s.engines) == 1 {
		add(s.engines[0])
		return
	}
	s.Beside(func() {
		for _, run := range s.engines {
			s.within(h.Div, nil, func() { add(run) })
		}
	})
}

// comparison puts a policy's figures from both engines in neighbouring rows, if the two tables are alike.
func (s *subject) comparison() {
	grids := mapped(s.engines, func(run *Scenario) Grid {
		grid := Comparison(run)
		grid.Title = "Comparison"
		return grid
	})
	if len(grids) == 1 || !slices.Equal(grids[0].Columns, grids[1].Columns) || len(grids[0].Rows) != len(grids[1].Rows) {
		for i, grid := range grids {
			s.Table(grid, tagOf(s.engines[i]))
		}
		return
	}
	both := Grid{
		Title: grids[0].Title, Labels: 2, Columns: slices.Insert(grids[0].Columns, 1, wordColumns("engine")...),
		Legend: slices.MaxFunc(grids, func(a, b Grid) int { return len(a.Legend) - len(b.Legend) }).Legend,
	}
	for row := range grids[0].Rows {
		for i, grid := range grids {
			both.Rows = append(both.Rows, slices.Insert(grid.Rows[row], 1, Cell{Text: tagOf(s.engines[i])}))
		}
	}
	s.Table(both, "")
}

// findings folds a list that would push the charts far down.
func (s *subject) findings(run *Scenario) {
	const mostShown = 5
	if notes := notesOf(run); len(notes) > mostShown {
		s.Folded(joinSome(": ", s.which(run), counted(len(notes), "finding")), func() { s.List("", notes) })
	} else {
		s.List(s.which(run), notes)
	}
}

func (s *subject) expectations(run *Scenario) {
	if len(run.Expectations) == 0 {
		return
	}
	ordered := slices.Concat(run.ExpectationsThat(document.Failed), run.ExpectationsThat(document.Passed), run.ExpectationsThat(document.NotJudged))
	s.addTitled("Expectations: "+Score(run), tagOf(run), h.Ul(h.Class("expectations"), g.Map(ordered, func(e document.Expectation) g.Node {
		return h.Li(h.Class(string(e.Status)), h.Span(h.Class("sign"), h.Role("img"), h.Aria("label", string(e.Status))), h.Span(
			g.If(e.Status == document.Failed, h.B(g.Text("FAILED "))),
			textNode(e.Policy+": "), h.Code(textNode(e.Text)), g.Text(" "), note(joinSome("; ", e.Measured(), Replay(run, e)))))
	})))
}

// recipe is all that it takes to get the same numbers again.
func (s *subject) recipe() {
	s.Subheading("What was run", s.setting()+" · drover "+s.Version)
	s.Code("The command that repeats it", joinSome("\n", mapped(s.engines, func(run *Scenario) string { return run.Command })...))
	if resolved := s.engines[0].Resolved; len(resolved) > 0 && string(resolved) != "null" {
		text, err := conf.YAML(resolved)
		if err != nil {
			s.add(g.NodeFunc(func(io.Writer) error {
				return fmt.Errorf("scenario %q cannot be shown as YAML: %w", s.engines[0].Name, err)
			}))
		}
		s.Code("The scenario, with every default filled in", text)
	}
}
