package hints

import (
	"slices"
	"time"

	"github.com/drover/drover/internal/ratelimit"
)

const shouldRetryHeader = "X-Should-Retry"

// Advice is what a server says about retrying a failure.
type Advice uint8

// The zero value is no advice.
const (
	DoRetry Advice = iota + 1
	DoNotRetry
)

// Source is where a response states how long to wait.
type Source uint8

// The sources, in the order in which they count.
const (
	FromRetryAfter Source = iota
	FromBody
	FromReset
)

// Advice reads x-should-retry. Like the SDKs, it knows only "true" and "false".
func (h Headers) Advice() Advice {
	switch h.get(shouldRetryHeader) {
	case "true":
		return DoRetry
	case "false":
		return DoNotRetry
	}
	return 0
}

// UntilReset returns how long the limits behind a 429 last. stated is what [Headers.RateLimits] returned.
// A limit with something left is not counted, since the 429 may have another cause.
func (h Headers) UntilReset(stated *ratelimit.Statuses) (wait time.Duration, ok bool) {
	if stated != nil {
		for _, limit := range []ratelimit.Status{stated.Requests, stated.Tokens} {
			if limit.Known && limit.Remaining == 0 {
				wait = max(wait, limit.Reset)
			}
		}
		return wait, wait > 0
	}
	for _, names := range allSpellings {
		wait = max(wait, h.reset(h.get(names.reset)))
	}
	return wait, wait > 0
}

var allSpellings = slices.Concat(requestSpellings, tokenSpellings, []spelling{inputTokens, outputTokens})
