package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/mockrun"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/scenarios"
)

type mockCommand struct {
	selection selection
	output    output
	records   records
	options   mockrun.Options
}

func newMock() *cobra.Command {
	m := &mockCommand{selection: selection{options: scenarios.Options{Serving: true}}}
	cmd := &cobra.Command{
		Use:   "mock SCENARIO [-- COMMAND ARG...]",
		Short: "Serve a scenario's upstreams to your own client, and report what they saw",
		Long: `Serve a scenario's upstreams to any program. Faults are timed from its first request.

When ready, it prints a line "URL NAME" for each upstream, the default one first. On Ctrl-C, or
when COMMAND ends, it reports what they saw and applies the expectations of the policy "client".
COMMAND gets OPENAI_BASE_URL, ANTHROPIC_BASE_URL and DROVER_URL, and its failure fails the run.
With a --format other than table, stdout holds the report alone and all else goes to stderr.`,
		Example: `  drover mock peak-hours --listen 127.0.0.1:8080
  drover mock scenario.yaml --out report.html -- python client.py`,
		RunE: m.run,
	}
	cmd.Flags().StringVar(&m.options.Listen, "listen", "", "the `HOST:PORT` of the default upstream (default: the scenario's, or a free port on 127.0.0.1)")
	cmd.Flags().StringArrayVar(&m.selection.options.Only, "policy", nil, "give the scenario's services the layers of the policy of this `NAME` (default: the first)")
	addAllowRemoteFlag(cmd, &m.options.AllowRemote)
	addMaxForwardedFlag(cmd, &m.options.MaxForwarded)
	m.selection.addScenarioFlags(cmd)
	m.output.addFlags(cmd)
	m.records.addAttemptsFlag(cmd)
	return cmd
}

func (m *mockCommand) run(cmd *cobra.Command, args []string) error {
	names, command := args, []string(nil)
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		names, command = args[:dash], args[dash:]
		if len(command) == 0 {
			return errors.New("there is no command after --; add one, or remove the -- to serve until Ctrl-C")
		}
	}
	scenario, err := m.open(cmd, names)
	if err != nil {
		return err
	}
	defer m.records.abort()
	if err := m.records.create(); err != nil {
		return err
	}
	m.options.Attempts = m.records.attempts
	results, err := m.serve(cmd, scenario, command)
	if err != nil {
		return err
	}
	err = errors.Join(m.records.commit(), m.output.write(cmd.OutOrStdout(), results))
	if err == nil {
		warnIfInvalid(cmd, results)
		err = exitFor(results)
	}
	if err != nil && !results.Partial {
		return wholeRun{err}
	}
	return err
}

func (m *mockCommand) open(cmd *cobra.Command, names []string) (*scenarios.Scenario, error) {
	if len(names) != 1 {
		return nil, errors.New(`name one scenario, and put a command after --, as in "drover mock peak-hours -- python client.py"`)
	}
	if len(m.selection.options.Only) > 1 {
		return nil, errors.New("--policy: the services can have the layers of one policy; name only one")
	}
	if err := m.output.check(); err != nil {
		return nil, err
	}
	selected, err := m.selection.open(cmd, names)
	if err != nil {
		return nil, err
	}
	if count := len(selected.Scenarios); count > 1 {
		return nil, fmt.Errorf("%s holds %d scenarios; name the one to serve", names[0], count)
	}
	m.options.Read = selected.Options
	return selected.Scenarios[0], checkDistinct(inputsOf(selected), slices.Concat(m.output.files, []string{m.records.attemptsPath}))
}

func (m *mockCommand) serve(cmd *cobra.Command, scenario *scenarios.Scenario, command []string) (*reports.Results, error) {
	served, err := mockrun.Start(scenario, m.options, mockrun.DefaultLimits)
	if err != nil {
		return nil, err
	}
	out := cmd.OutOrStdout()
	if format, _ := reports.ParseFormat(m.output.format); format != reports.Table {
		out = cmd.ErrOrStderr()
	}
	for _, upstream := range served.Upstreams() {
		fmt.Fprintln(out, upstream.URL, upstream.Name)
	}
	if len(command) > 0 {
		defer fmt.Fprintln(out) // the command's last line may have no end
		return served.Run(cmd.Context(), mockrun.Command{Args: command, Stdin: cmd.InOrStdin(), Stdout: out, Stderr: cmd.ErrOrStderr()})
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Serving until Ctrl-C. Faults are timed from the first request.")
	<-cmd.Context().Done()
	return served.Stop()
}
