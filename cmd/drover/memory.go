package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A small heap gets this much room between collections, so that a live run seldom
// pauses for one. A large one gets half its size, which bounds the peak.
const (
	leastRoom    = 24 << 20
	leastPercent = 50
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
	debug.SetGCPercent(int(max(leastPercent, 100*leastRoom/live)))
	runtime.AddCleanup(new(*int), adjustAfterEachCollection, struct{}{})
}
