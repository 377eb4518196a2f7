package litellm

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/splice"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

const retriesRange = "0..5"

// inSeconds takes a duration, or the bare number that the file has. It refuses 0, which LiteLLM reads as left out.
func inSeconds(value string) (json.RawMessage, error) {
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	return config.Duration(time.Millisecond, config.FormatSeconds)(value)
}

// addKeys lists what can be changed. Only what acts on this policy is varied unasked.
func (b *builder) addKeys(name string) {
	layer := b.layer
	usesRouterRetries, usesRouterTimeout := false, false
	for _, e := range b.reached {
		usesRouterRetries = usesRouterRetries || e.Retries == nil
		usesRouterTimeout = b.addEntryKeys(e) || usesRouterTimeout
	}
	b.addKey(b.retries(), config.Key{Unit: config.Whole(0, maxRetries), Value: strconv.Itoa(layer.Retries), Range: text.If(usesRouterRetries, retriesRange)})
	timeouts := b.timeouts(config.Node{})[2:]
	timeout := timeouts[0]
	if timeouts[1].Exists() && !timeout.Exists() {
		timeout = timeouts[1]
	}
	b.addKey(timeout, lengthKey(b.firstLength(timeouts, usualTimeout), usesRouterTimeout && timeout.Exists()))
	b.addWrittenLength(b.router.Get("stream_timeout"))
	waits := slices.ContainsFunc(layer.Groups, func(g *group) bool { return len(g.Deployments) == 1 })
	b.addKey(b.router.Get("retry_after"), config.Key{
		Unit: config.Whole(0, int(longestDelay.Seconds())), Value: units.FormatNumber(layer.RetryAfter.Std().Seconds()), Range: text.If(waits, "0..8"),
	})
	b.addKey(b.setting("max_fallbacks"), config.Key{Unit: config.Whole(0, maxRetries), Value: strconv.Itoa(layer.MaxFallbacks)})
	for _, node := range b.router.Get("model_group_retry_policy", name).Or(b.router.Get("retry_policy")).Entries() {
		if _, used := layer.Groups[0].RetryPolicy[strings.TrimSuffix(node.Key(), "Retries")]; used {
			b.addKey(node, config.Key{Unit: config.Whole(0, maxRetries), Value: node.Text(), Range: retriesRange})
		}
	}
	if layer.Cooldown != nil {
		b.addCooldownKeys()
	}
}

func (b *builder) addCooldownKeys() {
	cooldown, allowed := b.layer.Cooldown, config.Key{Unit: config.Whole(0, maxCount)}
	if count := cooldown.AllowedFails.Count; count != nil {
		allowed.Value, allowed.Range = strconv.Itoa(*count), "0..20"
	}
	b.addKey(b.router.Get("allowed_fails"), allowed)
	cools := allowed.Value != "" || slices.ContainsFunc(b.layer.deployments, func(d *deployment) bool { return !d.alone })
	b.addKey(b.router.Get("cooldown_time"), config.Key{Unit: inSeconds, Value: cooldown.Time.String(), Range: text.If(cools, "1s..1m")})
}

// addEntryKeys adds what the entry sets for itself, and reports whether it leaves its timeout to the router.
func (b *builder) addEntryKeys(e *entry) bool {
	if e.Retries != nil {
		b.addKey(e.params.Get("num_retries"), config.Key{Unit: config.Whole(0, maxRetries), Value: strconv.Itoa(*e.Retries), Range: retriesRange})
	}
	if slots := e.params.Get("max_parallel_requests"); slots.Exists() {
		b.addKey(slots, config.Key{Unit: config.Whole(1, maxCount), Value: strconv.Itoa(e.slots)})
	}
	timeout := e.params.Get("timeout").Or(e.params.Get("request_timeout"))
	for _, node := range []config.Node{timeout, e.params.Get("stream_timeout"), e.params.Get("cooldown_time")} {
		b.addWrittenLength(node)
	}
	return !timeout.Exists()
}

func (b *builder) addWrittenLength(node config.Node) {
	if length := seconds(b.value(node)); length > 0 {
		b.addKey(node, lengthKey(length, true))
	}
}

func lengthKey(length policies.Duration, varied bool) config.Key {
	key := config.Key{Unit: inSeconds, Value: length.String()}
	if varied {
		key.Factor = 4
	}
	return key
}

// addKey names a key by its place in the file. One that the environment sets is not drover's to change.
func (b *builder) addKey(at config.Node, key config.Key) {
	_, steps := at.Place()
	if len(steps) == 0 || fromEnvironment(at) {
		return
	}
	words := slicex.Map(steps, stepName)
	key.Path, key.At = strings.Join(words, "."), at
	if b.policy.Key(key.Path) == nil {
		b.policy.Keys = append(b.policy.Keys, key)
	}
}

func stepName(step splice.Step) string {
	if step.Item > 0 {
		return strconv.Itoa(step.Item)
	}
	return config.Quote(step.Key)
}
