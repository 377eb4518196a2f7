package charts

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	c "maragu.dev/gomponents/components"
	h "maragu.dev/gomponents/html"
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

// Render implements [Chart].
func (m *HeatMap) Render(w io.Writer) error {
	legend, merit := m.shades()
	if slices.ContainsFunc(slices.Concat(m.Cells...), func(cell HeatCell) bool { return cell.Mark != Unjudged }) {
		legend = append(legend, h.Li(textNode(string(Pass)+" passes")), h.Li(textNode(string(Fail)+" fails")))
	}
	table, err := cellTable(m.Title, cellAxes{m.XLabel, m.YLabel, m.Columns, m.Rows}, m.Cells, func(cell HeatCell, place string) g.Node {
		cell.Hover = place + "\n" + cell.Hover
		return m.draw(cell, merit)
	})
	if err != nil {
		return err
	}
	return m.figure("heatmap", legend, table).Render(w)
}

// cellAxes names the two settings of a map, and their values.
type cellAxes struct {
	xLabel, yLabel string
	columns, rows  []string
}

// cellTable lays out the cells of a map. draw is also given a cell's place in words.
func cellTable[Cell any](title string, axes cellAxes, cells [][]Cell, draw func(cell Cell, place string) g.Node) (g.Node, error) {
	if len(cells) != len(axes.rows) || slices.ContainsFunc(cells, func(row []Cell) bool { return len(row) != len(axes.columns) }) {
		return nil, fmt.Errorf("the map %q needs %d rows of %d cells", title, len(axes.rows), len(axes.columns))
	}
	var rows g.Group
	for y, name := range axes.rows {
		row := g.Group{h.Th(h.Scope("row"), textNode(name))}
		for x, cell := range cells[y] {
			row = append(row, draw(cell, axes.yLabel+" "+name+", "+axes.xLabel+" "+axes.columns[x]))
		}
		rows = append(rows, h.Tr(row))
	}
	columns := g.Map(axes.columns, func(name string) g.Node { return h.Th(h.Scope("col"), textNode(name)) })
	return h.Div(h.Class("cells"), h.Role("group"), focusable(title), h.Table(
		h.THead(
			h.Tr(h.Td(), h.Th(h.Class("axis"), h.ColSpan(strconv.Itoa(len(columns))), textNode(axes.xLabel+" →"))),
			h.Tr(h.Th(h.Class("axis"), textNode(axes.yLabel+" ↓")), columns)),
		h.TBody(rows),
	)), nil
}

// shades gives the legend of the colours, and a value's merit from 0 for the worst to 1 for the best.
func (m *HeatMap) shades() (legend g.Group, merit func(float64) float64) {
	var values []float64
	for _, cell := range slices.Concat(m.Cells...) {
		if known(cell.Value) {
			values = append(values, cell.Value)
		}
	}
	if len(values) == 0 {
		return nil, nil
	}
	fitted, worst, best := m.Value.fit(values, 1, 0), slices.Min(values), slices.Max(values)
	if !m.HigherIsBetter {
		worst, best = best, worst
	}
	const swatches = 10
	var ramp g.Group
	for i := range swatches {
		ramp = append(ramp, h.I(h.Style("background:"+viridis(float64(i)/(swatches-1)))))
	}
	legend = g.Group{h.Li(textNode(m.Value.Label+": worst "+m.Value.text(worst)), h.Span(h.Class("ramp"), ramp), textNode("best "+m.Value.text(best))), fitted.note()}
	return legend, func(value float64) float64 {
		return 1 - float64(fitted.at(value)-fitted.at(best))/float64(cmp.Or(fitted.at(worst)-fitted.at(best), 1))
	}
}

func (m *HeatMap) draw(cell HeatCell, merit func(float64) float64) g.Node {
	classes, text := c.Classes{"blank": true, "chosen": cell.Chosen, "fails": cell.Mark == Fail}, "-"
	var colour g.Node
	if known(cell.Value) {
		classes["blank"], classes["bright"] = false, merit(cell.Value) > 0.45
		text, colour = m.Value.text(cell.Value), h.Style("background-color:"+viridis(merit(cell.Value)))
	}
	return h.Td(classes, colour, hover(cell.Hover), textNode(strings.TrimSpace(string(cell.Mark)+" "+text)))
}

// viridisStops are evenly spaced colours of the viridis colour map, which also reads in grey.
var viridisStops = []int{
	0x440154, 0x48196c, 0x462f7d, 0x414387, 0x38568c, 0x30688e, 0x29788e, 0x23888e,
	0x1e988b, 0x22a884, 0x35b779, 0x53c668, 0x7ad251, 0xa5db35, 0xd3e21b, 0xfee724,
}

// viridis blends the two stops around a share from 0 to 1.
func viridis(share float64) string {
	at := share * float64(len(viridisStops)-1)
	below := min(int(at), len(viridisStops)-2)
	channel := func(shift int) int {
		from, to := viridisStops[below]>>shift&0xff, viridisStops[below+1]>>shift&0xff
		return from + int(math.Round((at-float64(below))*float64(to-from)))
	}
	return fmt.Sprintf("#%02x%02x%02x", channel(16), channel(8), channel(0))
}
