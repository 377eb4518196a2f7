//go:build !unix

package process

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// group is a command and its children. Windows has no signal that asks them to stop, so they are killed at once.
type group struct{ process *os.Process }

func startGroup(cmd *exec.Cmd) (*group, error) {
	err := cmd.Start()
	return &group{process: cmd.Process}, err
}

func (*group) isRunning() bool { return false }

func (g *group) signal(signal syscall.Signal) {
	// Either fails if the command has ended.
	if signal == syscall.SIGKILL {
		_ = g.process.Kill()
	} else {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.process.Pid)).Run()
	}
}

func (*group) close() {}

// hasTerminal is true since a console's Ctrl-C is the only way to interrupt a command on Windows.
func hasTerminal() bool { return true }
