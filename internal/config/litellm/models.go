package litellm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/policies"
)

// entry is an item of model_list as it is written.
type entry struct {
	deployment
	node, params config.Node
	group        string
	timeout      readTimeout
	slots        int // 0 is no limit
}

func (f *file) readModels(models []config.Node) {
	f.entries = map[string][]*entry{}
	for _, node := range models {
		name := node.Get("model_name").Text()
		if name == "" || !node.Get("litellm_params", "model").Exists() {
			node.Failf("has an entry without model_name or litellm_params.model; add both")
			continue
		}
		if f.value(node.Get("model_info", "blocked")).Bool(false) && !f.legacy {
			continue
		}
		if f.entries[name] == nil {
			f.names = append(f.names, name)
			if strings.Contains(name, "*") {
				f.wildcards = append(f.wildcards, name)
			}
		}
		f.entries[name] = append(f.entries[name], f.readEntry(node, name))
	}
}

func (f *file) readEntry(node config.Node, name string) *entry {
	e := &entry{node: node, params: node.Get("litellm_params"), group: name}
	param := func(key string) config.Node { return f.value(e.params.Get(key)) }
	amount := func(key string) *float64 { return optional(param(key), param(key).Float(0, 0, 1e15)) }
	e.Weight, e.RPM, e.TPM = amount("weight"), amount("rpm"), amount("tpm")
	e.Order = optional(param("order"), param("order").Int(0, -maxCount, maxCount))
	e.Retries = optional(param("num_retries"), param("num_retries").Int(0, 0, maxRetries))
	cooldown := param("cooldown_time")
	if !f.legacy {
		info := node.Get("model_info")
		count := f.value(info.Get("allowed_fails"))
		e.AllowedFails.Count = optional(count, count.Int(0, 0, maxCount))
		if policy := info.Get("allowed_fails_policy"); policy.Exists() {
			e.AllowedFails.ByKind = f.readKinds(policy, "AllowedFails", failKinds)
		}
		cooldown = cooldown.Or(f.value(info.Get("cooldown_time")))
	}
	e.CooldownTime = optional(cooldown, seconds(cooldown))
	if strings.Contains(name, "*") {
		// LiteLLM never cools down a deployment that stands for many models.
		e.CooldownTime = new(policies.Duration(0))
	}
	e.timeout.Unstreamed = f.firstLength(f.timeouts(e.params), usualTimeout)
	e.timeout.Streamed = f.firstLength([]config.Node{
		e.params.Get("stream_timeout"), f.router.Get("stream_timeout"), f.router.Get("default_litellm_params", "stream_timeout"),
	}, e.timeout.Unstreamed)
	switch {
	case param("max_parallel_requests").Exists():
		e.slots = param("max_parallel_requests").Int(0, 0, maxCount)
	case e.RPM != nil:
		e.slots = int(min(*e.RPM, maxCount))
	case e.TPM != nil:
		e.slots = max(1, int(min(*e.TPM/1000*6, maxCount)))
	default:
		e.slots = f.value(f.router.Get("default_max_parallel_requests")).Int(0, 0, maxCount)
	}
	return e
}

// provider is the prefix of the entry's model, as in "azure/gpt-4o". LiteLLM knows some models without one. For others it is "".
func (e *entry) provider() string {
	model := e.params.Get("model").Text()
	switch prefix, _, found := strings.Cut(model, "/"); {
	case found:
		return prefix
	case openAIModel.MatchString(model):
		return "openai"
	case strings.HasPrefix(model, "claude-"):
		return "anthropic"
	}
	return ""
}

// openAIModel matches the models that LiteLLM calls through OpenAI's SDK.
var openAIModel = regexp.MustCompile(`^(openai/|azure/|gpt-|chatgpt-|o\d)`)

// reachesSDK reports whether 1.82 also hands the entry's num_retries to the provider's SDK.
func (e *entry) reachesSDK() bool {
	return e.Retries != nil && *e.Retries > 0 && openAIModel.MatchString(e.params.Get("model").Text())
}

// layers returns what lies between the pick of a deployment and its upstream.
func (f *file) layers(e *entry, shared bool) (layers policies.Policy) {
	if e.slots > 0 {
		slots := &policies.Bulkhead{MaxConcurrent: e.slots, Shared: shared}
		if f.legacy {
			slots.Queue = new(maxCount)
		}
		layers = append(layers, slots)
	}
	if f.legacy && e.reachesSDK() {
		sdk := policies.NewPreset("openai-python").Layers()[0].(*policies.Retry)
		// The SDK of that time ignored a hint of over a minute.
		sdk.MaxRetries, sdk.MaxRetryAfter, sdk.IgnoreLongRetryAfter = policies.Retries(*e.Retries), policies.Duration(longestHint), true
		layers = append(layers, sdk)
	}
	return append(layers, &e.timeout)
}

// readAliases returns the names in model_group_alias that stand for a group.
func (f *file) readAliases() (names []string) {
	f.aliases = map[string]string{}
	for _, alias := range f.router.Get("model_group_alias").Entries() {
		target := alias.Get("model").Or(alias).Text()
		if f.entries[target] == nil {
			f.in.Hazardf(alias, "the alias %s names no model_name of this file", config.Quote(alias.Key()))
			continue
		}
		f.aliases[alias.Key()] = target
		if f.entries[alias.Key()] == nil {
			names = append(names, alias.Key())
		}
	}
	return names
}

// serving returns the entries that answer a name: by alias, by model_name, or by a model_name with wildcards.
func (f *file) serving(name string) []*entry {
	if target, found := f.aliases[name]; found {
		name = target
	}
	if f.entries[name] != nil {
		return f.entries[name]
	}
	matching := slices.DeleteFunc(slices.Clone(f.wildcards), func(pattern string) bool { return !matches(pattern, name) })
	if len(matching) == 0 {
		return nil
	}
	return f.entries[slices.MaxFunc(matching, func(a, b string) int { return len(a) - len(b) })]
}

// matches reports whether a name fits a pattern in which * stands for any text.
func matches(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// readFallbacks indexes the lists by the group that they are for. The first for a group applies, and the last for "*".
func (f *file) readFallbacks() {
	f.fallbacks = map[string]config.Node{}
	list := f.setting("fallbacks")
	if len(list.Items()) == 0 {
		list = f.library.Get("fallbacks")
	}
	for _, item := range list.Items() {
		if !item.IsMap() || len(item.Entries()) != 1 {
			item.Failf("LiteLLM does not start unless each item has one key, as in {main: [backup]}")
			continue
		}
		targets := item.Entries()[0]
		name := targets.Key()
		switch {
		case f.fallbacks[name].Exists() && name != "*":
			f.in.Hazardf(targets, "%s has fallbacks earlier in the list, so these are never used", config.Quote(name))
			continue
		case name != "*" && f.serving(name) == nil && !slices.ContainsFunc(f.names, func(known string) bool { return withoutProvider(known) == name }):
			f.in.Hazardf(targets, "these fallbacks are for %s, which is no model_name of this file%s", config.Quote(name), config.DidYouMean(name, f.names))
		}
		f.fallbacks[name] = targets
	}
	if targets := f.setting("default_fallbacks"); targets.Exists() {
		f.fallbacks["*"] = targets
	}
}

func (f *file) fallbacksOf(name string) config.Node {
	return f.fallbacks[name].Or(f.fallbacks[withoutProvider(name)]).Or(f.fallbacks["*"])
}

func withoutProvider(name string) string {
	_, model, _ := strings.Cut(name, "/")
	return model
}
