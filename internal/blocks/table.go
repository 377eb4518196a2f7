package blocks

import (
	"math"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
)

// Table is rows of cells, with a cell for each column. One with no rows shows nothing.
type Table struct {
	Title   string
	Tag     string // a word or two beside the title, such as the engine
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
	// Marked shows the document's Identities: beside each cell of words, or beside the head of figures.
	Marked bool
	Alert  bool // any text in it is bad news
}

// Cell is one figure or name.
type Cell struct {
	Text   string
	Note   string // goes under or after the text, as an interval does
	Mark   Mark
	Bad    bool   // the text tells of a failure, so a format with colours may use one
	Anchor string // of the section that the text links to
}

// Mark is how a figure ranks in its column.
type Mark string

// The marks.
const (
	Unmarked Mark = ""
	Best     Mark = "*"
	Tied     Mark = "="
	Unsure   Mark = "?"
)

// Blank stands for a figure that has no data or does not apply.
const Blank = "-"

// Words returns columns of words.
func Words(names ...string) []Column {
	return slicex.Map(names, func(name string) Column { return Column{Name: name, Words: true} })
}

// Figures returns columns of figures.
func Figures(names ...string) []Column {
	return slicex.Map(names, func(name string) Column { return Column{Name: name} })
}

// Cells returns cells of plain text.
func Cells(texts ...string) []Cell {
	return slicex.Map(texts, func(s string) Cell { return Cell{Text: s} })
}

// Add appends a row, which may be given in parts.
func (t *Table) Add(parts ...[]Cell) { t.Rows = append(t.Rows, slices.Concat(parts...)) }

func (t Table) taggedTitle() string { return text.Join(" · ", t.Title, t.Tag) }

func (c Cell) markedText() string { return text.Join(" ", string(c.Mark), c.Text) }

// repeats reports whether a cell is a label that the row above already gives.
func (t Table) repeats(row, column int) bool {
	return row > 0 && column < t.Labels-1 && slices.Equal(t.Rows[row][:column+1], t.Rows[row-1][:column+1])
}

// Sparkline draws a bar for each share from 0 to 1, and a space for each that is exactly 0.
func Sparkline(shares []float64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	return string(slicex.Map(shares, func(share float64) rune {
		if share == 0 {
			return ' '
		}
		return bars[int(math.Round(share*float64(len(bars)-1)))]
	}))
}

// SparklineRoom is how many bars fit in a row beside a name, a figure and words of the given widths.
func SparklineRoom(name, figure, words int) int {
	return terminalWidth - 3*gutter - min(name, widestName) - figure - min(words, narrowWords)
}
