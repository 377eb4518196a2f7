package policies

import (
	"cmp"
	"net/http"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/ratelimit"
	"github.com/drover/drover/internal/units"
)

// Adaptation is how an adaptive [Limiter] moves its rate.
type Adaptation struct {
	// Step is what the rate rises by, such as 10/m; a bare number is in the rate's unit. Left out, it is a tenth of the rate.
	Step Step `json:"step,omitzero"`
	// StepAfter is the successes in a row that earn a step. Left out, it is 10.
	StepAfter *int `json:"step_after,omitempty"`
	// MinRate is the least that 429s halve the rate to. Left out, it is a tenth of the rate.
	MinRate Rate `json:"min_rate,omitzero"`
	// MaxRate is the most that the rate rises to. Left out, it is ten times the rate.
	MaxRate Rate `json:"max_rate,omitzero"`
}

// Step is a [Rate] that, with no period, has that of the rate which it is added to.
type Step Rate

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Step) UnmarshalText(text []byte) error {
	if count, err := units.ParseNumber(string(text)); err == nil {
		*s = Step{Count: count}
		return conf.Between("", count, 1e-6, 1e12)
	}
	return (*Rate)(s).UnmarshalText(text)
}

// MarshalText implements encoding.TextMarshaler.
func (s Step) MarshalText() ([]byte, error) {
	if s.Per == 0 {
		return []byte(units.FormatNumber(s.Count)), nil
	}
	return Rate(s).MarshalText()
}

// around returns the settings with their defaults for the given starting rate.
func (a Adaptation) around(start Rate) Adaptation {
	tenth := Rate{Count: start.Count / 10, Per: start.Per}
	step := cmp.Or(a.Step, Step(tenth))
	step.Per = cmp.Or(step.Per, start.Per)
	return Adaptation{
		Step: step, StepAfter: cmp.Or(a.StepAfter, new(10)),
		MinRate: cmp.Or(a.MinRate, tenth), MaxRate: cmp.Or(a.MaxRate, Rate{Count: start.Count * 10, Per: start.Per}),
	}
}

func (a Adaptation) checkAround(start Rate) error {
	a = a.around(start)
	switch {
	case start.IsZero():
		return conf.Problem("rate", "must be set, as the rate that an adaptive limiter starts at")
	case a.Step.Count <= 0:
		return conf.Problem("step", "must be above 0")
	case a.MinRate.Count <= 0 || a.MinRate.PerSecond() > start.PerSecond():
		return conf.Problem("min_rate", "must be above 0 and at most the rate, %s", start)
	case a.MaxRate.PerSecond() < start.PerSecond():
		return conf.Problem("max_rate", "must be at least the rate, %s", start)
	}
	return conf.AtLeast("step_after", *a.StepAfter, 1)
}

// adaptiveRate raises a meter's rate in steps and halves it on a 429. Rates are counts a second.
type adaptiveRate struct {
	meter                   ratelimit.Meter
	isBucket                bool
	rate, step, least, most float64
	stepAfter, successes    int
	halvedAt                time.Duration
}

func newAdaptiveRate(l *Limiter, meter ratelimit.Meter) *adaptiveRate {
	a := l.around(l.Rate)
	return &adaptiveRate{
		meter: meter, isBucket: cmp.Or(l.Algorithm, TokenBucket) == TokenBucket,
		rate: l.Rate.PerSecond(), step: Rate(a.Step).PerSecond(), least: a.MinRate.PerSecond(), most: a.MaxRate.PerSecond(),
		stepAfter: *a.StepAfter, halvedAt: -1,
	}
}

// resume goes on from the rate that was learnt under other settings, within the present bounds.
func (a *adaptiveRate) resume(now time.Duration, learnt *adaptiveRate) {
	a.set(now, learnt.rate)
	a.halvedAt, a.successes = learnt.halvedAt, min(learnt.successes, a.stepAfter-1)
}

// learn ignores attempts sent before the last halving: they say nothing of the
// present rate, and one overload would otherwise halve it once for each of them.
func (a *adaptiveRate) learn(sent, now time.Duration, outcome Outcome) {
	switch {
	case sent <= a.halvedAt:
	case outcome == http.StatusTooManyRequests:
		a.halvedAt = now
		a.set(now, a.rate/2)
		if a.isBucket {
			// A saved burst would hide the lower rate.
			a.meter.Take(now, a.meter.Status(now).Remaining)
		}
	case outcome == OK:
		a.successes++
		if a.successes == a.stepAfter {
			a.set(now, a.rate+a.step)
		}
	case outcome.isFailure():
		a.successes = 0
	}
}

func (a *adaptiveRate) set(now time.Duration, rate float64) {
	a.rate, a.successes = min(a.most, max(a.least, rate)), 0
	a.meter.SetRate(now, a.rate)
}
