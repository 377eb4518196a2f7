// Package service starts and stops the user's own program for "drover run --service".
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/drover/drover/loadgen/live"
)

const (
	timeToListen = 2 * time.Minute
	timeToExit   = 5 * time.Second // between being asked to stop and being killed
	probeEvery   = 25 * time.Millisecond
	probeTimeout = 5 * time.Second
)

// Command is a program that serves a URL.
type Command struct {
	// Args holds the program and its arguments. Only the program's name reaches the results.
	Args []string
	URL  *url.URL
	// AllowRemote lets the URL be one that is not loopback.
	AllowRemote bool
	// Output gets the program's stdout and stderr.
	Output *os.File
}

type process struct {
	cmd    *exec.Cmd
	group  *group
	exited chan struct{}
	stop   sync.Once
}

// Start runs the command with an environment, and waits until it listens. After an error nothing of it is left running.
func (c *Command) Start(ctx context.Context, environ []string) (live.Process, error) {
	port := &url.URL{Scheme: "http", Host: net.JoinHostPort(c.URL.Hostname(), cmp.Or(c.URL.Port(), c.URL.Scheme))}
	if c.probe(ctx, port) == nil {
		return nil, fmt.Errorf("something already listens at %s, and would get the load in place of the command; stop it, or use another port", c.URL.Host)
	}
	p := &process{cmd: exec.Command(c.Args[0], c.Args[1:]...), exited: make(chan struct{})} //nolint:noctx // Stop ends it, with its children
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = environ, c.Output, c.Output
	var err error
	if p.group, err = startGroup(p.cmd); err != nil {
		return nil, fmt.Errorf("the command cannot be started: %w", err)
	}
	go func() {
		_ = p.cmd.Wait() // Ending reads the state
		close(p.exited)
	}()
	if err = c.awaitPort(ctx, p, port); err == nil {
		err = c.probe(ctx, c.URL)
	}
	if err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (c *Command) probe(ctx context.Context, address *url.URL) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return live.Probe(ctx, address, c.AllowRemote)
}

func (c *Command) awaitPort(ctx context.Context, p *process, port *url.URL) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeToListen,
		errors.New("the command did not listen at "+c.URL.Host+" within "+timeToListen.String()+"; give --service the address that it uses"))
	defer cancel()
	for c.probe(ctx, port) != nil {
		select {
		case <-p.exited:
			return fmt.Errorf("%s before it listened at %s; see its output, and keep it in the foreground", p.Ending(), c.URL.Host)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(probeEvery):
		}
	}
	return nil
}

func (p *process) Exited() <-chan struct{} { return p.exited }

func (p *process) Ending() string {
	return fmt.Sprintf("the command %s ended (%s)", filepath.Base(p.cmd.Args[0]), p.cmd.ProcessState)
}

func (p *process) Stop() {
	p.stop.Do(func() {
		p.group.terminate()
		p.awaitGroup(timeToExit)
		p.group.kill()
		<-p.exited
		// The next run needs the port, which a child holds until it is gone.
		p.awaitGroup(time.Second)
	})
}

func (p *process) awaitGroup(longest time.Duration) {
	for until := time.Now().Add(longest); p.group.isRunning() && time.Now().Before(until); {
		time.Sleep(probeEvery)
	}
}
