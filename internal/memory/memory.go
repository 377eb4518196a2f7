// Package memory says how much memory the process may use, and whether it has used it up.
// Go cannot recover from an allocation that fails, so work that may grow large has to ask first.
package memory

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Bytes is an amount of memory.
type Bytes int64

// The units.
const (
	KiB Bytes = 1 << 10
	MiB Bytes = 1 << 20
	GiB Bytes = 1 << 30
)

func (b Bytes) String() string {
	if b < GiB {
		return fmt.Sprintf("%d MiB", b/MiB)
	}
	return fmt.Sprintf("%.1f GiB", float64(b)/float64(GiB))
}

// ErrExhausted is in the error of work that needs more memory than there is. On another machine it may succeed.
var ErrExhausted = errors.New("out of memory")

// Limit returns what the heap and the stacks may take together. It is the least that the machine,
// the control group and the process's resource limits allow, less a reserve for what Go does not count.
func Limit() Bytes { return limit() }

// least is enough for a small run.
const least = 64 * MiB

// CheckLimits refuses a limit on the address space or on data under which even a small run might crash.
func CheckLimits() error {
	if left, limit := addressSpace(); left < least {
		return fmt.Errorf(`%w: the Go runtime reserves nearly all of the %s that "ulimit -v" allows; raise that, or limit memory with "ulimit -d" instead`, ErrExhausted, limit)
	}
	if left, limit := dataSpace(); left < least {
		return fmt.Errorf(`%w: the Go runtime leaves too little of the %s that "ulimit -d" allows; raise that by %s or more`, ErrExhausted, limit, least-left+MiB)
	}
	return nil
}

var limit = sync.OnceValue(func() Bytes {
	const usable = 0.95
	most, _ := addressSpace()
	most = min(most, dataLimit())
	for _, source := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		// A source fails where it sets no limit.
		if bytes, err := source(); err == nil {
			most = min(most, Bytes(min(bytes, math.MaxInt64)))
		}
	}
	return max(least, Bytes(usable*float64(most)))
})

// InUse returns what the process holds, including garbage that has not been collected yet.
func InUse() Bytes {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	return Bytes(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64())
}

// Target is the most that the process should hold under a limit. The rest is room for the collector to work in.
func Target(limit Bytes) Bytes { return limit / 100 * 94 }

// Fits reports whether the process can take so much more under a limit. It collects the garbage before it says no.
func Fits(more, limit Bytes) bool {
	if InUse()+more < limit/100*92 {
		return true
	}
	runtime.GC()
	// The gap between the two shares keeps a caller that asks often from causing a collection each time.
	return InUse()+more < limit/100*88
}
