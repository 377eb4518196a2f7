package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/metrics"
)

var meanings = map[State]string{
	Holds:      "the requirements are met",
	Recovers:   "the requirements are missed, but success returns to normal after the faults",
	Fails:      "the requirements are missed, with no recovery to be seen",
	Overloaded: "the calls alone are more than an upstream can serve",
	Collapses:  "the calls would fit, but retries keep an upstream overloaded",
	Unfinished: "the simulator had to stop a run, because of too many open calls or retries",
}

func (s State) text() string { return strings.ReplaceAll(string(s), "_", " ") }

func (s State) predicate() string {
	return text.If(s == Overloaded || s == Unfinished || s == Unknown, "is ") + s.text()
}

// stateText marks a state that the seeds did not agree on.
func (s *Scenario) stateText(c Cell) string {
	return c.State.text() + text.If(c.State != Unknown && c.Agreeing < s.Runs, "?")
}

func (c Cell) successText() string {
	return text.If(c.SuccessRate.Known(), metrics.Share.Format(c.SuccessRate))
}

func (s *Scenario) sweepBlocks(medium blocks.Medium, identities map[string]charts.Identity) blocks.Group {
	group := blocks.Group{blocks.Heading{
		Title:    s.Name + " by " + text.And(slicex.Map(s.Axes, func(axis Axis) string { return axis.Path })),
		Subtitle: fmt.Sprintf("simulated, seed %d, %s each, requiring %s", s.Seed, text.Counted(s.Runs, "run"), text.And(s.Require)),
	}}
	var answers, figures, commands blocks.Group
	for i := range s.Policies {
		p := &s.Policies[i]
		answers, commands = append(answers, blocks.Answer{Text: s.sweepAnswer(p)}), append(commands, s.worstCommand(p))
		switch {
		case len(s.Axes) == 1:
			figures = append(figures, s.curveTable(p))
		case medium == blocks.Graphic:
			figures = append(figures, s.stateMap(p))
		default:
			figures = append(figures, s.mapTable(p))
		}
	}
	switch {
	case medium == blocks.Text:
		return append(group, commands, figures, s.stateLegend(), answers)
	case len(s.Axes) == 1:
		return append(group, answers, s.curves(identities), blocks.Beside(figures), s.stateLegend(), commands)
	}
	return append(group, answers, figures, s.stateLegend(), commands)
}

// sweepAnswer names each stretch of a curve that has one state, or counts the cells of a map that have each.
func (s *Scenario) sweepAnswer(p *Policy) string {
	var parts []string
	if len(s.Axes) > 1 {
		for _, state := range states {
			if n := slicex.Count(p.Cells, func(c Cell) bool { return c.State == state }); n > 0 {
				parts = append(parts, fmt.Sprintf("%s in %d", state.predicate(), n))
			}
		}
		return fmt.Sprintf("%q %s of %s.", p.Name, text.And(parts), text.Counted(len(p.Cells), "cell"))
	}
	for first, last := 0, 0; first < len(p.Cells); first = last + 1 {
		last = first
		for last+1 < len(p.Cells) && p.Cells[last+1].State == p.Cells[first].State {
			last++
		}
		stretch := "at " + p.Cells[first].Values[0]
		if last > first {
			stretch = "from " + p.Cells[first].Values[0] + " to " + p.Cells[last].Values[0]
		}
		parts = append(parts, p.Cells[first].State.predicate()+" "+stretch)
	}
	return fmt.Sprintf("%q %s.", p.Name, text.And(parts))
}

func (s *Scenario) curveTable(p *Policy) blocks.Table {
	table := blocks.Table{
		Title: p.Name, Labels: 1,
		Columns: slices.Concat(blocks.Words(s.Axes[0].Path, "state"), blocks.Figures("success_rate", "amplification", "p99")),
	}
	for _, c := range p.Cells {
		table.Add(blocks.Cells(c.Values[0]), []blocks.Cell{{Text: s.stateText(c), Bad: c.State == Collapses}},
			blocks.Cells(metrics.Share.Format(c.SuccessRate), metrics.Ratio.Format(c.Amplification), metrics.Seconds.Format(c.P99)))
	}
	return table
}

func (s *Scenario) mapTable(p *Policy) blocks.Table {
	columns := s.Axes[1].Values
	table := blocks.Table{
		Title: p.Name, Tag: s.Axes[1].Path + " across", Labels: 1,
		Columns: slices.Concat(blocks.Words(s.Axes[0].Path), blocks.Figures(columns...)),
	}
	for row := range slices.Chunk(p.Cells, len(columns)) {
		table.Add(blocks.Cells(row[0].Values[0]), slicex.Map(row, func(c Cell) blocks.Cell {
			return blocks.Cell{Text: s.stateText(c), Bad: c.State == Collapses}
		}))
	}
	return table
}

// stateLegend explains the states that occur.
func (s *Scenario) stateLegend() blocks.List {
	var cells []Cell
	for _, p := range s.Policies {
		cells = append(cells, p.Cells...)
	}
	var legend blocks.List
	for _, state := range states {
		if state != Unknown && slices.ContainsFunc(cells, func(c Cell) bool { return c.State == state }) {
			legend.Items = append(legend.Items, state.text()+": "+meanings[state]+".")
		}
	}
	if slices.ContainsFunc(cells, func(c Cell) bool { return c.State != Unknown && c.Agreeing < s.Runs }) {
		legend.Items = append(legend.Items, "A question mark means that the seeds did not all agree.")
	}
	return legend
}

// worstCommand shows the first cell that has a policy's worst state.
func (s *Scenario) worstCommand(p *Policy) blocks.Block {
	for _, state := range slices.Backward(states) {
		if i := slices.IndexFunc(p.Cells, func(c Cell) bool { return c.State == state && c.GaveWay != "" }); i >= 0 {
			c := p.Cells[i]
			return blocks.Command{Title: fmt.Sprintf("%s at %s: %s.", p.Name, s.place(c), c.GaveWay), Text: c.Command}
		}
	}
	return nil
}

// place names a cell by its values, as in "load.rate=60/s and load.clients=2".
func (s *Scenario) place(c Cell) string {
	var settings []string
	for i, axis := range s.Axes {
		settings = append(settings, axis.Path+"="+c.Values[i])
	}
	return text.And(settings)
}
