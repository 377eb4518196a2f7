package reports

import (
	"fmt"
	"io"

	"github.com/olekukonko/tablewriter"

	"github.com/drover/drover/metrics"
)

func writeTable(w io.Writer, results *Results) error {
	names := []string{"success_rate", "ok_p50", "ok_p99", "amplification", "peak_retry_rps", "herd"}
	for _, s := range results.Scenarios {
		fmt.Fprintf(w, "%s (%s)\n", s.Name, s.Engine)
		table := tablewriter.NewTable(w, tablewriter.WithHeader(append([]string{"policy"}, names...)))
		for _, p := range s.Policies {
			row := []string{p.Name}
			for _, name := range names {
				row = append(row, metrics.Lookup(name).Unit.Format(p.Metrics.Get(name)))
			}
			if err := table.Append(row); err != nil {
				return err
			}
		}
		if err := table.Render(); err != nil {
			return err
		}
		for _, e := range s.Expectations {
			fmt.Fprintf(w, "%s %s: %s (%s)\n", e.Status, e.Policy, e.Text, e.Unit.FormatExactly(e.Value))
		}
	}
	return nil
}
