package recorder

import (
	"time"

	"github.com/drover/drover/reports/metrics"
)

const (
	tick        = 10 * time.Millisecond
	ticksInPeak = 10  // peaks are measured over 100 ms
	ticksKept   = 128 // a power of two that holds a wave and the windows around it
)

// arrivalCounts is a running total of attempts.
type arrivalCounts struct {
	all, repeats int64
	delayed      int64 // repeats, and attempts that a limiter held back
}

// nthAttempt is an attempt's ordinal, and enough of its call's number to tell it from those around it.
type nthAttempt struct {
	ordinal int32
	call    uint32
}

// arrivals counts attempts in ticks of 10 ms, to find the peak rates and the herds.
type arrivals struct {
	total   arrivalCounts
	current int64                    // the tick that is being filled
	history [ticksKept]arrivalCounts // the total at the end of each recent tick
	// ordinals has the delayed attempts of each recent tick.
	ordinals [ticksKept][]nthAttempt

	peakAll, peakRepeats int64
	herd                 herdDetector
}

func (a *arrivals) callDue(due time.Duration) {
	// Waves must be judged while the call rates near them are still kept, even if no more attempts arrive.
	a.advance(int64((due - time.Second) / tick))
	a.herd.callDue(due)
}

func (a *arrivals) add(attempt *Attempt) {
	a.advance(int64(attempt.Arrived / tick))
	a.total.all++
	if attempt.IsRepeat() {
		a.total.repeats++
	}
	if attempt.IsRepeat() || attempt.HeldBack {
		a.total.delayed++
		ordinals := &a.ordinals[a.current%ticksKept]
		*ordinals = append(*ordinals, nthAttempt{int32(attempt.Ordinal()), uint32(attempt.Call)})
	}
}

// advance closes the ticks before to. Once every kept tick is empty, the rest are skipped.
func (a *arrivals) advance(to int64) {
	if to <= a.current {
		return
	}
	for last := min(to, a.current+ticksKept); a.current < last; a.current++ {
		a.history[a.current%ticksKept] = a.total
		before := a.ago(ticksInPeak)
		a.peakAll = max(a.peakAll, a.total.all-before.all)
		a.peakRepeats = max(a.peakRepeats, a.total.repeats-before.repeats)
		a.herd.findWave(a, 1)
		a.herd.findWave(a, ticksInPeak)
		next := &a.ordinals[(a.current+1)%ticksKept]
		*next = (*next)[:0]
	}
	a.current = to
	a.herd.judgeWaves(time.Duration(to) * tick)
}

func (a *arrivals) finish() {
	a.advance(a.current + ticksKept + int64(herdWait/tick))
}

// slot is the position in the rings of the tick so many before the current one.
func (a *arrivals) slot(ticks int64) int64 { return (a.current - ticks) & (ticksKept - 1) }

func (a *arrivals) ago(ticks int64) *arrivalCounts { return &a.history[a.slot(ticks)] }

// busiestTick is the start of the first tick with the most delayed attempts, in a window that ended so many ticks ago.
func (a *arrivals) busiestTick(ago, width int64) time.Duration {
	busiest := ago
	for back := ago; back < ago+width; back++ {
		if len(a.ordinals[a.slot(back)]) >= len(a.ordinals[a.slot(busiest)]) {
			busiest = back
		}
	}
	return time.Duration(a.current-busiest) * tick
}

func perSecond(inPeak int64) metrics.Value {
	return metrics.Value(inPeak * int64(time.Second/(ticksInPeak*tick)))
}
