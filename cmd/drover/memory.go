package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow between collections by its own size, as usual, but by enough
// that a live run seldom pauses, and by no more than keeps the largest run within a gigabyte.
const (
	leastRoom    = 24 << 20
	mostRoom     = 192 << 20
	leastPercent = 25
	leastHeap    = 4 << 20 // the runtime's own floor, which it scales by the percentage
)

// tuneGarbageCollector is the command's to do, never the library's. GOGC overrides it.
func tuneGarbageCollector() {
	if os.Getenv("GOGC") == "" {
		adjustAfterEachCollection(struct{}{})
	}
}

func adjustAfterEachCollection(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	live := max(leastHeap, samples[0].Value.Uint64()+samples[1].Value.Uint64())
	room := min(max(live, leastRoom), mostRoom)
	debug.SetGCPercent(int(max(leastPercent, 100*room/live)))
	runtime.AddCleanup(new(*int), adjustAfterEachCollection, struct{}{})
}
