package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/jsonfile"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
)

// diffFormats leaves out the formats that are for drawings, or for the figures of a run.
func diffFormats() (names []string) {
	for _, format := range blocks.Formats {
		if format.IsText() || format.Name == string(reports.JSON) {
			names = append(names, format.Name)
		}
	}
	return names
}

func newDiff() *cobra.Command {
	var formatName string
	tolerances := compare.DefaultTolerances()
	cmd := &cobra.Command{
		Use:   "diff OLD.json NEW.json",
		Short: "Say what got better, what got worse and what is noise",
		Long: `Compare two saved results, policy by policy. A figure is worse if it changed by more than
chance explains and by more than its tolerance.

It exits 1 on a regression or if an expectation was deleted or loosened, 2 if nothing could
be compared or the results are partial, and 3 if a run was invalid.`,
		Example: `  drover diff main.json branch.json
  drover diff main.json branch.json --latency-tolerance 25% --format markdown`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) != 2 {
				return errors.New("name two results files, the old one and then the new one")
			}
			format, _ := reports.ParseFormat(formatName) // the next check covers a failure
			if !slices.Contains(diffFormats(), string(format)) {
				return fmt.Errorf("--format: a diff cannot be written as %q; use %s", formatName, text.Or(diffFormats()))
			}
			runs, found, err := loadResults(paths)
			if err != nil {
				return err
			}
			if len(found) > 0 {
				return diffMargins(cmd, found[0], found[1], tolerances, format)
			}
			diff := compare.NewDiff(runs[0], runs[1], tolerances)
			if err := writeDiff(cmd.OutOrStdout(), diff, format); err != nil {
				return err
			}
			switch {
			case errors.Is(diff.Err(), compare.ErrInvalidRun):
				fmt.Fprintln(cmd.ErrOrStderr(), "drover:", diff.Err())
				return exitInvalid
			case diff.Err() == nil && !diff.Passed:
				return exitFailed
			}
			return diff.Err()
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&formatName, "format", string(reports.Table), "what goes to stdout: "+text.Or(diffFormats()))
	flags.Var((*tolerance)(&tolerances.Success), "success-tolerance", "the fall in success_rate to allow; 1% is one point")
	flags.Var((*tolerance)(&tolerances.Latency), "latency-tolerance", "the rise in a percentile or in recovery to allow")
	flags.Var((*tolerance)(&tolerances.Load), "load-tolerance", "the rise in amplification or peak_retry_rps, or the fall in a margin, to allow")
	flags.Var((*tolerance)(&tolerances.Cost), "cost-tolerance", "the rise in cost to allow")
	flags.BoolVar(&tolerances.WeakerExpectations, "allow-weaker-expectations", false, "pass even if an expectation was deleted or loosened")
	completeWith(cmd, "format", diffFormats())
	return cmd
}

// tolerance is a flag for a share, which may be over 100%.
type tolerance float64

func (t *tolerance) Set(written string) error {
	share, err := units.ParsePercent(written)
	// A bare 1 or 5 more likely means a percentage than 100% or 500%, and would switch the gate off.
	if bare, _ := units.ParseNumber(written); err != nil || share < 0 || bare >= 1 {
		return errors.New("write it like 5% or 0.05")
	}
	*t = tolerance(share)
	return nil
}

func (t *tolerance) String() string { return units.Share(*t).String() }

func (*tolerance) Type() string { return "SHARE" }

func writeDiff(w io.Writer, diff *compare.Diff, format reports.Format) error {
	if format == reports.JSON {
		return jsonfile.Write(w, diff)
	}
	return blocks.Write(w, format, wording.Diff(diff))
}
