package litellm

import (
	"slices"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
)

// The keys of router_settings that are modelled, and those that have no bearing on resilience.
var (
	modelledKeys = strings.Fields(`num_retries retry_policy model_group_retry_policy retry_after timeout stream_timeout
		fallbacks default_fallbacks max_fallbacks allowed_fails allowed_fails_policy cooldown_time disable_cooldowns routing_strategy
		enable_pre_call_checks optional_pre_call_checks enable_weighted_failover default_max_parallel_requests model_group_alias`)
	otherKeys = strings.Fields(`redis_url redis_host redis_port redis_password redis_db cache_kwargs caching_groups client_ttl
		assistants_config search_tools guardrail_list polling_interval set_verbose debug_level alerting_config router_general_settings
		ignore_invalid_deployments routing_strategy_args tag_filtering_match_any tag_routing_prefix default_litellm_params
		deployment_affinity_ttl_seconds session_affinity_repin_on_failover fallback_on_unsupported_params fallback_access_check
		fallback_budget_check health_check_staleness_threshold health_check_ignore_transient_errors background_health_check_model_groups`)
)

const (
	noSuchFaults = "no fault stands for the errors that it is for"
	cached       = "a cached answer makes no attempt, and here none is cached"
	everyCall    = "as a default of every call, it can replace the router's setting"
	budgets      = "a spent budget refuses calls"
)

// unmodelled has the keys that bear on resilience and are left out, by the block that they are in, each with what it does.
var unmodelled = map[string]map[string]string{
	"router_settings": {
		"context_window_fallbacks": noSuchFaults, "content_policy_fallbacks": noSuchFaults, "cache_responses": cached,
		"provider_budget_config": budgets, "default_priority": "calls can wait in a queue by priority",
		"enable_tag_filtering": "tags narrow the deployments", "plugins": "they narrow the deployments",
		"routing_groups": "they set another strategy for some groups", "model_group_affinity_config": "it pins calls to deployments",
		"enable_health_check_routing":             "health checks take deployments out",
		"enable_mid_stream_fallback_continuation": "here a stream that breaks after content always fails",
	},
	"litellm_settings": {
		"context_window_fallbacks": noSuchFaults, "content_policy_fallbacks": noSuchFaults, "cache": cached, "max_budget": budgets,
		"num_retries_per_request": "it ends a call after so many retries and fallbacks",
	},
	"general_settings": {
		"max_parallel_requests": "the proxy refuses calls over it", "global_max_parallel_requests": "the proxy refuses calls over it",
		"store_model_in_db": "the database can add models and replace router_settings",
	},
	"litellm_params": {
		"max_budget": budgets, "fallbacks": "they run inside each attempt at this deployment", "silent_model": "it sends a copy of each call",
	},
	"default_litellm_params": {
		"num_retries": everyCall, "max_retries": everyCall, "timeout": everyCall, "fallbacks": everyCall,
	},
	"environment_variables": {
		"INITIAL_RETRY_DELAY": "it changes the backoff", "MAX_RETRY_DELAY": "it changes the backoff", "JITTER": "it changes the backoff",
		"DEFAULT_COOLDOWN_TIME_SECONDS": "it changes cool-downs", "DEFAULT_FAILURE_THRESHOLD_PERCENT": "it changes cool-downs",
		"DEFAULT_FAILURE_THRESHOLD_MINIMUM_REQUESTS": "it changes cool-downs", "SINGLE_DEPLOYMENT_TRAFFIC_FAILURE_THRESHOLD": "it changes cool-downs",
		"ROUTER_MAX_FALLBACKS": "it changes max_fallbacks", "REQUEST_TIMEOUT": "it changes the timeout",
	},
}

// The keys that belong in one block, and that are often misspelt or put in another.
var (
	routerOnlyKeys = strings.Fields(`retry_policy model_group_retry_policy retry_after allowed_fails_policy cooldown_time
		disable_cooldowns routing_strategy enable_pre_call_checks timeout stream_timeout`)
	libraryKeys = strings.Fields("num_retries request_timeout fallbacks default_fallbacks max_fallbacks allowed_fails")
	paramKeys   = strings.Fields("num_retries timeout stream_timeout cooldown_time max_parallel_requests weight order rpm tpm")
)

// ignored notes a key that LiteLLM does not know.
func (f *file) ignored(node config.Node, known []string) {
	f.in.Hazardf(node, "LiteLLM ignores %s%s", config.Quote(node.Key()), config.DidYouMean(node.Key(), known))
}

// misspelt returns the entries of an open-ended block whose keys are a letter, or their case, away from one of the known ones.
func misspelt(block config.Node, known []string) []config.Node {
	return slices.DeleteFunc(block.Unknown(known...), func(node config.Node) bool {
		key := node.Key()
		return !slices.ContainsFunc(known, func(right string) bool {
			return config.Relaxed(key, right) || key+"s" == right || key == right+"s" || key == strings.Replace(right, "ries", "ry", 1)
		})
	})
}

func noteUnmodelled(findings *config.Findings, block config.Node) {
	for _, node := range block.Entries() {
		effect, found := unmodelled[block.Key()][node.Key()]
		off := !node.Exists() || strings.EqualFold(node.Text(), "false") || node.IsList() && len(node.Items()) == 0
		if found && !off {
			findings.NotModelledf(node, "%s: %s", node.Key(), effect)
		}
	}
}

func (f *file) checkDocument(document config.Node) {
	blocks := []string{"router_settings", "litellm_settings", "general_settings", "environment_variables"}
	for _, block := range blocks {
		noteUnmodelled(&f.in.Findings, document.Get(block))
	}
	for _, node := range misspelt(document, blocks) {
		f.ignored(node, blocks)
	}
	for _, key := range modelledKeys {
		for _, node := range []config.Node{document.Get(key), document.Get("general_settings", key)} {
			if node.Exists() {
				f.in.Hazardf(node, "%s has no effect here; move it to router_settings", key)
			}
		}
	}
}

func (f *file) checkSettings() {
	in := f.in
	noteUnmodelled(&in.Findings, f.router.Get("default_litellm_params"))
	for _, node := range f.router.Unknown(slices.Concat(modelledKeys, otherKeys, slicex.SortedKeys(unmodelled["router_settings"]))...) {
		if node.Key() == "request_timeout" {
			in.Hazardf(node, "LiteLLM ignores request_timeout under router_settings; write timeout")
		} else {
			f.ignored(node, slices.Concat(modelledKeys, otherKeys))
		}
	}
	for _, node := range misspelt(f.library, libraryKeys) {
		f.ignored(node, libraryKeys)
	}
	for _, key := range routerOnlyKeys {
		if node := f.library.Get(key); node.Exists() {
			in.Hazardf(node, "%s has no effect under litellm_settings; move it to router_settings", key)
		}
	}
	if node := f.router.Get("num_retries"); node.Exists() && f.library.Get("num_retries").Exists() && node.Text() != f.library.Get("num_retries").Text() {
		in.Hazardf(node, "the num_retries of litellm_settings overrides this one; keep one of them")
	}
	if node := f.library.Get("fallbacks"); node.Exists() && len(f.router.Get("fallbacks").Items()) > 0 {
		in.Hazardf(node, "the fallbacks of router_settings replace all of these; keep one list")
	}
	if f.settings.RetryAfter.Std() > longestDelay {
		in.Hazardf(f.router.Get("retry_after"), "retry_after is cut to 8 s, the longest backoff")
	}
	if node := f.value(f.router.Get("cooldown_time")); node.Exists() && seconds(node) == 0 {
		in.Hazardf(node, "cooldown_time: 0 gives 5 s; write disable_cooldowns: true for none")
	}
	if node := f.value(f.router.Get("enable_weighted_failover")); node.Bool(false) {
		f.differs(&in.Findings, node, "ignores enable_weighted_failover")
	}
	for _, policy := range f.router.Get("model_group_retry_policy").Entries() {
		if f.serving(policy.Key()) == nil {
			in.Hazardf(policy, "this retry policy is for %s, which is no model_name of this file%s", config.Quote(policy.Key()), config.DidYouMean(policy.Key(), f.names))
		}
	}
}

func (b *builder) checkGroup(entries []*entry) {
	p, first := b.policy, entries[0]
	for _, e := range entries {
		b.checkEntry(e)
	}
	if len(entries) == 1 {
		if cooldown := b.layer.Cooldown; cooldown != nil && cooldown.AllowedFails.Count != nil && !b.fallbacksOf(first.group).Exists() {
			p.Hazardf(b.router.Get("allowed_fails").Or(b.router.Get("allowed_fails_policy")),
				"%s has one deployment and no fallback, so every call is refused while allowed_fails has it cooling down", config.Quote(first.group))
		}
		return
	}
	b.differs(&p.Findings, first.node, "can send a retry to the deployment of %s that has just failed", config.Quote(first.group))
	ordered := slicex.Filter(entries, func(e *entry) bool { return e.Order != nil })
	switch {
	case len(ordered) > 0 && !b.layer.PreCallChecks:
		b.differs(&p.Findings, ordered[0].params.Get("order"), "ignores order without enable_pre_call_checks")
	case len(ordered) > 0:
		b.differs(&p.Findings, ordered[0].params.Get("order"), "moves on to a later order only while the earlier ones are cooling down or at their rpm")
	}
	weights := b.layer.weights(b.deployments[first.group])
	for i, e := range entries {
		if e.Order == nil && len(ordered) > 0 && (b.layer.PreCallChecks || !b.legacy) {
			p.Hazardf(e.node, "this deployment has no order, so it gets no calls while one with an order is available")
		}
		if b.layer.Strategy == simpleShuffle && weights != nil && weights[i] == 0 && e.Weight == nil {
			p.Hazardf(e.node, "others in its group have a weight, rpm or tpm that this deployment lacks, so its weight is 0")
		}
	}
}

func (b *builder) checkEntry(e *entry) {
	p, layer := b.policy, b.layer
	noteUnmodelled(&p.Findings, e.params)
	for _, node := range misspelt(e.params, paramKeys) {
		p.Hazardf(node, "LiteLLM does not know %s%s", config.Quote(node.Key()), config.DidYouMean(node.Key(), paramKeys))
	}
	for _, key := range paramKeys {
		if node := e.node.Get(key); node.Exists() && (key == "rpm" || key == "tpm") {
			p.NotModelledf(node, "%s beside litellm_params, which only some of LiteLLM's checks read; move it inside", key)
		} else if node.Exists() {
			p.Hazardf(node, "%s has no effect beside litellm_params; move it inside", key)
		}
	}
	if node := e.params.Get("max_retries"); node.Exists() {
		p.Hazardf(node, "max_retries has no effect, since the router sets it to 0; write num_retries")
	}
	for _, key := range []string{"allowed_fails", "allowed_fails_policy", "cooldown_time"} {
		if node := e.node.Get("model_info", key); node.Exists() {
			b.differs(&p.Findings, node, "ignores %s under model_info", key)
		}
	}
	if e.reachesSDK() {
		b.differs(&p.Findings, e.params.Get("num_retries"), "also gives num_retries to the provider's SDK, so that it makes %d requests", (1+*e.Retries)*(1+*e.Retries))
	}
	limited := layer.EnforceLimits || layer.Strategy == usageBased || layer.Strategy == usageBasedV2
	if e.RPM != nil && !limited && !layer.PreCallChecks {
		p.Hazardf(e.params.Get("rpm"), "rpm limits no rate here; add enable_pre_call_checks: true to router_settings")
	}
	if e.TPM != nil && !limited {
		p.Hazardf(e.params.Get("tpm"), "tpm limits no rate here; add enforce_model_rate_limits to optional_pre_call_checks")
	}
	if e.slots > 0 {
		at := e.params.Get("max_parallel_requests").Or(e.params.Get("rpm")).Or(e.params.Get("tpm")).Or(b.router.Get("default_max_parallel_requests"))
		b.differs(&p.Findings, at, "queues the calls beyond %d at once without any limit, and does not refuse them", e.slots)
	}
	if e.timeout.Unstreamed == usualTimeout && !slices.ContainsFunc(b.timeouts(e.params), config.Node.Exists) {
		p.Hazardf(b.router.Or(e.node), "no timeout is set, so an attempt that hangs takes 6000 s; set timeout in router_settings")
	}
}

// checkFallbacks looks for a group that a call can come to twice.
func (b *builder) checkFallbacks(name string, visits []*group) {
	at := b.fallbacksOf(name)
	if cycle := cycleFrom(b.layer.Groups[0], nil, map[*group]bool{}); cycle != nil {
		names := slicex.Map(cycle, func(g *group) string { return g.Name })
		b.policy.Hazardf(at, "the fallbacks form a cycle: %s", strings.Join(names, " → "))
	}
	legacy := *b.layer
	legacy.Version = legacyVersion
	if again := legacy.visits(); len(again) > len(slicex.Unique(again)) {
		b.differs(&b.policy.Findings, at, "does not remember the groups that it has tried, so a failing call makes %d visits to %d groups",
			len(again), len(slicex.Unique(again)))
	}
	for _, g := range b.layer.Groups {
		if !slices.Contains(visits, g) {
			b.policy.Hazardf(at, "the fallback %s is never tried, since max_fallbacks is %d", g.Name, b.layer.MaxFallbacks)
		}
	}
}

// cycleFrom returns a way from some group back to itself, or nil. path leads to g.
func cycleFrom(g *group, path []*group, seen map[*group]bool) []*group {
	if i := slices.Index(path, g); i >= 0 {
		return append(path[i:], g)
	}
	if seen[g] {
		return nil
	}
	seen[g] = true
	for _, next := range g.next {
		if cycle := cycleFrom(next, append(path, g), seen); cycle != nil {
			return cycle
		}
	}
	return nil
}
