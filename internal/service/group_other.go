//go:build !unix

package service

import (
	"os"
	"os/exec"
	"strconv"
)

// group is a command and its children. Windows has no signal that asks them to stop, so they are killed at once.
type group struct{ process *os.Process }

func startGroup(cmd *exec.Cmd) (*group, error) {
	err := cmd.Start()
	return &group{process: cmd.Process}, err
}

func (*group) isRunning() bool { return false }

func (g *group) terminate() {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.process.Pid)).Run() // it fails if the command has ended
}

func (g *group) kill() { _ = g.process.Kill() } // it fails if the command has ended
