package main

import (
	"os"
)

// ballast is never touched, so it takes no real memory. It counts as live heap,
// which gives a small heap room between collections without letting a large one grow faster.
var ballast []byte

// tuneGarbageCollector is the command's to do, never the library's. GOGC overrides it.
func tuneGarbageCollector() {
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, 32<<20)
	}
}
