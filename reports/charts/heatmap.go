package charts

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"

	"github.com/go-analyze/charts/chartdraw"
)

// HeatMap colours a figure over the values of two settings. The brighter a cell, the better.
type HeatMap struct {
	Caption
	// XLabel names the setting whose values are the Columns, and YLabel that of the Rows.
	XLabel, YLabel string
	Columns, Rows  []string
	// Cells has a list for each row, from the top, with a cell for each column.
	Cells [][]HeatCell
	// Value names, writes and scales the cells' values.
	Value          Axis
	HigherIsBetter bool
}

// HeatCell is one cell of a [HeatMap].
type HeatCell struct {
	Value float64 // NaN leaves the cell blank
	Mark  Verdict
	// Chosen draws a frame around the cell, as for a winner.
	Chosen bool
	// Hover is shown under the cell's row and column. It may have several lines.
	Hover string
}

// Verdict says whether a cell meets the requirements.
type Verdict string

// The verdicts.
const (
	Unjudged Verdict = ""
	Pass     Verdict = "✓"
	Fail     Verdict = "✗"
)

type heatView struct {
	*HeatMap
	Drawn       [][]heatCellView
	Worst, Best string
	Ramp        []string
	Judged      bool
}

type heatCellView struct {
	HeatCell
	Text, Colour string
	Bright       bool
}

// HTML implements [Chart].
func (h *HeatMap) HTML() (template.HTML, error) {
	if len(h.Cells) != len(h.Rows) || slices.ContainsFunc(h.Cells, func(row []HeatCell) bool { return len(row) != len(h.Columns) }) {
		return "", fmt.Errorf("heat map %q needs %d rows of %d cells", h.Title, len(h.Rows), len(h.Columns))
	}
	view := heatView{HeatMap: h}
	var values []float64
	for _, cell := range slices.Concat(h.Cells...) {
		if view.Judged = view.Judged || cell.Mark != Unjudged; known(cell.Value) {
			values = append(values, cell.Value)
		}
	}
	fitted := h.Value.fit(values, 1, 0)
	var worst, best float64
	if len(values) > 0 {
		if worst, best = slices.Min(values), slices.Max(values); !h.HigherIsBetter {
			worst, best = best, worst
		}
		view.Worst, view.Best = h.Value.text(worst), h.Value.text(best)
		for shade := range 10 {
			view.Ramp = append(view.Ramp, viridis(float64(shade)/9))
		}
	}
	for y, row := range h.Cells {
		view.Drawn = append(view.Drawn, make([]heatCellView, len(row)))
		for x, cell := range row {
			cell.Hover = h.YLabel + " " + h.Rows[y] + ", " + h.XLabel + " " + h.Columns[x] + "\n" + cell.Hover
			drawn := heatCellView{HeatCell: cell, Text: "-"}
			if known(cell.Value) {
				merit := 1 - float64(fitted.at(cell.Value)-fitted.at(best))/float64(cmp.Or(fitted.at(worst)-fitted.at(best), 1))
				drawn.Text, drawn.Colour, drawn.Bright = h.Value.text(cell.Value), viridis(merit), merit > 0.45
			}
			view.Drawn[y][x] = drawn
		}
	}
	return render("heatmap", view)
}

func viridis(share float64) string {
	colour := chartdraw.Viridis(share, 0, 1)
	return fmt.Sprintf("#%02x%02x%02x", colour.R, colour.G, colour.B)
}
