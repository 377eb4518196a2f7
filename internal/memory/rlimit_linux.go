package memory

import (
	"math"
	"runtime"
	"syscall"
)

// resourceLimit is what "ulimit -d" and "ulimit -v" leave. Both count memory that is mapped and never used:
// the runtime's own tables, and for each thread a stack and, in the address space, an arena of the C library.
func resourceLimit() Bytes {
	const spareThreads = 6
	threads := Bytes(runtime.GOMAXPROCS(0) + spareThreads)
	return min(left(syscall.RLIMIT_DATA, 96*MiB+threads*8*MiB), left(syscall.RLIMIT_AS, 1344*MiB+threads*72*MiB))
}

func left(resource int, mapped Bytes) Bytes {
	var limit syscall.Rlimit
	if syscall.Getrlimit(resource, &limit) != nil {
		return math.MaxInt64
	}
	return Bytes(min(limit.Cur, math.MaxInt64)) - mapped
}
