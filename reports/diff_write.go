package reports

import (
	"fmt"
	"io"
	"slices"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/reports/metrics"
)

// WriteDiff renders the diff as a table, JSON or Markdown.
func WriteDiff(w io.Writer, d *compare.Diff, format Format) error {
	switch format {
	case JSON:
		return WriteJSON(w, d)
	case Table:
		t := &terminal{}
		writeAllChanges(t, d)
		t.lead(DiffConclusion(d))
		return t.writeTo(w)
	case Markdown:
		m := &markdown{}
		m.block("## drover diff: " + escapeMarkdown(DiffConclusion(d)))
		writeAllChanges(m, d)
		return m.writeTo(w)
	}
	return fmt.Errorf("a diff cannot be written as %s; use table, json or markdown", format)
}

// DiffConclusion is the result in a line.
func DiffConclusion(d *compare.Diff) string {
	counts := fmt.Sprintf("%d worse, %d better, %d within noise or tolerance",
		len(d.ChangesThat(compare.Worse)), len(d.ChangesThat(compare.Better)), len(d.ChangesThat(compare.WithinNoise, compare.Tolerated)))
	if n := len(d.ChangesThat(compare.ScenarioChanged)); n > 0 {
		counts += fmt.Sprintf(", %d moved with the scenario", n)
	}
	if len(d.Weakened) > 0 {
		counts += "; " + counted(len(d.Weakened), "expectation") + " deleted or loosened"
	}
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

func writeAllChanges(p page, d *compare.Diff) {
	p.list("", d.Notes)
	if len(d.Weakened) > 0 {
		p.list("Expectations deleted or loosened"+textIf(!d.Tolerances.WeakerExpectations, " (--allow-weaker-expectations accepts them)"),
			mapped(d.Weakened, weakenedText))
	}
	writeChanges(p, "Worse", d.ChangesThat(compare.Worse))
	writeChanges(p, "Better", d.ChangesThat(compare.Better))
	writeChanges(p, "Quicker only as more calls fail", d.ChangesThat(compare.ByFailing))
	writeChanges(p, "Moved, but the scenario or the engine changed too", d.ChangesThat(compare.ScenarioChanged))
	writeChanges(p, "Not compared, as a figure is only a lower bound", d.ChangesThat(compare.Unproven))
	writeChanges(p, "Measured on one side only", d.ChangesThat(compare.Incomparable))
	writeChanges(p, "Beyond noise, but within tolerance", d.ChangesThat(compare.Tolerated))
	moved := filtered(d.ChangesThat(compare.WithinNoise), func(c compare.Change) bool { return c.Old != c.New })
	if len(moved) > mostQuietRows {
		p.paragraph(fmt.Sprintf("%d more figures moved within noise; --format json lists them.", len(moved)))
		return
	}
	writeChanges(p, "Noise", moved)
}

func weakenedText(w compare.Weakened) string {
	fate := "was deleted"
	if len(w.New) > 0 {
		fate = "became " + inWords(w.New)
	}
	return fmt.Sprintf("%s, %s: %s %s", w.Scenario, w.Policy, w.Old, fate)
}

// writeChanges draws a grid for each scenario, whose changes stand together.
func writeChanges(p page, title string, changes []compare.Change) {
	for len(changes) > 0 {
		scenario, engine := changes[0].Scenario, changes[0].Engine
		grid := Grid{
			Title: title + ": " + scenario + " (" + engine + ")", Labels: 2,
			Columns: slices.Concat(wordColumns("policy", "metric"), figureColumns("old", "new", "change", "noise")),
		}
		for ; len(changes) > 0 && changes[0].Scenario == scenario && changes[0].Engine == engine; changes = changes[1:] {
			grid.Rows = append(grid.Rows, changeCells(changes[0]))
		}
		p.grid(grid)
	}
}

func changeCells(c compare.Change) []Cell {
	unit := metrics.Lookup(c.Metric).Unit
	figure := func(value metrics.Value, isLowerBound bool, never metrics.Value) Cell {
		if never > 0 {
			return Cell{Text: "never" + textIf(never < 1, " in "+metrics.Share.Format(never)+" of runs")}
		}
		return Cell{Text: textIf(isLowerBound, "≥") + unit.Format(value)}
	}
	change := Cell{Text: changeText(c.Old, c.New, unit), Bad: c.Standing == compare.Worse}
	if c.Standing == compare.Unproven {
		change.Text = blank
	}
	margin := Cell{Text: blank}
	if c.Margin.Known() && unit == metrics.Share {
		margin.Text = "±" + pointsText(c.Margin)
	} else if c.Margin.Known() {
		margin.Text = marginText(c.Margin, unit)
	}
	return []Cell{
		{Text: c.Policy}, {Text: string(c.Metric)},
		figure(c.Old, c.OldIsLowerBound, c.OldNever), figure(c.New, c.NewIsLowerBound, c.NewNever), change, margin,
	}
}
