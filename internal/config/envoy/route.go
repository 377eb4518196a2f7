package envoy

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/policies"
)

// Unlimited is a circuit breaker's threshold that is never reached.
const Unlimited = math.MaxInt32

// Route is what Envoy does with the requests of one route and its cluster. A duration of 0 is off.
type Route struct {
	Timeout, PerTry, PerTryIdle, Connect time.Duration

	Retries                   int
	RetryOn                   policies.Matches
	BaseInterval, MaxInterval time.Duration
	// MaxHint is the longest Retry-After that is obeyed.
	MaxHint time.Duration
	// RetriesAtOnce is nil if nothing limits them.
	RetriesAtOnce *policies.InFlight

	MaxConnections, MaxPending, MaxRequests int
	HTTP2                                   bool

	Strategy  policies.Strategy
	SkipTried bool
	Outliers  *OutlierDetection

	// Shared is true if all the clients go through one proxy, and false if each has its own.
	Shared bool
}

// AssumeProxy asks whose proxy it is. No file says.
func (r *Route) AssumeProxy(policy *config.Policy, shared bool) {
	usual := "sidecar"
	if shared {
		usual = "shared"
	}
	r.Shared = policy.Assume("proxy", usual, "sidecar gives each client a proxy of its own, and shared gives them all one", "sidecar", "shared") == "shared"
}

// Retrying reports whether any failure is retried.
func (r *Route) Retrying() bool { return r.Retries > 0 && len(r.RetryOn) > 0 }

// Layers returns the route as layers, outermost first.
func (r *Route) Layers() (layers policies.Policy) {
	if r.Timeout > 0 {
		layers = append(layers, policies.NewTimeout(r.Timeout))
	}
	if r.Retrying() {
		layers = append(layers, r.retry())
		if r.MaxHint > 0 {
			layers = append(layers, &RateLimitedBackOff{MaxInterval: policies.Duration(r.MaxHint)})
		}
	}
	if pool := r.pool(); pool.MaxConcurrent < Unlimited {
		layers = append(layers, pool)
	}
	layers = append(layers, &policies.Balance{Strategy: r.Strategy, SkipTried: r.SkipTried, Shared: r.Shared})
	if r.Outliers != nil {
		r.Outliers.Shared = r.Shared
		layers = append(layers, r.Outliers)
	}
	firstToken := r.PerTry
	if r.perTryIgnored() {
		firstToken = 0
	}
	if r.PerTryIdle > 0 {
		firstToken = min(cmp.Or(firstToken, r.PerTryIdle), r.PerTryIdle)
	}
	if attempt := (policies.Timeout{Connect: unlessOff(r.Connect), FirstToken: unlessOff(firstToken), Idle: unlessOff(r.PerTryIdle)}); attempt != (policies.Timeout{}) {
		layers = append(layers, &attempt)
	}
	return layers
}

func (r *Route) perTryIgnored() bool { return r.Timeout > 0 && r.PerTry >= r.Timeout }

func unlessOff(length time.Duration) *policies.Duration {
	if length == 0 {
		return nil
	}
	return new(policies.Duration(length))
}

func (r *Route) retry() *policies.Retry {
	retry := policies.NewRetry()
	retry.MaxRetries, retry.RetryOn, retry.InFlight = policies.Retries(r.Retries), r.RetryOn, r.RetriesAtOnce
	retry.Shared = r.Shared && r.RetriesAtOnce != nil
	retry.BaseDelay, retry.MaxDelay = policies.Duration(r.BaseInterval), policies.Duration(r.MaxInterval)
	// Envoy decides at the response's headers, and reads no advice but the headers that it is told to.
	retry.RetryExcept = policies.Matches{policies.BadBody, policies.CutBody}
	retry.IgnoreHints = []policies.HintKind{policies.ShouldRetryHint, policies.ResetHint, policies.BodyHint}
	retry.RetryAfter = policies.IgnoreHint
	if r.MaxHint > 0 {
		retry.RetryAfter, retry.MaxRetryAfter = policies.ExactHint, policies.Duration(r.MaxHint+r.MaxHint/2)
	}
	return retry
}

// pool is the circuit breakers on requests. In HTTP/1 each needs a connection, and may wait for one.
func (r *Route) pool() *policies.Bulkhead {
	if r.HTTP2 || r.MaxConnections > r.MaxRequests {
		return &policies.Bulkhead{MaxConcurrent: r.MaxRequests, Shared: r.Shared}
	}
	return &policies.Bulkhead{MaxConcurrent: r.MaxConnections, Queue: new(r.MaxPending), Shared: r.Shared}
}

// ReviewTimeouts notes the hazards of a route's timeouts, at the key for each try.
func (r *Route) ReviewTimeouts(policy *config.Policy, perTry config.Node) {
	switch {
	case r.perTryIgnored():
		policy.Rejectf(perTry, "%s has no effect, since it is not below the route's timeout", perTry.Key())
	case r.PerTry > 0 && r.Retrying() && !slices.Contains(r.RetryOn, policies.Match(policies.TimedOut)):
		policy.Hazardf(perTry, "a try that reaches %s ends the call; only the conditions 5xx, gateway-error and reset retry it", perTry.Key())
	}
}
