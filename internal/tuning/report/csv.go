package report

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/metrics"
)

// writeCSV writes a row for each cell of a grid, or for each candidate of a search's front and heat map.
func (r *Result) writeCSV(w io.Writer) error {
	parts := []struct {
		name       string
		candidates []Candidate
	}{{"grid", r.Grid}, {"front", nil}, {"heat_map", nil}}
	if len(r.Grid) == 0 && r.HeatMap != nil {
		parts[1].candidates, parts[2].candidates = r.Front, slices.Concat(r.HeatMap.Cells...)
	}
	measured := metrics.Values{}
	for _, part := range parts {
		for _, c := range part.candidates {
			maps.Copy(measured, c.Metrics)
		}
	}
	names := slicex.Unique(append(r.gridMetrics(), slices.Sorted(maps.Keys(measured))...))
	header := slices.Concat(r.Baseline.Names(), slicex.Strings(names),
		[]string{"runs", "passed", "missed_runs", "misses", "unfinished", "chosen", "part", "lost"})
	rows := [][]string{slicex.Map(header, escape.Formula)}
	for _, part := range parts {
		for _, c := range part.candidates {
			rows = append(rows, slices.Concat(
				slicex.Map(c.values(), escape.Formula), slicex.Map(names, func(name metrics.Name) string { return wording.CSVNumber(c.Metrics.Get(name)) }),
				[]string{
					strconv.Itoa(c.Runs), strconv.FormatBool(c.Misses == ""), strconv.Itoa(c.MissedRuns), escape.Formula(c.Misses),
					strconv.FormatBool(c.Unfinished), strconv.FormatBool(c.Chosen), part.name, escape.Formula(c.Lost),
				}))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
