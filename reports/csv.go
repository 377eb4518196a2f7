package reports

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// writeCSV writes a row for each policy of each scenario, with the same units as in JSON.
func writeCSV(w io.Writer, results *Results) error {
	outcomes := map[metrics.Name]bool{}
	for _, s := range results.Scenarios {
		for _, p := range s.Policies {
			for outcome := range p.Outcomes {
				outcomes[metrics.Outcome.Of(string(outcome))] = true
			}
		}
	}
	names := slices.Concat(metrics.Names(), slicex.SortedKeys(outcomes))
	rows := [][]string{slices.Concat([]string{"scenario", "engine", "policy", "seed", "runs", "valid", "partial", "failed_expectations"}, slicex.Strings(names),
		[]string{"judged_expectations", "lower_bounds"})}
	for _, s := range results.Scenarios {
		for _, p := range s.Policies {
			failed := slicex.Filter(s.ExpectationsThat(document.Failed), func(e document.Expectation) bool { return e.Policy == p.Name })
			judged := slicex.Filter(s.Expectations, func(e document.Expectation) bool { return e.Policy == p.Name && e.Status != document.NotJudged })
			bounds := slicex.Filter(names, func(name metrics.Name) bool { return p.Figure(name.Ref()).IsLowerBound() })
			rows = append(rows, slices.Concat([]string{
				escape.Formula(s.Name), s.Engine, escape.Formula(p.Name), strconv.FormatUint(s.Seed, 10), strconv.Itoa(len(p.Runs)),
				strconv.FormatBool(s.Valid), strconv.FormatBool(s.Partial || results.Shard != nil), strconv.Itoa(len(failed)),
			}, slicex.Map(names, func(name metrics.Name) string { return wording.CSVNumber(p.Metrics.Get(name)) }),
				[]string{strconv.Itoa(len(judged)), strings.Join(slicex.Strings(bounds), " ")}))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
