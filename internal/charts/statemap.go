package charts

import (
	"io"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// StateMap names a state in each cell over the values of two settings.
type StateMap struct {
	Caption
	// XLabel names the setting whose values are the Columns, and YLabel that of the Rows.
	XLabel, YLabel string
	Columns, Rows  []string
	// Cells has a list for each row, from the top, with a cell for each column.
	Cells [][]StateCell
}

// StateCell is one cell of a [StateMap].
type StateCell struct {
	// State and Text are written one above the other, so that the colour is never the only sign.
	State, Text string
	// Rank chooses the colour, from 0 for the best to 4 for the worst. Any other leaves the cell blank.
	Rank  int
	Hover string
}

// Render implements [Chart].
func (m *StateMap) Render(w io.Writer) error {
	table, err := cellTable(m.Title, cellAxes{m.XLabel, m.YLabel, m.Columns, m.Rows}, m.Cells, func(cell StateCell, place string) g.Node {
		return h.Td(h.Class("state rank"+strconv.Itoa(cell.Rank)), hover(place+"\n"+cell.Hover), textNode(cell.State), h.Br(), textNode(cell.Text))
	})
	if err != nil {
		return err
	}
	return m.figure("heatmap", nil, table).Render(w)
}
