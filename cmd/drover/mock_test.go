//go:build unix

package main

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The grandchild holds drover's stderr, which therefore closes only when it has ended.
func TestTheChildrenOfAMocksCommandEndWithIt(t *testing.T) {
	t.Parallel()
	const grandchild = `sh -c 'echo started >&2; sleep 60; echo survived >&2'`
	for name, c := range map[string]struct {
		script string
		signal syscall.Signal
	}{
		"the command ends":      {grandchild + " & read line", 0},
		"drover is interrupted": {grandchild + "; true", syscall.SIGTERM},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), "drover", "mock", "peak-hours", "--", "sh", "-c", c.script)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it has no terminal
			stdin, err := cmd.StdinPipe()
			require.NoError(t, err)
			stderr, err := cmd.StderrPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			lines := bufio.NewReader(stderr)
			first, _ := lines.ReadString('\n')
			require.Equal(t, "started", strings.TrimSpace(first))
			require.NoError(t, cmd.Process.Signal(c.signal))
			stdin.Close()
			rest, _ := io.ReadAll(lines)
			assert.NotContains(t, string(rest), "survived")
			assert.Error(t, cmd.Wait())
		})
	}
}
