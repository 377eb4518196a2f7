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
		blocks.Words("setting"), blocks.Figures("baseline", "tuned"), blocks.Words("matters", "values that pass", "change in "+string(r.Objective.Metric)),
	)}
	var failing []string
	for i, s := range r.Sensitivity {
		passing := strings.Join(s.Passing, ", ")
		if s.Ordered {
			passing = strings.Join(slices.Compact(slices.Clone(s.Passing)), "..")
		}
		change := strings.Join(slices.Compact([]string{r.change(s.Least), r.change(s.Most)}), " to ")
		table.Add(blocks.Cells(s.Path, cmp.Or(r.Baseline[i].Value, "-"), r.Winner.Settings[i].Value, s.Matters, passing, change))
		for _, entry := range s.Failing {
			if !slices.Contains(failing, entry.Value) {
				failing = append(failing, entry.Value)
			}
		}
		table.Legend = "Each range was checked on at least " + text.Counted(s.Runs, "fresh seed") +
			". A setting matters more if fewer of its values pass, or if they change " + string(r.Objective.Metric) + " more."
	}
	if len(failing) > 0 {
		table.Legend += " Other values fail on: " + strings.Join(failing, "; ") + "."
	}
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

func (c Candidate) mark() string {
	if c.Chosen {
		return "* "
	}
	return ""
}

var frontMetrics = []metrics.Name{metrics.SuccessRate, metrics.P99, metrics.Amplification}

func (r *Result) frontTable() blocks.Table {
	table := blocks.Table{
		Title:   "The trade-off front: no candidate here beats another on all three figures",
		Columns: slices.Concat(blocks.Figures(texts(frontMetrics)...), blocks.Words("passes", strings.Join(r.shortNames(), ", "))),
	}
	for _, c := range r.Front {
		table.Add(blocks.Cells(append(slicex.Map(frontMetrics, c.text), c.mark()+c.passes(), strings.Join(c.values(), ", "))...))
	}
	table.Legend = r.legend(r.Front, "*")
	return table
}

func (r *Result) legend(candidates []Candidate, marker string) string {
	runs, legend := 0, ""
	for _, c := range candidates {
		runs = max(runs, c.Runs)
		if c.Chosen {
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
		Columns: slices.Concat(blocks.Words(r.shortNames()...), blocks.Figures(texts(r.gridMetrics())...), blocks.Words("passes")),
	}
	var misses []string
	for _, c := range r.Grid {
		verdict := c.mark() + c.passes()
		if c.Misses != "" && !slices.Contains(misses, c.Misses) {
			misses = append(misses, c.Misses)
			table.Legend += fmt.Sprintf(" (%d) fails on: %s.", len(misses), c.Misses)
		}
		if c.Misses != "" {
			verdict += fmt.Sprintf(" (%d)", 1+slices.Index(misses, c.Misses))
		}
		table.Add(blocks.Cells(slices.Concat(c.values(), slicex.Map(r.gridMetrics(), c.text), []string{verdict})...))
	}
	return table
}

func texts(names []metrics.Name) []string {
	return slicex.Map(names, func(name metrics.Name) string { return string(name) })
}
