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
	// MaxDelay caps the delay, jitter included.
	MaxDelay Duration `json:"max_delay"`
	// Backoff is exponential or linear.
	Backoff Backoff `json:"backoff"`
	// Jitter is none, full, equal, decorrelated, polly, a share such as 30%, or a range such as 75%..100%.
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
	case base == 0:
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
		growth = math.Pow(s.Multiplier, p.retry-1)
	}
	return s.Jitter.scale(min(limit, base*growth), limit, uniform)
}

// pollyCurve is the time from the first failure to a retry, in base delays.
func pollyCurve(t float64) float64 { return math.Exp2(t) * math.Tanh(math.Sqrt(4*t)) / 1.4 }
