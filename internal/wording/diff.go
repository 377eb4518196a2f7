package wording

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/metrics"
)

// Diff returns the builder of the report of a diff.
func Diff(d *compare.Diff) func(blocks.Medium) *blocks.Document {
	return func(blocks.Medium) *blocks.Document {
		return &blocks.Document{Command: "drover diff", Status: DiffConclusion(d), Body: allChanges(d)}
	}
}

// DiffConclusion is the result in a line.
func DiffConclusion(d *compare.Diff) string {
	counts := fmt.Sprintf("%d worse, %d better, %d within noise or tolerance",
		len(d.ChangesThat(compare.Worse)), len(d.ChangesThat(compare.Better)), len(d.ChangesThat(compare.WithinNoise, compare.Tolerated)))
	if n := len(d.ChangesThat(compare.ScenarioChanged)); n > 0 {
		counts += fmt.Sprintf(", %d moved with the scenario", n)
	}
	if n := len(d.ChangesThat(compare.Undecided)); n > 0 {
		counts += fmt.Sprintf(", %d undecided", n)
	}
	if len(d.Weakened) > 0 {
		counts += "; " + text.Counted(len(d.Weakened), "expectation") + " deleted or loosened"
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

func allChanges(d *compare.Diff) blocks.Group {
	moved := slicex.Filter(d.ChangesThat(compare.WithinNoise), func(c compare.Change) bool {
		return c.Old.Known() && c.Old != c.New || c.OldNever != c.NewNever
	})
	weakened := "Expectations deleted or loosened" + text.If(!d.Tolerances.WeakerExpectations, " (--allow-weaker-expectations accepts them)")
	return blocks.Group{
		blocks.List{Items: d.Notes},
		when(len(d.Weakened) > 0, blocks.List{Title: weakened, Items: slicex.Map(d.Weakened, weakenedText)}),
		changeTables("Worse", d.ChangesThat(compare.Worse)),
		changeTables("Better", d.ChangesThat(compare.Better)),
		changeTables("Undecided, with too few runs to tell ("+moreRuns+" on both sides)", d.ChangesThat(compare.Undecided)),
		changeTables("Lower, but no gain, since more calls fail", d.ChangesThat(compare.ByFailing)),
		changeTables("Moved, but the scenario or the engine changed too", d.ChangesThat(compare.ScenarioChanged)),
		changeTables("Not compared, as a figure is only a lower bound", d.ChangesThat(compare.Unproven)),
		changeTables("Measured on one side only", d.ChangesThat(compare.Incomparable)),
		changeTables("Beyond noise, but within tolerance", d.ChangesThat(compare.Tolerated)),
		when(len(moved) <= mostQuietRows, changeTables("Noise", moved)),
		when(len(moved) > mostQuietRows, blocks.Paragraph(fmt.Sprintf("%d more figures moved within noise; --format json lists them.", len(moved)))),
	}
}

func weakenedText(w compare.Weakened) string {
	fate := "was deleted"
	if len(w.New) > 0 {
		fate = "became " + text.And(w.New)
	}
	return fmt.Sprintf("%s, %s: %s %s", w.Scenario, w.Policy, w.Old, fate)
}

// changeTables has a table for each scenario, whose changes stand together.
func changeTables(title string, changes []compare.Change) (tables blocks.Group) {
	for len(changes) > 0 {
		scenario, engine := changes[0].Scenario, changes[0].Engine
		table := blocks.Table{
			Title: title + ": " + scenario + " (" + engine + ")", Labels: 2,
			Columns: slices.Concat(policyColumns("metric"), blocks.Figures("old", "new", "change", "noise")),
		}
		for ; len(changes) > 0 && changes[0].Scenario == scenario && changes[0].Engine == engine; changes = changes[1:] {
			table.Add(changeCells(changes[0]))
		}
		tables = append(tables, table)
	}
	return tables
}

func changeCells(c compare.Change) []blocks.Cell {
	unit := metrics.Lookup(c.Metric).Unit
	figure := func(value metrics.Value, isLowerBound bool, never metrics.Value) blocks.Cell {
		if never > 0 {
			return blocks.Cell{Text: "never" + text.If(never < 1, " in "+metrics.Share.Format(never)+" of runs")}
		}
		return blocks.Cell{Text: text.If(isLowerBound, "≥") + unit.Format(value)}
	}
	change := blocks.Cell{Text: changeText(c.Old, c.New, unit), Bad: c.Standing == compare.Worse}
	if c.Standing == compare.Unproven {
		change.Text = blocks.Blank
	}
	margin := blocks.Cell{Text: blocks.Blank}
	if c.Margin.Known() && unit == metrics.Share {
		margin.Text = "±" + pointsText(c.Margin)
	} else if c.Margin.Known() {
		margin.Text = marginText(c.Margin, unit)
	}
	return []blocks.Cell{
		{Text: c.Policy}, {Text: string(c.Metric) + text.If(c.Upstream != "", "("+c.Upstream+")")},
		figure(c.Old, c.OldIsLowerBound, c.OldNever), figure(c.New, c.NewIsLowerBound, c.NewNever), change, margin,
	}
}
