package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/drover/drover/internal/memory"
)

// The heap may grow by its own size between collections, as usual, within these limits. The lower
// one keeps a live run from pausing often, and the upper one keeps a large run near the size of its live heap.
const (
	minGrowth  = 24 << 20
	maxGrowth  = 192 << 20
	minPercent = 25
	minHeap    = 4 << 20 // the runtime's own floor, which it scales by the percentage
)

// tuneGarbageCollector applies those limits unless GOGC is set, and keeps garbage from filling the memory unless GOMEMLIMIT is.
// It affects the whole process, so no library package may do it.
func tuneGarbageCollector() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(memory.Target(memory.Limit())))
	}
	if os.Getenv("GOGC") == "" {
		adjustAfterEachCollection(struct{}{})
	}
}

func adjustAfterEachCollection(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	live := max(minHeap, samples[0].Value.Uint64()+samples[1].Value.Uint64())
	growth := min(max(live, minGrowth), maxGrowth)
	debug.SetGCPercent(int(max(minPercent, 100*growth/live)))
	runtime.AddCleanup(new(*int), adjustAfterEachCollection, struct{}{})
}
