package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/jsonfile"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
)

// Write renders the result.
func (r *Result) Write(w io.Writer, format reports.Format) error {
	switch format {
	case reports.JSON:
		return jsonfile.Write(w, r)
	case reports.CSV:
		return r.writeCSV(w)
	case reports.JUnit:
		return r.writeJUnit(w)
	}
	return blocks.Write(w, format, r.document)
}

func (r *Result) document(medium blocks.Medium) *blocks.Document {
	d := &blocks.Document{
		Title: "drover: margins", Command: "drover margins", Status: r.Conclusion(), Version: r.Version,
		Glossary: glossary, Identities: map[string]charts.Identity{},
	}
	switch {
	case r.Partial || r.Shard != nil:
		d.Tone = blocks.Caution
	case !r.Passed:
		d.Tone = blocks.Bad
	case r.Judged > 0:
		d.Tone = blocks.Good
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		for _, p := range s.Policies {
			if d.Identities[p.Name] == 0 {
				d.Identities[p.Name] = charts.Identity(len(d.Identities) + 1)
			}
		}
		section := blocks.Section{Anchor: fmt.Sprint("scenario-", i+1), Title: text.If(len(r.Scenarios) > 1, s.Name), Urgent: s.failed() > 0}
		if s.isSweep() {
			section.Blocks = s.sweepBlocks(medium, d.Identities)
		} else {
			section.Blocks = s.marginBlocks(medium, d.Identities)
		}
		section.Blocks = append(section.Blocks, wording.SourceList(s.Sources))
		d.Body = append(d.Body, section)
	}
	for _, skipped := range r.Skipped {
		d.Summary = append(d.Summary, blocks.Warning(fmt.Sprintf("%s was skipped: %s.", skipped.Name, skipped.Reason)))
	}
	if medium == blocks.Graphic {
		d.Body = append(d.Body, blocks.Command{Title: "The command that repeats it", Text: r.Command})
	}
	return d
}

func (s *Scenario) marginBlocks(medium blocks.Medium, identities map[string]charts.Identity) blocks.Group {
	heading := blocks.Heading{
		Title:    "margins of " + s.Name,
		Subtitle: fmt.Sprintf("simulated, seed %d, stress on %s, while %s", s.Seed, s.Upstream, text.And(s.Require)),
	}
	var answers, failures blocks.Group
	for _, answer := range s.answers() {
		answers = append(answers, blocks.Answer{Text: answer})
	}
	for i := range s.Policies {
		failures = append(failures, s.Policies[i].failures())
	}
	notes := blocks.List{Items: s.notes()}
	if medium == blocks.Graphic {
		return blocks.Group{heading, answers, s.checklist(), s.Table(), notes, s.marginCharts(identities), failures}
	}
	// A terminal shows the end of a long report, so the answers come last.
	return blocks.Group{heading, failures, s.Table(), notes, answers, s.checklist()}
}

// Table sets the policies' margins side by side.
func (s *Scenario) Table() blocks.Table {
	table := blocks.Table{
		Title: "The most that each policy takes", Labels: 1, Legend: s.legend(),
		Columns: []blocks.Column{{Name: "policy", Words: true, Marked: true}},
	}
	for _, margin := range All {
		table.Columns = append(table.Columns, blocks.Column{Name: string(margin.Name)})
	}
	for _, p := range s.Policies {
		row := blocks.Cells(p.Name)
		for _, margin := range All {
			m := p.Details[margin.Name]
			unsafe := (margin.Name == Load || margin.Name == SafeLoad) && float64(m.Value) < s.Rate
			row = append(row, blocks.Cell{Text: m.Text(margin.Name), Note: m.rangeText(margin.Name), Bad: m.Status != Stopped && (unsafe || m.Value == 0)})
		}
		table.Add(row)
	}
	return table
}

// failures says what gave way at each margin, with the command that shows it. Margins that share a failure share an entry.
func (p *Policy) failures() blocks.Block {
	var group blocks.Group
	var shown []string
	for _, margin := range All {
		m := p.Details[margin.Name]
		if m.Failure == nil || slices.Contains(shown, m.Failure.Command) {
			continue
		}
		var names []string
		for _, other := range All {
			if failure := p.Details[other.Name].Failure; failure != nil && failure.Command == m.Failure.Command {
				names = append(names, string(other.Name))
			}
		}
		shown = append(shown, m.Failure.Command)
		group = append(group, blocks.Command{Title: fmt.Sprintf("%s, %s: %s.", p.Name, text.And(names), m.whatGaveWay(margin.Name)), Text: m.Failure.Command})
	}
	if len(group) == 0 {
		return nil
	}
	return blocks.Fold{Title: "What gave way for " + p.Name + ", and the commands that show it", Blocks: group}
}

func (s *Scenario) checklist() blocks.Block {
	if len(s.Expectations) == 0 {
		return nil
	}
	return blocks.Checklist{Title: "Expectations", Items: slicex.Map(s.Expectations, func(e document.Expectation) blocks.Check {
		return blocks.Check{Status: string(e.Status), Subject: e.Policy, Claim: e.Text, Note: e.Measured()}
	})}
}
