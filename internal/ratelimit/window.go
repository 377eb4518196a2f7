package ratelimit

import (
	"sort"
	"time"

	"github.com/drover/drover/internal/units"
)

// window allows size in each length of time.
type window struct {
	size   int64
	length time.Duration
}

func (w *window) Size() int64 { return w.size }

func (w *window) SetRate(_ time.Duration, perSecond float64) {
	w.size = max(1, int64(perSecond*w.length.Seconds()+roundingSlack))
}

// split divides n into the time of the whole windows that it needs and the rest, which is at least 1.
func (w *window) split(n int64) (time.Duration, int64) {
	whole := max(0, n-1) / w.size
	return time.Duration(min(whole, int64(units.MaxDuration/w.length))) * w.length, n - whole*w.size
}

// fixed counts in windows that start at multiples of their length.
type fixed struct {
	window
	end  time.Duration
	used int64
}

func (f *fixed) roll(now time.Duration) {
	if now >= f.end {
		f.end, f.used = now.Truncate(f.length)+f.length, 0
	}
}

func (f *fixed) Delay(now time.Duration, n int64) time.Duration {
	f.roll(now)
	beyond := n - max(0, f.size-f.used)
	if beyond <= 0 {
		return 0
	}
	whole, _ := f.split(beyond)
	return f.end - now + whole
}

func (f *fixed) Take(now time.Duration, n int64) {
	f.roll(now)
	f.used += n
}

func (f *fixed) Refund(now time.Duration, n int64) {
	f.roll(now)
	f.used = max(0, f.used-n)
}

func (f *fixed) Status(now time.Duration) Status {
	f.roll(now)
	return Status{Known: true, Limit: f.size, Remaining: max(0, f.size-f.used), Reset: f.end - now}
}

// sliding remembers everything taken in the last window.
type sliding struct {
	window
	log            []taking
	taken, expired int64
}

type taking struct {
	expires time.Duration
	total   int64 // all that was ever taken, up to and including this
}

func (s *sliding) roll(now time.Duration) {
	for len(s.log) > 0 && s.log[0].expires <= now {
		s.expired, s.log = max(s.expired, s.log[0].total), s.log[1:]
	}
}

func (s *sliding) Delay(now time.Duration, n int64) time.Duration {
	s.roll(now)
	whole, rest := s.split(n)
	mustExpire := s.taken + rest - s.size
	if mustExpire <= s.expired {
		return whole
	}
	i := sort.Search(len(s.log), func(i int) bool { return s.log[i].total >= mustExpire })
	return whole + s.log[i].expires - now
}

func (s *sliding) Take(now time.Duration, n int64) {
	s.roll(now)
	s.taken += n
	s.log = append(s.log, taking{now + s.length, s.taken})
}

// Refund lets the oldest n expire early.
func (s *sliding) Refund(now time.Duration, n int64) {
	s.roll(now)
	s.expired = min(s.taken, s.expired+n)
}

func (s *sliding) Status(now time.Duration) Status {
	reset := s.Delay(now, s.size)
	return Status{Known: true, Limit: s.size, Remaining: max(0, s.size-(s.taken-s.expired)), Reset: reset}
}
