package policies

import (
	"cmp"
	"math"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/ratelimit"
)

// Limit is a limit on requests, on tokens, or on both, as an upstream's is written.
type Limit = ratelimit.Limit

// Limiter paces the calls under it, first come first served. Start from [NewLimiter].
type Limiter struct {
	Limit
	// MaxWait refuses a call that would wait longer. Left out, a call waits as long as the timeouts allow.
	MaxWait *Duration `json:"max_wait,omitempty"`
	// Mode is fixed, adaptive (the rate follows the 429s) or headers (it obeys what the answers say is left).
	Mode LimiterMode `json:"mode"`
	Adaptation
	// Shared gives the whole fleet one limiter.
	Shared bool `json:"shared,omitempty"`
}

// LimiterMode is where a [Limiter] gets its limit from.
type LimiterMode string

// The modes of a limiter.
const (
	FixedLimit    LimiterMode = "fixed"
	AdaptiveLimit LimiterMode = "adaptive"
	HeadersLimit  LimiterMode = "headers"
)

// Choices lists the values that a file may give.
func (LimiterMode) Choices() []string { return []string{"fixed", "adaptive", "headers"} }

// NewLimiter returns a token bucket that fills at the given rate and holds its count.
func NewLimiter(rate Rate) *Limiter { return &Limiter{Limit: Limit{Rate: rate}, Mode: FixedLimit} }

// Kind implements [Layer].
func (*Limiter) Kind() string { return "limiter" }

// filled implements filler.
func (l *Limiter) filled() Layer {
	full := *l
	full.Algorithm = cmp.Or(l.Algorithm, ratelimit.Bucket)
	if full.Algorithm == ratelimit.Bucket && !l.Rate.IsZero() {
		full.Burst = cmp.Or(l.Burst, new(max(1, int(l.Rate.Count))))
	}
	if l.Mode == AdaptiveLimit {
		full.Adaptation = l.around(l.Rate)
	}
	return &full
}

// Validate checks the settings.
func (l *Limiter) Validate() error {
	if err := cmp.Or(l.Check(), conf.Choose("mode", l.Mode), atLeastIfSet("max_wait", l.MaxWait, 0)); err != nil {
		return err
	}
	switch {
	case l.Mode == AdaptiveLimit:
		return l.checkAround(l.Rate)
	case l.Adaptation != Adaptation{}:
		return conf.Problem("", "step, step_after, min_rate and max_rate need \"mode: adaptive\"; add it, or remove them")
	case l.Mode == FixedLimit && l.Rate.IsZero() && l.Tokens.IsZero():
		return conf.Problem("", "limits nothing; give it a rate, tokens or \"mode: headers\"")
	}
	return nil
}

// Build implements [Layer].
func (l *Limiter) Build(site *Site) Handler {
	return &limiting{pacer: State(site, l.Shared, l.newPacer), site: site, next: site.Next()}
}

// pacer is the state of one [Limiter], and the gate of its line.
type pacer struct {
	line
	requests, tokens ratelimit.Meter // either may be nil
	adaptive         *adaptiveRate   // nil in other modes
	stated           *statedLimits   // nil in other modes
}

func (l *Limiter) newPacer() *pacer {
	p := new(pacer)
	p.line = line{gate: p, maxWait: orForever(l.MaxWait), room: math.MaxInt}
	p.requests, p.tokens = l.Meters()
	switch l.Mode {
	case AdaptiveLimit:
		p.adaptive = newAdaptiveRate(l, p.requests)
	case HeadersLimit:
		p.stated = new(statedLimits)
	}
	return p
}

func (p *pacer) delay(now time.Duration, need demand) (delay, soonest time.Duration) {
	if p.stated != nil {
		delay, soonest = p.stated.delay(now, need)
	}
	var metered time.Duration
	if p.requests != nil {
		metered = p.requests.Delay(now, need.requests)
	}
	if p.tokens != nil {
		metered = max(metered, p.tokens.Delay(now, need.tokens))
	}
	return max(delay, metered), max(soonest, metered)
}

func (p *pacer) take(now time.Duration, need demand) {
	if p.stated != nil {
		p.stated.take(need)
	}
	if p.requests != nil {
		p.requests.Take(now, need.requests)
	}
	if p.tokens != nil {
		p.tokens.Take(now, need.tokens)
	}
}

type limiting struct {
	*pacer
	site *Site
	next Handler
}

func (l *limiting) Do(call *Call) (result Result) {
	need := demand{requests: 1, tokens: call.Tokens()}
	if l.tokens != nil && need.tokens > l.tokens.Size() {
		return l.site.Refuse(call, Limited)
	}
	admitted, waited := l.enter(call, need)
	if !admitted {
		return turnAway(l.site, call, Limited)
	}
	if l.adaptive != nil || l.stated != nil {
		sent := call.Now()
		result.Outcome = Cancelled // stands if a layer below panics
		defer l.update(call, func(now time.Duration) { l.learn(sent, now, need, result) })
	}
	heldBack := call.HeldBack
	call.HeldBack = heldBack || waited
	result = l.next.Do(call)
	call.HeldBack = heldBack
	return result
}

func (p *pacer) learn(sent, now time.Duration, need demand, result Result) {
	if p.adaptive != nil {
		p.adaptive.learn(sent, now, result.Outcome)
	} else {
		p.stated.learn(sent, now, need, result)
	}
}
