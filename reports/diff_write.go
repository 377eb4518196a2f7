package reports

import (
	"fmt"
	"io"
	"slices"

	"github.com/drover/drover/reports/metrics"
)

// Write renders the diff as a table, JSON or Markdown.
func (d *Diff) Write(w io.Writer, format Format) error {
	switch format {
	case JSON:
		return WriteJSON(w, d)
	case Table:
		t := &terminal{}
		d.writeChanges(t)
		t.lead(d.Conclusion())
		return t.writeTo(w)
	case Markdown:
		m := &markdown{}
		m.block("## drover diff: " + escapeMarkdown(d.Conclusion()))
		d.writeChanges(m)
		return m.writeTo(w)
	}
	return fmt.Errorf("a diff cannot be written as %s; use table, json or markdown", format)
}

// Conclusion is the result in a line.
func (d *Diff) Conclusion() string {
	counts := fmt.Sprintf("%d worse, %d better, %d within noise or tolerance",
		len(d.ChangesThat(Worse)), len(d.ChangesThat(Better)), len(d.ChangesThat(Noise, Tolerated)))
	switch {
	case d.Problem != "":
		return "NO VERDICT (" + d.Problem + ")"
	case d.Passed:
		return "NO REGRESSION (" + counts + ")"
	}
	return "REGRESSION (" + counts + ")"
}

// mostQuietRows is how many changes that do not matter are still worth listing.
const mostQuietRows = 40

func (d *Diff) writeChanges(p page) {
	p.list("", d.Notes)
	writeChanges(p, "Worse", d.ChangesThat(Worse))
	writeChanges(p, "Better", d.ChangesThat(Better))
	writeChanges(p, "Quicker only as more calls fail", d.ChangesThat(ByFailing))
	writeChanges(p, "Measured on one side only", d.ChangesThat(Incomparable))
	writeChanges(p, "Beyond noise, but within tolerance", d.ChangesThat(Tolerated))
	moved := filtered(d.ChangesThat(Noise), func(c Change) bool { return c.Old != c.New })
	if len(moved) > mostQuietRows {
		p.paragraph(fmt.Sprintf("%d more figures moved within noise; --format json lists them.", len(moved)))
		return
	}
	writeChanges(p, "Noise", moved)
}

// writeChanges draws a grid for each scenario, whose changes stand together.
func writeChanges(p page, title string, changes []Change) {
	for len(changes) > 0 {
		scenario, engine := changes[0].Scenario, changes[0].Engine
		grid := Grid{
			Title: title + ": " + scenario + " (" + engine + ")", Labels: 2,
			Columns: slices.Concat(wordColumns("policy", "metric"), figureColumns("old", "new", "change", "noise")),
		}
		for ; len(changes) > 0 && changes[0].Scenario == scenario && changes[0].Engine == engine; changes = changes[1:] {
			grid.Rows = append(grid.Rows, changes[0].cells())
		}
		p.grid(grid)
	}
}

func (c Change) cells() []Cell {
	unit := metrics.Lookup(c.Metric).Unit
	figure := func(value metrics.Value) Cell {
		if !value.Known() && c.Standing != Incomparable {
			return Cell{Text: "never"}
		}
		return Cell{Text: unit.Format(value)}
	}
	margin := Cell{Text: blank}
	if c.Margin.Known() && unit == metrics.Share {
		margin.Text = "±" + pointsText(c.Margin)
	} else if c.Margin.Known() {
		margin.Text = marginText(c.Margin, unit)
	}
	return []Cell{{Text: c.Policy}, {Text: string(c.Metric)}, figure(c.Old), figure(c.New), {Text: changeText(c.Old, c.New, unit), Bad: c.Standing == Worse}, margin}
}
