package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/mockrun"
	"github.com/drover/drover/internal/service"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/scenarios"
)

// readService reads --service and the command after --, and returns the other arguments.
func (r *runCommand) readService(cmd *cobra.Command, args []string) (names []string, err error) {
	if !cmd.Flags().Changed("service") {
		if cmd.ArgsLenAtDash() > 0 {
			return nil, errors.New("a command after -- needs --service URL, the address at which it listens")
		}
		return args, nil
	}
	if engine := r.options.Engine; engine != "" && engine != scenarios.Live {
		return nil, fmt.Errorf("--engine %s: a service cannot be simulated; remove this, or --service", engine)
	}
	target, err := harness.ParseService(r.service, r.options.AllowRemote)
	if err != nil {
		return nil, fmt.Errorf("--service: %w", err)
	}
	r.options.Engine, r.options.Service, r.selection.options.ForService = scenarios.Live, target, true
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		return args, nil
	}
	if dash == len(args) {
		return nil, errors.New("there is no command after --; add one, or remove the -- if the service is already running")
	}
	// Its output goes to stderr, so that stdout holds the report alone.
	command := service.Command{Args: args[dash:], URL: target.URL, AllowRemote: r.options.AllowRemote, Output: os.Stderr}
	target.Start = func(ctx context.Context, scenario *scenarios.Scenario, policy string, addresses []string) (live.Process, error) {
		return command.Start(ctx, append(mockrun.Environ(scenario, addresses, os.Environ()), "DROVER_POLICY="+policy))
	}
	return args[:dash], nil
}
