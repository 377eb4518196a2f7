package live

import (
	"fmt"
	"time"

	"github.com/drover/drover/reports/metrics"
)

const (
	leastStall = 10 * time.Millisecond // timers are this late on a quiet machine too
	// stallReach is how long calls that a stall has bunched may stay together through their backoff.
	stallReach = 30 * time.Second
)

// stalls lists the times when the whole process paused, as it does on a busy machine.
// All that fell due in a pause happens at its end, which can look like a herd.
type stalls struct {
	lastTick time.Duration
	found    []stall
}

type stall struct{ from, length time.Duration }

// tick notes a tick that should have come superviseEvery after the last.
func (s *stalls) tick(now time.Duration) {
	// The pause may have begun just after the last tick, so the whole gap counts.
	if gap := now - s.lastTick; gap > superviseEvery+leastStall {
		s.found = append(s.found, stall{s.lastTick, gap})
	}
	s.lastTick = now
}

// explain returns the problem if a stall could have made the herd, or else "".
func (s *stalls) explain(herd *metrics.Wave) string {
	if herd == nil {
		return ""
	}
	var longest stall
	for _, found := range s.found {
		ago := herd.At - found.from.Seconds()
		if ago >= -herd.Length && ago <= stallReach.Seconds() && found.length > longest.length {
			longest = found
		}
	}
	if longest.length == 0 || longest.length.Seconds() < herd.LeastStall {
		return ""
	}
	return fmt.Sprintf("the harness stalled for %s at %s, which could have caused the herd at %.2fs; %s",
		longest.length.Round(time.Millisecond), longest.from.Round(10*time.Millisecond), herd.At, keepUpRemedy)
}

// forgetHerd turns a run's herd into no data, in every scope that had it.
func forgetHerd(summary *metrics.Summary, why string) {
	for _, scopes := range []map[string]metrics.Values{{"": summary.Metrics}, summary.Upstreams, summary.Classes, summary.Spans} {
		for _, values := range scopes {
			if values[metrics.Herd] == 1 {
				values[metrics.Herd] = metrics.NoData()
			}
		}
	}
	summary.Evidence.Herd, summary.NoData[metrics.Herd] = nil, why
}
