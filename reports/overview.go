package reports

import (
	"slices"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Overview is the scenario-by-policy summary, which has no rows for a single scenario.
// Policies that the scenarios share get a column each; otherwise each gets a row.
func Overview(r *Results) Grid {
	var names []string
	seen, scenarios, entries := map[string]bool{}, map[string]bool{}, 0
	for _, s := range r.Scenarios {
		scenarios[s.Name], entries = true, entries+len(s.Policies)
		for _, p := range s.Policies {
			if !seen[p.Name] {
				seen[p.Name], names = true, append(names, p.Name)
			}
		}
	}
	switch {
	case len(scenarios) < 2:
		return Grid{}
	case len(names) > 1 && 3*entries > 2*len(names)*len(r.Scenarios):
		return withEngineInTitle(overviewByColumn(r, names))
	}
	return withEngineInTitle(overviewByRow(r))
}

// withEngineInTitle saves the second column's width if one engine made every row.
func withEngineInTitle(grid Grid) Grid {
	if len(grid.Rows) == 0 || slices.ContainsFunc(grid.Rows, func(row []Cell) bool { return row[1] != grid.Rows[0][1] }) {
		return grid
	}
	grid.Title += " (" + engineNames[grid.Rows[0][1].Text] + ")"
	grid.Columns, grid.Labels = slices.Delete(grid.Columns, 1, 2), grid.Labels-1
	grid.Rows = mapped(grid.Rows, func(row []Cell) []Cell { return slices.Delete(row, 1, 2) })
	return grid
}

const overviewLegend = "* best success rate   = tie for best, within noise."

func overviewByColumn(r *Results, names []string) Grid {
	grid := Grid{
		Title: "Summary", Columns: slices.Concat(wordColumns("scenario", "engine"), figureColumns(names...)), Labels: 2,
		Legend: "Each cell is the success rate, the amplification and any trouble. " + overviewLegend,
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		row, ranking := []Cell{{Text: s.Name}, {Text: s.Engine}}, compare.Rank(s, metrics.SuccessRate)
		for _, name := range names {
			cell := Cell{Text: blank}
			if p := s.Policy(name); p != nil {
				cell = troubleOf(s, p)
				cell.Note, cell.Text, cell.Mark = cell.Text, figureCell(p, metrics.SuccessRate.Ref()).Text, ranking.Mark(p)
				if amplification := p.Metrics.Get(metrics.Amplification); amplification.Known() {
					cell.Text += " " + metrics.Ratio.Format(amplification) + "×"
				}
			}
			row = append(row, cell)
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

func overviewByRow(r *Results) Grid {
	names := []metrics.Name{metrics.SuccessRate, metrics.OKP99, metrics.Amplification}
	grid := Grid{
		Title: "Summary", Labels: 3,
		Columns: slices.Concat(wordColumns("scenario", "engine", "policy"), figureColumns(texts(names)...), wordColumns("trouble")),
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		ranking := compare.Rank(s, metrics.SuccessRate)
		for _, p := range s.EachPolicy() {
			figures := mapped(names, func(name metrics.Name) Cell { return figureCell(p, name.Ref()) })
			if figures[0].Mark = ranking.Mark(p); figures[0].Mark != compare.Unmarked {
				grid.Legend = overviewLegend
			}
			grid.Rows = append(grid.Rows, slices.Concat([]Cell{{Text: s.Name}, {Text: s.Engine}, {Text: p.Name}}, figures, []Cell{troubleOf(s, p)}))
		}
	}
	return grid
}

// troubleOf gives a policy's verdicts, after a word for a bad run or a failed expectation.
func troubleOf(s *Scenario, p *Policy) Cell {
	trouble := s.Trouble()
	if trouble == document.OutcomeFailed && !slices.ContainsFunc(s.ExpectationsThat(document.Failed), func(e document.Expectation) bool { return e.Policy == p.Name }) {
		trouble = ""
	}
	words := append([]string{string(trouble)}, Verdicts(p)...)
	if p.Metrics.Get(metrics.Unfinished) > 0 {
		words = append(words, "unfinished")
	}
	return Cell{Text: joinSome(", ", words...), Bad: trouble != ""}
}
