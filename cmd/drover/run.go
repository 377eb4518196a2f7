package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/scenarios"
)

type runCommand struct {
	selection selection
	output    output
	records   records
	engine    string
	service   string
	options   harness.Options
}

func newRun() *cobra.Command {
	r := &runCommand{}
	cmd := &cobra.Command{
		Use:   "run SCENARIO... [--service URL [-- COMMAND ARG...]]",
		Short: "Run scenarios and compare their policies",
		Long: `Run scenarios and compare their policies. A SCENARIO is a file, a folder, a built-in name, or "all".

With --service the load goes to your own service, and the upstreams are served for it to call. COMMAND
starts it afresh for each run, with OPENAI_BASE_URL, ANTHROPIC_BASE_URL and DROVER_URL set.`,
		Example: `  drover run thundering-herd
  drover run all --engine sim --policies mine.yaml
  drover run scenario.yaml --engine sim --runs 20 --out report.html --out results.json
  drover run scenario.yaml --service http://127.0.0.1:8000 -- python app.py`,
		RunE: r.run,
	}
	cmd.Flags().StringVar(&r.engine, "engine", "", "live (real HTTP), sim (virtual time) or both (default: the scenario's, or live)")
	completeWith(cmd, "engine", scenarios.Live.Choices())
	cmd.Flags().StringVar(&r.service, "service", "", "send the load to your own service at this `URL`; a command after -- starts it")
	addShardFlag(cmd, "runs")
	addAllowRemoteFlag(cmd, &r.options.AllowRemote)
	addMaxForwardedFlag(cmd, &r.options.MaxForwarded)
	r.selection.addFlags(cmd)
	r.output.addFlags(cmd)
	r.records.addCallsFlag(cmd)
	r.records.addAttemptsFlag(cmd)
	return cmd
}

func (r *runCommand) run(cmd *cobra.Command, args []string) error {
	if err := r.readFlags(cmd); err != nil {
		return err
	}
	names, err := r.readService(cmd, args)
	if err != nil {
		return err
	}
	selected, err := r.selection.open(cmd, names)
	if err != nil {
		return err
	}
	outputs := slices.Concat(r.output.files, []string{r.records.callsPath, r.records.attemptsPath})
	if err := checkDistinct(inputsOf(selected), outputs); err != nil {
		return err
	}
	defer r.records.abort()
	if err := r.records.create(); err != nil {
		return err
	}
	r.options.Calls, r.options.Attempts = r.records.calls, r.records.attempts
	r.options.Progress, r.options.Unsaved = newProgress(os.Stderr), !r.output.uses(reports.JSON)
	results, err := harness.Run(cmd.Context(), selected, r.options)
	if err != nil {
		return err
	}
	if err := errors.Join(r.records.commit(), r.output.write(cmd.OutOrStdout(), results)); err != nil {
		return err
	}
	warnIfInvalid(cmd, results)
	return exitFor(results)
}

func (r *runCommand) readFlags(cmd *cobra.Command) (err error) {
	if cmd.Flags().Changed("engine") {
		r.options.Engine = scenarios.Engine(conf.Fold(r.engine))
		if err := conf.Choose("", r.options.Engine); err != nil {
			return fmt.Errorf("--engine %q: %w", r.engine, err)
		}
	}
	if r.options.Shard, err = readShard(cmd); err != nil {
		return err
	}
	return r.output.check()
}
