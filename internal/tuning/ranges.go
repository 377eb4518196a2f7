package tuning

import (
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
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

func defaultRanges(policy system.Policy) (vary tunespec.Vary) {
	for prefix, layer := range policy.Walk() {
		for _, usual := range usualRanges[layer.Kind()] {
			path := prefix + "." + usual.key
			if present, _ := policy.Get(path); present != "" && len(vary) < tunespec.MaxVaried {
				if r, err := usual.around(present); err == nil {
					vary = append(vary, conf.Entry[tunespec.Range]{Name: path, Value: r})
				}
			}
		}
	}
	return vary
}

// around fails for a present value of 0 that has no fixed range.
func (u usualRange) around(present string) (tunespec.Range, error) {
	text := u.fixed
	if text == "" {
		// A range up to the value tells what kind of quantity it is.
		zero := "0"
		if _, period, isRate := strings.Cut(present, "/"); isRate {
			zero += "/" + period
		}
		text = zero + ".." + present
	}
	r, err := tunespec.ParseRange("", text)
	if err != nil || r.Span == nil {
		return r, err
	}
	span := r.Span
	if u.fixed == "" {
		const slack = 1.15
		low, high := span.High/u.factor, span.High*u.factor
		span.Low, span.High = roundest(low/slack, low*slack), roundest(high/slack, high*slack)
		if span.Quantity == tunespec.Number {
			span.Low = max(1, float64(int(span.Low)))
			span.High = float64(int(span.High))
		}
	} else if value, err := span.Parse(present); err == nil && value > 0 {
		span.Low, span.High = min(span.Low, value), max(span.High, value)
	}
	r.Values = []string{span.Format(span.Low), span.Format(span.High)}
	return r, nil
}
