package replay

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover/drover/internal/conf"
)

// maxTitleRows is how far down the header is looked for.
const maxTitleRows = 50

// column is one that the config names.
type column struct {
	source, key, header string
	index               int
	unit                string // the one that its header states, or ""
}

type cell struct {
	*column
	line int
	text string
}

func (c cell) errorf(format string, args ...any) error {
	place := fmt.Sprintf("column %d (%.60s)", c.index+1, c.header)
	return &conf.Error{Source: c.source, Line: c.line, Path: place, Value: c.text, Message: fmt.Sprintf(format, args...)}
}

// noData is how exports write a missing value.
var noData = []string{"", "-", "–", "—", "null", "nan", "n/a", "na", "#n/a", "none", "undefined", "no data"}

func (c cell) isEmpty() bool { return slices.Contains(noData, strings.ToLower(c.text)) }

// record is the named cells of one row.
type record struct {
	time    cell
	figures []cell // in the order of Columns
	at      time.Duration
}

var (
	separatorLine = regexp.MustCompile(`(?i)^"?sep=(.)`)
	lineEnds      = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// readTable finds the header, and returns the rows under it that are not blank.
func readTable(source string, data []byte, named conf.Named[string]) ([]*record, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, &conf.Error{Source: source, Message: "is not text; save it as CSV in UTF-8"}
	}
	rows, header := findHeader(lineEnds.Replace(string(decoded)), named)
	columns, err := header.columns(source, named)
	if err != nil {
		return nil, err
	}
	var records []*record
	for {
		fields, line, err := nextRow(rows)
		problem := &conf.Error{Source: source, Line: line}
		switch {
		case errors.Is(err, io.EOF) && len(records) >= 2:
			return records, nil
		case errors.Is(err, io.EOF):
			problem.Line, problem.Message = header.line, "has fewer than two rows under this header; export a longer span"
		case err != nil:
			problem.Message = `has a stray quote; put the whole cell in quotes, and write "" for one inside it`
		case len(fields) > len(header.names):
			problem.Message = fmt.Sprintf("has %d cells, and the header %d; put quotes around any that hold %q", len(fields), len(header.names), rows.Comma)
		case len(records) == MaxRows:
			problem.Message = fmt.Sprintf("is past the limit of %d rows; export a shorter span, or a longer step", MaxRows)
		default:
			records = append(records, newRecord(columns, fields, line))
			continue
		}
		return nil, problem
	}
}

func newRecord(columns []*column, fields []string, line int) *record {
	cells := make([]cell, len(columns))
	for i, column := range columns {
		cells[i] = cell{column: column, line: line}
		if column.index < len(fields) {
			cells[i].text = fields[column.index]
		}
	}
	return &record{time: cells[0], figures: cells[1:]}
}

// nextRow returns the next row that is not blank, with plain spaces, and without the empty cells at its end.
func nextRow(rows *csv.Reader) (fields []string, line int, err error) {
	for len(fields) == 0 {
		fields, err = rows.Read()
		if err != nil {
			if broken, ok := errors.AsType[*csv.ParseError](err); ok {
				line = broken.StartLine
			}
			return nil, line, err
		}
		line, _ = rows.FieldPos(0)
		filled := 0
		for i, field := range fields {
			fields[i] = strings.Join(strings.Fields(field), " ")
			if fields[i] != "" {
				filled = i + 1
			}
		}
		fields = fields[:filled]
	}
	return fields, line, nil
}

type header struct {
	names []string
	line  int
	found int // how many of the named columns it has
}

// findHeader returns the first row that has all the named columns under some
// separator, and a reader of the rest. Failing that it returns the likeliest row.
func findHeader(text string, named conf.Named[string]) (rows *csv.Reader, best header) {
	separators := []rune{',', ';', '\t'}
	if stated := separatorLine.FindStringSubmatch(text); stated != nil {
		separators = []rune(stated[1])
	}
	for _, separator := range separators {
		rows = csv.NewReader(strings.NewReader(text))
		rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace, rows.ReuseRecord = separator, -1, separator != '\t', true
		for range maxTitleRows + 1 {
			var row header
			// A title may well hold a stray quote, and is then no row at all.
			row.names, row.line, _ = nextRow(rows)
			for _, column := range named {
				if row.index(column.Value, 0) >= 0 {
					row.found++
				}
			}
			if row.found > best.found || row.found == best.found && len(row.names) > len(best.names) {
				best, best.names = row, slices.Clone(row.names)
			}
			if best.found == len(named) {
				return rows, best
			}
		}
	}
	return nil, best
}

func (h header) index(name string, from int) int {
	name = strings.Join(strings.Fields(name), " ")
	if i := slices.IndexFunc(h.names[from:], func(other string) bool { return strings.EqualFold(other, name) }); i >= 0 {
		return from + i
	}
	return -1
}

func (h header) columns(source string, named conf.Named[string]) ([]*column, error) {
	const mostListed = 30
	var columns []*column
	for _, wanted := range named {
		problem := &conf.Error{Source: source, Line: h.line, Path: "replay.columns." + wanted.Name, Value: wanted.Value}
		switch i := h.index(wanted.Value, 0); {
		case len(h.names) == 0 || strings.Contains(strings.Join(h.names, ""), "\x00"):
			return nil, &conf.Error{Source: source, Message: "holds no table; save it as CSV in UTF-8, with a row of headers"}
		case i < 0:
			problem.Message = fmt.Sprintf("no such column; %.600s", conf.Suggest(wanted.Value, h.names[:min(len(h.names), mostListed)]))
		case h.index(wanted.Value, i+1) >= 0:
			problem.Message = fmt.Sprintf("columns %d and %d both have this header; rename one", i+1, h.index(wanted.Value, i+1)+1)
		default:
			columns = append(columns, &column{source: source, key: wanted.Name, header: h.names[i], index: i, unit: headerUnit(h.names[i])})
			continue
		}
		return nil, problem
	}
	return columns, nil
}
