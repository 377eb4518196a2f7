package tuning

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
)

func (r *Result) writeHTML(w io.Writer) error {
	page := &reports.HTMLPage{Title: "drover: tuning " + r.Policy, Status: r.Conclusion(), Tone: reports.BadNews, Version: r.Version}
	if r.Passed {
		page.Tone = reports.GoodNews
	} else if r.Partial {
		page.Tone = reports.Caution
	}
	r.writeAnswer(page)
	page.List("", r.remarks())
	page.Table(r.sensitivityTable(), "")
	if r.HeatMap != nil {
		page.Chart(r.heatChart())
	}
	if len(r.Front) > 0 {
		page.Beside(func() {
			page.Chart(r.frontChart(1, "Success against tail latency", "Up and to the left is better."))
			page.Chart(r.frontChart(2, "Success against load", "The grey points are from the search's own seeds, often only one."))
		})
	}
	page.Table(r.frontTable(), "")
	page.Table(r.gridTable(), "")
	page.Code("The command that repeats it", r.Command)
	return page.Write(w)
}

func axisOf(name string) charts.Axis {
	unit := metrics.Lookup(metrics.Name(name)).Unit
	return charts.Axis{Label: name, Log: unit == metrics.Seconds, Format: func(v float64) string { return unit.Format(metrics.Value(v)) }}
}

// frontChart draws the success rate against another figure of a tradeOff.
func (r *Result) frontChart(figure int, title, note string) *charts.Scatter {
	at := func(figures tradeOff) charts.Point { return charts.Point{X: figures[figure], Y: 1 - figures[0]} }
	front := func(passing bool) []charts.Point {
		return mapped(filtered(r.Front, func(c Candidate) bool { return (c.Misses == "") == passing }), func(c Candidate) charts.Point {
			point := at(c.tradeOff())
			point.Hover = r.hover(c)
			return point
		})
	}
	proven := func(label string, side func(Figure) Estimate) []charts.Point {
		simulated := filtered(r.Comparisons, func(c Comparison) bool { return c.Engine == reports.Sim })
		mean := Candidate{Metrics: metrics.Values{}}
		for _, comparison := range simulated {
			for _, f := range comparison.Figures {
				mean.Metrics[metrics.Name(f.Metric)] += side(f).Value / metrics.Value(len(simulated))
				if side(f).LowerBound {
					mean.LowerBounds = append(mean.LowerBounds, metrics.Name(f.Metric))
				}
			}
		}
		point := at(mean.tradeOff())
		point.Label = label
		return []charts.Point{point}
	}
	return &charts.Scatter{
		Caption: charts.Caption{Title: title, Note: note}, X: axisOf(frontMetrics[figure]), Y: axisOf("success_rate"),
		Sets: []charts.PointSet{
			{Name: "tried", Points: mapped(r.tried, at)},
			{Name: "front, fails", Identity: 1, Hollow: true, Points: front(false)},
			{Name: "front, passes", Identity: 1, Points: front(true)},
			{Name: "baseline", Identity: 2, Points: proven("baseline", func(f Figure) Estimate { return f.Baseline })},
			{Name: "tuned", Identity: 3, Points: proven("tuned", func(f Figure) Estimate { return f.Tuned })},
		},
	}
}

func (r *Result) hover(c Candidate) string {
	var lines []string
	for _, setting := range c.Settings {
		lines = append(lines, setting.Name+": "+setting.Value)
	}
	lines = append(lines, strings.Join(mapped(r.gridMetrics(), func(name string) string { return name + " " + c.text(name) }), ", "))
	if c.Misses != "" {
		lines = append(lines, "misses "+c.Misses)
	}
	return strings.Join(lines, "\n")
}

func (r *Result) heatChart() *charts.HeatMap {
	h := r.HeatMap
	chart := &charts.HeatMap{XLabel: h.Column, YLabel: h.Row, Value: axisOf(r.Objective.Metric), HigherIsBetter: r.Objective.Maximize}
	chart.Title = strings.TrimSuffix(r.Objective.Metric+" by "+h.Column+" and "+h.Row, " and ")
	chart.Note = "Any other setting is as tuned. A cell passes if its runs do on average. " +
		strings.Replace(r.legend(slices.Concat(h.Cells...)), "*", "The framed cell", 1)
	chart.Columns = mapped(h.Cells[0], func(c Candidate) string { return *c.Settings.Find(h.Column) })
	for _, row := range slices.Backward(h.Cells) {
		label := ""
		if h.Row != "" {
			label = *row[0].Settings.Find(h.Row)
		}
		chart.Rows = append(chart.Rows, label)
		chart.Cells = append(chart.Cells, mapped(row, func(c Candidate) charts.HeatCell {
			cell := charts.HeatCell{Value: float64(c.Metrics.Get(metrics.Name(r.Objective.Metric))), Mark: charts.Pass, Chosen: c.Chosen, Hover: r.hover(c)}
			if slices.Contains(c.LowerBounds, metrics.Name(r.Objective.Metric)) {
				cell.Value = math.NaN() // a lower bound must not be shaded as a good figure
			}
			if c.Misses != "" {
				cell.Mark = charts.Fail
			}
			return cell
		}))
	}
	return chart
}
