// Package process starts a user's program, and stops it together with its children.
package process

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	timeToExit = 5 * time.Second // between being asked to stop and being killed
	checkEvery = 25 * time.Millisecond
)

// Process is a command that has been started. The caller must end it with [Process.Stop] or [Process.Interrupt].
type Process struct {
	cmd    *exec.Cmd
	group  *group // nil if it shares drover's own
	exited chan struct{}
}

// Start starts a command in a process group of its own, which is killed if drover is.
func Start(cmd *exec.Cmd) (*Process, error) { return start(cmd, true) }

// StartInteractive is [Start] for a command that may use the terminal. Only drover's own process group can
// read a terminal, so if there is one the command stays in that group, where Ctrl-C reaches all its children.
func StartInteractive(cmd *exec.Cmd) (*Process, error) { return start(cmd, !hasTerminal()) }

func start(cmd *exec.Cmd, ownGroup bool) (p *Process, err error) {
	p = &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.WaitDelay = timeToExit // for a child that keeps the command's pipes open
	if ownGroup {
		p.group, err = startGroup(cmd)
	} else {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("the command cannot be started: %w", err)
	}
	go func() {
		_ = cmd.Wait() // cmd.ProcessState says how it ended
		close(p.exited)
	}()
	return p, nil
}

// Exited is closed when the command has ended. Its children may still be running.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Ending says how a command that has exited ended.
func (p *Process) Ending() string {
	return fmt.Sprintf("the command %s ended (%s)", filepath.Base(p.cmd.Args[0]), p.cmd.ProcessState)
}

// Stop sends SIGTERM to the command and its children, kills those that outlast it, and waits until they are gone.
func (p *Process) Stop() { p.end(syscall.SIGTERM) }

// Interrupt is [Process.Stop] with SIGINT.
func (p *Process) Interrupt() { p.end(syscall.SIGINT) }

func (p *Process) end(signal syscall.Signal) {
	p.signal(signal)
	p.await(timeToExit)
	p.signal(syscall.SIGKILL)
	<-p.exited
	if p.group != nil {
		p.group.close()
		// The next run may need a port, which a child holds until it is gone.
		p.await(time.Second)
	}
}

func (p *Process) signal(signal syscall.Signal) {
	if p.group != nil {
		p.group.signal(signal)
	} else {
		_ = p.cmd.Process.Signal(signal) // it fails if the command has ended
	}
}

func (p *Process) await(longest time.Duration) {
	for until := time.Now().Add(longest); p.isRunning() && time.Now().Before(until); {
		time.Sleep(checkEvery)
	}
}

func (p *Process) isRunning() bool {
	select {
	case <-p.exited:
		return p.group != nil && p.group.isRunning()
	default:
		return true
	}
}
