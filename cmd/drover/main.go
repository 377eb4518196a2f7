// Command drover shows what retry, breaker and fallback settings do to users and
// to an upstream when things break.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/version"
)

func main() { os.Exit(int(execute())) }

func execute() exitCode {
	tuneGarbageCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends the process at once.
	context.AfterFunc(ctx, stop)
	surviveClosedPipes()

	root, stdout := newRoot(), &checkedWriter{out: os.Stdout}
	root.SetOut(stdout)
	err := root.ExecuteContext(ctx)
	code, reported := errors.AsType[exitCode](err)
	if err != nil && !reported {
		for _, line := range strings.Split("drover: "+strings.TrimSpace(err.Error()), "\n") {
			printLine(os.Stderr, "%s", line)
		}
		code = exitBadInput
	}
	if stdout.err != nil {
		printLine(os.Stderr, "drover: %v", stdout.err)
		code = exitBadInput
	}
	if _, whole := errors.AsType[wholeRun](err); ctx.Err() != nil && err != nil && !whole {
		return exitInterrupted
	}
	return code
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "drover",
		Short: "Compare retry, breaker and fallback settings against a failing upstream",
		Long: `drover drives load through client policies at a mock AI API that fails on purpose,
and compares what each policy does to users and to the upstream.

Exit codes: 0 passed; 1 an expectation failed, a regression, or no setting meets the
requirements; 2 bad input; 3 invalid run; 130 interrupted.`,
		Example: `  drover run thundering-herd
  drover init && drover run scenario.yaml --out report.html`,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return memory.CheckLimits() },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf(`%w; see "%s --help"`, err, cmd.CommandPath())
	})
	mock := newMock()
	mock.SetOut(os.Stdout) // the program that it starts must get the terminal itself
	root.AddCommand(newRun(), newTune(), newMargins(), mock, newReport(), newDiff(), newList(), newInit(), newCheck(), newSchema(), newVersion())
	return root
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and its commit",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "drover", version.String()) },
	}
}
