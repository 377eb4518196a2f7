package wording

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// AgreementStatement says whether the engines agree, and if not, where.
func AgreementStatement(a *compare.Agreement) string {
	const limits = "2 points of success rate, 5% of amplification, and 10% or 15ms of ok_p50 and ok_p99, with the same verdicts"
	var statement string
	switch misses := a.Misses(); {
	case !a.Comparable():
		return "The engines cannot be compared, since a run was invalid or cut short."
	case len(misses) == 0:
		statement = "The engines agree: within " + limits + "."
		if slices.ContainsFunc(a.Gaps, func(gap compare.EngineGap) bool { return gap.ByChance }) {
			statement += " A figure marked as noise is further apart, but by no more than a sample of this size can vary."
		}
	default:
		where := slicex.Map(misses, func(gap compare.EngineGap) string { return string(gap.Metric) + " of " + gap.Policy })
		statement = fmt.Sprintf("The engines DISAGREE on %s. They should be within %s.", text.And(where), limits)
	}
	if burstOverflowed(a) {
		statement += " A live burst takes some milliseconds to send, so where it overflows a queue, zero-delay retries and ok_p99 differ more."
	}
	return statement
}

func burstOverflowed(a *compare.Agreement) bool {
	return slices.ContainsFunc(a.Sim.Windows, document.Window.IsBurst) &&
		slices.ContainsFunc(a.Sim.Upstreams, func(u document.Upstream) bool { return len(u.Capacity) > 0 }) &&
		anyPolicy(a.Sim, func(p *document.Policy) bool { return p.Answers["503"] > 0 })
}

// agreementTable gives each difference. Verdicts that neither engine found are left out.
func agreementTable(a *compare.Agreement) blocks.Table {
	table := blocks.Table{
		Title: "Live against simulated", Labels: 2,
		Columns: slices.Concat(policyColumns("metric"), blocks.Figures("live", "sim", "sim - live"), blocks.Words("agree")),
	}
	for _, gap := range a.Gaps {
		unit := metrics.Lookup(gap.Metric).Unit
		if unit == metrics.Verdict && gap.Agree && !(gap.Live+gap.Sim > 0) {
			continue
		}
		agree := blocks.Cell{Text: "yes"}
		if !gap.Agree {
			agree = blocks.Cell{Text: "NO", Bad: true}
		} else if gap.ByChance {
			agree.Text = "noise"
		}
		table.Rows = append(table.Rows, []blocks.Cell{
			{Text: gap.Policy}, {Text: string(gap.Metric)}, {Text: unit.Format(gap.Live)}, {Text: unit.Format(gap.Sim)},
			{Text: changeText(gap.Live, gap.Sim, unit)}, agree,
		})
	}
	return table
}
