package mockrun

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/drover/drover/internal/process"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Command is a program that uses the mock.
type Command struct {
	// Args holds the program and its arguments. Only the program's name reaches the results.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs a command with [Mock.Environ], and then stops as [Mock.Stop] does. The results
// fail if the command does, and are partial if ctx ends first.
func (m *Mock) Run(ctx context.Context, command Command) (*document.Results, error) {
	cmd := exec.Command(command.Args[0], command.Args[1:]...) //nolint:noctx // it is stopped below, with its children
	cmd.Env = m.Environ(os.Environ())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, command.Stdout, command.Stderr
	running, err := process.StartInteractive(cmd)
	if err != nil {
		m.close()
		return nil, err
	}
	select {
	case <-running.Exited():
		running.Stop()
	case <-ctx.Done():
		running.Interrupt()
	}
	return m.stop(&ending{program: filepath.Base(command.Args[0]), state: cmd.ProcessState, interrupted: ctx.Err() != nil})
}

// ending is how a command ended.
type ending struct {
	program     string
	state       *os.ProcessState
	interrupted bool
}

func (e *ending) expectation() document.Expectation {
	expectation := document.Expectation{
		Policy: scenarios.OutsideClient, Text: "the command " + e.program + " succeeds", Status: document.Failed,
		Value: metrics.NoData(), Bound: metrics.NoData(), Reason: e.state.String(),
	}
	switch {
	case e.interrupted:
		expectation.Status, expectation.Reason = document.NotJudged, "it was interrupted"
	case e.state.Success():
		expectation.Status = document.Passed
	}
	return expectation
}
