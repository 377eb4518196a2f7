package resilience4j

import (
	"sync"
	"time"

	"github.com/drover/drover/internal/review"
	"github.com/drover/drover/policies"
)

// rateLimiter is resilience4j's RateLimiter. A call reserves a permit of a later period, which it never gives back.
type rateLimiter struct {
	Limit   int64             `json:"limit"`
	Period  policies.Duration `json:"period"`
	Timeout policies.Duration `json:"timeout"`
	// Blocking calls wait out the whole timeout before they are refused.
	Blocking bool `json:"blocking"`
}

// Kind implements [policies.Layer].
func (*rateLimiter) Kind() string { return "ratelimiter" }

// WorstCase implements [review.Stated].
func (l *rateLimiter) WorstCase() []review.Rule {
	return []review.Rule{&review.Limiter{MaxWait: &l.Timeout}}
}

// Build implements [policies.Layer].
func (l *rateLimiter) Build(site *policies.Site) policies.Handler {
	state, next := policies.State(site, false, func() *permits { return &permits{left: l.Limit} }), site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		wait, reserved := state.reserve(l, call)
		if !reserved {
			wait = time.Duration(one(l.Blocking)) * l.Timeout.Std()
		}
		if wait > 0 {
			call.Sleep(wait)
			if outcome, over := call.Over(); over {
				return policies.Result{Outcome: outcome}
			}
		}
		if !reserved {
			return site.Refuse(call, policies.Limited)
		}
		held := call.HeldBack
		call.HeldBack = held || wait > 0
		result := next.Do(call)
		call.HeldBack = held
		return result
	})
}

type permits struct {
	mu      sync.Mutex
	started bool
	began   time.Duration // of the present period. The first begins with the first call, so that clients are not in step
	left    int64         // below 0 when permits of later periods are reserved
}

func (p *permits) reserve(l *rateLimiter, call *policies.Call) (wait time.Duration, reserved bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, period := call.Now(), l.Period.Std()
	if !p.started {
		p.started, p.began = true, now
	}
	elapsed := (now - p.began) / period
	p.began += elapsed * period
	p.left = int64(min(float64(l.Limit), float64(p.left)+float64(elapsed)*float64(l.Limit)))
	if p.left < 1 {
		wait = p.began + period*time.Duration(1+-p.left/l.Limit) - now
	}
	if wait > l.Timeout.Std() {
		return wait, false
	}
	p.left--
	return wait, true
}
