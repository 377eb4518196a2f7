package httpjudge

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
)

type liveCall struct{ Call }

func (liveCall) Cancelled() bool { return false }

func TestRunningOutOfSocketsIsNotTheUpstreamsFailure(t *testing.T) {
	for _, errno := range exhaustion {
		err := &net.OpError{Op: "dial", Err: os.NewSyscallError("socket", errno)}
		assert.Equal(t, Result{Outcome: LocalResource, Unsent: true, Err: err}, Failure(liveCall{}, err), errno)
	}
}
