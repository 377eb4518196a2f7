package runner

import (
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/scenarios"
)

// Command repeats a run. It holds no folder and no secret, so that results are the same on any machine.
func Command(scenario *scenarios.Scenario, engine string, read scenarios.Options) string {
	words := []string{"drover", "run", scenario.Name}
	if scenario.File != "" {
		words[2] = filepath.Base(scenario.File)
	}
	if seed := fmt.Sprint(scenario.Seed); engine == reports.Mock {
		words[1] = "mock"
		words = append(words, "--seed", seed)
	} else {
		words = append(words, "--engine", engine, "--seed", seed, "--runs", fmt.Sprint(scenario.Runs))
	}
	if read.PoliciesFile != "" {
		words = append(words, "--policies", filepath.Base(read.PoliciesFile))
	}
	if len(read.Only) > 0 {
		for _, name := range scenario.Policies.Names() {
			words = append(words, "--policy", name)
		}
	}
	for _, change := range read.Set {
		if path, value, _ := strings.Cut(change, "="); conf.LooksSecret(change) {
			change = path + "=" + mockupstream.Redacted
		} else if key := conf.Fold(path); key == "load.targets" || key == "replay.file" {
			change = path + "=" + filepath.Base(value)
		}
		words = append(words, "--set", change)
	}
	return shellescape.QuoteCommand(words)
}
