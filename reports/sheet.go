package reports

import (
	"io"
	"strings"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/reports/metrics"
)

// Sheet is a report that another package fills from top to bottom: an [HTMLPage], or one from [NewTextSheet].
// Every argument is plain text, and an empty block adds nothing.
type Sheet interface {
	Heading(title, subtitle string)
	Answer(tag, text string)
	Warning(text string)
	Paragraph(text string)
	List(title string, items []string)
	Table(grid Grid, tag string)
	// Code keeps its lines as they are.
	Code(title, text string)
	Write(w io.Writer) error
}

// NewTextSheet returns a sheet in [Markdown], or for the terminal if the format is any other.
func NewTextSheet(format Format) Sheet {
	if format == Markdown {
		m := &markdown{}
		return textSheet{m, m.writeTo, func(lines []string) { m.code("yaml", strings.Join(lines, "\n")) }}
	}
	t := &terminal{}
	return textSheet{t, t.writeTo, func(lines []string) {
		for _, line := range lines {
			t.line("  " + line)
		}
	}}
}

type textSheet struct {
	page
	write func(io.Writer) error
	code  func(lines []string)
}

func (s textSheet) Heading(title, subtitle string)    { s.heading(title, subtitle) }
func (s textSheet) Answer(_, text string)             { s.lead(text) }
func (s textSheet) Warning(text string)               { s.lead(text) }
func (s textSheet) Paragraph(text string)             { s.paragraph(text) }
func (s textSheet) List(title string, items []string) { s.list(title, items) }
func (s textSheet) Write(w io.Writer) error           { return s.write(w) }

func (s textSheet) Table(grid Grid, tag string) {
	grid.Title = joinSome(" · ", grid.Title, tag)
	s.grid(grid)
}

func (s textSheet) Code(title, text string) {
	s.paragraph(title)
	s.code(mapped(strings.Split(strings.TrimRight(text, "\n"), "\n"), harmless))
}

// IntervalText writes the interval around a value as a margin, such as ±2ms. It is "" for none at all.
// If a margin would reach below 0 or above 100%, it writes both ends.
func IntervalText(value metrics.Value, interval metrics.Interval, unit metrics.Unit) string {
	half := max(value-interval.Low, interval.High-value)
	switch {
	case !(half > 1e-9):
		return ""
	case twoDigits(half) > value || (unit == metrics.Share || unit == metrics.Verdict) && value+twoDigits(half) > 1:
		return "(" + unit.Format(interval.Low) + "–" + unit.Format(interval.High) + ")"
	}
	return marginText(half, unit)
}

// CSVNumber writes a figure in a CSV file, in the same units as in JSON.
func CSVNumber(value metrics.Value) string { return csvNumber(value) }

// CSVText writes a name in a CSV file, so that a spreadsheet does not run it as a formula.
func CSVText(text string) string { return escape.Formula(text) }

// Counted writes "1 run" or "2 runs".
func Counted(n int, noun string) string { return counted(n, noun) }
