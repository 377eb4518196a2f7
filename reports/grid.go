package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Grid is a table in plain text, which each format escapes and draws in its own way.
type Grid struct {
	Title   string
	Columns []Column
	// Labels is how many of the first columns say what a row is about.
	Labels int
	Rows   [][]Cell
	// Legend explains the marks, if there are any.
	Legend string
}

// Column is the head of a column.
type Column struct {
	Name  string
	Words bool // it holds words, which align left, and not figures
}

// Cell is one figure or name.
type Cell struct {
	Text string
	Note string // goes under or after the text, as an interval does
	Mark compare.Mark
	Bad  bool // the text tells of a failure, so a format with colours may use one
}

func wordColumns(names ...string) []Column {
	return mapped(names, func(name string) Column { return Column{Name: name, Words: true} })
}

func figureColumns(names ...string) []Column {
	return mapped(names, func(name string) Column { return Column{Name: name} })
}

// blank stands for a figure that has no data or does not apply.
const blank = "-"

func figureCell(p *Policy, ref metrics.Ref) Cell {
	figure := p.Figure(ref)
	if !figure.Value.Known() {
		return Cell{Text: blank}
	}
	return Cell{Text: figure.Format(ref.Metric.Unit)}
}

// neverIn says in how many runs a policy never recovered. It is empty if that was all of them.
func neverIn(p *Policy, metric metrics.Name) string {
	lost := len(filtered(p.Runs, func(run document.Run) bool { return !run.Metrics.Get(metric).Known() }))
	return textIf(lost < len(p.Runs), fmt.Sprintf("in %d of %d runs", lost, len(p.Runs)))
}

// policyCell gives a figure of the whole run with its interval, or the reason why there is none.
func policyCell(p *Policy, metric metrics.Name) Cell {
	cell := figureCell(p, metric.Ref())
	if p.NoData[metric] == metrics.NeverRecovered {
		cell = Cell{Text: "never", Note: neverIn(p, metric), Bad: true}
	}
	// An interval would give a lower bound an upper end that it does not have.
	if interval, has := p.Intervals[metric]; has && !p.Figure(metric.Ref()).IsLowerBound() {
		cell.Note = cmp.Or(IntervalText(p.Metrics.Get(metric), interval, metrics.Lookup(metric).Unit), cell.Note)
	}
	return cell
}

// Comparison is the main table, with a row for each policy. It leads with how often and how quickly calls succeeded.
func Comparison(s *Scenario) Grid {
	names := MainMetrics(s)
	grid := policyGrid(s, "", names)
	marks, fewerRanked := map[compare.Mark]bool{}, false
	for column, name := range names {
		if metrics.Lookup(name).Better == metrics.Neutral {
			continue
		}
		ranking := compare.Rank(s, name)
		for row, p := range s.EachPolicy() {
			mark := ranking.Mark(p)
			grid.Rows[row][column+1].Mark, marks[mark] = mark, true
			fewerRanked = fewerRanked || mark != compare.Unmarked && len(ranking.Leaders)+len(ranking.Behind) < len(s.Policies)
		}
	}
	best, tied := "* best, beyond noise", "= tie for best, within noise"
	if !compare.NoiseIsKnown(s) {
		best, tied = "* far ahead in this one run", "= too close to tell apart in one run; use --runs 10"
	}
	grid.Legend = joinSome("   ",
		textIf(marks[compare.Best], best), textIf(marks[compare.Tied], tied),
		textIf(anyPolicy(s, func(p *Policy) bool { return len(p.Intervals) > 0 }), "± or a range: the 95% interval, where runs differed"),
		textIf(fewerRanked, "(only the most successful are ranked on latency and load)"))
	return grid
}

func policyGrid(s *Scenario, title string, names []metrics.Name) Grid {
	grid := Grid{Title: title, Columns: slices.Concat(wordColumns("policy"), figureColumns(texts(names)...)), Labels: 1}
	for _, p := range s.EachPolicy() {
		grid.Rows = append(grid.Rows, append([]Cell{{Text: p.Name}}, mapped(names, func(metric metrics.Name) Cell { return policyCell(p, metric) })...))
	}
	return grid
}

// MainMetrics lists the columns of [Scenario.Comparison], without those that would say nothing.
func MainMetrics(s *Scenario) []metrics.Name {
	names := []metrics.Name{metrics.SuccessRate, metrics.OKP50, metrics.OKP99, metrics.P99, metrics.Amplification, metrics.PeakRetryRPS}
	if s.Engine == document.Mock {
		names = []metrics.Name{metrics.Calls, metrics.Attempts, metrics.SuccessRate, metrics.OKP99, metrics.Amplification, metrics.PeakRPS, metrics.PeakRetryRPS}
	}
	return filtered(append(names, metrics.Cost), func(name metrics.Name) bool {
		return anyPolicy(s, func(p *Policy) bool {
			value := p.Metrics.Get(name)
			return value > 0 || value.Known() && name != metrics.PeakRetryRPS && name != metrics.Cost
		})
	})
}

// ExtraMetrics lists the further figures that apply to the scenario, apart from the breakers'.
func ExtraMetrics(s *Scenario) []metrics.Name {
	names := []metrics.Name{
		metrics.TTFTP50, metrics.TTFTP99, metrics.Wasted, metrics.EarlyRetries, metrics.FutileRetries, metrics.InstantRetries,
		metrics.Recovery, metrics.LatencyRecovery, metrics.Elapsed,
	}
	return filtered(names, func(name metrics.Name) bool {
		return anyPolicy(s, func(p *Policy) bool {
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

func anyPolicy(s *Scenario, test func(*Policy) bool) bool {
	return slices.ContainsFunc(s.EachPolicy(), test)
}

// RecoveryNotes says why a policy has no recovery time, in a scenario with something to recover from.
func RecoveryNotes(s *Scenario) []string {
	var notes []string
	for _, reason := range []string{metrics.NeverRecovered, metrics.TooFewBefore, metrics.NoneAfter, metrics.NoSuccess} {
		switch policies := filtered(s.EachPolicy(), func(p *Policy) bool { return p.NoData[metrics.Recovery] == reason }); {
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

func neverRecoveredNotes(policies []*Policy) []string {
	var groups deeds
	for _, p := range policies {
		when := neverIn(p, metrics.Recovery)
		if i := slices.IndexFunc(groups, func(d deed) bool { return d.what[0] == when }); i >= 0 {
			groups[i].who = append(groups[i].who, p)
		} else {
			groups = append(groups, deed{[]*Policy{p}, []string{when}})
		}
	}
	return mapped(groups, func(d deed) string {
		verb := " never recovered"
		if d.what[0] != "" {
			verb = " did not recover " + d.what[0]
		}
		return namesOf(d.who) + verb + ": the last calls still failed more often than those before the disturbance."
	})
}

// Cause is one way in which calls did not succeed.
type Cause struct {
	Outcome string
	Calls   metrics.Value // the mean over the runs
}

// Causes lists how the policy's calls failed or were degraded, the most common first.
func Causes(p *Policy) []Cause {
	causes := mapped(slices.Sorted(maps.Keys(p.Outcomes)), func(name metrics.Name) Cause { return Cause{Outcome: string(name), Calls: p.Outcomes[name]} })
	causes = filtered(causes, func(cause Cause) bool { return cause.Outcome != "ok" && cause.Calls > 0 })
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Calls, a.Calls) })
	return causes
}
