package aiapi

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// mostTokens bounds a count that comes from outside, so that adding counts cannot overflow.
const mostTokens = 1 << 40

// Usage is the tokens that a response says it used. Input includes cached tokens, and Output includes reasoning.
type Usage struct{ Input, Output int64 }

// Usage returns seen, raised to what a body or an event states. A stream's counts are totals so far.
func (a *API) Usage(text []byte, seen Usage) Usage {
	if a.unmetered || !bytes.Contains(text, []byte(`"usage`)) {
		return seen
	}
	return seen.atLeast(a.usage(text))
}

func (u Usage) atLeast(other Usage) Usage {
	return Usage{Input: max(u.Input, other.Input), Output: max(u.Output, other.Output)}
}

func anyUsage(text []byte) Usage { return chatUsage(text).atLeast(messagesUsage(text)) }

// tokenCounter describes a route that counts the tokens of a prompt without running it.
func tokenCounter(prefix, suffix string) *API {
	return &API{Path: prefix + suffix, suffix: suffix, unmetered: true, promptKey: "messages", event: anyEvent}
}

func sum(object gjson.Result, keys ...string) (total int64) {
	for _, key := range keys {
		total += tokensIn(object.Get(key))
	}
	return total
}

func tokensIn(value gjson.Result) int64 { return int64(min(max(value.Num, 0), mostTokens)) }

func firstOf(text []byte, paths ...string) (found gjson.Result) {
	for _, path := range paths {
		found = gjson.GetBytes(text, path)
		if found.Exists() {
			break
		}
	}
	return found
}
