package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

func (r *Result) comparisonTable(c Comparison) blocks.Table {
	table := blocks.Table{Title: c.Scenario, Labels: 1, Columns: slices.Concat(blocks.Words("metric"), blocks.Figures("baseline", "tuned"), blocks.Words("requirement"))}
	for _, f := range c.Figures {
		checks := slicex.Filter(c.Requirements, func(check Check) bool { return check.Metric == f.Metric })
		required := blocks.Cell{
			Text: strings.Join(slicex.Map(checks, func(check Check) string { return check.verdict(c.Runs) }), "; "),
			Bad:  slices.ContainsFunc(checks, func(check Check) bool { return !check.Passed }),
		}
		table.Add(append(blocks.Cells(string(f.Metric), f.Baseline.text(f.Unit, c.Runs), f.Tuned.text(f.Unit, c.Runs)), required))
	}
	if simulated := r.simulated(); c.Runs > 1 && c.Scenario == simulated[len(simulated)-1].Scenario {
		table.Legend = "± is the 95% interval over the runs."
	}
	table.Tag = fmt.Sprintf("simulator, %s from seed %d", text.Counted(c.Runs, "fresh run"), c.Seed)
	if c.Engine == document.Live {
		table.Tag = fmt.Sprintf("live, seed %d", c.Seed)
	}
	return table
}

func (c Check) verdict(runs int) string {
	switch {
	case !c.Passed:
		return "MISSED: " + c.Text
	case c.MissedRuns > 0:
		return fmt.Sprintf("met on average, but not in %d of %d runs: %s", c.MissedRuns, runs, c.Text)
	}
	return "met: " + c.Text
}

func (e Estimate) plain(unit metrics.Unit) string {
	return text.If(e.LowerBound, "≥") + unit.Format(e.Value)
}

func (e Estimate) text(unit metrics.Unit, runs int) string {
	value := unit.Format(e.Value)
	switch {
	case !e.Value.Known():
	case unit == metrics.Verdict && runs > 1:
		return fmt.Sprintf("%.0f of %d runs", float64(e.Value)*float64(runs), runs)
	case e.LowerBound:
		return "≥" + value
	case e.Interval != nil:
		return strings.TrimSpace(value + " " + wording.IntervalText(e.Value, *e.Interval, unit))
	}
	return value
}

func (r *Result) sensitivityTable() blocks.Table {
	table := blocks.Table{Title: "How far each setting can move while the others keep their tuned values", Labels: 1, Columns: slices.Concat(
		blocks.Words("setting"), blocks.Figures("baseline", "tuned"), blocks.Words("values that pass", "change in "+string(r.Objective.Metric)),
	)}
	var failing, better []string
	for i, s := range r.Sensitivity {
		passing := strings.Join(s.Passing, ", ")
		if s.Ordered {
			passing = strings.Join(slices.Compact(slices.Clone(s.Passing)), "..")
		}
		change := strings.Join(slices.Compact([]string{r.change(s.Least), r.change(s.Most)}), " to ")
		table.Add(blocks.Cells(s.Path, cmp.Or(r.Baseline[i].Value, "-"), r.Winner.Settings[i].Value, passing, change))
		for _, entry := range s.Failing {
			if !slices.Contains(failing, entry.Value) {
				failing = append(failing, entry.Value)
			}
		}
		if s.Better != "" {
			better = append(better, fmt.Sprintf(" %s %s seems better, but it %s.", s.Path, s.Better, s.Lost))
		}
		table.Legend = "A value passes if it meets the requirements on at least " + text.Counted(s.Runs, "new seed") + text.If(r.Guard, " and adds no harm") + "."
	}
	if len(failing) > 0 {
		table.Legend += " The next values fail on: " + strings.Join(failing, "; ") + "."
	}
	table.Legend += strings.Join(better, "")
	return table
}

func (r *Result) change(by metrics.Value) string {
	switch {
	case by > 1e-9:
		return "+" + r.Objective.Unit.Format(by)
	case by < -1e-9:
		return r.Objective.Unit.Format(by)
	}
	return "0"
}

// shortNames drops the layer from the paths that are clear without it.
func (r *Result) shortNames() []string {
	lastKey := func(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }
	keys := slicex.Map(r.Baseline.Names(), lastKey)
	return slicex.Map(r.Baseline.Names(), func(path string) string {
		if key := lastKey(path); slicex.Count(keys, func(other string) bool { return other == key }) == 1 && !strings.HasPrefix(path, "timeout") {
			return key
		}
		return path
	})
}

func (c Candidate) values() []string {
	return slicex.Map(c.Settings, func(setting conf.Entry[string]) string { return setting.Value })
}

func (c Candidate) text(name metrics.Name) string {
	metric, value := metrics.Lookup(name), c.Metrics.Get(name)
	if slices.Contains(c.LowerBounds, name) && value.Known() {
		return "≥" + metric.Unit.Format(value)
	}
	return metric.Unit.Format(value)
}

func (c Candidate) passes() string {
	switch {
	case c.Misses != "":
		return "no"
	case c.MissedRuns > 0:
		return "on average"
	}
	return "yes"
}

// verdict says why a candidate is or is not the choice.
func (r *Result) verdict(c Candidate) string {
	switch {
	case c.Chosen && r.Winner == nil:
		return "closest"
	case c.Chosen:
		return "chosen"
	case c.Misses != "":
		return "misses " + c.Misses
	case c.Lost != "":
		return c.Lost
	}
	return "no better " + string(r.Objective.Metric)
}

func (c Candidate) mark() string {
	if c.Chosen {
		return "* "
	}
	return ""
}

// differences names the settings in which a candidate differs from the choice.
func (r *Result) differences(c Candidate) string {
	var parts []string
	for i, name := range r.shortNames() {
		if choice := r.choice(); choice == nil || choice.Settings[i] != c.Settings[i] {
			parts = append(parts, name+" "+c.Settings[i].Value)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

var frontMetrics = []metrics.Name{metrics.SuccessRate, metrics.P99, metrics.Amplification}

func (r *Result) frontTable() blocks.Table {
	table := blocks.Table{
		Title:   "Other trade-offs between success, tail latency and load",
		Columns: slices.Concat(blocks.Figures(slicex.Strings(r.gridMetrics())...), blocks.Words("differs from the choice in", "outcome")),
	}
	if len(r.Front) < 2 {
		return table
	}
	for _, c := range r.Front {
		table.Add(blocks.Cells(append(slicex.Map(r.gridMetrics(), c.text), r.differences(c), r.verdict(c))...))
	}
	table.Legend = "The choice aside, no row beats another on success_rate, p99 and amplification at once. " + r.legend(r.Front, "")
	return table
}

func (r *Result) legend(candidates []Candidate, marker string) string {
	runs, legend := 0, ""
	for _, c := range candidates {
		runs = max(runs, c.Runs)
		if c.Chosen && marker != "" {
			legend = marker + " is the chosen policy. "
		}
	}
	legend += "The figures come from " + text.Counted(runs, "seed")
	if len(r.simulated()) > 1 {
		legend += " and are averaged over the scenarios"
	}
	return legend + "."
}

// gridMetrics lists the objective and then the figures of the front.
func (r *Result) gridMetrics() []metrics.Name {
	return slicex.Unique(append([]metrics.Name{r.Objective.Metric}, frontMetrics...))
}

func (r *Result) gridTable() blocks.Table {
	table := blocks.Table{
		Title: "The grid", Labels: len(r.Baseline), Legend: r.legend(r.Grid, "*"),
		Columns: slices.Concat(blocks.Words(r.shortNames()...), blocks.Figures(slicex.Strings(r.gridMetrics())...), blocks.Words("passes")),
	}
	var reasons []string
	for _, c := range r.Grid {
		verdict, reason := c.mark()+c.passes(), cmp.Or(text.If(c.Misses != "", "fails on: "+c.Misses), c.Lost)
		if reason != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
			table.Legend += fmt.Sprintf(" (%d) %s.", len(reasons), reason)
		}
		if reason != "" {
			verdict += fmt.Sprintf(" (%d)", 1+slices.Index(reasons, reason))
		}
		table.Add(blocks.Cells(slices.Concat(c.values(), slicex.Map(r.gridMetrics(), c.text), []string{verdict})...))
	}
	return table
}
