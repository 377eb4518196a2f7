package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/drover/drover/reports"
)

// exitCode is returned as an error by a command that has already said why it failed.
type exitCode int

const (
	exitPassed      exitCode = 0
	exitFailed      exitCode = 1
	exitBadInput    exitCode = 2
	exitInvalid     exitCode = 3
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

// wholeRun marks the failure of a command for which Ctrl-C is the normal way to end. It keeps its own exit code.
type wholeRun struct{ error }

func (w wholeRun) Unwrap() error { return w.error }

// exitFor returns nil for results that passed.
func exitFor(results *reports.Results) error {
	switch {
	case results.Partial:
		return exitInterrupted
	case results.IsInvalid():
		return exitInvalid
	case !results.Passed:
		return exitFailed
	}
	return nil
}

// warnIfInvalid says why on stderr too, since stdout may be going to a program.
func warnIfInvalid(cmd *cobra.Command, results *reports.Results) {
	for _, scenario := range results.Scenarios {
		if !scenario.Valid && len(scenario.Problems) > 0 {
			printLine(cmd.ErrOrStderr(), "drover: the run of %s is invalid: %s", scenario.Name, scenario.Problems[0])
		}
		for _, notRun := range scenario.NotRun {
			printLine(cmd.ErrOrStderr(), "drover: in %s, %s", scenario.Name, notRun)
		}
	}
}
