package resilience4j

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

// interval is the wait between retries, or the time for which a breaker stays open.
type interval struct {
	Wait        policies.Duration `json:"wait"`
	Exponential bool              `json:"exponential,omitempty"`
	Multiplier  float64           `json:"multiplier,omitempty"`
	Cap         policies.Duration `json:"cap,omitempty"`
	Randomized  bool              `json:"randomized,omitempty"`
	Factor      float64           `json:"factor,omitempty"`
}

func (i interval) limit() policies.Duration {
	if i.Cap == 0 {
		return policies.Duration(units.MaxDuration)
	}
	return i.Cap
}

// The keys of an interval that the retry and the breaker share, and their defaults.
const (
	exponentialKey = "enableExponentialBackoff"
	multiplierKey  = "exponentialBackoffMultiplier"
	randomizedKey  = "enableRandomizedWait"
	factorKey      = "randomizedWaitFactor"

	usualMultiplier = 1.5
	usualFactor     = 0.5
	maxMultiplier   = 1000
	maxFactor       = 0.999999
)

// intervalKeys is how one module writes an interval.
type intervalKeys struct {
	wait, limit  string
	usual, least time.Duration
	inherited    []string // the keys that a level takes from those that it starts from
}

var (
	retryInterval = intervalKeys{
		wait: "waitDuration", limit: "exponentialMaxWaitDuration", usual: 500 * time.Millisecond,
		inherited: []string{exponentialKey, multiplierKey, "exponentialMaxWaitDuration", randomizedKey},
	}
	openInterval = intervalKeys{wait: "waitDurationInOpenState", limit: "exponentialMaxWaitDurationInOpenState", usual: time.Minute, least: time.Millisecond}
)

// seenBy returns the value of a key that the last level of a chain works with.
func (k intervalKeys) seenBy(c chain, key string) value {
	if len(c.levels) > 0 && !slices.Contains(k.inherited, key) {
		c.levels = c.levels[len(c.levels)-1:]
	}
	return c.get(key)
}

// interval reads the last level that writes the wait. resilience4j builds the whole interval there, and nowhere else.
func (b *builder) interval(c chain, k intervalKeys) interval {
	upTo := c
	for len(upTo.levels) > 0 && !upTo.levels[len(upTo.levels)-1].values[k.wait].set {
		upTo.levels = upTo.levels[:len(upTo.levels)-1]
	}
	get := func(key string) value { return k.seenBy(upTo, key) }
	i := interval{Wait: get(k.wait).duration(k.usual, k.least), Exponential: get(exponentialKey).flag(), Randomized: get(randomizedKey).flag()}
	if i.Randomized {
		i.Factor = get(factorKey).number(usualFactor, 0, maxFactor)
	}
	if i.Exponential {
		i.Multiplier = get(multiplierKey).number(usualMultiplier, 1, maxMultiplier)
		switch limit := get(k.limit); {
		case limit.set && !get(multiplierKey).set:
			b.policy.Hazardf(limit.Node, "%s is dropped, since %s is not written; add it", k.limit, multiplierKey)
		case limit.set && i.Randomized && !get(factorKey).set:
			b.policy.Hazardf(limit.Node, "%s is dropped, since %s is not written beside %s; add it", k.limit, factorKey, k.wait)
		default:
			i.Cap = limit.duration(0, time.Millisecond)
		}
	}
	if i.Wait.Std() < time.Millisecond && (i.Exponential || i.Randomized) {
		b.policy.Rejectf(get(k.wait).Node, "resilience4j refuses a %s under 1ms with backoff or jitter; raise it", k.wait)
	}
	for _, key := range []string{exponentialKey, multiplierKey, k.limit, randomizedKey, factorKey} {
		switch written, used := c.get(key), get(key); {
		case written.text != used.text && written.text != "false":
			b.policy.Hazardf(written.Node, "%s has no effect, since it is not written beside the %s that applies; write them together", key, k.wait)
		case used.set && !i.Exponential && (key == multiplierKey || key == k.limit):
			b.policy.Hazardf(used.Node, "%s has no effect without %s: true", key, exponentialKey)
		case used.set && !i.Randomized && key == factorKey:
			b.policy.Hazardf(used.Node, "%s has no effect without %s: true", key, randomizedKey)
		}
	}
	return i
}

// addIntervalKeys lets the interval be changed on the instance. Each key needs the others beside it that keep the rest as it is.
func (b *builder) addIntervalKeys(c chain, k intervalKeys, i interval) {
	if c.own == nil {
		return
	}
	edit := func(key, written string) config.Edit {
		return config.Edit{At: c.own.place(key), Value: json.RawMessage(written)}
	}
	number := func(key string, n, usual float64, needed bool) []config.Edit {
		seen := k.seenBy(c, key)
		if n == 0 || seen.number(usual, 0, maxMultiplier) == n && (seen.set || !needed) {
			return nil
		}
		return []config.Edit{edit(key, units.FormatNumber(n))}
	}
	keeping := func(capped bool) []config.Edit {
		needs := []config.Edit{edit(k.wait, writeDuration(i.Wait.Std()))}
		for _, flag := range []struct {
			key string
			on  bool
		}{{exponentialKey, i.Exponential}, {randomizedKey, i.Randomized}} {
			if k.seenBy(c, flag.key).flag() != flag.on {
				needs = append(needs, edit(flag.key, strconv.FormatBool(flag.on)))
			}
		}
		if i.Cap > 0 && !k.seenBy(c, k.limit).set {
			needs = append(needs, edit(k.limit, writeDuration(i.Cap.Std())))
		}
		return slices.Concat(needs, number(multiplierKey, i.Multiplier, usualMultiplier, capped), number(factorKey, i.Factor, usualFactor, capped))
	}
	needs, isRetry := keeping(i.Cap > 0), len(k.inherited) > 0
	wait := durationKey(i.Wait, k.least, "1s..2m")
	growth := config.Key{Unit: flagUnit, Value: strconv.FormatBool(i.Exponential), Needs: needs}
	jitter := config.Key{Unit: flagUnit, Value: strconv.FormatBool(i.Randomized), Needs: needs}
	if isRetry {
		wait.Range, growth.Range, jitter.Range = "10ms..10s", bothFlags, bothFlags
	}
	if i.Cap > 0 && !i.Randomized {
		jitter.Needs = append(slices.Clip(needs), edit(factorKey, units.FormatNumber(usualFactor)))
	}
	wait.Needs = needs
	b.addKey(c, k.wait, wait)
	b.addKey(c, exponentialKey, growth)
	b.addKey(c, randomizedKey, jitter)
	multiplier := config.Key{Unit: config.Number(1, maxMultiplier), Value: text.If(i.Exponential, units.FormatNumber(i.Multiplier)), Needs: needs}
	limit := config.Key{Unit: config.Duration(time.Millisecond, writeDuration), Needs: keeping(true)}
	if !i.Exponential {
		limit.Needs = append(limit.Needs, edit(multiplierKey, units.FormatNumber(usualMultiplier)))
	}
	if i.Cap > 0 {
		limit.Value, limit.Factor = i.Cap.String(), 4
	}
	b.addKey(c, multiplierKey, multiplier)
	b.addKey(c, k.limit, limit)
	b.addKey(c, factorKey, config.Key{Unit: config.Number(0, maxFactor), Value: text.If(i.Randomized, units.FormatNumber(i.Factor)), Needs: needs})
}
