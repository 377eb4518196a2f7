package recorder

import (
	"math"
	"time"
)

const (
	lastingMargin  = 0.005
	maxCheckpoints = 4096
)

// proportion is how many of some calls succeeded.
type proportion struct{ calls, succeeded int }

func (p proportion) minus(part proportion) proportion {
	return proportion{p.calls - part.calls, p.succeeded - part.succeeded}
}

// fallsShort reports whether p's success rate is below the other's by more than a margin and chance.
func (p proportion) fallsShort(other proportion, margin float64) bool {
	n, n0 := float64(p.calls), float64(other.calls)
	pooled := float64(p.succeeded+other.succeeded) / (n + n0)
	chance := chanceMargin * math.Sqrt(pooled*(1-pooled)*(1/n0+1/n))
	return float64(other.succeeded)/n0-float64(p.succeeded)/n > margin+chance+1e-12
}

// checkpoint is the start of a group, with the calls of the healthy run before it.
type checkpoint struct {
	at     time.Duration
	before proportion
}

// healthyRun is the latest unbroken run of healthy groups. A loss too small to show in one group
// shows in all of them together. A long run keeps only every second, fourth, ... checkpoint.
type healthyRun struct {
	total       proportion
	groups      int
	thinned     int // how often the checkpoints were halved
	checkpoints []checkpoint
}

func (h *healthyRun) add(start time.Duration, group proportion) {
	if len(h.checkpoints) == maxCheckpoints {
		for i := range maxCheckpoints / 2 {
			h.checkpoints[i] = h.checkpoints[2*i]
		}
		h.checkpoints = h.checkpoints[:maxCheckpoints/2]
		h.thinned++
	}
	if h.groups%(1<<h.thinned) == 0 {
		h.checkpoints = append(h.checkpoints, checkpoint{at: start, before: h.total})
	}
	h.groups++
	h.total.calls += group.calls
	h.total.succeeded += group.succeeded
}

// recoveredAt is the first checkpoint from which the calls, taken together, succeed as the baseline did.
// Those calls must also be clearly better than the ones skipped, or a lucky last group would hide a lasting loss.
func (h *healthyRun) recoveredAt(baseline proportion) (time.Duration, bool) {
	for i, c := range h.checkpoints {
		rest := h.total.minus(c.before)
		if !rest.fallsShort(baseline, lastingMargin) && (i == 0 || c.before.fallsShort(rest, 0)) {
			return c.at, true
		}
	}
	return 0, false
}
