package harness_test

import (
	"flag"
	"runtime/debug"
	"testing"
)

// TestMain collects garbage less often, as the command does, since simulated runs make much and keep little.
// The parallel tests are live runs that mostly wait, so more of them go at once than there are cores.
func TestMain(m *testing.M) {
	debug.SetGCPercent(500)
	_ = flag.Set("test.parallel", "5") // the flag exists, and the command line overrides it
	m.Run()
}
