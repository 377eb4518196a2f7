package wording

import (
	"cmp"
	"fmt"
	"maps"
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

func figureCell(p *document.Policy, ref metrics.Ref) blocks.Cell {
	figure := p.Figure(ref)
	if !figure.Value.Known() {
		return blocks.Cell{Text: blocks.Blank}
	}
	return blocks.Cell{Text: figure.Format(ref.Metric.Unit)}
}

// neverIn says in how many runs a policy never recovered. It is empty if that was all of them.
func neverIn(p *document.Policy, metric metrics.Name) string {
	lost := len(slicex.Filter(p.Runs, func(run document.Run) bool { return !run.Metrics.Get(metric).Known() }))
	return text.If(lost < len(p.Runs), fmt.Sprintf("in %d of %d runs", lost, len(p.Runs)))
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
		best, tied = "* far ahead in this one run", "= too close to tell apart in one run; use --runs 10"
	case seeds < compare.EnoughSeeds:
		tied = fmt.Sprintf("= too close to tell apart with %d seeds; use --runs 10", seeds)
	}
	table.Legend = text.Join("   ",
		text.If(marks[blocks.Best], best), text.If(marks[blocks.Tied], tied),
		text.If(anyPolicy(s, func(p *document.Policy) bool { return len(p.Intervals) > 0 }), "± or a range: the 95% interval, where runs differed"),
		text.If(fewerRanked, "(only the most successful are ranked on latency and load)"))
	return table
}

func policyTable(s *document.Scenario, title string, names []metrics.Name) blocks.Table {
	table := blocks.Table{Title: title, Columns: slices.Concat(policyColumns(), blocks.Figures(MetricNames(names)...)), Labels: 1}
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

// recoveryNotes says why a policy has no recovery time, in a scenario with something to recover from.
func recoveryNotes(s *document.Scenario) []string {
	if !s.Valid {
		return nil // the last calls of such a run fail through no fault of a policy
	}
	var notes []string
	for _, reason := range []string{metrics.NeverRecovered, metrics.TooFewBefore, metrics.NoneAfter, metrics.NoSuccess} {
		switch policies := slicex.Filter(s.EachPolicy(), func(p *document.Policy) bool { return p.NoData[metrics.Recovery] == reason }); {
		case len(policies) == 0:
		case reason == metrics.NeverRecovered:
			notes = append(notes, neverRecoveredNotes(policies)...)
		case len(policies) == len(s.Policies):
			notes = append(notes, "Recovery was not measured: "+reason+".")
		default:
			notes = append(notes, "Recovery was not measured for "+namesOf(policies)+": "+reason+".")
		}
	}
	return notes
}

func neverRecoveredNotes(policies []*document.Policy) []string {
	var groups clauses
	for _, p := range policies {
		when := neverIn(p, metrics.Recovery)
		if i := slices.IndexFunc(groups, func(d clause) bool { return d.what[0] == when }); i >= 0 {
			groups[i].who = append(groups[i].who, p)
		} else {
			groups = append(groups, clause{[]*document.Policy{p}, []string{when}})
		}
	}
	return slicex.Map(groups, func(d clause) string {
		verb := " never recovered"
		if d.what[0] != "" {
			verb = " did not recover " + d.what[0]
		}
		return namesOf(d.who) + verb + ": the last calls still failed more often than those before the disturbance."
	})
}

// failureCause is one way in which calls did not succeed.
type failureCause struct {
	Outcome string
	Calls   metrics.Value // the mean over the runs
}

// causesOf lists how the policy's calls failed or were degraded, the most common first.
func causesOf(p *document.Policy) []failureCause {
	causes := slicex.Map(slices.Sorted(maps.Keys(p.Outcomes)), func(name metrics.Name) failureCause {
		return failureCause{Outcome: string(name), Calls: p.Outcomes[name]}
	})
	causes = slicex.Filter(causes, func(cause failureCause) bool { return cause.Outcome != "ok" && cause.Calls > 0 })
	slices.SortStableFunc(causes, func(a, b failureCause) int { return cmp.Compare(b.Calls, a.Calls) })
	return causes
}
