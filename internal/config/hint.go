package config

import (
	"time"

	"github.com/drover/drover/internal/hints"
	"github.com/drover/drover/policies"
)

// RetryAfter is the hint of a result for a program that reads only Retry-After. That header holds
// whole seconds, even when Retry-After-Ms beside it gives the same wait more finely.
func RetryAfter(result policies.Result) (wait time.Duration, hinted bool) {
	return (result.Hint + time.Second - 1).Truncate(time.Second), result.HasHint && result.HintSource == hints.FromRetryAfter
}
