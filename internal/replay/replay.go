// Package replay reads the record of a real incident from a CSV file, as a dashboard
// or a spreadsheet exports it. It never guesses: what could be read in two ways is an
// error that names the cell and the key that settles it.
package replay

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
)

// Limits on one file.
const (
	maxFileSize  = 64 << 20
	maxRows      = 11_000 // a week by the minute is 10,080
	maxTraceSize = 512 << 20
	maxRequests  = 5_000_000
)

// Recording is what a file holds. Do not change it.
type Recording struct {
	// Rows each start as the one before ends. Those of a trace only summarise its rate.
	Rows []Row
	// Trace is nil unless the file has a row for each request.
	Trace *Trace
	// Start is what the file's own clock showed at the first row, or zero if its times are offsets.
	Start time.Time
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

func (c *Config) maxSize() int64 {
	if c.Rows == requestRows {
		return maxTraceSize
	}
	return maxFileSize
}

func tooLarge(source string, config *Config) error {
	return &conf.Error{Source: source, Message: fmt.Sprintf("is over the limit of %d MiB; export fewer columns or rows", config.maxSize()>>20)}
}

// readFile is [parseRecording] for the file at path.
func readFile(path string, config *Config) (*Recording, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > config.maxSize() {
		return nil, tooLarge(path, config)
	}
	data, err := conf.ReadAtMost(path, config.maxSize()+1)
	if err != nil {
		return nil, err
	}
	return parseRecording(path, data, config)
}

// parseRecording reads a file's contents. source names the file in errors.
func parseRecording(source string, data []byte, config *Config) (*Recording, error) {
	if int64(len(data)) > config.maxSize() {
		return nil, tooLarge(source, config)
	}
	t, err := openTable(source, data, config)
	if err != nil {
		return nil, err
	}
	r := &reader{Config: config}
	if config.Rows == requestRows {
		if err := r.detectDecimalMark(t.records()); err != nil {
			return nil, err
		}
		return r.readTrace(t)
	}
	var records []*record
	if config.Columns.Series != "" {
		records, err = pivot(t, config.Columns.figures())
	} else {
		records, err = t.collect()
	}
	if err != nil {
		return nil, err
	}
	return r.readIntervals(records)
}

func (r *reader) readIntervals(records []*record) (*Recording, error) {
	if err := r.detectDecimalMark(slices.Values(records)); err != nil {
		return nil, err
	}
	times, err := r.newTimeReader(slices.Values(records))
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if record.at, err = times.read(record.time, time.Millisecond); err != nil {
			return nil, err
		}
	}
	first, err := r.putInOrder(records)
	if err != nil {
		return nil, err
	}
	r.noteUnits(records)
	if err := r.checkCounters(records); err != nil {
		return nil, err
	}
	rows, err := r.readRows(records)
	return &Recording{Rows: rows, Start: times.clockAt(first)}, err
}

func (r *reader) readRows(records []*record) ([]Row, error) {
	rows, step := make([]Row, len(records)), usualStep(records)
	if slices.ContainsFunc(records[0].figures, func(c cell) bool { return r.isCounter(c.column) }) {
		rows = rows[:len(rows)-1] // the last total only ends the row before it
	}
	row := Row{Latency: unknown, LatencyP99: unknown}
	for i := range rows {
		in := interval{record: records[i], covered: step}
		row.Line, row.From, row.Until = in.time.line, in.at, in.at+step
		if i+1 < len(records) {
			in.next = records[i+1]
			row.Until = in.next.at
			if length := row.Until - row.From; length <= step+step/2 {
				in.covered = length
			} else if r.Gaps != "hold" {
				return nil, in.next.time.errorf("is %s after the row before it, and most rows are %s apart; fill the gap, or set replay.gaps: hold",
					units.Duration(length), units.Duration(step))
			}
		}
		if err := r.readFigures(in, &row); err != nil {
			return nil, err
		}
		rows[i] = row
		rows[i].Rate *= r.Scale
	}
	fillLatencies(rows)
	return rows, nil
}

// reader holds what has been worked out about one file, such as its decimal mark.
type reader struct {
	*Config
	mark Mark
}

const outOfOrder = "if midnight or a change of clocks lies between, add the date or the zone; otherwise set replay.order: sort"

// putInOrder counts the times from the earliest, and returns what that was.
func (r *reader) putInOrder(records []*record) (first time.Duration, err error) {
	// In a long table, a series that is listed later may start earlier.
	if r.Order == "sort" || r.Columns.Series != "" && !stepsBack(records) {
		slices.SortStableFunc(records, func(a, b *record) int { return cmp.Compare(a.at, b.at) })
	}
	for i, record := range records[1:] {
		switch before := records[i]; {
		case record.at == before.at:
			return 0, record.time.errorf("is also the time on line %d; for a row for each series, set replay.columns.series and value, "+
				"or choose one with replay.where; for a row for each request, set replay.rows: requests", before.time.line)
		case record.at < before.at:
			return 0, record.time.errorf("is earlier than line %d; %s", before.time.line, outOfOrder)
		}
	}
	first = records[0].at
	for _, record := range records {
		record.at -= first
	}
	return first, nil
}

// stepsBack reports whether time goes back within any one series.
func stepsBack(records []*record) bool {
	for i := range records[0].figures {
		series := slicex.Filter(records, func(r *record) bool { return r.figures[i].text != "" })
		slices.SortFunc(series, func(a, b *record) int { return a.figures[i].line - b.figures[i].line })
		if !slices.IsSortedFunc(series, func(a, b *record) int { return cmp.Compare(a.at, b.at) }) {
			return true
		}
	}
	return false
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
