package report

import (
	"math"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/metrics"
)

// charts draws the heat map and the front.
func (r *Result) charts() (drawn blocks.Group) {
	if r.HeatMap != nil {
		drawn = append(drawn, blocks.Chart{Chart: r.heatChart()})
	}
	if len(r.Front) > 0 {
		drawn = append(drawn, blocks.Beside{
			blocks.Chart{Chart: r.frontChart(TailLatency, "Success against tail latency", "Up and to the left is better.")},
			blocks.Chart{Chart: r.frontChart(Amplification, "Success against load", "Grey points are rough: the search ran many of them on only one seed.")},
		})
	}
	return drawn
}

func axisOf(name metrics.Name) charts.Axis {
	unit := metrics.Lookup(name).Unit
	return charts.Axis{Label: string(name), Log: unit == metrics.Seconds, Format: wording.AxisFormat(unit)}
}

// frontChart draws the success rate against another figure of a [TradeOff].
func (r *Result) frontChart(figure int, title, note string) *charts.Scatter {
	at := func(figures TradeOff) charts.Point {
		return charts.Point{X: figures[figure], Y: 1 - figures[FailureRate]}
	}
	front := func(passing bool) []charts.Point {
		return slicex.Map(slicex.Filter(r.Front, func(c Candidate) bool { return (c.Misses == "") == passing }), func(c Candidate) charts.Point {
			point := at(c.TradeOff())
			point.Hover = r.hover(c)
			return point
		})
	}
	proven := func(label string, side func(Figure) Estimate) []charts.Point {
		simulated := r.simulated()
		mean := Candidate{Metrics: metrics.Values{}}
		for _, comparison := range simulated {
			for _, f := range comparison.Figures {
				mean.Metrics[f.Metric] += side(f).Value / metrics.Value(len(simulated))
				if side(f).LowerBound {
					mean.LowerBounds = append(mean.LowerBounds, f.Metric)
				}
			}
		}
		point := at(mean.TradeOff())
		point.Label = label
		return []charts.Point{point}
	}
	return &charts.Scatter{
		Caption: charts.Caption{Title: title, Note: note}, X: axisOf(frontMetrics[figure]), Y: axisOf(metrics.SuccessRate),
		Sets: []charts.PointSet{
			{Name: "tried", Points: slicex.Map(r.Tried, at)},
			{Name: "a trade-off that fails", Identity: 1, Hollow: true, Points: front(false)},
			{Name: "a trade-off that passes", Identity: 1, Points: front(true)},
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
	lines = append(lines, strings.Join(slicex.Map(r.gridMetrics(), func(name metrics.Name) string { return string(name) + " " + c.text(name) }), ", "))
	if c.Misses != "" {
		lines = append(lines, "misses "+c.Misses)
	} else if c.Lost != "" {
		lines = append(lines, c.Lost)
	}
	return strings.Join(lines, "\n")
}

func (r *Result) heatChart() *charts.HeatMap {
	h := r.HeatMap
	chart := &charts.HeatMap{XLabel: h.Column, YLabel: h.Row, Value: axisOf(r.Objective.Metric), HigherIsBetter: r.Objective.Maximize}
	chart.Title = string(r.Objective.Metric) + " by " + h.Column
	if h.Row != "" {
		chart.Title += " and " + h.Row
	}
	chart.Note = "The other settings keep their tuned values. A cell passes if it meets the requirements on average. " +
		"Point at a cell that seems better than the choice to see why it lost. " +
		r.legend(slices.Concat(h.Cells...), "The framed cell")
	chart.Columns = slicex.Map(h.Cells[0], func(c Candidate) string { return *c.Settings.Find(h.Column) })
	for _, row := range slices.Backward(h.Cells) {
		label := ""
		if h.Row != "" {
			label = *row[0].Settings.Find(h.Row)
		}
		chart.Rows = append(chart.Rows, label)
		chart.Cells = append(chart.Cells, slicex.Map(row, func(c Candidate) charts.HeatCell {
			cell := charts.HeatCell{Value: float64(c.Metrics.Get(r.Objective.Metric)), Mark: charts.Pass, Chosen: c.Chosen, Hover: r.hover(c)}
			if slices.Contains(c.LowerBounds, r.Objective.Metric) {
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
