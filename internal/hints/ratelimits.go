package hints

import (
	"strings"
	"time"

	"github.com/dunglas/httpsfv"

	"github.com/drover/drover/internal/ratelimit"
)

// spelling is the names of the three headers that state one limit.
type spelling struct{ limit, remaining, reset string }

func spell(before, after string) spelling {
	return spelling{before + "Limit" + after, before + "Remaining" + after, before + "Reset" + after}
}

// In each list the first spelling that an answer uses is the one that counts.
var (
	requestSpellings = []spelling{
		spell("X-Ratelimit-", "-Requests"), spell("Anthropic-Ratelimit-Requests-", ""),
		spell("X-Ratelimit-", ""), spell("X-Rate-Limit-", ""), spell("Ratelimit-", ""),
	}
	tokenSpellings = []spelling{spell("X-Ratelimit-", "-Tokens"), spell("Anthropic-Ratelimit-Tokens-", "")}
	inputTokens    = spell("Anthropic-Ratelimit-Input-Tokens-", "")
	outputTokens   = spell("Anthropic-Ratelimit-Output-Tokens-", "")
)

// RateLimits returns what is left of the caller's limits, or nil if the answer does not say.
func (h Headers) RateLimits() *ratelimit.Statuses {
	requests, tokens := h.first(requestSpellings), h.first(tokenSpellings)
	if !requests.Known {
		requests = h.structured()
	}
	if !tokens.Known {
		tokens = tighter(h.limitStatus(inputTokens), h.limitStatus(outputTokens))
	}
	if !requests.Known && !tokens.Known {
		return nil
	}
	return &ratelimit.Statuses{Requests: requests, Tokens: tokens}
}

func (h Headers) first(spellings []spelling) ratelimit.Status {
	for _, names := range spellings {
		if limitStatus := h.limitStatus(names); limitStatus.Known {
			return limitStatus
		}
	}
	return ratelimit.Status{}
}

func (h Headers) limitStatus(names spelling) ratelimit.Status {
	remaining, known := count(h.get(names.remaining))
	if !known {
		return ratelimit.Status{}
	}
	limit, _ := count(h.get(names.limit))
	return ratelimit.Status{Known: true, Limit: limit, Remaining: remaining, Reset: h.reset(h.get(names.reset))}
}

func tighter(a, b ratelimit.Status) ratelimit.Status {
	if !a.Known || b.Known && (b.Remaining < a.Remaining || b.Remaining == a.Remaining && b.Reset > a.Reset) {
		return b
	}
	return a
}

// mostCounted leaves room to add to a count.
const mostCounted = 1 << 53

// count reads the first number of a list such as "100, 100;w=60", which early IETF drafts allow.
func count(text string) (int64, bool) {
	text, _, _ = strings.Cut(text, ",")
	text, _, _ = strings.Cut(text, ";")
	value, ok := number(text)
	return int64(min(value, mostCounted)), ok
}

// No limit lasts 31 years, so a number above these is a time since 1970.
const (
	leastEpochSeconds      = 1e9
	leastEpochMilliseconds = 1e12
)

func (h Headers) reset(text string) time.Duration {
	value, isNumber := number(text)
	switch {
	case isNumber && value >= leastEpochMilliseconds:
		return h.until(time.UnixMilli(int64(min(value, mostCounted))))
	case isNumber && value >= leastEpochSeconds:
		return h.until(time.UnixMilli(int64(value * 1000)))
	case isNumber:
		return length(value, time.Second)
	}
	if wait, err := time.ParseDuration(text); err == nil {
		return min(max(wait, 0), Longest)
	}
	wait, _ := h.untilDate(text)
	return wait
}

// structured reads the RateLimit field of the IETF draft. Of several limits it returns the tightest.
func (h Headers) structured() (tightest ratelimit.Status) {
	fields := h.Header["Ratelimit"]
	if len(fields) == 0 {
		return tightest
	}
	// Draft 7 has a dictionary: limit=100, remaining=50, reset=30.
	if members, err := httpsfv.UnmarshalDictionary(fields); err == nil {
		values := httpsfv.NewParams()
		for _, name := range members.Names() {
			member, _ := members.Get(name)
			if item, ok := member.(httpsfv.Item); ok {
				values.Add(name, item.Value)
			}
		}
		tightest = stated(values, "remaining", "reset")
		if tightest.Known {
			tightest.Limit, _ = whole(values, "limit")
			return tightest
		}
	}
	policies := items(h.Header["Ratelimit-Policy"])
	for _, item := range items(fields) {
		limitStatus, countsRequests := stated(item.Params, "r", "t"), true
		for _, policy := range policies {
			if name(policy) == name(item) {
				limitStatus.Limit, _ = whole(policy.Params, "q")
				unit, named := policy.Params.Get("qu")
				countsRequests = !named || unit == "requests"
			}
		}
		if limitStatus.Known && countsRequests {
			tightest = tighter(tightest, limitStatus)
		}
	}
	return tightest
}

// mostItems bounds the work of matching limits with their policies.
const mostItems = 16

func items(fields []string) (found []httpsfv.Item) {
	list, _ := httpsfv.UnmarshalList(fields)
	for _, member := range list[:min(len(list), mostItems)] {
		if item, ok := member.(httpsfv.Item); ok {
			found = append(found, item)
		}
	}
	return found
}

func name(item httpsfv.Item) string {
	if token, ok := item.Value.(httpsfv.Token); ok {
		return string(token)
	}
	text, _ := item.Value.(string)
	return text
}

func stated(values *httpsfv.Params, remainingKey, resetKey string) ratelimit.Status {
	remaining, known := whole(values, remainingKey)
	if !known {
		return ratelimit.Status{}
	}
	seconds, _ := whole(values, resetKey)
	return ratelimit.Status{Known: true, Remaining: remaining, Reset: length(float64(seconds), time.Second)}
}

func whole(values *httpsfv.Params, key string) (int64, bool) {
	value, _ := values.Get(key)
	n, ok := value.(int64)
	return max(n, 0), ok && n >= 0
}
