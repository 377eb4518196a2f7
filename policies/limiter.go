package policies

import (
	"cmp"
	"math"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/ratelimit"
)

// Limiter paces the calls under it, first come first served. Start from [NewLimiter].
type Limiter struct {
	// Rate limits requests.
	Rate Rate `json:"rate,omitzero"`
	// Burst is the size of the bucket of requests. Left out, it is the rate's count: 60 for 60/m.
	Burst *int `json:"burst,omitempty"`
	// Tokens limits prompt and output tokens together. Its bucket holds its count.
	Tokens Rate `json:"tokens,omitzero"`
	// Algorithm is bucket if left out.
	Algorithm Algorithm `json:"algorithm,omitempty"`
	// MaxWait refuses a call that would wait longer. Left out, a call waits as long as the timeouts allow.
	MaxWait *Duration `json:"max_wait,omitempty"`
	// Mode is fixed, adaptive (the rate follows the 429s) or headers (it obeys what the answers say is left).
	Mode LimiterMode `json:"mode"`
	Adaptation
	// MaxRetryAfter is the longest that a Retry-After or a reset holds calls back in mode headers. Left out, it is 2m.
	MaxRetryAfter *Duration `json:"max_retry_after,omitempty"`
	// Shared gives the whole fleet one limiter.
	Shared bool `json:"shared,omitempty"`
}

// Algorithm is how a [Limiter] counts.
type Algorithm string

// The algorithms. A window is as long as the rate's unit: a minute for 60/m.
const (
	TokenBucket   Algorithm = "bucket"
	SlidingWindow Algorithm = "sliding"
	FixedWindow   Algorithm = "fixed"
)

// Choices lists the values that a file may give.
func (a Algorithm) Choices() []string { return ratelimit.Algorithm(a).Choices() }

func (l *Limiter) limit() ratelimit.Limit {
	return ratelimit.Limit{Rate: l.Rate, Burst: l.Burst, Tokens: l.Tokens, Algorithm: ratelimit.Algorithm(l.Algorithm)}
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
func NewLimiter(rate Rate) *Limiter { return &Limiter{Rate: rate, Mode: FixedLimit} }

// Kind implements [Layer].
func (*Limiter) Kind() string { return "limiter" }

// filled implements filler.
func (l *Limiter) filled() Layer {
	full := *l
	full.Algorithm = cmp.Or(l.Algorithm, TokenBucket)
	if full.Algorithm == TokenBucket && !l.Rate.IsZero() {
		full.Burst = cmp.Or(l.Burst, new(max(1, int(l.Rate.Count))))
	}
	if l.Mode == AdaptiveLimit {
		full.Adaptation = l.around(l.Rate)
	}
	if l.Mode == HeadersLimit {
		full.MaxRetryAfter = new(l.maxRetryAfter())
	}
	return &full
}

func (l *Limiter) maxRetryAfter() Duration { return valueOr(l.MaxRetryAfter, NewRetry().MaxRetryAfter) }

// Validate checks the settings.
func (l *Limiter) Validate() error {
	if err := cmp.Or(l.limit().Check(), conf.Choose("mode", l.Mode), atLeastIfSet("max_wait", l.MaxWait, 0)); err != nil {
		return err
	}
	switch {
	case l.MaxRetryAfter != nil && l.Mode != HeadersLimit:
		return conf.Problem("max_retry_after", "needs \"mode: headers\"; add that, or remove it")
	case l.maxRetryAfter() <= 0:
		return conf.Problem("max_retry_after", "must be above 0")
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
	return &limiterHandler{
		limiterState: State(site, l.Shared, l.newState), site: site, next: site.Next(),
		learnsLimit: l.Mode != FixedLimit, countsTokens: l.Mode == HeadersLimit || !l.Tokens.IsZero(),
	}
}

// limiterState is the state of one [Limiter], and the resource that its calls wait for.
type limiterState struct {
	waitQueue
	settings         *Limiter
	requests, tokens ratelimit.Meter // either may be nil
	adaptive         *adaptiveRate   // nil in other modes
	stated           *statedLimits   // nil in other modes
	outputs          outputEstimate
}

func (l *Limiter) newState() *limiterState {
	p := &limiterState{settings: &Limiter{Mode: l.Mode}}
	p.resource, p.capacity = p, math.MaxInt
	if l.Mode == HeadersLimit {
		p.stated = new(statedLimits)
	}
	p.configure(0, l)
	return p
}

// Reconfigure implements [Reconfigurer]. What has been used counts against the new limits, unless the mode changes.
func (p *limiterState) Reconfigure(layer Layer) (keep bool) {
	l := layer.(*Limiter)
	p.reconfigure(func(now time.Duration) {
		keep = l.Mode == p.settings.Mode
		if keep {
			p.configure(now, l)
		}
	})
	return keep
}

func (p *limiterState) configure(now time.Duration, l *Limiter) {
	before := p.settings
	requests, tokens := l.limit().Meters()
	sameAlgorithm := cmp.Or(l.Algorithm, TokenBucket) == cmp.Or(before.Algorithm, TokenBucket)
	sameRate := sameAlgorithm && l.Rate == before.Rate && valueOr(l.Burst, 0) == valueOr(before.Burst, 0)
	if !sameRate {
		p.requests = carryOver(now, p.requests, requests)
	}
	if !sameAlgorithm || l.Tokens != before.Tokens {
		p.tokens = carryOver(now, p.tokens, tokens)
	}
	p.settings, p.maxWait, p.mostTokens = l, orForever(l.MaxWait), math.MaxInt64
	if p.tokens != nil {
		p.mostTokens = p.tokens.Size()
	}
	switch l.Mode {
	case AdaptiveLimit:
		learnt := p.adaptive
		p.adaptive = newAdaptiveRate(l, p.requests)
		if sameRate {
			p.adaptive.resume(now, learnt)
		}
	case HeadersLimit:
		p.stated.longest = bounded(l.maxRetryAfter())
	}
}

// carryOver returns fresh, less what is used of old. Either may be nil.
func carryOver(now time.Duration, old, fresh ratelimit.Meter) ratelimit.Meter {
	if old != nil && fresh != nil {
		fresh.Take(now, min(old.Size()-old.Status(now).Remaining, fresh.Size()))
	}
	return fresh
}

func (p *limiterState) delay(now time.Duration, need demand) (delay, soonest time.Duration) {
	delay, soonest = p.delayFor(now, need)
	if need.unknown > 0 {
		// An answer in flight may lower the estimate, so it has no part in soonest.
		delay, _ = p.delayFor(now, p.outputs.addTo(need, p.mostTokens))
	}
	return delay, soonest
}

func (p *limiterState) delayFor(now time.Duration, need demand) (delay, soonest time.Duration) {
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

func (p *limiterState) take(now time.Duration, need demand) demand {
	need = p.outputs.addTo(need, p.mostTokens)
	p.outputs.unseen += need.unknown
	if p.stated != nil {
		p.stated.take(need)
	}
	if p.requests != nil {
		p.requests.Take(now, need.requests)
	}
	if p.tokens != nil {
		p.tokens.Take(now, need.tokens)
	}
	return need
}

type limiterHandler struct {
	*limiterState
	site *Site
	next Handler

	learnsLimit, countsTokens bool
}

func (l *limiterHandler) Do(call *Call) (result Result) {
	need := demand{requests: 1, tokens: call.Tokens()}
	if l.countsTokens && call.UnknownOutput() {
		need.unknown = 1
	}
	taken, waited := l.enter(call, need)
	if taken.requests == 0 {
		return reject(l.site, call, Limited)
	}
	if l.learnsLimit || need.unknown > 0 {
		sent := call.Now()
		result.Outcome = Cancelled // stands if a layer below panics
		defer l.update(call, func(now time.Duration) { l.learn(sent, now, need, taken, result) })
	}
	heldBack := call.HeldBack
	call.HeldBack = heldBack || waited
	result = l.next.Do(call)
	call.HeldBack = heldBack
	return result
}

// learn takes in the result of a call that asked for need, and for which taken was counted.
func (p *limiterState) learn(sent, now time.Duration, need, taken demand, result Result) {
	switch {
	case p.adaptive != nil:
		p.adaptive.learn(sent, now, result.Outcome)
	case p.stated != nil:
		p.stated.learn(sent, now, taken, result)
	}
	p.outputs.unseen -= taken.unknown
	if need.unknown > 0 && result.Outcome == OK { // a failure shows no length, so its estimate stands
		p.settle(now, taken.tokens-need.tokens, min(int64(result.OutputTokens), p.mostTokens))
	}
}

// settle counts the length of an answer in place of what was reserved for it.
func (p *limiterState) settle(now time.Duration, reserved, length int64) {
	p.outputs.add(length)
	switch {
	case p.tokens == nil:
	case length > reserved:
		p.tokens.Take(now, length-reserved)
	case length < reserved:
		p.tokens.Refund(now, reserved-length)
	}
}
