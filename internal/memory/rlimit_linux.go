package memory

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"
)

// dataLimit is what "ulimit -d" leaves. It counts memory that is mapped and never used: the runtime's own tables, and each thread's stack.
func dataLimit() Bytes { return resourceLimit(syscall.RLIMIT_DATA) - 96*MiB - mostThreads()*8*MiB }

func mostThreads() Bytes {
	const spare = 6
	return Bytes(runtime.GOMAXPROCS(0) + spare)
}

// addressSpace is what "ulimit -v" leaves of its limit. The runtime reserves much of it at the start, and more if there is room.
func addressSpace() (left, limit Bytes) {
	limit = resourceLimit(syscall.RLIMIT_AS)
	left = limit - reserved()
	// Only a program that is linked with the C library makes such calls. That library reserves an arena for each new thread.
	if runtime.NumCgoCall() > 0 {
		started, _ := runtime.ThreadCreateProfile(nil)
		left -= max(0, mostThreads()-Bytes(started)) * 72 * MiB
	}
	// The heap grows by arenas of 64 MiB, and keeps the addresses of the memory that it has freed.
	return (left - 128*MiB) / 3 * 2, limit
}

// reserved is the address space that the process has now, or 0 where /proc is not mounted.
func reserved() Bytes {
	var pages Bytes
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(statm), &pages) // its first field is always a number
	}
	return pages * Bytes(os.Getpagesize())
}

func resourceLimit(resource int) Bytes {
	var limit syscall.Rlimit
	if syscall.Getrlimit(resource, &limit) != nil {
		return math.MaxInt64
	}
	return Bytes(min(limit.Cur, math.MaxInt64))
}
