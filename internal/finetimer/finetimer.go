// Package finetimer is time.AfterFunc with a finer grain. On Linux an idle Go
// process sleeps in whole milliseconds, which would add as much to every latency.
package finetimer

import (
	"math"
	"time"
)

// Timer calls a function, on a goroutine of its own, when its time comes. A new one is not set.
type Timer interface {
	// Reset sets it anew. It must not be called once Close has been.
	Reset(after time.Duration)
	Close()
}

// Coarse returns a timer on the runtime's timers, which needs no file descriptor.
func Coarse(fire func()) Timer { return coarse{time.AfterFunc(math.MaxInt64, fire)} }

type coarse struct{ timer *time.Timer }

func (c coarse) Reset(after time.Duration) { c.timer.Reset(after) }

func (c coarse) Close() { c.timer.Stop() }
