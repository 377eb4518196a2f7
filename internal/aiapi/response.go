package aiapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Kind classifies a response's body, or one event of a stream.
type Kind uint8

// The kinds.
const (
	Metadata Kind = iota // a role, a ping, a count of tokens
	Content
	End       // the marker that closes a whole stream
	Failure   // an error object
	Malformed // not JSON
	Empty     // a whole body with no answer in it
)

// Valid reports whether text is JSON.
func Valid(text []byte) bool {
	// gjson is the faster validator but recurses without a limit, so it gets only text that cannot nest deeply.
	const shortText, fewBrackets = 32 << 10, 10_000
	if len(text) <= shortText || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= fewBrackets {
		return gjson.ValidBytes(text)
	}
	return json.Valid(text)
}

// Body returns Content, Failure, Malformed or Empty for the whole body of a 2xx response.
func (a *API) Body(body []byte) Kind {
	kind := jsonKind(body)
	if kind == Content && a.answerKey != "" && isEmptyList(body, a.answerKey) && !isBlocked(body) {
		return Empty
	}
	if kind == Malformed && a == Unknown {
		return linesKind(body)
	}
	return kind
}

// linesKind judges a body with a JSON value on each line, which many services stream as application/json.
func linesKind(body []byte) Kind {
	kind := Malformed
	for line := range bytes.Lines(body) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if kind = jsonKind(line); kind != Content {
			break
		}
	}
	return kind
}

// isEmptyList counts the items first, since getting the list itself would copy most of the body.
func isEmptyList(body []byte, key string) bool {
	if count := gjson.GetBytes(body, key+".#"); count.Exists() {
		return count.Num == 0
	}
	return gjson.GetBytes(body, key).Raw == "null"
}

// Event classifies one event of a stream.
func (a *API) Event(name, data []byte) Kind {
	data = bytes.TrimSpace(data)
	switch {
	case string(name) == "error":
		return Failure
	case len(data) == 0, string(name) == "ping":
		return Metadata
	case string(data) == "[DONE]":
		return End
	}
	if kind := jsonKind(data); kind != Content {
		return kind
	}
	return a.event(data)
}

func jsonKind(text []byte) Kind {
	if !Valid(text) {
		return Malformed
	}
	if bytes.Contains(text, []byte(`"error"`)) {
		problem := gjson.GetBytes(text, "error")
		if problem.IsObject() || problem.Str != "" {
			return Failure
		}
	}
	return Content
}

// openAIQuotaCodes are the codes with which OpenAI says that money has run out.
var openAIQuotaCodes = []string{
	"insufficient_quota", "credit_balance_exhausted", "organization_spend_limit_exceeded", "project_spend_limit_exceeded",
	"organization_usage_limit_exceeded",
}

// IsQuotaCode reports whether the code of a 429 says that money ran out. Anthropic's codes share an ending.
func IsQuotaCode(code string) bool {
	code = strings.ToLower(code)
	return slices.Contains(openAIQuotaCodes, code) || strings.HasSuffix(code, "spend_limit_reached")
}

// SpentQuota reports whether the body of a 429, or an error inside a 2xx, says that money or the day's quota ran out, which a short wait does not cure.
func SpentQuota(body []byte) bool {
	problem := problemIn(body)
	return IsQuotaCode(problem.Get("type").Str) || IsQuotaCode(problem.Get("code").Str) ||
		IsQuotaCode(problem.Get("details.error_code").Str) || spentDailyQuota(body)
}

// hasContent reports whether a delta holds anything besides its label: text, a
// tool call, reasoning, or a kind of content that does not exist yet.
func hasContent(delta gjson.Result, label string) (found bool) {
	delta.ForEach(func(key, value gjson.Result) bool {
		filled := value.Str != "" || value.Type == gjson.JSON && strings.Trim(value.Raw, "[]{} ") != ""
		found = filled && key.Str != label
		return !found
	})
	return found
}

// Finished reports whether an event says why the answer ended. Some servers send no end marker after that.
func (a *API) Finished(data []byte) bool { return a.finished != nil && a.finished(data) }

// clientErrorTypes are the types and codes of error that blame the request, in OpenAI's and Anthropic's APIs.
var clientErrorTypes = map[string]int{
	"invalid_request_error": http.StatusBadRequest, "authentication_error": http.StatusUnauthorized,
	"permission_error": http.StatusForbidden, "not_found_error": http.StatusNotFound, "rate_limit_error": http.StatusTooManyRequests,
	"invalid_prompt": http.StatusBadRequest, "context_length_exceeded": http.StatusBadRequest, "rate_limit_exceeded": http.StatusTooManyRequests,
}

// ReadFailure returns the status that a body or event of kind [Failure] stands for, and its message.
// The status is a 4xx if the error's code or type is one, and otherwise 500.
func ReadFailure(text []byte) (status int, message string) {
	problem := problemIn(text)
	status = int(problem.Get("code").Int())
	if status/100 != 4 && status/100 != 5 {
		status = cmp.Or(clientErrorTypes[problem.Get("code").Str], clientErrorTypes[problem.Get("type").Str])
	}
	if status/100 != 4 {
		status = http.StatusInternalServerError
	}
	return status, cmp.Or(problem.Get("message").Str, problem.Str)
}

func problemIn(text []byte) gjson.Result { return firstOf(text, "error", "response.error", "@this") }
