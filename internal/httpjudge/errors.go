package httpjudge

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"syscall"
)

// Failure classifies the error of a dial or a round trip by its type, never by its text.
func Failure(call Call, err error) Result {
	return Result{Outcome: outcomeOfError(call, err), Unsent: isDial(err), Err: err}
}

func outcomeOfError(call Call, err error) Outcome {
	switch {
	case call.Cancelled():
		return Cancelled
	case IsExhaustion(err):
		return LocalResource
	case isTimeout(err):
		return TimedOut
	}
	return Network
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
