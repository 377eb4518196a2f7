package policies

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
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
	// Jitter is none, full, equal, decorrelated, a share such as 30%, or a range such as 75%..100%.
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

// Choices implements conf.Chooser.
func (Backoff) Choices() []string { return []string{"exponential", "linear"} }

// DelayFactors multiplies the delay by outcome.
type DelayFactors map[Outcome]float64

// Bind implements conf.Binder.
func (f *DelayFactors) Bind(node *conf.Node) error {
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
	if s.Jitter.Low < 0 || s.Jitter.High < s.Jitter.Low || s.Jitter.High == 0 {
		return conf.Problem("jitter", "must be a range from low to high, above 0")
	}
	return cmp.Or(
		conf.AtLeast("base_delay", s.BaseDelay, 0),
		conf.Between("multiplier", s.Multiplier, 1, 1000),
		conf.Between("max_delay", s.MaxDelay, 0, Duration(units.MaxDuration)),
		conf.Choose("backoff", s.Backoff),
	)
}

// delay returns the backoff before the given retry, counted from 1. last is the
// backoff before it, or BaseDelay, and luck is in [0, 1].
func (s *Schedule) delay(retry int64, last time.Duration, cause Outcome, luck float64) time.Duration {
	factor, scaled := s.DelayFactor[cause]
	if !scaled {
		factor = 1
	}
	// All of it is in floats, which saturate where a Duration would wrap.
	base, limit := float64(s.BaseDelay)*factor, float64(s.MaxDelay)
	if base == 0 {
		return 0
	}
	if s.Jitter.Decorrelated {
		return time.Duration(min(limit, base+luck*max(0, 3*float64(last)*factor-base)))
	}
	growth := float64(retry)
	if s.Backoff == Exponential && retry > 1 {
		growth = math.Pow(s.Multiplier, float64(retry-1))
	}
	capped := min(limit, base*growth)
	low, high := min(limit, capped*s.Jitter.Low), min(limit, capped*s.Jitter.High)
	return time.Duration(low + luck*(high-low) + 0.5)
}

// Jitter draws a delay from Low to High times its value, and under the cap.
type Jitter struct {
	Low, High    float64
	Decorrelated bool // draws from the base delay to three times the last one instead
}

// The jitters that have names.
var (
	NoJitter           = Jitter{Low: 1, High: 1}
	FullJitter         = Jitter{Low: 0, High: 1}
	EqualJitter        = Jitter{Low: 0.5, High: 1}
	DecorrelatedJitter = Jitter{Low: 1, High: 1, Decorrelated: true}
)

var namedJitters = conf.Named[Jitter]{
	{Name: "none", Value: NoJitter}, {Name: "full", Value: FullJitter},
	{Name: "equal", Value: EqualJitter}, {Name: "decorrelated", Value: DecorrelatedJitter},
}

// JitterOf returns the jitter of plus or minus a share.
func JitterOf(share Share) Jitter { return Jitter{Low: 1 - float64(share), High: 1 + float64(share)} }

// UnmarshalText implements encoding.TextUnmarshaler.
func (j *Jitter) UnmarshalText(data []byte) (err error) {
	text := strings.TrimPrefix(string(data), "±")
	low, high, isRange := strings.Cut(text, "..")
	switch {
	case namedJitters.Find(text) != nil:
		*j = *namedJitters.Find(text)
	case isRange:
		var highErr error
		*j = Jitter{}
		j.Low, err = units.ParsePercent(low)
		j.High, highErr = units.ParsePercent(high)
		if err != nil || highErr != nil || j.High > 10 {
			err = errors.New("not a range of shares; write it like 75%..100%")
		}
	case strings.ContainsAny(text, "0123456789"):
		var share Share
		share, err = units.ParseShare(text)
		*j = JitterOf(share)
	default:
		err = errors.New("not a share or a kind of jitter; " + conf.Suggest(text, namedJitters.Names()))
	}
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (j Jitter) MarshalText() ([]byte, error) {
	for _, named := range namedJitters {
		if named.Value == j {
			return []byte(named.Name), nil
		}
	}
	if math.Abs(j.Low+j.High-2) < 1e-12 {
		return Share(j.High - 1).MarshalText()
	}
	return []byte(Share(j.Low).String() + ".." + Share(j.High).String()), nil
}
