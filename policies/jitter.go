package policies

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
)

// Jitter draws a delay from Low times its value up to High times its value plus Added.
type Jitter struct {
	Low, High float64
	Curve     Curve
	Added     Duration
}

// Curve is how a [Jitter] draws.
type Curve uint8

// The curves. Only the first uses Low, High and Added, the multiplier and the kind of backoff.
const (
	Scaled       Curve = iota
	Decorrelated       // from the base delay to three times the last delay
	Polly              // the exponential backoff with jitter of Polly v8, for .NET
)

// The jitters that have names.
var (
	NoJitter           = Jitter{Low: 1, High: 1}
	FullJitter         = Jitter{Low: 0, High: 1}
	EqualJitter        = Jitter{Low: 0.5, High: 1}
	DecorrelatedJitter = Jitter{Low: 1, High: 1, Curve: Decorrelated}
	PollyJitter        = Jitter{Low: 1, High: 1, Curve: Polly}
)

var namedJitters = conf.Named[Jitter]{
	{Name: "none", Value: NoJitter}, {Name: "full", Value: FullJitter},
	{Name: "equal", Value: EqualJitter}, {Name: "decorrelated", Value: DecorrelatedJitter},
	{Name: "polly", Value: PollyJitter},
}

// JitterOf returns the jitter of plus or minus a share.
func JitterOf(share Share) Jitter { return Jitter{Low: 1 - float64(share), High: 1 + float64(share)} }

// AddedJitter returns the jitter that adds from nothing up to most.
func AddedJitter(most time.Duration) Jitter { return Jitter{Low: 1, High: 1, Added: Duration(most)} }

func (j Jitter) check(key string) error {
	if j.Added != 0 && (j.Added < 0 || j != AddedJitter(j.Added.Std())) {
		return conf.Problem(key, "adds either a duration above 0 or a share, not both")
	}
	if j.Low >= 0 && j.High >= j.Low && j.High > 0 {
		return nil
	}
	return conf.Problem(key, "must be a range from low to high, above 0")
}

// scale narrows the range to fit under limit before it draws, so that delays at the cap are still spread.
func (j Jitter) scale(delay, limit, uniform float64) time.Duration {
	low, high := min(limit, delay*j.Low), min(limit, delay*j.High+float64(j.Added))
	return time.Duration(low + uniform*(high-low) + 0.5)
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (j *Jitter) UnmarshalText(data []byte) (err error) {
	text := strings.TrimPrefix(string(data), "±")
	low, high, isRange := strings.Cut(text, "..")
	switch {
	case namedJitters.Find(text) != nil:
		*j = *namedJitters.Find(text)
	case strings.HasPrefix(text, "+") && !isRange && strings.ContainsAny(text, "smhSMH"):
		*j = NoJitter
		j.Added, err = units.ParseDuration(text[1:])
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
	if j.Added != 0 {
		return []byte("+" + j.Added.String()), nil
	}
	if math.Abs(j.Low+j.High-2) < 1e-12 {
		return Share(j.High - 1).MarshalText()
	}
	return []byte(Share(j.Low).String() + ".." + Share(j.High).String()), nil
}
