package wording

import (
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

const budgetColumn = "of monthly budget"

// downtimeTable ranks the policies that all the scenarios share. It has no rows if they share none.
func downtimeTable(r *document.Results) blocks.Table {
	table := blocks.Table{
		Title: "Downtime over all scenarios", Labels: 1, Columns: slices.Concat(policyColumns(), blocks.Figures(string(metrics.Downtime))),
		Legend: "Downtime is the seconds of total outage that would lose as many calls.",
	}
	totals := compare.RankByDowntime(r)
	table.Legend += text.If(len(totals) > 1, " * least   = tie for least.")
	hasBudget := len(totals) > 0 && totals[0].BudgetShare.Known()
	if hasBudget {
		table.Columns = append(table.Columns, blocks.Figures(budgetColumn)...)
	}
	for _, total := range totals {
		row := []blocks.Cell{{Text: total.Policy}, {Text: metrics.Seconds.Format(total.Downtime), Mark: blocks.Mark(total.Mark)}}
		if hasBudget {
			row = append(row, budgetCell(total.BudgetShare))
		}
		table.Add(row)
	}
	table.Legend = text.Join("   ", table.Legend, unsureLegend(table))
	return table
}

func budgetCell(share metrics.Value) blocks.Cell {
	cell := valueCell(share, metrics.Share)
	cell.Bad = share > 1
	return cell
}
