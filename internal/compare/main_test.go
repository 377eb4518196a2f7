package compare_test

import (
	"runtime/debug"
	"testing"
)

// TestMain collects garbage less often, as the command does, since simulated runs make much and keep little.
func TestMain(m *testing.M) {
	debug.SetGCPercent(500)
	m.Run()
}
