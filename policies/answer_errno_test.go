package policies

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRunningOutOfSocketsIsNotTheUpstreamsFailure(t *testing.T) {
	var call Call
	call.Begin(NewWallEnv(t.Context(), time.Now()), 1, Request{})
	for _, errno := range exhaustion {
		err := &net.OpError{Op: "dial", Err: os.NewSyscallError("socket", errno)}
		assert.Equal(t, Result{Outcome: LocalResource, Unsent: true}, FailureOf(&call, err), errno)
	}
}
