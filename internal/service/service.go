// Package service starts the user's own program for "drover run --service", and waits until it listens.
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
	"time"

	"github.com/drover/drover/internal/process"
	"github.com/drover/drover/loadgen/live"
)

const (
	timeToListen = 2 * time.Minute
	quietWait    = 3 * time.Second
	probeEvery   = 25 * time.Millisecond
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

// Start runs the command with an environment, and waits until it listens. After an error nothing of it is left running.
func (c *Command) Start(ctx context.Context, environ []string) (live.Process, error) {
	port := &url.URL{Scheme: "http", Host: net.JoinHostPort(c.URL.Hostname(), cmp.Or(c.URL.Port(), c.URL.Scheme))}
	if live.Probe(ctx, port, c.AllowRemote) == nil {
		return nil, fmt.Errorf("something already listens at %s, and would get the load in place of the command; stop it, or use another port", c.URL.Host)
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...) //nolint:noctx // Stop ends it, with its children
	cmd.Env, cmd.Stdout, cmd.Stderr = environ, c.Output, c.Output
	p, err := process.Start(cmd)
	if err != nil {
		return nil, err
	}
	if err = c.awaitPort(ctx, p, port); err == nil {
		err = live.Probe(ctx, c.URL, c.AllowRemote)
	}
	if err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (c *Command) awaitPort(ctx context.Context, p *process.Process, port *url.URL) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeToListen,
		errors.New("the command did not listen at "+c.URL.Host+" within "+timeToListen.String()+"; give --service the address that it uses"))
	defer cancel()
	notice := time.After(quietWait)
	for live.Probe(ctx, port, c.AllowRemote) != nil {
		select {
		case <-p.Exited():
			return fmt.Errorf("%s before it listened at %s; see its output, and keep it in the foreground", p.Ending(), c.URL.Host)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-notice:
			// A wrong port would otherwise look like a hang. A failure to say so changes nothing.
			_, _ = fmt.Fprintf(c.Output, "drover: waiting up to %s for the command to listen at %s\n", timeToListen, c.URL.Host)
		case <-time.After(probeEvery):
		}
	}
	return nil
}
