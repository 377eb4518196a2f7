package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/scenarios"
)

// selection is the flags that change scenarios as they are read.
type selection struct {
	options scenarios.Options
	seed    uint64
	runs    int
}

func (s *selection) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&s.options.Only, "policy", nil, "use only the policy of this `NAME`; repeatable")
	flags.StringVar(&s.options.PoliciesFile, "policies", "", "take the policies and expectations from this `FILE`: drover's own, or the configuration of Istio, Envoy, resilience4j or LiteLLM")
	flags.IntVar(&s.runs, "runs", 0, "runs for each policy, each with its own seed (default: the scenario's, or 1)")
	s.addScenarioFlags(cmd)
}

// addScenarioFlags adds those that need no policies.
func (s *selection) addScenarioFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&s.options.Set, "set", nil, "change a setting, as `PATH=VALUE`: load.rate=200/s, POLICY.retry.max_retries=2; repeatable")
	flags.Uint64Var(&s.seed, "seed", 0, "the seed of the first run (default: the scenario's, or 1)")
	cmd.ValidArgsFunction = completeScenarios
}

func (s *selection) open(cmd *cobra.Command, names []string) (*scenarios.Selection, error) {
	if len(names) == 0 {
		return nil, errors.New(`name a scenario: a file, a folder, a built-in one, or "all"; "drover list" shows the built-in ones`)
	}
	if cmd.Flags().Changed("seed") {
		s.options.Seed = &s.seed
	}
	if cmd.Flags().Changed("runs") {
		s.options.Runs = &s.runs
	}
	selected, err := scenarios.Open(names, s.options)
	if err != nil {
		return nil, err
	}
	for _, warning := range selected.Warnings {
		printLine(cmd.ErrOrStderr(), "warning: %s", warning)
	}
	return selected, nil
}

// inputsOf lists the files that a selection was read from.
func inputsOf(selected *scenarios.Selection) []string {
	inputs := []string{selected.Options.PoliciesFile}
	for _, scenario := range selected.Scenarios {
		inputs = append(inputs, scenario.File, scenario.ReplayFile)
		for _, policy := range scenario.Policies {
			for _, layer := range imported.InSystem(policy.Value) {
				inputs = append(inputs, layer.Files().Paths()...)
			}
		}
		if scenario.Load != nil {
			inputs = append(inputs, scenario.Load.Targets.Files()...)
		}
	}
	return inputs
}

// completeScenarios offers the built-in names, or files if none of them fits.
func completeScenarios(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	for _, name := range append(scenarios.BuiltinNames(), "all") {
		if strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
