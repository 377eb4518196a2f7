package reports

import (
	"slices"

	"github.com/drover/drover/reports/metrics"
)

// Breakdowns lists the further tables that apply to the scenario: failures by cause,
// other figures, classes, upstreams and breakers.
func Breakdowns(s *Scenario) []Grid {
	grids := []Grid{FailureGrid(s), ExtraGrid(s), ClassGrid(s), UpstreamGrid(s), BreakerGrid(s)}
	return filtered(grids, func(grid Grid) bool { return len(grid.Rows) > 0 })
}

// FailureGrid gives the calls that did not succeed, by cause. It has no rows if there were none.
func FailureGrid(s *Scenario) Grid {
	grid := Grid{
		Title: "Calls that did not succeed" + perRun(s), Labels: 1,
		Columns: slices.Concat(wordColumns("policy"), figureColumns("calls"), wordColumns("by cause")),
	}
	for _, p := range s.EachPolicy() {
		if causes := Causes(p); len(causes) > 0 {
			lost := metrics.Count.Format(p.Metrics.Get(metrics.Calls)-p.Metrics.Get(metrics.Succeeded)) + " of " + figureText(p, metrics.Calls)
			words := mapped(causes, func(cause Cause) string { return cause.Outcome + ": " + metrics.Count.Format(cause.Calls) })
			grid.Rows = append(grid.Rows, []Cell{{Text: p.Name}, {Text: lost}, {Text: joinSome(", ", words...)}})
		}
	}
	return grid
}

func perRun(s *Scenario) string { return textIf(s.Runs > 1, " (mean of the runs)") }

// ExtraGrid gives [Scenario.ExtraMetrics]. It has no rows if none applies.
func ExtraGrid(s *Scenario) Grid {
	if names := ExtraMetrics(s); len(names) > 0 {
		return policyGrid(s, "Other figures", names)
	}
	return Grid{}
}

// ClassGrid gives each traffic class's figures. It has no rows if there are no classes.
func ClassGrid(s *Scenario) Grid {
	names := []metrics.Name{metrics.Calls, metrics.SuccessRate, metrics.OKP50, metrics.OKP99, metrics.P99, metrics.Amplification}
	grid := Grid{Title: "By class", Columns: slices.Concat(wordColumns("policy", "class"), figureColumns(texts(names)...)), Labels: 2}
	for _, p := range s.EachPolicy() {
		for _, class := range s.Classes {
			figures := mapped(names, func(name metrics.Name) Cell { return figureCell(p, name.In(metrics.Scope{Class: class})) })
			grid.Rows = append(grid.Rows, append([]Cell{{Text: p.Name}, {Text: class}}, figures...))
		}
	}
	return grid
}

// UpstreamGrid gives each upstream's share of the calls, its load and its cost. It has no rows for a lone upstream.
func UpstreamGrid(s *Scenario) Grid {
	if len(s.Upstreams) < 2 {
		return Grid{}
	}
	names := []metrics.Name{metrics.Succeeded, metrics.Attempts, metrics.PeakRPS, metrics.OKP99}
	if slices.Contains(MainMetrics(s), metrics.Cost) {
		names = append(names, metrics.Cost)
	}
	grid := Grid{
		Title: "By upstream" + perRun(s), Labels: 2,
		Columns: slices.Concat(wordColumns("policy", "upstream"), figureColumns("share of calls"), figureColumns(texts(names)...)),
	}
	for _, p := range s.EachPolicy() {
		for _, upstream := range s.Upstreams {
			values := p.Upstreams[upstream.Name]
			if !(values.Get(metrics.Attempts) > 0) {
				continue
			}
			share := Cell{Text: blank}
			if calls := p.Metrics.Get(metrics.Calls); calls > 0 {
				share.Text = metrics.Share.Format(values.Get(metrics.Succeeded) / calls)
			}
			figures := mapped(names, func(name metrics.Name) Cell { return figureCell(p, name.In(metrics.Scope{Upstream: upstream.Name})) })
			grid.Rows = append(grid.Rows, append([]Cell{{Text: p.Name}, {Text: upstream.Name}, share}, figures...))
		}
	}
	return grid
}

// BreakerGrid gives the breakers' health. It has a row for each policy that has any.
func BreakerGrid(s *Scenario) Grid {
	names := []metrics.Name{metrics.BreakerOpens, metrics.FalseOpens, metrics.TimeToOpen, metrics.TimeToClose}
	grid := Grid{Title: "Breakers", Columns: slices.Concat(wordColumns("policy"), figureColumns("breakers"), figureColumns(texts(names)...)), Labels: 1}
	for _, p := range s.EachPolicy() {
		count := Cell{Text: blank}
		if p.Breakers != nil {
			count.Text = metrics.Count.Format(metrics.Value(p.Breakers.Count))
		} else if !(p.Metrics.Get(metrics.BreakerOpens) > 0) {
			continue
		}
		grid.Rows = append(grid.Rows, append([]Cell{{Text: p.Name}, count}, mapped(names, func(metric metrics.Name) Cell { return policyCell(p, metric) })...))
	}
	return grid
}
