package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/metrics"
)

func axisOf(label string, unit metrics.Unit, include ...float64) charts.Axis {
	return charts.Axis{Label: label, Include: include, Format: wording.AxisFormat(unit)}
}

func successAxis() charts.Axis { return axisOf("success_rate", metrics.Share, 0.9, 1) }

// marginCharts draws, for each stress, the success rate at every size that the search tried.
func (s *Scenario) marginCharts(identities map[string]charts.Identity) blocks.Beside {
	var drawn blocks.Beside
	for _, margin := range All {
		name := margin.Name
		chart := &charts.Scatter{
			Caption: charts.Caption{Title: string(name), Note: "Success at each size that the search tried. The large point is the margin."},
			X:       charts.Axis{Label: glossary[string(name)], Log: true, Format: func(v float64) string { return sizeText(name, metrics.Value(v)) }},
			Y:       successAxis(),
		}
		if name == SafeLoad {
			chart.X.Label, chart.Note = "calls a second", fmt.Sprintf("Success over a run with a %d s freeze. The large point is the margin.", FreezeSeconds)
		}
		for _, p := range s.Policies {
			m := p.Details[name]
			points := slicex.Map(m.Probes, func(probe Probe) charts.Point {
				return charts.Point{
					X: probe.Size, Y: float64(probe.SuccessRate), Large: metrics.Value(probe.Size) == m.Value,
					Hover: fmt.Sprintf("held in %d of %s\namplification %s", probe.RunsHeld, text.Counted(probe.Runs, "run"), metrics.Ratio.Format(probe.Amplification)),
				}
			})
			if len(points) > 0 {
				chart.Sets = append(chart.Sets, charts.PointSet{Name: p.Name, Identity: identities[p.Name], Joined: true, Points: points})
			}
		}
		if len(chart.Sets) > 0 {
			drawn = append(drawn, blocks.Chart{Chart: chart})
		}
	}
	return drawn
}

// curves draws success and load over the values of a sweep's one axis.
func (s *Scenario) curves(identities map[string]charts.Identity) blocks.Beside {
	curve := func(title string, y charts.Axis, figure func(Cell) metrics.Value) blocks.Block {
		chart := &charts.Lines{Caption: charts.Caption{Title: title + " by " + s.Axes[0].Path}, Stops: s.Axes[0].Values, Y: y}
		for _, p := range s.Policies {
			chart.Lines = append(chart.Lines, charts.Line{
				Name: p.Name, Identity: identities[p.Name],
				Values: slicex.Map(p.Cells, func(c Cell) float64 { return float64(figure(c)) }),
				Texts:  slicex.Map(p.Cells, func(c Cell) string { return y.Format(float64(figure(c))) + ", " + c.State.text() }),
			})
		}
		return blocks.Chart{Chart: chart}
	}
	return blocks.Beside{
		curve("Success", successAxis(), func(c Cell) metrics.Value { return c.SuccessRate }),
		curve("Attempts a call", axisOf("amplification", metrics.Ratio, 0, 1), func(c Cell) metrics.Value { return c.Amplification }),
	}
}

// stateMap draws a policy's state in each cell of a sweep with two axes.
func (s *Scenario) stateMap(p *Policy) blocks.Block {
	chart := &charts.StateMap{
		Caption: charts.Caption{Title: p.Name, Note: "Each cell gives the state and the success rate."},
		YLabel:  s.Axes[0].Path, Rows: s.Axes[0].Values, XLabel: s.Axes[1].Path, Columns: s.Axes[1].Values,
	}
	for row := range slices.Chunk(p.Cells, len(chart.Columns)) {
		chart.Cells = append(chart.Cells, slicex.Map(row, func(c Cell) charts.StateCell {
			return charts.StateCell{
				State: s.stateText(c), Text: c.successText(), Rank: slices.Index(states, c.State),
				Hover: cmp.Or(c.GaveWay, c.State.text()),
			}
		}))
	}
	return blocks.Chart{Chart: chart}
}
