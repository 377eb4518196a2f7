package reports

import (
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// Widths, in columns.
const (
	gutter       = 2
	widestName   = 32 // a longer one wraps
	widestFigure = 64
	narrowWords  = 18 // words wrap down to this before a grid is split
)

// strip is one column of a grid. It would like to be width wide, and can do with least.
type strip struct {
	Column
	cells        []Cell
	width, least int
}

// drawGrid fits a grid into the terminal's width without losing a letter: words wrap, and
// columns that still do not fit go into further tables, each with the labels again.
func drawGrid(grid Grid) ([]string, error) {
	strips := make([]strip, len(grid.Columns))
	for i := range strips {
		strips[i] = newStrip(grid, i)
	}
	var lines []string
	labels, rest := strips[:grid.Labels], strips[grid.Labels:]
	for {
		part := slices.Clone(labels)
		for len(rest) > 0 && (len(part) == len(labels) || total(append(part, rest[0]), leastOf) <= terminalWidth) {
			part, rest = append(part, rest[0]), rest[1:]
		}
		squeeze(part)
		table, err := drawStrips(part)
		lines = append(lines, strings.Split(strings.TrimSuffix(table, "\n"), "\n")...)
		if err != nil || len(rest) == 0 {
			return lines, err
		}
		lines = append(lines, "")
	}
}

func newStrip(grid Grid, column int) strip {
	s := strip{Column: grid.Columns[column], least: 1}
	s.Name = harmless(s.Name)
	s.width = widthOf(s.Name)
	for i, row := range grid.Rows {
		cell := Cell{Text: harmless(joinSome(" ", string(row[column].Mark), row[column].Text)), Note: harmless(row[column].Note)}
		// A label is written once for all the rows under it.
		if i > 0 && column < grid.Labels-1 && slices.Equal(row[:column+1], grid.Rows[i-1][:column+1]) {
			cell = Cell{}
		}
		s.cells, s.width = append(s.cells, cell), max(s.width, widthOf(cell.Text), widthOf(cell.Note))
		if !s.Words {
			s.least = max(s.least, min(widthOf(cell.Text), widestFigure))
		}
	}
	if s.width = min(s.width, terminalWidth); column < grid.Labels || !s.Words {
		s.width = min(s.width, widestName)
	}
	s.least = max(s.least, min(s.width, narrowWords))
	s.width = max(s.width, s.least)
	return s
}

func leastOf(s strip) int { return s.least }

func total(strips []strip, width func(strip) int) int {
	sum := -gutter
	for _, s := range strips {
		sum += width(s) + gutter
	}
	return sum
}

// squeeze narrows the widest strip that can give, until all fit.
func squeeze(strips []strip) {
	for total(strips, func(s strip) int { return s.width }) > terminalWidth {
		overfull := total(strips, leastOf) > terminalWidth
		var widest *strip
		for i := range strips {
			if s := &strips[i]; (overfull || s.width > s.least) && (widest == nil || s.width >= widest.width) {
				widest = s
			}
		}
		widest.width--
	}
}

func drawStrips(strips []strip) (string, error) {
	// tablewriter reads the locale, which would make a report's bytes depend on it.
	twwidth.SetEastAsian(false)
	fit := func(s strip, text string) string { return strings.Join(wrap(text, s.width), "\n") }
	alignments := mapped(strips, func(s strip) tw.Align {
		if s.Words {
			return tw.AlignLeft
		}
		return tw.AlignRight
	})
	var text strings.Builder
	table := tablewriter.NewTable(&text,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders: tw.BorderNone,
			Symbols: tw.NewSymbolCustom("plain").WithRow("─").WithColumn("  ").WithCenter("  "),
		})),
		tablewriter.WithPadding(tw.PaddingNone), tablewriter.WithAlignment(alignments),
		tablewriter.WithTrimSpace(tw.Off), tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone),
	)
	table.Header(mapped(strips, func(s strip) string { return fit(s, s.Name) }))
	for row := range strips[0].cells {
		cells := mapped(strips, func(s strip) string { return joinSome("\n", fit(s, s.cells[row].Text), fit(s, s.cells[row].Note)) })
		if err := table.Append(cells); err != nil {
			return "", err
		}
	}
	err := table.Render()
	return text.String(), err
}
