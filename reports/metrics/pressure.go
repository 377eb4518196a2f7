package metrics

import (
	"time"

	"gonum.org/v1/gonum/mathext"
)

const (
	tick          = 10 * time.Millisecond
	ticksInPeak   = 10 // peaks are over 100 ms
	herdSide      = 5  // windows on each side of the one that is judged
	herdSpan      = (2*herdSide + 1) * ticksInPeak
	pressureTicks = 128 // a power of two above herdSpan

	herdLeast  = 10
	herdFactor = 3
	herdChance = 1e-9
	// Where steady repeats start or stop, the quiet side halves the mean around them, and chance does the rest.
	// So a wave must also stand out from the busier side alone.
	herdChanceOnOneSide = 1e-4
)

// arrivals is a running total of attempts.
type arrivals struct {
	all, repeats int64
	bunchable    int64 // repeats, and attempts that a limiter held back
}

// pressure finds the peaks and the waves among arriving attempts.
type pressure struct {
	total   arrivals
	current int64                   // the tick that is being filled
	history [pressureTicks]arrivals // the total at the end of each recent tick

	peakAll, peakRepeats int64
	herd                 bool
}

func (p *pressure) add(attempt *Attempt) {
	if at := int64(attempt.Arrived / tick); at > p.current {
		p.advance(at)
	}
	p.total.all++
	if attempt.Number > 1 {
		p.total.repeats++
	}
	if attempt.Number > 1 || attempt.HeldBack {
		p.total.bunchable++
	}
}

// advance closes the ticks before to. After a full history of empty ones, more change nothing.
func (p *pressure) advance(to int64) {
	for last := min(to, p.current+pressureTicks); p.current < last; p.current++ {
		p.history[p.current%pressureTicks] = p.total
		before := p.ago(ticksInPeak)
		p.peakAll = max(p.peakAll, p.total.all-before.all)
		p.peakRepeats = max(p.peakRepeats, p.total.repeats-before.repeats)
		p.herd = p.herd || p.isWave(1) || p.isWave(ticksInPeak)
	}
	p.current = to
}

func (p *pressure) finish() { p.advance(p.current + pressureTicks) }

func (p *pressure) ago(ticks int64) *arrivals {
	return &p.history[(p.current-ticks)&(pressureTicks-1)]
}

// isWave judges the window of so many ticks whose later neighbours have just been completed.
func (p *pressure) isWave(width int64) bool {
	inside := p.ago(herdSide*width).bunchable - p.ago((herdSide+1)*width).bunchable
	if inside < herdLeast {
		return false
	}
	start := p.ago((2*herdSide + 1) * width)
	nearby := p.total.bunchable - start.bunchable
	around := float64(nearby-inside) / (2 * herdSide)
	others := float64(p.total.all-start.all-nearby) / (2*herdSide + 1)
	later := p.total.bunchable - p.ago(herdSide*width).bunchable
	count, busierSide := float64(inside), float64(max(later, nearby-inside-later))/herdSide
	// The regularised gamma function is the Poisson chance of count or more.
	return count >= herdFactor*around && count > others &&
		mathext.GammaIncReg(count, around) < herdChance && mathext.GammaIncReg(count, busierSide) < herdChanceOnOneSide
}

func perSecond(inPeak int64) Value { return Value(inPeak * int64(time.Second/(ticksInPeak*tick))) }
