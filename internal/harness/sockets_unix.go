//go:build unix

package harness

import (
	"math"
	"syscall"
)

// socketsLeft is about how many more files this process may open.
func socketsLeft() int {
	const alreadyOpen = 12 // the standard streams, the poller and the output files
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32)) - alreadyOpen
}
