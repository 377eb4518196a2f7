package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/reports"
)

func newReport() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "report RESULTS.json...",
		Short: "Render saved results, merging shards",
		Long:  "Render saved results, merging shards. It exits as the run did, or would have unsharded.",
		Example: `  drover report results.json --out report.html
  drover report shard-*.json --out results.json`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New(`name a results file, which "drover run --out results.json" writes`)
			}
			if err := errors.Join(out.check(), checkDistinct(paths, out.files)); err != nil {
				return err
			}
			runs, found, err := loadResults(paths)
			if err != nil {
				return err
			}
			if len(found) > 0 {
				result, err := report.Merge(paths, found)
				if err != nil {
					return err
				}
				return writeMargins(cmd, &out, result)
			}
			if slices.ContainsFunc(runs, func(r *reports.Results) bool { return r.Shard != nil && r.Shard.Grid }) {
				return writeGrid(cmd, &out, paths)
			}
			files := make([]harness.Saved, len(paths))
			for i, path := range paths {
				files[i] = harness.Saved{File: path, Results: runs[i]}
			}
			results, err := harness.Merge(files)
			if err != nil {
				return err
			}
			if err := out.write(cmd.OutOrStdout(), results); err != nil {
				return err
			}
			return exitFor(results)
		},
	}
	out.addFlags(cmd)
	return cmd
}
