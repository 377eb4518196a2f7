package replay

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover/drover/internal/conf"
)

// column is one that the config names.
type column struct {
	source, key, header string
	index               int
	unit                string // the one that its header states, or ""
	cellUnit            string // the first that its cells state, or ""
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

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// table is the rows under a header. It can be read many times, so that a long file need not be held as cells.
type table struct {
	source, text string
	header       header
	columns      []*column // the time, and then the others that are named
	filters      []*column
	where        conf.Named[string]
	err          error // what ended the last reading early
}

// openTable finds the header.
func openTable(source string, data []byte, config *Config) (*table, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, &conf.Error{Source: source, Message: "is not text; save it as CSV in UTF-8"}
	}
	c := &config.Columns
	named, filters := slices.Concat(keyed("time", c.Time), c.figures(), c.sizes()), keyed("where", config.Where.Names()...)
	if c.Series != "" {
		named = slices.Concat(named[:1], keyed("series", c.Series), keyed("value", c.Value))
	}
	t := &table{source: source, text: lineEnds.Replace(string(decoded)), where: config.Where}
	t.header = findHeader(t.text, slices.Concat(named, filters))
	if t.columns, err = t.header.columns(source, named, "column"); err != nil {
		return nil, err
	}
	t.filters, err = t.header.columns(source, filters, "column")
	return t, err
}

// records yields the rows that are not blank and that the filters keep. Each is valid only until the next.
func (t *table) records() iter.Seq[*record] {
	return func(yield func(*record) bool) {
		rows, row := newCSV(t.text[t.header.end:], t.header.separator), &record{figures: make([]cell, len(t.columns)-1)}
		above := strings.Count(t.text[:t.header.end], "\n")
		for {
			fields, line, err := nextRow(rows)
			line += above
			switch {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				t.err = &conf.Error{Source: t.source, Line: line, Message: `has a stray quote; put the whole cell in quotes, and write "" for one inside it`}
				return
			case len(fields) > len(t.header.names):
				message := fmt.Sprintf("has %d cells, and the header %d; put quotes around any that hold %q", len(fields), len(t.header.names), rows.Comma)
				t.err = &conf.Error{Source: t.source, Line: line, Message: message}
				return
			case !t.keeps(fields):
				continue
			}
			row.time = t.columns[0].cellIn(fields, line)
			for i, column := range t.columns[1:] {
				row.figures[i] = column.cellIn(fields, line)
			}
			if !yield(row) {
				return
			}
		}
	}
}

func (c *column) cellIn(fields []string, line int) cell {
	if c.index >= len(fields) {
		return cell{column: c, line: line}
	}
	return cell{column: c, line: line, text: fields[c.index]}
}

func (t *table) keeps(fields []string) bool {
	for i, filter := range t.filters {
		if !strings.EqualFold(filter.cellIn(fields, 0).text, t.where[i].Value) {
			return false
		}
	}
	return true
}

// collect returns all the records of a table with a row for each time.
func (t *table) collect() (records []*record, err error) {
	for row := range t.records() {
		if len(records) == maxRows {
			return nil, row.time.errorf("is past the limit of %d rows; export a shorter span or a longer step, "+
				"or set replay.rows: requests if each row is one", maxRows)
		}
		records = append(records, &record{time: row.time, figures: slices.Clone(row.figures)})
	}
	if t.err != nil || len(records) < 2 {
		return nil, t.tooShort()
	}
	return records, nil
}

// tooShort says why a reading gave too few rows.
func (t *table) tooShort() error {
	message := "has fewer than two rows under this header; export a longer span"
	if len(t.where) > 0 {
		message = "has fewer than two rows that match replay.where; check its values"
	}
	return cmp.Or[error](t.err, &conf.Error{Source: t.source, Line: t.header.line, Message: message})
}

func newCSV(text string, separator rune) *csv.Reader {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace, rows.ReuseRecord = separator, -1, separator != '\t', true
	return rows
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
			fields[i] = plainSpaces(field)
			if fields[i] != "" {
				filled = i + 1
			}
		}
		fields = fields[:filled]
	}
	return fields, line, nil
}

func plainSpaces(text string) string {
	isPlain := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if isPlain && !strings.Contains(text, "  ") {
		return strings.TrimSpace(text)
	}
	return strings.Join(strings.Fields(text), " ")
}
