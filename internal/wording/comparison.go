package wording

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// policyColumns is a column of the policies' names, and any further columns of words.
func policyColumns(more ...string) []blocks.Column {
	return append([]blocks.Column{{Name: "policy", Words: true, Marked: true}}, blocks.Words(more...)...)
}

func valueCell(value metrics.Value, unit metrics.Unit) blocks.Cell {
	if !value.Known() {
		return blocks.Cell{Text: blocks.Blank}
	}
	return blocks.Cell{Text: unit.Format(value)}
}

func figureCell(p *document.Policy, ref metrics.Ref) blocks.Cell {
	figure := p.Figure(ref)
	if !figure.Value.Known() {
		return blocks.Cell{Text: blocks.Blank}
	}
	return blocks.Cell{Text: figure.Format(ref.Metric.Unit)}
}

// policyCell gives a figure of the whole run with its interval, or the reason why there is none.
func policyCell(p *document.Policy, metric metrics.Name) blocks.Cell {
	cell := figureCell(p, metric.Ref())
	if p.NoData[metric] == metrics.NeverRecovered {
		cell = blocks.Cell{Text: "never", Note: neverIn(p, metric), Bad: true}
	}
	// An interval would give a lower bound an upper end that it does not have.
	if interval, has := p.Intervals[metric]; has && !p.Figure(metric.Ref()).IsLowerBound() {
		cell.Note = cmp.Or(IntervalText(p.Metrics.Get(metric), interval, metrics.Lookup(metric).Unit), cell.Note)
	}
	return cell
}

// comparisonTable is the main table, with a row for each policy. It leads with how often and how quickly calls succeeded.
func comparisonTable(s *document.Scenario) blocks.Table {
	names := mainMetrics(s)
	table := policyTable(s, "", names)
	marks, fewerRanked := map[blocks.Mark]bool{}, false
	for column, name := range names {
		if metrics.Lookup(name).Better == metrics.Neutral {
			continue
		}
		ranking := compare.Rank(s, name)
		for row, p := range s.EachPolicy() {
			mark := blocks.Mark(ranking.Mark(p))
			table.Rows[row][column+1].Mark, marks[mark] = mark, true
			fewerRanked = fewerRanked || mark != blocks.Unmarked && len(ranking.Leaders)+len(ranking.Behind) < len(s.Policies)
		}
	}
	best, tied := "* best, beyond noise", "= tie for best, within noise"
	switch seeds := compare.Seeds(s); {
	case seeds < 2:
		best, tied = "* clearly ahead in this one run", "= too close to tell apart in one run"
	case seeds < compare.EnoughSeeds:
		tied = fmt.Sprintf("= too close to tell apart with %d seeds", seeds)
	}
	table.Legend = text.Join("   ",
		text.If(marks[blocks.Best], best), text.If(marks[blocks.Tied], tied), unsureLegend(table),
		text.If(anyPolicy(s, func(p *document.Policy) bool { return len(p.Intervals) > 0 }), "± or a range: the 95% interval, where runs differed"),
		text.If(fewerRanked, "(only the most successful are ranked on latency and load)"))
	return table
}

// moreRuns is the remedy wherever a comparison is undecided.
const moreRuns = "use --runs 10"

// unsureLegend explains the mark of an undecided ranking, if the table has one.
func unsureLegend(table blocks.Table) string {
	isUnsure := func(cell blocks.Cell) bool { return cell.Mark == blocks.Unsure }
	return text.If(slices.ContainsFunc(slices.Concat(table.Rows...), isUnsure), "? too few runs to tell which is best; "+moreRuns)
}

func policyTable(s *document.Scenario, title string, names []metrics.Name) blocks.Table {
	table := blocks.Table{Title: title, Columns: slices.Concat(policyColumns(), blocks.Figures(slicex.Strings(names)...)), Labels: 1}
	for _, p := range s.EachPolicy() {
		table.Add([]blocks.Cell{{Text: p.Name}}, slicex.Map(names, func(metric metrics.Name) blocks.Cell { return policyCell(p, metric) }))
	}
	return table
}

// mainMetrics lists the columns of comparisonTable, without those that would say nothing.
func mainMetrics(s *document.Scenario) []metrics.Name {
	names := []metrics.Name{metrics.SuccessRate, metrics.OKP50, metrics.OKP99, metrics.P99, metrics.Amplification, metrics.PeakRetryRPS}
	if s.Engine == document.Mock {
		names = []metrics.Name{metrics.Calls, metrics.Attempts, metrics.SuccessRate, metrics.OKP99, metrics.Amplification, metrics.PeakRPS, metrics.PeakRetryRPS}
	}
	return slicex.Filter(append(names, metrics.Cost), func(name metrics.Name) bool {
		return anyPolicy(s, func(p *document.Policy) bool {
			value := p.Metrics.Get(name)
			return value > 0 || value.Known() && name != metrics.PeakRetryRPS && name != metrics.Cost
		})
	})
}

// extraMetrics lists the further figures that apply to the scenario, apart from the breakers'.
func extraMetrics(s *document.Scenario) []metrics.Name {
	names := []metrics.Name{
		metrics.TTFTP50, metrics.TTFTP99, metrics.Wasted, metrics.EarlyRetries, metrics.FutileRetries, metrics.InstantRetries,
		metrics.Recovery, metrics.LatencyRecovery, metrics.Elapsed,
	}
	return slicex.Filter(names, func(name metrics.Name) bool {
		return anyPolicy(s, func(p *document.Policy) bool {
			switch value := p.Metrics.Get(name); name {
			case metrics.Recovery, metrics.LatencyRecovery:
				return value.Known() || p.NoData[name] == metrics.NeverRecovered
			case metrics.Elapsed:
				return value.Known() && s.Duration == 0 && s.Engine != document.Mock
			default:
				return value > 0
			}
		})
	})
}

func anyPolicy(s *document.Scenario, test func(*document.Policy) bool) bool {
	return slices.ContainsFunc(s.EachPolicy(), test)
}
