package calls

import (
	"net/http"
	"time"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// instant is how soon after a failure a retry must come to have had no backoff.
const instant = 10 * time.Millisecond

// Violations counts the retries that a well-behaved client would not have sent. The model finds the early ones.
type Violations struct{ Futile, Instant int64 }

// retryRule is what a failure demands of the next attempt. The zero value demands nothing.
type retryRule struct {
	model        uint64        // the hash of the model that was asked for
	permanent    bool          // no retry can succeed
	hintUntil    time.Duration // when its Retry-After runs out
	instantUntil time.Duration // a retry before this had no backoff
}

// retryRuleOf is for an attempt that is over. A sender that timed out has already waited, so it may retry at once.
func retryRuleOf(now time.Duration, response *mockupstream.Response, outcome policies.Outcome) (r retryRule) {
	if outcome == policies.OK || outcome == policies.TimedOut || outcome == policies.Unfinished {
		return r
	}
	r.permanent = isPermanent(outcome)
	if response.HasRetryAfter {
		r.hintUntil = now + response.RetryAfter
	}
	// A Retry-After under 10 ms permits an immediate retry.
	if !response.HasRetryAfter || response.RetryAfter >= instant {
		r.instantUntil = now + instant
	}
	return r
}

// isPermanent reports whether the same request can only fail again.
func isPermanent(outcome policies.Outcome) bool {
	switch outcome {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return outcome == policies.Quota || outcome >= http.StatusBadRequest && outcome < http.StatusInternalServerError
}

// join returns the stricter demands of two failures.
func (r retryRule) join(other retryRule) retryRule {
	return retryRule{
		permanent: r.permanent || other.permanent, hintUntil: max(r.hintUntil, other.hintUntil), instantUntil: max(r.instantUntil, other.instantUntil),
	}
}

// count checks a retry against the failure before it.
func (v *Violations) count(now time.Duration, rule retryRule) {
	if rule.permanent {
		v.Futile++
	}
	if now < rule.instantUntil {
		v.Instant++
	}
}
