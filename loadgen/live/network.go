package live

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/listen"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

// network is what the senders of the load, or those of the services, need to reach the upstreams.
type network struct {
	// ctx ends when the open calls are given up.
	ctx   context.Context
	start time.Time
	ports *listen.Ports
	pools []*pool // by upstream
	// onProblem is told of a failure that is this machine's own, and no fault of an upstream.
	onProblem func(problem string)

	// The goroutines that run calls, and those of them that wait with no deadline. They show when every open call hangs.
	threads, untimed atomic.Int64
}

// openPorts puts the upstreams on ports, and makes a pool of connections for each.
func (n *network) openPorts(config listen.Config) (err error) {
	// With no limits and no port faults, a refusal can only be a connection that could not be accepted.
	config.OnRefused = func(_ string, cause error) { n.runOut(cause) }
	n.ports, err = listen.Open(config)
	if err != nil {
		return err
	}
	n.ports.Serve()
	n.pools = slicex.Map(n.ports.Addresses(), newPool)
	return nil
}

func (n *network) closePools() {
	for _, pool := range n.pools {
		pool.close()
	}
}

// waiting counts the attempts that wait with no deadline, and the threads that may move on by themselves.
func (n *network) waiting() (unbounded, active int64) {
	for _, pool := range n.pools {
		unbounded += pool.unbounded.Load()
	}
	return unbounded, n.threads.Load() - n.untimed.Load() - unbounded
}

// deadline turns a time of the run into one for a socket or a context. Forever is the zero time.
func (n *network) deadline(at time.Duration) time.Time {
	if at >= policies.Forever {
		return time.Time{}
	}
	return n.start.Add(at)
}

// whyGivenUp is why a thread that was cancelled leaves its attempt.
func (n *network) whyGivenUp() policies.Outcome {
	if n.ctx.Err() != nil {
		return policies.Unfinished
	}
	return policies.Cancelled
}

// invalidate reports that the run's figures can no longer be trusted.
func (n *network) invalidate(format string, args ...any) { n.onProblem(fmt.Sprintf(format, args...)) }

func (n *network) runOut(cause error) { n.onProblem(ranOut(cause)) }

func ranOut(cause error) string {
	return fmt.Sprintf("this machine ran out of sockets or ports (%v), which is no fault of the upstream; "+
		"raise the limit on open files (ulimit -n), lower the load, or use --engine sim", cause)
}

// failure is the result of an attempt that ended in an error.
func (n *network) failure(call *policies.Call, err error) policies.Result {
	return n.resultOf(httpjudge.Failure(call, err))
}

// resultOf converts a result for the layers, and stops the run if this machine is to blame for it.
func (n *network) resultOf(judged httpjudge.Result) policies.Result {
	if judged.Outcome == httpjudge.LocalResource {
		n.runOut(judged.Err)
	}
	return policies.ResultOf(&judged)
}
