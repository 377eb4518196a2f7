package wording

import (
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// overviewTable is the scenario-by-policy summary, which has no rows for a single scenario.
// Policies that the scenarios share get a column each; otherwise each gets a row.
func overviewTable(r *document.Results) blocks.Table {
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
		return blocks.Table{}
	case len(names) > 1 && 3*entries > 2*len(names)*len(r.Scenarios):
		return withEngineInTitle(overviewByColumn(r, names))
	}
	return withEngineInTitle(overviewByRow(r))
}

// withEngineInTitle saves the second column's width if one engine made every row.
func withEngineInTitle(table blocks.Table) blocks.Table {
	if len(table.Rows) == 0 || slices.ContainsFunc(table.Rows, func(row []blocks.Cell) bool { return row[1] != table.Rows[0][1] }) {
		return table
	}
	table.Title += " (" + engineNames[table.Rows[0][1].Text] + ")"
	table.Columns, table.Labels = slices.Delete(table.Columns, 1, 2), table.Labels-1
	table.Rows = slicex.Map(table.Rows, func(row []blocks.Cell) []blocks.Cell { return slices.Delete(row, 1, 2) })
	return table
}

const overviewLegend = "* best success rate   = tie for best, within noise."

func overviewByColumn(r *document.Results, names []string) blocks.Table {
	columns := slicex.Map(names, func(name string) blocks.Column { return blocks.Column{Name: name, Marked: true} })
	table := blocks.Table{
		Title: "Summary", Columns: slices.Concat(blocks.Words("scenario", "engine"), columns), Labels: 2,
		Legend: "Each cell is the success rate, the amplification and any trouble. " + overviewLegend,
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		row, ranking := []blocks.Cell{{Text: s.Name}, {Text: s.Engine}}, compare.Rank(s, metrics.SuccessRate)
		for _, name := range names {
			cell := blocks.Cell{Text: blocks.Blank}
			if p := s.Policy(name); p != nil {
				cell = troubleOf(s, p)
				cell.Note, cell.Text, cell.Mark = cell.Text, figureCell(p, metrics.SuccessRate.Ref()).Text, blocks.Mark(ranking.Mark(p))
				if amplification := p.Metrics.Get(metrics.Amplification); amplification.Known() {
					cell.Text += " " + metrics.Ratio.Format(amplification) + "×"
				}
			}
			row = append(row, cell)
		}
		table.Add(row)
	}
	table.Legend = text.Join("   ", table.Legend, unsureLegend(table))
	return table
}

func overviewByRow(r *document.Results) blocks.Table {
	names := []metrics.Name{metrics.SuccessRate, metrics.OKP99, metrics.Amplification, metrics.Downtime}
	figureColumns := blocks.Figures(slicex.Strings(names)...)
	hasBudget := slices.ContainsFunc(r.Scenarios, func(s document.Scenario) bool { return s.SLO > 0 })
	if hasBudget {
		figureColumns = append(figureColumns, blocks.Figures(budgetColumn)...)
	}
	table := blocks.Table{
		Title: "Summary", Labels: 3,
		Columns: slices.Concat(blocks.Words("scenario", "engine"), policyColumns(), figureColumns, []blocks.Column{{Name: "trouble", Words: true, Alert: true}}),
	}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		ranking := compare.Rank(s, metrics.SuccessRate)
		for _, p := range s.EachPolicy() {
			figures := slicex.Map(names, func(name metrics.Name) blocks.Cell { return figureCell(p, name.Ref()) })
			if hasBudget {
				figures = append(figures, budgetCell(compare.BudgetShare(s, p)))
			}
			figures[0].Mark = blocks.Mark(ranking.Mark(p))
			if figures[0].Mark != blocks.Unmarked {
				table.Legend = overviewLegend
			}
			table.Add([]blocks.Cell{{Text: s.Name}, {Text: s.Engine}, {Text: p.Name}}, figures, []blocks.Cell{troubleOf(s, p)})
		}
	}
	table.Legend = text.Join("   ", table.Legend, unsureLegend(table))
	return table
}

// troubleOf gives a policy's verdicts, after a word for a bad run or a failed expectation.
func troubleOf(s *document.Scenario, p *document.Policy) blocks.Cell {
	trouble := s.Trouble()
	if trouble == document.OutcomeFailed && !slices.ContainsFunc(s.ExpectationsThat(document.Failed), func(e document.Expectation) bool { return e.Policy == p.Name }) {
		trouble = ""
	}
	words := append([]string{string(trouble)}, verdictWords(p)...)
	if p.Metrics.Get(metrics.Unfinished) > 0 {
		words = append(words, "unfinished")
	}
	return blocks.Cell{Text: text.Join(", ", words...), Bad: trouble != ""}
}
