//go:build !linux

package memory

import "math"

// Only Linux is known to hold Go's heap to the limits of "ulimit".

func dataLimit() Bytes { return math.MaxInt64 }

func dataSpace() (left, limit Bytes) { return math.MaxInt64, math.MaxInt64 }

func addressSpace() (left, limit Bytes) { return math.MaxInt64, math.MaxInt64 }
