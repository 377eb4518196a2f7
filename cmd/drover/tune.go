package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/reports"
)

type tuneCommand struct {
	selection   selection
	output      output
	block       tunespec.Tune
	options     tuning.Options
	vary        []string
	time, write string
	guard       bool
}

func newTune() *cobra.Command {
	t := &tuneCommand{}
	cmd := &cobra.Command{
		Use:   "tune SCENARIO...",
		Short: "Search for the settings that meet your requirements",
		Long: `Search, in the simulator, for the settings of a policy that meet the requirements in every
scenario, do no harm under stresses that the scenarios lack, and cost the least. Prove them on
fresh seeds. A flag replaces the same key of a scenario's tune block. It exits 1 if no setting
meets the requirements.`,
		Example: `  drover tune thundering-herd --policy exponential
  drover tune scenario.yaml --vary retry.base_delay=10ms..5s --vary retry.jitter=equal,full \
    --require "success_rate >= 99%" --minimize amplification --write scenario.yaml`,
		RunE: t.run,
	}
	t.selection.addFlags(cmd)
	t.output.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&t.vary, "vary", nil, "vary a setting, as `PATH=RANGE`: retry.base_delay=10ms..5s, retry.jitter=none,full, load.clients=1..50; repeatable")
	flags.StringVar(&t.block.Minimize, "minimize", "", "the `METRIC` to make as small as possible (default p99)")
	flags.StringVar(&t.block.Maximize, "maximize", "", "the `METRIC` to make as large as possible")
	flags.StringArrayVar(&t.block.Require, "require", nil, "a `CLAIM` that must hold; repeatable (default: success_rate >= 99%, herd == 0)")
	flags.BoolVar(&t.guard, "guard", true, "refuse a winner that does worse than the baseline under stress; --guard=false asks for the objective alone")
	flags.IntVar(&t.options.Trials, "trials", 0, "the most candidates to try (default: 60 for each setting, 80 without the guard, or fewer if runs are slow)")
	flags.StringVar(&t.time, "time", "", "search for this `DURATION`; the proof follows it")
	flags.BoolVar(&t.options.Grid, "grid", false, "try every combination of the values, in place of a search")
	flags.BoolVar(&t.options.Confirm, "confirm", false, "run the baseline and the winner live at the end")
	flags.StringVar(&t.write, "write", "", "save the winner to this `FILE`: the scenario or the --policies file gets NAME-tuned, and a configuration gets its values")
	addShardFlag(cmd, "grid")
	flags.Lookup("policy").Usage = "tune the policy of this `NAME`"
	flags.Lookup("runs").Usage = "seeds behind the winner's figures (default: 3 to 100), and each cell of a grid (10)"
	flags.Lookup("format").Usage = "what goes to stdout: table, json, markdown or csv"
	flags.Lookup("out").Usage = "write a `FILE`: .json, .html, .md or .csv; repeatable"
	return cmd
}

func (t *tuneCommand) run(cmd *cobra.Command, names []string) error {
	t.options.Command = repeatCommand(cmd, names) // before readBlock, which clears --policy
	if cmd.Flags().Changed("guard") {
		t.block.Guard = &t.guard
	}
	if err := cmp.Or(t.readBlock(), t.readBudget(cmd), t.readShard(cmd), t.checkOutput()); err != nil {
		return err
	}
	selected, err := t.selection.open(cmd, names)
	if err != nil {
		return err
	}
	problem, err := tuning.NewProblem(selected, t.block)
	if err != nil {
		return err
	}
	// --write may replace the file that it adds the winner to, but no other input.
	others := slices.DeleteFunc(inputsOf(selected), func(input string) bool { return slices.Contains(problem.Rewritable(), input) })
	if err := cmp.Or(checkDistinct(inputsOf(selected), t.output.files), checkDistinct(others, append(t.output.files, t.write))); err != nil {
		return err
	}
	if t.write != "" {
		if err := problem.CheckSave(t.write); err != nil {
			return fmt.Errorf("--write: %w", err)
		}
	}
	t.options.Progress = newProgress(os.Stderr)
	result, err := problem.Run(cmd.Context(), t.options)
	if err != nil {
		return err
	}
	if err := errors.Join(t.save(cmd, problem, result), t.output.render(cmd.OutOrStdout(), result.Write)); err != nil {
		return err
	}
	warnIfInvalid(cmd, &result.Results)
	if result.Shard != nil && !result.Partial {
		return nil // the winner may be in another shard
	}
	return exitFor(&result.Results)
}

func (t *tuneCommand) save(cmd *cobra.Command, problem *tuning.Problem, result *report.Result) error {
	switch {
	case t.write == "":
	case !result.Passed:
		printLine(cmd.ErrOrStderr(), "%s was not written, as there is no proven winner", t.write)
	case result.Keep && result.Harmful:
		printLine(cmd.ErrOrStderr(), "%s was not written, as the best candidate does harm and the baseline meets the requirements", t.write)
	case result.Keep && problem.SavesConfiguration(t.write):
		printLine(cmd.ErrOrStderr(), "%s was not written, as nothing that was tried is better than the baseline", t.write)
	default:
		what, err := problem.Save(t.write, result.Winner)
		if err != nil {
			return fmt.Errorf("--write: %w", err)
		}
		printLine(cmd.ErrOrStderr(), "wrote %s, with %s%s", t.write, what, text.If(result.Harmful, "; read in the report what harm the winner does"))
	}
	return nil
}

func (t *tuneCommand) readBlock() error {
	// The other policies stay, since a requirement may compare with them.
	if only := t.selection.options.Only; len(only) > 1 {
		return errors.New("--policy: one policy is tuned at a time; name only one")
	} else if len(only) == 1 {
		t.block.Policy, t.selection.options.Only = only[0], nil
	}
	var err error
	t.block.Vary, err = parseVary(t.vary, "retry.base_delay=10ms..5s")
	return err
}

// parseVary reads the values of --vary. example is one that suits the command.
func parseVary(texts []string, example string) (vary conf.Named[tunespec.Range], err error) {
	for _, given := range texts {
		path, values, found := strings.Cut(given, "=")
		path = strings.TrimSpace(path)
		if !found || path == "" {
			return nil, fmt.Errorf("--vary %q: write PATH=RANGE, as in %s", given, example)
		}
		varied, err := tunespec.ParseRange("--vary "+path, values)
		if err != nil {
			return nil, err
		}
		vary = append(vary, conf.Entry[tunespec.Range]{Name: path, Value: varied})
	}
	return vary, nil
}

func (t *tuneCommand) readBudget(cmd *cobra.Command) error {
	changed := cmd.Flags().Changed
	if t.options.Grid && (changed("trials") || changed("time")) {
		return errors.New("--grid tries every combination; remove --trials and --time, or --grid")
	}
	if changed("time") {
		length, err := units.ParseDuration(t.time)
		t.options.Time = length.Std()
		if err != nil || length == 0 {
			return fmt.Errorf("--time %q: write a duration above 0, such as 30s", t.time)
		}
	}
	t.options.Runs = t.selection.runs
	if changed("runs") {
		if err := conf.Between("--runs", t.options.Runs, 1, tuning.MaxRuns); err != nil {
			return err
		}
	}
	if changed("trials") {
		return conf.Between("--trials", t.options.Trials, 1, tuning.MaxTrials)
	}
	return nil
}

func (t *tuneCommand) readShard(cmd *cobra.Command) (err error) {
	t.options.Shard, err = readShard(cmd)
	switch {
	case t.options.Shard == nil:
	case !t.options.Grid:
		return errors.New("--shard: only a grid can be split, since each step of a search depends on the last; add --grid")
	case t.write != "" || t.options.Confirm:
		return errors.New("--shard: no shard knows the winner; remove --write and --confirm")
	}
	return err
}

// writeGrid renders the shards of a grid as one result.
func writeGrid(cmd *cobra.Command, out *output, paths []string) error {
	result, err := tuning.MergeShards(paths)
	if err == nil {
		err = out.render(cmd.OutOrStdout(), result.Write)
	}
	if err != nil {
		return err
	}
	return exitFor(&result.Results)
}

func (t *tuneCommand) checkOutput() error {
	if t.output.uses(reports.JUnit) {
		return report.ErrNoJUnit
	}
	return t.output.check()
}
