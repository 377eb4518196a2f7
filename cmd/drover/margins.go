package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/margins"
	"github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/document"
)

type marginsCommand struct {
	selection selection
	output    output
	options   margins.Options
	vary      []string
}

func newMargins() *cobra.Command {
	m := &marginsCommand{}
	cmd := &cobra.Command{
		Use:   "margins SCENARIO...",
		Short: "Find how much load, failure and slowness each policy can take",
		Long: `Find, in the simulator, how much of each stress a policy takes before it misses the requirements:

  load       calls a second, steadily
  safe_load  calls a second at which a 5 s freeze does not end in a collapse
  errors     share of attempts that fail at random
  slowdown   multiple of the latency
  outage     time in which every attempt gets 503
  burst      calls at one instant

The search keeps a scenario's traffic, upstreams and standing faults, and leaves out its timed ones.
With --vary, it runs the scenario as written over one or two of its values instead.
It exits 1 if an --expect fails.`,
		Example: `  drover margins retry-storm --out margins.html
  drover margins scenario.yaml --policy production --expect "outage >= 5s" --expect "safe_load >= 200/s"
  drover margins retry-storm --vary load.rate=20/s..140/s`,
		RunE: m.run,
	}
	m.selection.addFlags(cmd)
	m.output.addFlags(cmd)
	addShardFlag(cmd, "searches")
	flags := cmd.Flags()
	flags.StringArrayVar(&m.options.Require, "require", nil, "a `CLAIM` that must hold under stress; repeatable (default: success_rate >= 99%)")
	flags.StringArrayVar(&m.options.Expect, "expect", nil, "a `CLAIM` about a margin of every policy, or of one: \"outage >= 5s\", \"POLICY: load >= 200/s\"; repeatable")
	flags.StringVar(&m.options.Upstream, "upstream", "", "stress the upstream of this `NAME` (default: the one that the load calls)")
	flags.StringArrayVar(&m.vary, "vary", nil, "sweep a value, as `PATH=RANGE`: load.rate=50/s..400/s, load.clients=1,10,100; once for a curve, twice for a map")
	flags.Lookup("runs").Usage = "seeds behind each figure (default: 6, or 3 with --vary)"
	flags.Lookup("policies").Usage = "take the policies from this `FILE`"
	return cmd
}

func (m *marginsCommand) run(cmd *cobra.Command, names []string) error {
	if err := cmp.Or(m.readFlags(cmd), m.output.check()); err != nil {
		return err
	}
	selected, err := m.selection.open(cmd, names)
	if err != nil {
		return err
	}
	if err := checkDistinct(inputsOf(selected), m.output.files); err != nil {
		return err
	}
	m.options.Command, m.options.Progress = repeatCommand(cmd, names), newProgress(os.Stderr)
	result, err := margins.Run(cmd.Context(), selected, m.options)
	if err != nil {
		return err
	}
	return writeMargins(cmd, &m.output, result)
}

func (m *marginsCommand) readFlags(cmd *cobra.Command) (err error) {
	if len(m.vary) > 0 && (len(m.options.Expect) > 0 || m.options.Upstream != "") {
		return errors.New("--vary runs the scenario as it is written, and finds no margins; remove --expect and --upstream, or --vary")
	}
	if cmd.Flags().Changed("runs") {
		m.options.Runs = m.selection.runs
		if err := conf.Between("--runs", m.options.Runs, 1, margins.MaxRuns); err != nil {
			return err
		}
	}
	if m.options.Shard, err = readShard(cmd); err != nil {
		return err
	}
	m.options.Vary, err = parseVary(m.vary, "load.rate=50/s..400/s")
	return err
}

func writeMargins(cmd *cobra.Command, out *output, result *report.Result) error {
	switch err := out.render(cmd.OutOrStdout(), result.Write); {
	case err != nil:
		return err
	case result.Partial:
		return exitInterrupted
	case !result.Passed:
		return exitFailed
	}
	return nil
}

func diffMargins(cmd *cobra.Command, older, newer *report.Result, tolerances compare.Tolerances, format reports.Format) error {
	diff, err := report.NewDiff(older, newer, tolerances)
	if err != nil {
		return err
	}
	if err := diff.Write(cmd.OutOrStdout(), format); err != nil || diff.Passed {
		return err
	}
	return exitFailed
}

// loadResults reads files that all hold runs, or all hold margins.
func loadResults(paths []string) (runs []*reports.Results, found []*report.Result, err error) {
	for _, path := range paths {
		results, err := document.Load(path)
		if other, ok := errors.AsType[*document.MarginsError](err); ok {
			result, err := report.Parse(other.JSON)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", path, err)
			}
			found = append(found, result)
		} else if err != nil {
			return nil, nil, err
		} else {
			runs = append(runs, results)
		}
		if len(runs) > 0 && len(found) > 0 {
			return nil, nil, fmt.Errorf("one of %s and %s holds margins, and the other runs; give files of one kind", paths[0], path)
		}
	}
	return runs, found, nil
}
