package litellm

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

// LiteLLM's defaults, and the most that is read.
const (
	usualRetries      = 2
	usualMaxFallbacks = 5
	usualCooldown     = policies.Duration(5 * time.Second)
	usualTimeout      = policies.Duration(6000 * time.Second)

	maxRetries = 1000
	maxCount   = 1_000_000_000
)

var (
	modelledStrategies = []string{simpleShuffle, leastBusy, usageBased, usageBasedV2}
	otherStrategies    = []string{"latency-based-routing", "cost-based-routing", "provider-budget-routing", "lar1"}

	legacyKinds = []string{"BadRequestError", "AuthenticationError", "TimeoutError", "RateLimitError", "ContentPolicyViolationError"}
	retryKinds  = slices.Concat(legacyKinds, []string{"InternalServerError", "ServiceUnavailableError", "NotFoundError", "Default"})
	failKinds   = slices.Concat(legacyKinds, []string{"InternalServerError", "ServiceUnavailableError", "NotFoundError", "BadGatewayError"})
)

// seconds reads a number of them, which is 0 if it is left out.
func seconds(n config.Node) policies.Duration {
	return policies.Duration(n.Float(0, 0, units.MaxDuration.Seconds())*float64(time.Second) + 0.5)
}

func optional[T any](n config.Node, value T) *T {
	if !n.Exists() {
		return nil
	}
	return &value
}

// retries is the setting that applies. That of litellm_settings travels on each error, and so replaces the router's.
func (f *file) retries() config.Node {
	return f.value(f.library.Get("num_retries").Or(f.router.Get("num_retries")))
}

func (f *file) readSettings() {
	flag := func(key string) bool { return f.value(f.router.Get(key)).Bool(false) }
	f.settings = router{
		Retries:       f.retries().Int(usualRetries, 0, maxRetries),
		RetryAfter:    seconds(f.value(f.router.Get("retry_after"))),
		Strategy:      f.readStrategy(),
		MaxFallbacks:  f.setting("max_fallbacks").Int(usualMaxFallbacks, 0, maxRetries),
		PreCallChecks: flag("enable_pre_call_checks"),
	}
	f.settings.WeightedFailover = flag("enable_weighted_failover") && !f.legacy && f.settings.Strategy == simpleShuffle
	for _, check := range f.router.Get("optional_pre_call_checks").Items() {
		if check.Text() == "enforce_model_rate_limits" {
			f.settings.EnforceLimits = true
		} else {
			f.in.NotModelledf(check, "the check %s can pin a call to a deployment or refuse it", config.Quote(check.Text()))
		}
	}
	if !flag("disable_cooldowns") {
		f.settings.Cooldown = &cooldown{Time: cmp.Or(seconds(f.value(f.router.Get("cooldown_time"))), usualCooldown), AllowedFails: f.readAllowedFails()}
	}
	f.retryBy = map[string]map[string]int{"": f.readKinds(f.router.Get("retry_policy"), "Retries", retryKinds)}
	for _, policy := range f.router.Get("model_group_retry_policy").Entries() {
		f.retryBy[policy.Key()] = f.readKinds(policy, "Retries", retryKinds)
	}
}

func (f *file) readStrategy() string {
	node := f.value(f.router.Get("routing_strategy"))
	strategy := cmp.Or(node.Text(), simpleShuffle)
	switch {
	case slices.Contains(otherStrategies, strategy):
		f.in.NotModelledf(node, "%s is taken as an even draw among the deployments", strategy)
	case !slices.Contains(modelledStrategies, strategy):
		node.Failf("LiteLLM has no such strategy; %s", conf.Suggest(strategy, slices.Concat(modelledStrategies, otherStrategies)))
	}
	return strategy
}

func (f *file) readAllowedFails() allowedFails {
	node, policy, library := f.value(f.router.Get("allowed_fails")), f.router.Get("allowed_fails_policy"), f.value(f.library.Get("allowed_fails"))
	// The router compares its own value with that of litellm_settings to tell whether it was set.
	usual := library.Int(usualAllowedFails, 0, maxCount)
	count := node.Int(usual, 0, maxCount)
	set := node.Exists()
	switch {
	case policy.Exists():
		set = true
	case set && count == usual:
		f.differs(&f.in.Findings, node, "takes allowed_fails: %d as left out, and cools deployments down by their error rate", count)
		set = !f.legacy
	case !set && library.Exists():
		f.in.Hazardf(library, "allowed_fails has no effect under litellm_settings; move it to router_settings")
	}
	allowed := allowedFails{ByKind: f.readKinds(policy, "AllowedFails", failKinds)}
	if set {
		allowed.Count = &count
	}
	return allowed
}

// readKinds reads a retry_policy or an allowed_fails_policy, whose keys are kinds of error with a suffix.
func (f *file) readKinds(policy config.Node, suffix string, kinds []string) map[string]int {
	numbers := map[string]int{}
	for _, node := range policy.Entries() {
		kind, hasSuffix := strings.CutSuffix(node.Key(), suffix)
		if !hasSuffix || !slices.Contains(kinds, kind) {
			f.ignored(node, strings.Fields(strings.Join(kinds, suffix+" ")+suffix))
			continue
		}
		node = f.value(node)
		n, inLegacy := node.Int(0, 0, maxRetries), true
		switch {
		case !node.Exists():
			continue
		case !slices.Contains(legacyKinds, kind):
			f.differs(&f.in.Findings, node, "ignores %s", node.Key())
			inLegacy = false
		case n == 0 && suffix == "AllowedFails":
			f.differs(&f.in.Findings, node, "takes %s: 0 as left out", node.Key())
			inLegacy = false
		}
		if inLegacy || !f.legacy {
			numbers[kind] = n
		}
	}
	if len(numbers) == 0 {
		return nil
	}
	return numbers
}

// timeouts lists where a deployment's timeout for an unstreamed answer may be written. The first that is above 0 applies.
func (f *file) timeouts(params config.Node) []config.Node {
	return []config.Node{params.Get("timeout"), params.Get("request_timeout"), f.router.Get("timeout"), f.library.Get("request_timeout")}
}

func (f *file) firstLength(nodes []config.Node, usual policies.Duration) policies.Duration {
	for _, node := range nodes {
		if length := seconds(f.value(node)); length > 0 {
			return length
		}
	}
	return usual
}
