// Package aiwire says what the bodies and stream events of the OpenAI and Anthropic APIs mean.
package aiwire

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Meaning is what a body or an event amounts to.
type Meaning uint8

// The meanings.
const (
	Nothing Meaning = iota // a role, a ping, a count of tokens
	Content
	End     // the marker that closes a whole stream
	Failure // an error object
	Broken  // not JSON
)

// shallow is a size of text that cannot nest deeply enough to matter to gjson,
// which is the faster validator but recurses without a limit.
const shallow = 32 << 10

// Valid reports whether text is JSON.
func Valid(text []byte) bool {
	if len(text) <= shallow {
		return gjson.ValidBytes(text)
	}
	return json.Valid(text)
}

// Body returns Content, Failure or Broken for the whole body of a 2xx answer.
func Body(body []byte) Meaning {
	if !Valid(body) {
		return Broken
	}
	if bytes.Contains(body, []byte(`"error"`)) {
		if problem := gjson.GetBytes(body, "error"); problem.IsObject() || problem.Str != "" {
			return Failure
		}
	}
	return Content
}

// SpentQuota reports whether the body of a 429 says that money ran out, which waiting does not cure.
func SpentQuota(body []byte) bool {
	problem := gjson.GetBytes(body, "error")
	return problem.Get("type").Str == "insufficient_quota" || problem.Get("code").Str == "insufficient_quota" ||
		strings.HasSuffix(problem.Get("details.error_code").Str, "spend_limit_reached")
}

// Event returns the meaning of one event of a stream.
func Event(name, data []byte) Meaning {
	data = bytes.TrimSpace(data)
	switch {
	case string(name) == "error":
		return Failure
	case len(data) == 0, string(name) == "ping":
		return Nothing
	case string(data) == "[DONE]":
		return End
	}
	if meaning := Body(data); meaning != Content {
		return meaning
	}
	meaning := Nothing
	gjson.GetBytes(data, "choices").ForEach(func(_, choice gjson.Result) bool {
		if holdsMoreThan("role", choice.Get("delta")) || choice.Get("text").Str != "" {
			meaning = Content
		}
		return meaning == Nothing
	})
	if meaning == Content {
		return Content
	}
	switch gjson.GetBytes(data, "type").Str {
	case "message_stop":
		return End
	case "content_block_delta":
		if holdsMoreThan("type", gjson.GetBytes(data, "delta")) {
			return Content
		}
	}
	return Nothing
}

// holdsMoreThan reports whether a delta has anything in it but its label: text,
// a tool call, reasoning, or a kind of content that does not exist yet.
func holdsMoreThan(label string, delta gjson.Result) (holds bool) {
	delta.ForEach(func(key, value gjson.Result) bool {
		filled := value.Str != "" || value.Type == gjson.JSON && strings.Trim(value.Raw, "[]{} ") != ""
		holds = filled && key.Str != label
		return !holds
	})
	return holds
}
