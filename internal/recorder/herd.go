package recorder

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/mathext"

	"github.com/drover/drover/reports/metrics"
)

const (
	waveSide   = 5 // windows on each side of the one that is judged
	waveLeast  = 10
	waveFactor = 3
	waveChance = 1e-9
	// Where steady repeats start or stop, the quiet side halves the mean around them.
	// So a wave must also stand out from the busier side alone.
	waveChanceOnOneSide = 1e-4

	herdFactor = 2
	herdChance = 1e-6
	herdReach  = 2 * time.Second // how far from a wave the busiest second of calls may be
	// herdWait is how long after a wave all the calls within reach are sure to have been noted.
	herdWait = herdReach + 2*time.Second
)

// wave is a window in which far more delayed attempts arrived than in the windows around it.
type wave struct {
	at, length  time.Duration
	peak        time.Duration // the start of its busiest tick
	attempts    int64
	firstTries  int64
	sameOrdinal int64 // the most that were their calls' nth attempts, for any one n
}

// herdDetector finds herds in two steps. First a window must be a wave. Then, once the calls near it
// are known, its nth attempts must have outrun those calls for some n. Independent delays cannot do
// that, so the pulse of retries that a budget or a breaker lets through is a wave but not a herd.
//
// In a system, the nth attempts of one call count once, so that a fan-out that is retried is no herd.
type herdDetector struct {
	loadEnd time.Duration // 0 if the load has no set end
	// rounds is 0 outside a system, and otherwise as in [Position].
	rounds  float64
	seen    map[nthAttempt]bool // scratch space
	due     [16]struct{ second, calls int64 }
	pending []wave
	counts  []int64 // scratch space, indexed by ordinal
	largest *metrics.Wave
}

func (h *herdDetector) callDue(due time.Duration) {
	second := int64(due / time.Second)
	slot := &h.due[second%int64(len(h.due))]
	if slot.second != second {
		slot.second, slot.calls = second, 0
	}
	slot.calls++
}

// findWave tests the window of so many ticks whose later neighbours have just been completed.
func (h *herdDetector) findWave(a *arrivals, width int64) {
	end, start := a.ago(waveSide*width).delayed, a.ago((waveSide+1)*width).delayed
	inside := end - start
	if inside < waveLeast || !h.wouldBeLargest(inside) {
		return
	}
	earlier, later := start-a.ago((2*waveSide+1)*width).delayed, a.total.delayed-end
	around, busierSide := float64(earlier+later)/(2*waveSide), float64(max(earlier, later))/waveSide
	if float64(inside) < waveFactor*around || poissonTail(inside, around) >= waveChance || poissonTail(inside, busierSide) >= waveChanceOnOneSide {
		return
	}
	firstTries := h.countOrdinals(a, width)
	if h.rounds > 0 && len(h.seen) < waveLeast {
		return
	}
	h.pending = append(h.pending, wave{
		at: time.Duration(a.current+1-(waveSide+1)*width) * tick, length: time.Duration(width) * tick,
		peak: a.busiestTick(waveSide*width, width), attempts: inside, firstTries: firstTries, sameOrdinal: slices.Max(h.counts),
	})
}

// countOrdinals fills counts for the window that is being judged, and returns how many of its attempts were first tries.
func (h *herdDetector) countOrdinals(a *arrivals, width int64) (firstTries int64) {
	clear(h.counts)
	clear(h.seen)
	for back := range width {
		for _, attempt := range a.ordinals[a.slot(waveSide*width+back)] {
			for int(attempt.ordinal) >= len(h.counts) {
				h.counts = append(h.counts, 0)
			}
			if attempt.ordinal == 1 {
				firstTries++
			}
			if !h.seen[attempt] {
				h.counts[attempt.ordinal]++
			}
			if h.rounds > 0 {
				h.seen[attempt] = true
			}
		}
	}
	return firstTries
}

func (h *herdDetector) wouldBeLargest(attempts int64) bool {
	return h.largest == nil || attempts > h.largest.Attempts
}

// judgeWaves decides on the waves that are old enough.
func (h *herdDetector) judgeWaves(now time.Duration) {
	for len(h.pending) > 0 && h.pending[0].at+herdWait <= now {
		w := h.pending[0]
		h.pending = h.pending[1:]
		rate := h.busiestSecond(w.at)
		expected := float64(rate) * w.length.Seconds() * max(1, h.rounds)
		if h.wouldBeLargest(w.attempts) && float64(w.sameOrdinal) >= herdFactor*expected && poissonTail(w.sameOrdinal, expected) < herdChance {
			h.largest = &metrics.Wave{
				At: w.peak.Seconds(), Length: w.length.Seconds(), Attempts: w.attempts, Held: 2*w.firstTries > w.attempts, CallRate: rate,
				LeastStall: w.length.Seconds() * (mostExpected(w.sameOrdinal)/expected - 1),
			}
		}
	}
}

// mostExpected is the most attempts that could be expected in a window where so many would still be a herd.
func mostExpected(attempts int64) float64 {
	return min(float64(attempts)/herdFactor, mathext.GammaIncRegInv(float64(attempts), herdChance))
}

// busiestSecond is the most calls due in a whole second within reach of a time.
// Retries that outlast the load are compared with its last seconds.
func (h *herdDetector) busiestSecond(at time.Duration) (calls int64) {
	if h.loadEnd > 0 {
		at = min(at, h.loadEnd)
	}
	for _, slot := range &h.due {
		if slot.second >= int64((at-herdReach)/time.Second) && slot.second <= int64((at+herdReach)/time.Second) {
			calls = max(calls, slot.calls)
		}
	}
	return calls
}

// poissonTail is the chance of count or more where mean are expected.
func poissonTail(count int64, mean float64) float64 { return mathext.GammaIncReg(float64(count), mean) }
