package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/reports/charts"
)

// subject is one scenario in each engine that ran it.
type subject struct {
	*HTMLPage
	engines   []*Scenario
	agreement *Agreement
	anchor    string
}

func writeHTML(w io.Writer, results *Results) error {
	page := &HTMLPage{Status: results.Conclusion(), Tone: toneOf(results), Version: results.Version, identities: identify(results)}
	subjects := subjectsOf(results, page)
	for _, warning := range results.Warnings() {
		page.Warning(warning)
	}
	if page.Title = "drover: " + counted(len(subjects), "scenario"); len(subjects) == 1 {
		page.Title = "drover: " + subjects[0].engines[0].Name
	} else {
		page.summary(results, subjects)
	}
	page.List("Skipped scenarios", results.skippedNotes())
	for _, s := range subjects {
		page.within(h.Section, h.ID(s.anchor), func() { s.write(len(subjects) > 1) })
	}
	return page.Write(w)
}

func toneOf(results *Results) Tone {
	switch word, _, _ := strings.Cut(results.Conclusion(), " "); word {
	case "PASSED":
		return GoodNews
	case "FAILED", "INVALID":
		return BadNews
	case "DONE":
		return Plain
	}
	return Caution
}

// identify gives each name of a policy the first identity that no rival of it has, in any scenario.
func identify(results *Results) map[string]charts.Identity {
	fields := map[string][]*Scenario{}
	for i := range results.Scenarios {
		for _, p := range results.Scenarios[i].policies() {
			fields[p.Name] = append(fields[p.Name], &results.Scenarios[i])
		}
	}
	identities := map[string]charts.Identity{}
	for i := range results.Scenarios {
		for _, p := range results.Scenarios[i].policies() {
			if identities[p.Name] != 0 {
				continue
			}
			taken := map[charts.Identity]bool{0: true}
			for _, field := range fields[p.Name] {
				for _, rival := range field.policies() {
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
		agreement := results.AgreementAt(i)
		if agreement == nil {
			subjects = append(subjects, &subject{HTMLPage: page, anchor: fmt.Sprint("scenario-", len(subjects)+1)})
		}
		last := subjects[len(subjects)-1]
		last.engines, last.agreement = append(last.engines, &results.Scenarios[i]), agreement
	}
	return subjects
}

func (p *HTMLPage) summary(results *Results, subjects []*subject) {
	overview := results.Overview()
	p.Heading(counted(len(subjects), "scenario"), "")
	p.List("What went wrong", results.troubles())
	p.linkedTable(overview, "", func(row []Cell) string {
		return subjects[slices.IndexFunc(subjects, func(s *subject) bool { return s.engines[0].Name == row[0].Text })].anchor
	})
}

// tag names the engine beside its numbers, and what is wrong with them.
func (s *Scenario) tag() string {
	trouble := s.Trouble()
	if trouble == "FAILED" {
		trouble = ""
	}
	return joinSome(", ", engineNames[s.Engine], trouble)
}

// write keeps one of several scenarios short, by folding all that follows its load charts.
func (s *subject) write(oneOfSeveral bool) {
	if oneOfSeveral {
		s.add(h.A(h.Class("back"), h.Href("#top"), g.Text("↑ Summary")))
	}
	s.verdict()
	timeline := newTimeCharts(s)
	timeline.load()
	rest := func() {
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

func (s *subject) verdict() {
	s.Heading(s.engines[0].Name, joinSome(" · ", mapped(s.engines, (*Scenario).Setting)...))
	s.Paragraph(s.engines[0].Description)
	for _, run := range s.engines {
		tag := ""
		if len(s.engines) > 1 {
			tag = engineNames[run.Engine]
		}
		for _, warning := range run.Warnings() {
			s.Warning(joinSome(": ", tag, warning))
		}
		s.Answer(tag, run.Answer())
	}
	for _, run := range s.engines {
		comparison := run.Comparison()
		comparison.Title = "Comparison"
		s.Table(comparison, run.tag())
		s.List("", run.notes())
		s.expectations(run)
	}
	if s.agreement == nil {
		return
	}
	if s.agreement.Agree() {
		s.List("Live against simulated", []string{s.agreement.Statement()})
		s.Folded("Each difference", func() { s.Table(s.agreement.Grid(), "") })
	} else {
		s.Table(s.agreement.Grid(), "")
		s.Warning(s.agreement.Statement())
	}
}

func (s *subject) expectations(run *Scenario) {
	if len(run.Expectations) == 0 {
		return
	}
	ordered := slices.Concat(run.ExpectationsThat(Failed), run.ExpectationsThat(Passed), run.ExpectationsThat(NotJudged))
	s.addTitled("Expectations: "+run.Score(), run.tag(), h.Ul(h.Class("expectations"), g.Map(ordered, func(e Expectation) g.Node {
		return h.Li(h.Class(string(e.Status)), h.Span(h.Class("sign"), h.Role("img"), h.Aria("label", string(e.Status))), h.Span(
			g.If(e.Status == Failed, h.B(g.Text("FAILED "))),
			textNode(e.Policy+": "), h.Code(textNode(e.Text)), g.Text(" "), note(joinSome("; ", e.Measured(), run.Replay(e)))))
	})))
}

// recipe is all that it takes to get the same numbers again.
func (s *subject) recipe() {
	s.Subheading("What was run", joinSome(" · ", append(mapped(s.engines, (*Scenario).Setting), "drover "+s.Version)...))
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
