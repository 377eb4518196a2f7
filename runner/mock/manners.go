package mock

import (
	"net/http"
	"time"

	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// instant is how soon after a failure a retry must come to have had no backoff.
const instant = 10 * time.Millisecond

// manners counts the retries that a well-behaved client would not have sent so.
type manners struct{ early, futile, instant int64 }

// rebuff is what a failure asks of the next attempt. The zero value asks nothing.
type rebuff struct {
	hopeless      bool
	hinted, quiet time.Duration // when its Retry-After runs out, and when a retry stops being instant
}

// rebuffOf is for an attempt that is over. A sender that gave up on one has waited already.
func rebuffOf(now time.Duration, answer *mockupstream.Response, outcome policies.Outcome) (r rebuff) {
	if outcome == policies.OK || outcome == policies.TimedOut || outcome == policies.Unfinished {
		return r
	}
	r.hopeless = isHopeless(outcome)
	if answer.HasRetryAfter {
		r.hinted = now + answer.RetryAfter
	}
	// A hint shorter than that is leave to come straight back.
	if !answer.HasRetryAfter || answer.RetryAfter >= instant {
		r.quiet = now + instant
	}
	return r
}

// isHopeless reports whether the same request can only fail again.
func isHopeless(outcome policies.Outcome) bool {
	switch outcome {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	}
	return outcome == policies.Quota || outcome >= http.StatusBadRequest && outcome < http.StatusInternalServerError
}

// join returns what either of two failures asks.
func (r rebuff) join(other rebuff) rebuff {
	return rebuff{hopeless: r.hopeless || other.hopeless, hinted: max(r.hinted, other.hinted), quiet: max(r.quiet, other.quiet)}
}

// judge counts a retry. The model finds the early ones.
func (m *manners) judge(now time.Duration, after rebuff) {
	if after.hopeless {
		m.futile++
	}
	if now < after.quiet {
		m.instant++
	}
}
