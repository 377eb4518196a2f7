package tuning

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
)

// ErrNoJUnit refuses the one format that a search has no use for.
var ErrNoJUnit = errors.New("tuning has no JUnit report; use table, json, markdown, csv or html")

// Write renders the result.
func (r *Result) Write(w io.Writer, format reports.Format) error {
	switch format {
	case reports.JSON:
		return reports.WriteJSON(w, r)
	case reports.CSV:
		return r.writeCSV(w)
	case reports.HTML:
		return r.writeHTML(w)
	case reports.JUnit:
		return ErrNoJUnit
	}
	sheet := reports.NewTextSheet(format)
	r.writeAnswer(sheet)
	sheet.Table(r.sensitivityTable(), "")
	sheet.Table(r.frontTable(), "")
	sheet.Table(r.gridTable(), "")
	sheet.List("", r.remarks())
	sheet.Code("Repeat with:", r.Command)
	sheet.Warning(r.Conclusion())
	return sheet.Write(w)
}

func (r *Result) writeAnswer(sheet reports.Sheet) {
	goal := "minimize "
	if r.Objective.Maximize {
		goal = "maximize "
	}
	sheet.Heading("tuning "+r.Policy, goal+r.Objective.Metric+", "+reports.Counted(r.Trials, "trial"))
	choice := r.choice()
	if choice == nil {
		return
	}
	sheet.Answer("", r.answer())
	title := "The policy:"
	if r.Winner == nil {
		title = "The closest candidate:"
	}
	sheet.Code(title, choice.YAML)
	for _, comparison := range r.Comparisons {
		engine := fmt.Sprintf("simulator, %s from seed %d", reports.Counted(comparison.Runs, "fresh run"), comparison.Seed)
		if comparison.Engine == reports.Live {
			engine = fmt.Sprintf("live, seed %d", comparison.Seed)
		}
		sheet.Table(r.comparisonTable(comparison), engine)
	}
}

func (r *Result) remarks() []string {
	notes := slices.Clone(r.Notes)
	for _, skipped := range r.Skipped {
		notes = append(notes, fmt.Sprintf("%s was skipped, as %s.", skipped.Name, skipped.Reason))
	}
	for _, s := range r.Scenarios {
		notes = append(notes, s.Problems...)
	}
	return notes
}

func words(names ...string) []reports.Column {
	return mapped(names, func(name string) reports.Column { return reports.Column{Name: name, Words: true} })
}

func figures(names ...string) []reports.Column {
	return mapped(names, func(name string) reports.Column { return reports.Column{Name: name} })
}

func cells(texts ...string) []reports.Cell {
	return mapped(texts, func(text string) reports.Cell { return reports.Cell{Text: text} })
}

func (r *Result) comparisonTable(c Comparison) reports.Grid {
	grid := reports.Grid{Title: c.Scenario, Labels: 1, Columns: slices.Concat(words("metric"), figures("baseline", "tuned"), words("requirement"))}
	for _, f := range c.Figures {
		checks := filtered(c.Requirements, func(check Check) bool { return check.Metric == f.Metric })
		required := reports.Cell{
			Text: strings.Join(mapped(checks, func(check Check) string { return check.verdict(c.Runs) }), "; "),
			Bad:  slices.ContainsFunc(checks, func(check Check) bool { return !check.Passed }),
		}
		grid.Rows = append(grid.Rows, append(cells(f.Metric, f.Baseline.text(f.Unit, c.Runs), f.Tuned.text(f.Unit, c.Runs)), required))
	}
	if last := len(filtered(r.Comparisons, func(other Comparison) bool { return other.Engine == reports.Sim })) - 1; c.Runs > 1 && c.Scenario == r.Comparisons[last].Scenario {
		grid.Legend = "± is the 95% interval over the runs."
	}
	return grid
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
	text := unit.Format(e.Value)
	switch {
	case !e.Value.Known():
	case unit == metrics.Verdict && runs > 1:
		return fmt.Sprintf("%.0f of %d runs", float64(e.Value)*float64(runs), runs)
	case e.LowerBound:
		return "≥" + text
	case e.Interval != nil:
		return strings.TrimSpace(text + " " + reports.IntervalText(e.Value, *e.Interval, unit))
	}
	return text
}

func (r *Result) sensitivityTable() reports.Grid {
	grid := reports.Grid{Title: "Each setting, with the others as tuned", Labels: 1, Columns: slices.Concat(
		words("setting"), figures("baseline", "tuned"), words("matters", "still passes", r.Objective.Metric+" there"),
	)}
	var failing []string
	for i, s := range r.Sensitivity {
		passing := strings.Join(s.Passing, ", ")
		if s.Ordered {
			passing = strings.Join(slices.Compact(slices.Clone(s.Passing)), "..")
		}
		change := strings.Join(slices.Compact([]string{r.change(s.Least), r.change(s.Most)}), " to ")
		grid.Rows = append(grid.Rows, cells(s.Path, cmp.Or(r.Baseline[i].Value, "-"), r.Winner.Settings[i].Value, s.Matters, passing, change))
		for _, entry := range s.Failing {
			if !slices.Contains(failing, entry.Value) {
				failing = append(failing, entry.Value)
			}
		}
		grid.Legend = "A value passes if it does over " + reports.Counted(s.Runs, "fresh seed") + " or more."
	}
	if len(failing) > 0 {
		grid.Legend += " What fails first beyond them: " + strings.Join(failing, "; ") + "."
	}
	return grid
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
	keys := mapped(r.Baseline.Names(), lastKey)
	return mapped(r.Baseline.Names(), func(path string) string {
		if key := lastKey(path); len(filtered(keys, func(other string) bool { return other == key })) == 1 && !strings.HasPrefix(path, "timeout") {
			return key
		}
		return path
	})
}

func (c Candidate) values() []string {
	values := make([]string, len(c.Settings))
	for i, setting := range c.Settings {
		values[i] = setting.Value
	}
	return values
}

func (c Candidate) text(name string) string {
	metric, value := metrics.Lookup(metrics.Name(name)), c.Metrics.Get(metrics.Name(name))
	if slices.Contains(c.LowerBounds, metrics.Name(name)) && value.Known() {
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

var frontMetrics = []string{"success_rate", "p99", "amplification"}

func (r *Result) frontTable() reports.Grid {
	grid := reports.Grid{
		Title:   "The trade-off: none of these beats another on all three figures",
		Columns: slices.Concat(figures(frontMetrics...), words("passes", strings.Join(r.shortNames(), ", "))),
	}
	for _, c := range r.Front {
		grid.Rows = append(grid.Rows, cells(append(mapped(frontMetrics, c.text), c.mark()+c.passes(), strings.Join(c.values(), ", "))...))
	}
	grid.Legend = r.legend(r.Front)
	return grid
}

func (r *Result) legend(candidates []Candidate) string {
	runs, legend := 0, ""
	for _, c := range candidates {
		if runs = max(runs, c.Runs); c.Chosen {
			legend = "* is the policy above. "
		}
	}
	legend += "Each is from " + reports.Counted(runs, "seed")
	if r.objectiveName() != r.Objective.Metric {
		legend += ", as the mean of the scenarios"
	}
	return legend + "."
}

// gridMetrics lists the objective and then the figures of the front.
func (r *Result) gridMetrics() []string {
	return append([]string{r.Objective.Metric}, filtered(frontMetrics, func(name string) bool { return name != r.Objective.Metric })...)
}

func (r *Result) gridTable() reports.Grid {
	grid := reports.Grid{
		Title: "The grid", Labels: len(r.Baseline), Legend: r.legend(r.Grid),
		Columns: slices.Concat(words(r.shortNames()...), figures(r.gridMetrics()...), words("passes")),
	}
	var misses []string
	for _, c := range r.Grid {
		verdict := c.mark() + c.passes()
		if c.Misses != "" && !slices.Contains(misses, c.Misses) {
			misses = append(misses, c.Misses)
			grid.Legend += fmt.Sprintf(" (%d) %s.", len(misses), c.Misses)
		}
		if c.Misses != "" {
			verdict += fmt.Sprintf(" (%d)", 1+slices.Index(misses, c.Misses))
		}
		grid.Rows = append(grid.Rows, cells(slices.Concat(c.values(), mapped(r.gridMetrics(), c.text), []string{verdict})...))
	}
	return grid
}

// writeCSV writes a row for each cell of a grid, or for each candidate of a search's front and heat map.
func (r *Result) writeCSV(w io.Writer) error {
	parts := []struct {
		name       string
		candidates []Candidate
	}{{"grid", r.Grid}, {"front", nil}, {"heat_map", nil}}
	if len(r.Grid) == 0 && r.HeatMap != nil {
		parts[1].candidates, parts[2].candidates = r.Front, slices.Concat(r.HeatMap.Cells...)
	}
	measured := map[string]bool{}
	for _, part := range parts {
		for _, c := range part.candidates {
			for name := range c.Metrics {
				measured[string(name)] = true
			}
		}
	}
	names := append(r.gridMetrics(), filtered(slices.Sorted(maps.Keys(measured)), func(name string) bool { return !slices.Contains(r.gridMetrics(), name) })...)
	rows := [][]string{mapped(slices.Concat(r.Baseline.Names(), names, []string{"runs", "passed", "missed_runs", "misses", "unfinished", "chosen", "part"}), reports.CSVText)}
	for _, part := range parts {
		for _, c := range part.candidates {
			rows = append(rows, slices.Concat(
				mapped(c.values(), reports.CSVText), mapped(names, func(name string) string { return reports.CSVNumber(c.Metrics.Get(metrics.Name(name))) }),
				[]string{
					strconv.Itoa(c.Runs), strconv.FormatBool(c.Misses == ""), strconv.Itoa(c.MissedRuns), reports.CSVText(c.Misses),
					strconv.FormatBool(c.Unfinished), strconv.FormatBool(c.Chosen), part.name,
				}))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
