package replay

import (
	"strings"

	"github.com/drover/drover/internal/conf"
)

// Limits on a long table.
const (
	maxSeries = 1000
	maxCells  = 1_000_000 // times by the series that are named
)

// pivot turns a long table, whose rows each hold a time, a series and a value, into a record for each time.
func pivot(t *table, figures conf.Named[string]) ([]*record, error) {
	var series header
	places := map[string]int{}
	for row := range t.records() {
		name := row.figures[0]
		if _, seen := places[strings.ToLower(name.text)]; seen {
			continue
		}
		if len(series.names) == maxSeries {
			return nil, name.errorf("is past the limit of %d series; check replay.columns.series, or keep fewer rows with replay.where", maxSeries)
		}
		places[strings.ToLower(name.text)], series.names = len(series.names), append(series.names, name.text)
	}
	if t.err != nil || len(series.names) == 0 {
		return nil, t.tooShort()
	}
	series.line = t.header.line
	columns, err := series.columns(t.source, figures, "series")
	if err != nil {
		return nil, err
	}
	values, wanted := t.columns[2], map[int][]int{}
	for i, c := range columns {
		wanted[c.index], c.index = append(wanted[c.index], i), values.index
		if c.unit == "" {
			c.unit = values.unit
		}
	}
	var records []*record
	byTime := map[string]*record{}
	for row := range t.records() {
		for _, i := range wanted[places[strings.ToLower(row.figures[0].text)]] {
			wide := byTime[row.time.text]
			if wide == nil {
				if len(records) == maxRows || len(records)*len(columns) > maxCells {
					return nil, row.time.errorf("is past the limit of %d times, or %d figures; export a shorter span, or a longer step", maxRows, maxCells)
				}
				wide = &record{time: row.time, figures: make([]cell, len(columns))}
				byTime[row.time.text], records = wide, append(records, wide)
			}
			if earlier := wide.figures[i]; earlier.column != nil {
				return nil, row.figures[0].errorf("has a figure for this time on line %d too; choose between them with replay.where, "+
					"or add them up in the export", earlier.line)
			}
			wide.figures[i] = cell{column: columns[i], line: row.time.line, text: row.figures[1].text}
		}
	}
	for _, wide := range records {
		for i := range columns {
			if wide.figures[i].column == nil {
				wide.figures[i] = cell{column: columns[i], line: wide.time.line}
			}
		}
	}
	if len(records) < 2 {
		return nil, t.tooShort()
	}
	return records, nil
}
