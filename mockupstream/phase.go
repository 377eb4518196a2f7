package mockupstream

import (
	"math"
	"sort"
	"time"
)

// phase returns the phase that holds now, or nil before the first.
func (u *Upstream) phase(now time.Duration) *Phase {
	phases := u.Config.Phases
	started := sort.Search(len(phases), func(i int) bool { return phases[i].At.Std() > now })
	if started > 0 {
		return &phases[started-1]
	}
	return nil
}

// failsInPhase reports whether an attempt gets the error of the phase that holds now.
func (u *Upstream) failsInPhase(now time.Duration, random float64) bool {
	switch phase := u.phase(now); {
	case phase == nil:
		return false
	case phase.Goodput.IsZero():
		return random < float64(phase.Errors)
	}
	return !u.goodput.take(u.Config.Phases, now)
}

// goodputMeter lets attempts through at the goodput of the phases. It is a token bucket, so that
// the successes are spread over each second, with a count that keeps any one second within the rate.
type goodputMeter struct {
	phase    int
	filledAt time.Duration
	tokens   float64
	second   time.Duration
	taken    float64 // in that second
}

func (m *goodputMeter) take(phases []Phase, now time.Duration) bool {
	for m.phase+1 < len(phases) && phases[m.phase+1].At.Std() <= now {
		m.fill(&phases[m.phase], phases[m.phase+1].At.Std())
		m.phase++
	}
	m.fill(&phases[m.phase], now)
	if second := now.Truncate(time.Second); second > m.second {
		m.second, m.taken = second, 0
	}
	// Half a token is enough, so that rounding favours neither side.
	if m.tokens < 0.5 || m.taken >= math.Ceil(phases[m.phase].Goodput.PerSecond()) {
		return false
	}
	m.tokens--
	m.taken++
	return true
}

func (m *goodputMeter) fill(phase *Phase, until time.Duration) {
	rate, length := phase.Goodput.PerSecond(), max(0, until-max(m.filledAt, phase.At.Std()))
	m.tokens, m.filledAt = min(m.tokens+rate*length.Seconds(), max(2, rate)), max(m.filledAt, until)
}
