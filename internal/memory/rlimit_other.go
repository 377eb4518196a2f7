//go:build !linux

package memory

import "math"

// resourceLimit is none, since only Linux is known to hold Go's heap to such limits.
func resourceLimit() Bytes { return math.MaxInt64 }
