package tuning

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/policies"
)

// usualRange is how a key is varied when the user names none. Only keys that have a value are varied.
type usualRange struct {
	key string
	// fixed is the range, widened to hold the present value. Without it, the range is that value divided and multiplied by factor.
	fixed  string
	factor float64
}

var usualRanges = map[string][]usualRange{
	"retry": {
		{key: "max_retries", fixed: "0..10"}, {key: "base_delay", fixed: "10ms..10s"}, {key: "max_delay", fixed: "100ms..1m"},
		{key: "jitter", fixed: "none, equal, full, decorrelated"}, {key: "budget.ratio", fixed: "1%..50%"},
	},
	"breaker": {
		{key: "failure_threshold", fixed: "1..30"}, {key: "failure_rate", fixed: "10%..90%"}, {key: "min_calls", factor: 4},
		{key: "open_for", fixed: "200ms..1m"}, {key: "success_threshold", fixed: "1..5"},
	},
	"timeout":  {{key: "total", factor: 4}, {key: "first_token", factor: 4}, {key: "idle", factor: 4}},
	"limiter":  {{key: "rate", factor: 4}, {key: "burst", factor: 10}, {key: "tokens", factor: 4}},
	"bulkhead": {{key: "max_concurrent", factor: 4}},
	"throttle": {{key: "k", fixed: "1.1..4"}},
	"balance":  {{key: "strategy", fixed: "round_robin, random, least_busy"}},
	"hedge":    {{key: "after", factor: 10}},
}

// defaultRanges returns the keys that are varied when the user names none.
func defaultRanges(policy system.Policy) (vary tunespec.Vary) {
	add := func(path, present string, usual usualRange) {
		if r, ok := usual.around(present); ok && len(vary) < tunespec.MaxVaried {
			vary = append(vary, conf.Entry[tunespec.Range]{Name: path, Value: r})
		}
	}
	for _, key := range imported.Keys(policy) {
		if (key.Range != "" || key.Factor > 0 && key.Value != "") && !setsDeadline(policy, key) {
			add(key.Path, key.Value, usualRange{fixed: key.Range, factor: key.Factor})
		}
	}
	promised := deadlines(policy).Names()
	for prefix, layer := range ownLayers(policy) {
		for _, usual := range usualRanges[layer.Kind()] {
			path := prefix + "." + usual.key
			if present, _ := policy.Get(path); present != "" && !slices.Contains(promised, path) {
				add(path, present, usual)
			}
		}
	}
	return vary
}

// ownLayers yields the layers whose keys a path can name. Those that a config layer stands for have the file's keys instead.
func ownLayers(policy system.Policy) iter.Seq2[string, policies.Layer] {
	own := func(layers policies.Policy) policies.Policy {
		return slicex.Filter(layers, func(layer policies.Layer) bool { _, keyed := layer.(policies.Keyed); return !keyed })
	}
	policy.Client, policy.Services = own(policy.Client), slices.Clone(policy.Services)
	for i := range policy.Services {
		policy.Services[i].Value = own(policy.Services[i].Value)
	}
	return policy.Walk()
}

// deadlines returns, by their paths, the timeouts that bound a whole call: those of a list that come before any layer
// that makes more attempts. Such a time is what users were promised, which no simulation can know better.
func deadlines(policy system.Policy) (totals conf.Named[string]) {
	for prefix, layers := range policy.Lists() {
		layers, names := layers.Expand(), layerpath.Names{}
		repeater := slices.IndexFunc(layers, func(layer policies.Layer) bool {
			return slices.Contains([]string{"retry", "hedge", "fallback"}, layer.Kind())
		})
		for _, layer := range layers[:max(repeater, 0)] {
			path := names.Next(layer.Kind()) + ".total"
			if total, _ := layers.Get(path); total != "" && layer.Kind() == "timeout" {
				totals = append(totals, conf.Entry[string]{Name: prefix + path, Value: total})
			}
		}
	}
	return totals
}

// setsDeadline reports whether a key of a team's own configuration is a deadline, by trying another value of it.
func setsDeadline(policy system.Policy, key config.Key) bool {
	changed, err := policy.With("", policies.Setting{Path: key.Path, Value: "12h"})
	before, after := deadlines(policy), deadlines(changed)
	return err == nil && len(before) == len(after) && !slices.Equal(before, after)
}

// usualBudgets are those that the search may add, the more generous first.
var usualBudgets = []string{`{"ratio":"20%","burst":10}`, `{"ratio":"10%","burst":3}`}

// budgetsFor returns the ways to give a retry budget to everything that lacks one, can hold one, and has none varied.
func budgetsFor(policy system.Policy, vary tunespec.Vary) (remedies []report.Settings) {
	isFree := func(path string) bool {
		return !slices.ContainsFunc(vary.Names(), func(varied string) bool {
			return strings.HasPrefix(layerpath.Canonical(varied), layerpath.Canonical(path))
		})
	}
	for i, budget := range usualBudgets {
		var settings report.Settings
		for _, key := range imported.Keys(policy) {
			if i < len(key.Budgets) && isFree(key.Path) {
				settings = append(settings, conf.Entry[string]{Name: key.Path, Value: key.Budgets[i]})
			}
		}
		for path, layer := range ownLayers(policy) {
			if retry, ok := layer.(*policies.Retry); ok && retry.Budget == nil && retry.InFlight == nil && isFree(path+".budget") {
				settings = append(settings, conf.Entry[string]{Name: path + ".budget", Value: budget})
			}
		}
		if len(settings) > 0 {
			remedies = append(remedies, settings)
		}
	}
	return remedies
}

// around returns the range for a key that has the given value. It has none if it would have to multiply 0, or a word such as "unlimited".
func (u usualRange) around(present string) (r tunespec.Range, ok bool) {
	r, err := tunespec.ParseRange("", cmp.Or(u.fixed, present))
	if u.fixed == "" {
		r.Span = tunespec.SpanLike(present)
	}
	span := r.Span
	if err != nil || span == nil {
		return r, err == nil
	}
	value, err := span.Parse(present)
	switch isQuantity := err == nil && value > 0; {
	case u.fixed == "" && !isQuantity:
		return r, false
	case u.fixed == "":
		const slack = 1.15
		low, high := value/u.factor, value*u.factor
		span.Low, span.High = roundest(low/slack, low*slack), roundest(high/slack, high*slack)
		if span.Quantity == tunespec.Number {
			span.Low, span.High = max(1, math.Trunc(span.Low)), math.Trunc(span.High)
		}
	case isQuantity:
		span.Low, span.High = min(span.Low, value), max(span.High, value)
	}
	r.Values = []string{span.Format(span.Low), span.Format(span.High)}
	return r, true
}
