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

// cThreadsToCome counts the threads that the C library may yet start. Only a program that is linked with it makes calls to C.
func cThreadsToCome() Bytes {
	if runtime.NumCgoCall() == 0 {
		return 0
	}
	started, _ := runtime.ThreadCreateProfile(nil)
	return max(0, mostThreads()-Bytes(started))
}

// dataSpace is what is left now of the limit of "ulimit -d", less the stacks of the threads to come.
func dataSpace() (left, limit Bytes) {
	limit = resourceLimit(syscall.RLIMIT_DATA)
	_, data := mapped()
	return limit - data - cThreadsToCome()*8*MiB, limit
}

// addressSpace is what "ulimit -v" leaves of its limit. The runtime reserves much of it at the start, and more if there is room.
func addressSpace() (left, limit Bytes) {
	limit = resourceLimit(syscall.RLIMIT_AS)
	all, _ := mapped()
	// The C library reserves an arena for each new thread.
	left = limit - all - cThreadsToCome()*72*MiB
	// The heap grows by arenas of 64 MiB, and keeps the addresses of the memory that it has freed.
	return (left - 128*MiB) / 3 * 2, limit
}

// mapped is the address space that the process has now, and the part of it that is data. Both are 0 where /proc is not mounted.
func mapped() (all, data Bytes) {
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		var other Bytes
		_, _ = fmt.Sscan(string(statm), &all, &other, &other, &other, &other, &data) // its fields are always numbers
	}
	page := Bytes(os.Getpagesize())
	return all * page, data * page
}

func resourceLimit(resource int) Bytes {
	var limit syscall.Rlimit
	if syscall.Getrlimit(resource, &limit) != nil {
		return math.MaxInt64
	}
	return Bytes(min(limit.Cur, math.MaxInt64))
}
