//go:build unix

package process

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// group is the process group of a command and its children.
type group struct {
	id int
	// The watchdog kills the group when its stdin closes. That happens even if drover itself is killed.
	watchdog *exec.Cmd
	stdin    io.Closer
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &group{id: cmd.Process.Pid}
	watchdog := exec.Command("/bin/sh", "-c", `read line; kill -s KILL -- "-$0"`, strconv.Itoa(g.id)) //nolint:noctx // it must outlive drover
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// An image with no shell gets no watchdog, and its processes end with the container.
	if stdin, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		g.watchdog, g.stdin = watchdog, stdin
	}
	return g, nil
}

func (g *group) isRunning() bool { return syscall.Kill(-g.id, 0) == nil }

func (g *group) signal(signal syscall.Signal) { _ = syscall.Kill(-g.id, signal) } // it fails only if none is left

// close ends the watchdog of a group that has been killed.
func (g *group) close() {
	if g.watchdog != nil {
		g.stdin.Close()
		_ = g.watchdog.Wait() // it finds nothing to kill
	}
}

func hasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		terminal.Close()
	}
	return err == nil
}
