package policies

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// maxWindowCalls keeps a window of calls to 125 KB.
const maxWindowCalls = 1_000_000

// Window is the results that a rate is taken over: those of the last Length of
// time, or of the last Calls calls. Set one of the two.
type Window struct {
	Length Duration
	Calls  int
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Window) UnmarshalText(text []byte) error {
	if calls, err := conf.ParseWhole(string(text)); err == nil {
		*w = Window{Calls: int(calls)}
		return nil
	}
	length, err := units.ParseDuration(string(text))
	if err != nil {
		return errors.New("write a duration such as 10s, or a number of calls such as 100")
	}
	*w = Window{Length: length}
	return nil
}

// MarshalJSON writes a number of calls, or a duration.
func (w Window) MarshalJSON() ([]byte, error) { return json.Marshal(w.plain()) }

func (w Window) plain() any {
	if w.Length == 0 {
		return w.Calls
	}
	return w.Length
}

func (w Window) check() error {
	switch {
	case w.Length == 0:
		return conf.Between("window", w.Calls, 1, maxWindowCalls)
	case w.Calls != 0:
		return conf.Problem("window", "has both a length and a number of calls; keep one")
	}
	return conf.AtLeast("window", w.Length, Duration(time.Millisecond))
}

func (w Window) newSlidingWindow() slidingWindow {
	if w.Length == 0 {
		return &countWindow{size: int64(w.Calls)}
	}
	return &timeWindow{width: w.Length.Std() / timeBuckets}
}

type counts struct{ calls, failures int64 }

func (c *counts) add(failed bool) {
	c.calls++
	if failed {
		c.failures++
	}
}

// slidingWindow counts the results in a [Window]. Times never go back, and the caller does the locking.
type slidingWindow interface {
	add(now time.Duration, failed bool)
	total(now time.Duration) counts
}

// countWindow is a ring with a bit for each call, which grows as it fills.
type countWindow struct {
	size, next int64
	sum        counts
	failed     []uint64
}

func (l *countWindow) add(_ time.Duration, failed bool) {
	word, bit := int(l.next/64), l.next%64
	if word == len(l.failed) {
		l.failed = append(l.failed, 0)
	}
	if l.sum.calls == l.size {
		l.sum.calls--
		l.sum.failures -= int64(l.failed[word] >> bit & 1)
	}
	l.failed[word] &^= 1 << bit
	if failed {
		l.failed[word] |= 1 << bit
	}
	l.sum.add(failed)
	l.next = (l.next + 1) % l.size
}

func (l *countWindow) total(time.Duration) counts { return l.sum }

const timeBuckets = 10

// timeWindow forgets results a tenth of its length at a time, so its size is fixed.
type timeWindow struct {
	width   time.Duration
	newest  int64 // the number of the bucket that is being filled
	sum     counts
	buckets [timeBuckets]counts
}

func (l *timeWindow) add(now time.Duration, failed bool) {
	l.total(now)
	l.buckets[l.newest%timeBuckets].add(failed)
	l.sum.add(failed)
}

func (l *timeWindow) total(now time.Duration) counts {
	present := int64(now / l.width)
	for l.newest = max(l.newest, present-timeBuckets); l.newest < present; {
		l.newest++
		oldest := &l.buckets[l.newest%timeBuckets]
		l.sum.calls -= oldest.calls
		l.sum.failures -= oldest.failures
		*oldest = counts{}
	}
	return l.sum
}
