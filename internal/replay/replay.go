// Package replay reads the record of a real incident from a CSV file, as a dashboard
// or a spreadsheet exports it. It never guesses: what could be read in two ways is an
// error that names the cell and the key that settles it.
package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// Limits on one file.
const (
	MaxFileSize = 8 << 20
	MaxRows     = 10_000
)

// Config takes the load and an upstream's errors and latency, over time, from a CSV file.
type Config struct {
	// File is the CSV file, relative to the scenario's folder.
	File string `json:"file" required:"true"`
	// Columns names the header of each column to use.
	Columns Columns `json:"columns" required:"true"`
	// Upstream gets the errors and the latency. Left out, it is the only one, or primary.
	Upstream string `json:"upstream,omitempty"`
	// Scale multiplies the rate.
	Scale float64 `json:"scale"`
	// Units are for cells that state none. They come before what a header says.
	Units Units `json:"units,omitzero"`
	// Decimal is the decimal mark, for a file that leaves it open, as 1.234 does.
	Decimal Mark `json:"decimal,omitempty"`
	// Dates is their order, for a file that leaves it open, as 01/02/2024 does.
	Dates DateOrder `json:"dates,omitempty"`
	// Gaps is hold to carry the values before an empty cell or a missing row across it.
	Gaps Gaps `json:"gaps,omitempty"`
	// Order is sort to take rows that are not oldest first.
	Order Order `json:"order,omitempty"`
}

// Columns are headers of the file. Letter case does not matter.
type Columns struct {
	// Time holds timestamps or offsets. A row lasts until the next one's.
	Time string `json:"time" required:"true"`
	// Rate holds how often calls were made.
	Rate string `json:"rate,omitempty"`
	// Errors holds the share or the number of them that failed.
	Errors string `json:"errors,omitempty"`
	// Latency holds the time that each attempt takes, or its median if there is a latency_p99.
	Latency string `json:"latency,omitempty"`
	// LatencyP99 makes the latency log-normal.
	LatencyP99 string `json:"latency_p99,omitempty"`
}

func (c Columns) named() conf.Named[string] {
	all := conf.Named[string]{
		{Name: "time", Value: c.Time}, {Name: "rate", Value: c.Rate}, {Name: "errors", Value: c.Errors},
		{Name: "latency", Value: c.Latency}, {Name: "latency_p99", Value: c.LatencyP99},
	}
	return slices.DeleteFunc(all, func(column conf.Entry[string]) bool { return column.Value == "" })
}

// Validate checks the settings.
func (c *Columns) Validate() error {
	switch {
	case c.Time == "":
		return conf.Problem("time", "is empty; name the column that holds the times")
	case c.LatencyP99 != "" && c.Latency == "":
		return conf.Problem("latency_p99", "needs a column of medians too; add it as latency")
	case len(c.named()) < 2:
		return conf.Problem("", "names nothing to replay; add rate, errors or latency")
	}
	return nil
}

// Gaps is what becomes of missing data.
type Gaps string

// Choices implements conf.Chooser.
func (Gaps) Choices() []string { return []string{"refuse", "hold"} }

// Order is what becomes of rows that are not oldest first.
type Order string

// Choices implements conf.Chooser.
func (Order) Choices() []string { return []string{"refuse", "sort"} }

// SetDefaults implements conf.Defaulter.
func (c *Config) SetDefaults() { *c = Config{Scale: 1} }

// Validate checks the settings.
func (c *Config) Validate() error {
	switch {
	case c.Scale <= 0:
		return conf.Problem("scale", "must be above 0; 0.1 replays a tenth of the calls")
	case c.Scale != 1 && c.Columns.Rate == "":
		return conf.Problem("scale", "has no rate to multiply; remove it, or add columns.rate")
	}
	return nil
}

// Row is what held for a while. The figures of columns that are not named are 0.
type Row struct {
	Line        int
	From, Until time.Duration // since the first row
	Rate        float64       // calls a second, scaled
	Errors      float64       // a share
	// The latencies are in seconds.
	Latency, LatencyP99 float64
}

// readFile is [Parse] for the file at path.
func readFile(path string, config *Config) ([]Row, error) {
	data, err := conf.ReadAtMost(path, MaxFileSize+1)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, config)
}

// Parse returns two rows or more, each of which starts as the one before it ends. source names the file in errors.
func Parse(source string, data []byte, config *Config) ([]Row, error) {
	if len(data) > MaxFileSize {
		return nil, &conf.Error{Source: source, Message: fmt.Sprintf("is over the limit of %d MiB; export fewer columns or rows", MaxFileSize>>20)}
	}
	records, err := readTable(source, data, config.Columns.named())
	if err != nil {
		return nil, err
	}
	r := reader{Config: config}
	if err := r.detectDecimalMark(records); err != nil {
		return nil, err
	}
	if err := r.readTimes(records); err != nil {
		return nil, err
	}
	if err := r.putInOrder(records); err != nil {
		return nil, err
	}
	rows, step := make([]Row, len(records)), usualStep(records)
	for i, record := range records {
		row := &rows[i]
		if i > 0 {
			*row = rows[i-1]
		}
		row.Line, row.From, row.Until = record.time.line, record.at, record.at+step
		covered := step
		if i+1 < len(records) {
			next := records[i+1]
			row.Until = next.at
			if next.at-record.at <= step+step/2 {
				covered = next.at - record.at
			} else if config.Gaps != "hold" {
				return nil, next.time.errorf("is %s after the row before it, and most rows are %s apart; fill the gap, or set replay.gaps: hold",
					units.Duration(next.at-record.at), units.Duration(step))
			}
		}
		if err := r.readFigures(record, covered, row); err != nil {
			return nil, err
		}
	}
	for i := range rows {
		rows[i].Rate *= config.Scale
	}
	return rows, nil
}

// reader holds what has been worked out about one file, such as its decimal mark.
type reader struct {
	*Config
	mark Mark
}

func (r *reader) putInOrder(records []*record) error {
	if r.Order == "sort" {
		slices.SortStableFunc(records, func(a, b *record) int { return cmp.Compare(a.at, b.at) })
	}
	for i, record := range records[1:] {
		switch before := records[i]; {
		case record.at == before.at:
			return record.time.errorf("is also the time on line %d; keep one row for each time", before.time.line)
		case record.at < before.at:
			return record.time.errorf("is earlier than line %d; if midnight or a change of clocks lies between, add the date or the zone; "+
				"otherwise set replay.order: sort", before.time.line)
		}
	}
	start := records[0].at
	for _, record := range records {
		record.at -= start
	}
	return nil
}

// usualStep is the median time between rows.
func usualStep(records []*record) time.Duration {
	steps := make([]time.Duration, len(records)-1)
	for i := range steps {
		steps[i] = records[i+1].at - records[i].at
	}
	slices.Sort(steps)
	return steps[(len(steps)-1)/2]
}

// readFigures changes row, which starts as a copy of the one before it. covered is the time that a count in the row stands for.
func (r *reader) readFigures(record *record, covered time.Duration, row *Row) error {
	for _, cell := range record.figures {
		if cell.isEmpty() {
			if row.From == 0 {
				return cell.errorf("holds no figure, with no row before it to go by; fill it in, or remove the row")
			} else if r.Gaps != "hold" {
				return cell.errorf("holds no figure; fill it in, or set replay.gaps: hold")
			}
			continue
		}
		value, unit, err := r.quantity(cell, covered)
		if err != nil {
			return err
		}
		switch cell.key {
		case "rate":
			row.Rate = value
		case "errors":
			row.Errors, err = r.errorShare(cell, value, unit, row.Rate)
		case "latency":
			row.Latency = value
		default:
			row.LatencyP99 = value
		}
		if err != nil {
			return err
		}
	}
	if last := record.figures[len(record.figures)-1]; r.Columns.LatencyP99 != "" && row.LatencyP99 < row.Latency {
		return last.errorf("is below the row's median; check the order of the two columns, and their units")
	}
	return nil
}

func (r *reader) errorShare(cell cell, value float64, unit string, rate float64) (float64, error) {
	const rounding = 1e-9
	switch {
	case value == 0:
		return 0, nil
	case unit == "percent" || unit == "share":
	case r.Columns.Rate == "":
		return 0, cell.errorf("is a number of errors, which needs the number of calls; add replay.columns.rate")
	default:
		value /= rate
	}
	if value > 1+rounding {
		return 0, cell.errorf("read as %q, is more than all the calls; correct it, or set replay.units.errors", unit)
	}
	return min(value, 1), nil
}
