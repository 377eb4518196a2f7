package reports

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/escape"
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
	names := slices.Concat(metrics.Names(), slices.Sorted(maps.Keys(outcomes)))
	rows := [][]string{slices.Concat([]string{"scenario", "engine", "policy", "seed", "runs", "valid", "partial", "failed_expectations"}, texts(names),
		[]string{"judged_expectations", "lower_bounds"})}
	for _, s := range results.Scenarios {
		for _, p := range s.Policies {
			failed := filtered(s.ExpectationsThat(document.Failed), func(e document.Expectation) bool { return e.Policy == p.Name })
			judged := filtered(s.Expectations, func(e document.Expectation) bool { return e.Policy == p.Name && e.Status != document.NotJudged })
			bounds := filtered(names, func(name metrics.Name) bool { return p.Figure(name.Ref()).IsLowerBound() })
			rows = append(rows, slices.Concat([]string{
				escape.Formula(s.Name), s.Engine, escape.Formula(p.Name), strconv.FormatUint(s.Seed, 10), strconv.Itoa(len(p.Runs)),
				strconv.FormatBool(s.Valid), strconv.FormatBool(s.Partial || results.Shard != nil), strconv.Itoa(len(failed)),
			}, mapped(names, func(name metrics.Name) string { return csvNumber(p.Metrics.Get(name)) }),
				[]string{strconv.Itoa(len(judged)), strings.Join(texts(bounds), " ")}))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func csvNumber(value metrics.Value) string {
	if !value.Known() {
		return ""
	}
	return strconv.FormatFloat(float64(value), 'f', -1, 64)
}
