package harness

import (
	"fmt"

	"al.essio.dev/pkg/shellescape"

	"github.com/drover/drover/internal/cmdline"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/scenarios"
)

// Command returns the command that repeats a run from the same working folder. It holds no secret.
func Command(scenario *scenarios.Scenario, engine string, read scenarios.Options) string {
	words := []string{"drover", "run", scenario.Name}
	if scenario.File != "" {
		words[2] = cmdline.Path(scenario.File)
	}
	if seed := fmt.Sprint(scenario.Seed); engine == document.Mock {
		words[1] = "mock"
		words = append(words, "--seed", seed)
	} else {
		words = append(words, "--engine", engine, "--seed", seed, "--runs", fmt.Sprint(scenario.Runs))
	}
	if read.PoliciesFile != "" {
		words = append(words, "--policies", cmdline.Path(read.PoliciesFile))
	}
	if len(read.Only) > 0 {
		for _, name := range scenario.Policies.Names() {
			words = append(words, "--policy", name)
		}
	}
	for _, change := range read.Set {
		words = append(words, "--set", cmdline.Setting(change))
	}
	return shellescape.QuoteCommand(words)
}

// CommandPlaceholder stands for the user's own command, whose arguments may hold a secret.
const CommandPlaceholder = " -- COMMAND"
