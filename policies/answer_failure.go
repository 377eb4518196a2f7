package policies

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"syscall"
)

// FailureOf classifies the error of a transport by its type, never by its text.
// A failed dial, whatever its outcome, is marked Unsent.
func FailureOf(call *Call, err error) Result {
	result := Result{Outcome: Network, Unsent: isDial(err)}
	switch {
	case call.Cancelled():
		result.Outcome = Cancelled
	case IsExhaustion(err):
		result.Outcome = LocalResource
	case isTimeout(err):
		result.Outcome = TimedOut
	}
	return result
}

// brokenOff is [FailureOf] for an error that came while a body was being read and passed on.
func brokenOff(call *Call, err error) Result {
	if _, ours := errors.AsType[sinkError](err); ours {
		return Result{Outcome: Cancelled}
	}
	return Result{Outcome: FailureOf(call, err).Outcome}
}

func isDial(err error) bool {
	operation, ok := errors.AsType[*net.OpError](err)
	return ok && (operation.Op == "dial" || operation.Op == "proxyconnect")
}

func isTimeout(err error) bool {
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	problem, ok := errors.AsType[net.Error](err)
	return ok && problem.Timeout()
}

// IsExhaustion reports whether err is this machine running out of sockets, ports or memory for them.
func IsExhaustion(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains(exhaustion, errno)
}
