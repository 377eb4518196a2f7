package blocks

import (
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
)

// Widths, in columns.
const (
	gutter       = 2
	widestName   = 32 // a longer one wraps
	widestFigure = 64
	narrowWords  = 18 // words wrap down to this before a table is split
)

// sizedColumn is one column of a table. It would like to be width wide, and can do with least.
type sizedColumn struct {
	Column
	cells        []Cell
	width, least int
}

// drawTable fits a table into the terminal's width without losing a letter: words wrap, and
// columns that still do not fit go into further tables, each with the labels again.
func drawTable(table Table) ([]string, error) {
	columns := make([]sizedColumn, len(table.Columns))
	for i := range columns {
		columns[i] = sizeColumn(table, i)
	}
	var lines []string
	labels, rest := columns[:table.Labels], columns[table.Labels:]
	for {
		part := slices.Clone(labels)
		for len(rest) > 0 && (len(part) == len(labels) || total(append(part, rest[0]), leastOf) <= terminalWidth) {
			part, rest = append(part, rest[0]), rest[1:]
		}
		shrink(part)
		drawn, err := drawColumns(part)
		lines = append(lines, strings.Split(strings.TrimSuffix(drawn, "\n"), "\n")...)
		if err != nil || len(rest) == 0 {
			return lines, err
		}
		lines = append(lines, "")
	}
}

func sizeColumn(table Table, column int) sizedColumn {
	s := sizedColumn{Column: table.Columns[column], least: 1}
	s.Name = escape.Controls(s.Name)
	s.width = text.Width(s.Name)
	for i, row := range table.Rows {
		cell := Cell{Text: escape.Controls(row[column].markedText()), Note: escape.Controls(row[column].Note)}
		// A label is written once for all the rows under it.
		if table.repeats(i, column) {
			cell = Cell{}
		}
		s.cells, s.width = append(s.cells, cell), max(s.width, text.Width(cell.Text), text.Width(cell.Note))
		if !s.Words {
			s.least = max(s.least, min(text.Width(cell.Text), widestFigure))
		}
	}
	s.width = min(s.width, terminalWidth)
	if column < table.Labels || !s.Words {
		s.width = min(s.width, widestName)
	}
	s.least = max(s.least, min(s.width, narrowWords))
	s.width = max(s.width, s.least)
	return s
}

func leastOf(s sizedColumn) int { return s.least }

func total(columns []sizedColumn, width func(sizedColumn) int) int {
	sum := -gutter
	for _, s := range columns {
		sum += width(s) + gutter
	}
	return sum
}

// shrink narrows the widest column that can give, until all fit.
func shrink(columns []sizedColumn) {
	for total(columns, func(s sizedColumn) int { return s.width }) > terminalWidth {
		overfull := total(columns, leastOf) > terminalWidth
		var widest *sizedColumn
		for i := range columns {
			if s := &columns[i]; (overfull || s.width > s.least) && (widest == nil || s.width >= widest.width) {
				widest = s
			}
		}
		widest.width--
	}
}

func drawColumns(columns []sizedColumn) (string, error) {
	// tablewriter reads the locale, which would make a report's bytes depend on it.
	twwidth.SetEastAsian(false)
	fit := func(s sizedColumn, words string) string { return strings.Join(text.Wrap(words, s.width), "\n") }
	alignments := slicex.Map(columns, func(s sizedColumn) tw.Align {
		if s.Words {
			return tw.AlignLeft
		}
		return tw.AlignRight
	})
	var drawn strings.Builder
	table := tablewriter.NewTable(&drawn,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders: tw.BorderNone,
			Symbols: tw.NewSymbolCustom("plain").WithRow("─").WithColumn("  ").WithCenter("  "),
		})),
		tablewriter.WithPadding(tw.PaddingNone), tablewriter.WithAlignment(alignments),
		tablewriter.WithTrimSpace(tw.Off), tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone),
	)
	table.Header(slicex.Map(columns, func(s sizedColumn) string { return fit(s, s.Name) }))
	for row := range columns[0].cells {
		cells := slicex.Map(columns, func(s sizedColumn) string {
			return text.Join("\n", fit(s, s.cells[row].Text), fit(s, s.cells[row].Note))
		})
		if err := table.Append(cells); err != nil {
			return "", err
		}
	}
	err := table.Render()
	return drawn.String(), err
}
