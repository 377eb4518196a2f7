package envoy

import (
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/policies"
)

// RateLimitedBackOff turns a server's hint into the wait that Envoy makes of it, for the retry above it.
type RateLimitedBackOff struct {
	// MaxInterval makes a longer hint count as none.
	MaxInterval policies.Duration `json:"max_interval"`
}

// Kind implements [policies.Layer].
func (*RateLimitedBackOff) Kind() string { return "rate_limited_back_off" }

// Build implements [policies.Layer].
func (b *RateLimitedBackOff) Build(site *policies.Site) policies.Handler {
	next := site.Next()
	return policies.HandlerFunc(func(call *policies.Call) policies.Result {
		result := next.Do(call)
		hint, hinted := config.RetryAfter(result)
		result.Hint, result.HasHint = hint, hinted && hint > 0 && hint <= b.MaxInterval.Std()
		if result.HasHint {
			result.Hint += time.Duration(call.Random(site) * float64(result.Hint) / 2)
		}
		return result
	})
}
