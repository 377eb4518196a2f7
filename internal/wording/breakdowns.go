package wording

import (
	"cmp"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// failureTable gives the calls that did not succeed, by cause. It has no rows if there were none.
func failureTable(s *document.Scenario) blocks.Table {
	table := blocks.Table{
		Title: "Calls that did not succeed" + perRun(s), Labels: 1,
		Columns: slices.Concat(policyColumns(), blocks.Figures("calls"), blocks.Words("by cause")),
	}
	for _, p := range s.EachPolicy() {
		if causes := causesOf(p); len(causes) > 0 {
			lost := metrics.Count.Format(p.Metrics.Get(metrics.Calls)-p.Metrics.Get(metrics.Succeeded)) + " of " + figureText(p, metrics.Calls)
			words := slicex.Map(causes, func(cause failureCause) string { return cause.Outcome + ": " + metrics.Count.Format(cause.Calls) })
			table.Add([]blocks.Cell{{Text: p.Name}, {Text: lost}, {Text: text.Join(", ", words...)}})
		}
	}
	return table
}

func perRun(s *document.Scenario) string { return text.If(s.Runs > 1, " (mean of the runs)") }

// extraTable gives extraMetrics. It has no rows if none applies.
func extraTable(s *document.Scenario) blocks.Table {
	if names := extraMetrics(s); len(names) > 0 {
		return policyTable(s, "Other figures", names)
	}
	return blocks.Table{}
}

// classTable gives each traffic class's figures. It has no rows if there are no classes.
func classTable(s *document.Scenario) blocks.Table {
	names := []metrics.Name{metrics.Calls, metrics.SuccessRate, metrics.OKP50, metrics.OKP99, metrics.P99, metrics.Amplification}
	table := blocks.Table{Title: "By class", Columns: slices.Concat(policyColumns("class"), blocks.Figures(slicex.Strings(names)...)), Labels: 2}
	for _, p := range s.EachPolicy() {
		for _, class := range s.Classes {
			figures := slicex.Map(names, func(name metrics.Name) blocks.Cell { return figureCell(p, name.In(metrics.Scope{Class: class})) })
			table.Add([]blocks.Cell{{Text: p.Name}, {Text: class}}, figures)
		}
	}
	return table
}

// upstreamTable gives each upstream's share of the calls, its load and its cost. It has no rows for a lone upstream.
// Behind a lone service there are no shares, and it has rows only to give costs, which the table of hops lacks.
func upstreamTable(s *document.Scenario) blocks.Table {
	shared, priced := len(frontUpstreams(s)) > 1, slices.Contains(mainMetrics(s), metrics.Cost)
	if len(s.Upstreams) < 2 || !shared && !priced {
		return blocks.Table{}
	}
	names, shareColumn := []metrics.Name{metrics.Attempts, metrics.PeakRPS}, []blocks.Column(nil)
	if shared {
		names, shareColumn = []metrics.Name{metrics.Succeeded, metrics.Attempts, metrics.PeakRPS, metrics.OKP99}, blocks.Figures("share of calls")
	}
	if priced {
		names = append(names, metrics.Cost)
	}
	table := blocks.Table{
		Title: "By upstream" + perRun(s), Labels: 2,
		Columns: slices.Concat(policyColumns("upstream"), shareColumn, blocks.Figures(slicex.Strings(names)...)),
	}
	for _, p := range s.EachPolicy() {
		for _, upstream := range s.Upstreams {
			values := p.Upstreams[upstream.Name]
			if !(values.Get(metrics.Attempts) > 0) {
				continue
			}
			row := blocks.Cells(p.Name, upstream.Name)
			if shared {
				share, _ := shareOfCalls(values.Get(metrics.Succeeded), p.Metrics.Get(metrics.Calls))
				row = append(row, valueCell(share, metrics.Share))
			}
			figures := slicex.Map(names, func(name metrics.Name) blocks.Cell {
				return figureCell(p, name.In(metrics.Scope{Upstream: upstream.Name}))
			})
			table.Add(row, figures)
		}
	}
	return table
}

// failureCause is one way in which calls did not succeed.
type failureCause struct {
	Outcome string
	Calls   metrics.Value // the mean over the runs
}

// causesOf lists how the policy's calls failed or were degraded, the most common first.
func causesOf(p *document.Policy) []failureCause {
	causes := slicex.Map(slicex.SortedKeys(p.Outcomes), func(name metrics.Name) failureCause {
		return failureCause{Outcome: string(name), Calls: p.Outcomes[name]}
	})
	causes = slicex.Filter(causes, func(cause failureCause) bool { return cause.Outcome != "ok" && cause.Calls > 0 })
	slices.SortStableFunc(causes, func(a, b failureCause) int { return cmp.Compare(b.Calls, a.Calls) })
	return causes
}
