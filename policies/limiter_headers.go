package policies

import (
	"cmp"
	"time"

	"github.com/drover/drover/internal/ratelimit"
)

// unstatedReset is how long a count of what remains is trusted if the upstream states no resets.
const unstatedReset = time.Second

// statedLimits follows what an upstream's answers say of its limits.
type statedLimits struct {
	requests, tokens statedLimit
	pausedUntil      time.Duration // by a Retry-After
	longest          time.Duration // caps a pause and a reset, so that one response cannot stop every call for days
}

func (s *statedLimits) delay(now time.Duration, need demand) (delay, soonest time.Duration) {
	pause := max(0, s.pausedUntil-now)
	forRequests, soonestRequests := s.requests.delay(now, need.requests)
	forTokens, soonestTokens := s.tokens.delay(now, need.tokens)
	return max(pause, forRequests, forTokens), max(pause, soonestRequests, soonestTokens)
}

func (s *statedLimits) take(need demand) {
	s.requests.inFlight += need.requests
	s.tokens.inFlight += need.tokens
}

func (s *statedLimits) learn(sent, now time.Duration, need demand, result Result) {
	var stated RateLimits
	if result.RateLimits != nil {
		stated = *result.RateLimits
	}
	stated.Requests.Reset, stated.Tokens.Reset = min(stated.Requests.Reset, s.longest), min(stated.Tokens.Reset, s.longest)
	if result.HasHint && result.Outcome != OK {
		s.pausedUntil = max(s.pausedUntil, now+min(result.Hint, s.longest))
	}
	arrived := !result.Unsent && result.Upstream != ""
	s.requests.settle(sent, now, need.requests, arrived, stated.Requests)
	s.tokens.settle(sent, now, need.tokens, arrived, stated.Tokens)
}

// statedLimit is one stated limit. Headers do not tell a bucket from a window, so it
// counts on no refill before the reset, which is safe under both.
type statedLimit struct {
	known            bool
	statesResets     bool // so a reset of 0 has passed, and is not missing
	limit, remaining int64
	statedAt, resets time.Duration
	inFlight         int64 // which remaining may not have counted yet
}

func (l *statedLimit) delay(now time.Duration, need int64) (delay, soonest time.Duration) {
	switch untilReset := l.resets - now; {
	case !l.known:
		return 0, 0
	case untilReset > 0 && need > l.remaining:
		return untilReset, untilReset
	case untilReset > 0 && need+l.inFlight > l.remaining:
		return untilReset, 0
	case untilReset <= 0 && l.inFlight > 0 && need+l.inFlight > l.limit:
		return Forever, 0
	}
	return 0, 0
}

// settle records the end of an attempt that cost the given amount, if it arrived.
func (l *statedLimit) settle(sent, now time.Duration, cost int64, arrived bool, stated ratelimit.Status) {
	l.inFlight -= cost
	if !stated.Known {
		if arrived {
			l.remaining = max(0, l.remaining-cost)
		}
		return
	}
	l.limit = cmp.Or(stated.Limit, max(l.limit, stated.Remaining+cost))
	l.statesResets = l.statesResets || stated.Reset > 0
	resets := now + stated.Reset
	if !l.statesResets && stated.Remaining < l.limit {
		resets += unstatedReset
	}
	// Attempts that overlap may have been counted in either order, so the stricter statement is kept.
	if l.known && now < l.resets && sent < l.statedAt {
		if stated.Remaining > l.remaining || resets == now {
			return
		}
		resets = max(resets, l.resets)
	}
	l.known, l.remaining, l.statedAt, l.resets = true, stated.Remaining, now, resets
}
