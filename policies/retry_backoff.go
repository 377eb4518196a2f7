package policies

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// Schedule is how long a [Retry] backs off.
type Schedule struct {
	// BaseDelay is the delay before the first retry, before jitter.
	BaseDelay Duration `json:"base_delay"`
	// Multiplier is how the delay grows with exponential backoff.
	Multiplier float64 `json:"multiplier"`
	// MaxDelay caps the delay, jitter included unless cap says otherwise.
	MaxDelay Duration `json:"max_delay"`
	// Cap is how max_delay meets the jitter. Left out, it narrows the jitter's range.
	Cap Cap `json:"cap,omitempty"`
	// Backoff is exponential or linear.
	Backoff Backoff `json:"backoff"`
	// Jitter is none, full, equal, decorrelated, polly, a share such as 30%, a range such as 75%..100%, or the most to add, such as +750ms.
	Jitter Jitter `json:"jitter"`
	// DelayFactor multiplies the delay after the given outcomes, before the cap and jitter.
	DelayFactor DelayFactors `json:"delay_factor,omitempty"`
}

// Backoff is how delays grow.
type Backoff string

// The ways in which delays grow.
const (
	Exponential Backoff = "exponential"
	Linear      Backoff = "linear"
)

// Choices lists the values that a file may give.
func (Backoff) Choices() []string { return []string{"exponential", "linear"} }

// Cap is how the longest delay meets the jitter.
type Cap string

// The ways to cap a delay.
const (
	CapRange        Cap = "range"         // the jitter's range is narrowed to fit, so delays at the cap are still spread
	CapBeforeJitter Cap = "before_jitter" // the jitter is drawn on the capped delay, and can pass the cap
	CapAfterJitter  Cap = "after_jitter"  // the jitter is drawn on the uncapped delay, so late delays all equal the cap
)

// Choices lists the values that a file may give.
func (Cap) Choices() []string { return []string{"range", "before_jitter", "after_jitter"} }

// DelayFactors multiplies the delay by outcome.
type DelayFactors map[Outcome]float64

func (f *DelayFactors) bind(node *conf.Node) error {
	var factors conf.Named[float64]
	if err := conf.Bind(node, &factors); err != nil {
		return err
	}
	*f = DelayFactors{}
	for _, factor := range factors {
		outcome, err := ParseOutcome(factor.Name)
		if err != nil {
			return conf.Under(err, factor.Name)
		}
		(*f)[outcome] = factor.Value
	}
	return nil
}

func (s *Schedule) check() error {
	for _, outcome := range slices.Sorted(maps.Keys(s.DelayFactor)) {
		if err := conf.Between(outcome.String(), s.DelayFactor[outcome], 0, 1000); err != nil {
			return conf.Under(err, "delay_factor")
		}
	}
	return cmp.Or(
		s.Jitter.check("jitter"),
		conf.AtLeast("base_delay", s.BaseDelay, 0),
		conf.Between("multiplier", s.Multiplier, 1, 1000),
		conf.Between("max_delay", s.MaxDelay, 0, Duration(units.MaxDuration)),
		conf.Choose("backoff", s.Backoff),
		conf.Choose("cap", cmp.Or(s.Cap, CapRange)),
	)
}

// backoffState is how far one call has come through a [Schedule].
type backoffState struct {
	retry float64 // the retries so far
	last  float64 // the last delay, or for the Polly curve the last point on it
}

// delay returns the backoff before the next retry. uniform is a random number in [0, 1].
func (s *Schedule) delay(p *backoffState, cause Outcome, uniform float64) time.Duration {
	factor, scaled := s.DelayFactor[cause]
	if !scaled {
		factor = 1
	}
	p.retry++
	// All of it is in floats, which saturate where a Duration would wrap.
	base, limit := float64(s.BaseDelay)*factor, float64(s.MaxDelay)
	switch {
	case base == 0 && s.Jitter.Added == 0:
		p.last = 0
		return 0
	case s.Jitter.Curve == Decorrelated:
		if p.retry == 1 {
			p.last = float64(s.BaseDelay)
		}
		p.last = min(limit, base+uniform*max(0, 3*p.last*factor-base))
		return time.Duration(p.last)
	case s.Jitter.Curve == Polly:
		t, before := p.retry-1+uniform, p.last
		p.last = pollyCurve(t)
		if math.IsInf(p.last, 1) {
			return s.MaxDelay.Std()
		}
		return time.Duration(min(limit, (p.last-before)*base))
	}
	growth := p.retry
	if s.Backoff == Exponential && p.retry > 1 {
		// The bound keeps a product with 0 from being NaN.
		growth = min(math.Pow(s.Multiplier, p.retry-1), float64(Forever))
	}
	switch s.Cap {
	case CapBeforeJitter:
		return s.Jitter.scale(min(limit, base*growth), float64(Forever), uniform)
	case CapAfterJitter:
		return min(s.MaxDelay.Std(), s.Jitter.scale(base*growth, float64(Forever), uniform))
	}
	return s.Jitter.scale(min(limit, base*growth), limit, uniform)
}

// longest is the most that any delay can be.
func (s *Schedule) longest() time.Duration {
	if s.Cap == CapBeforeJitter {
		return s.Jitter.scale(float64(s.MaxDelay), float64(Forever), 1)
	}
	return s.MaxDelay.Std()
}

// pollyCurve is the time from the first failure to a retry, in base delays.
func pollyCurve(t float64) float64 { return math.Exp2(t) * math.Tanh(math.Sqrt(4*t)) / 1.4 }
