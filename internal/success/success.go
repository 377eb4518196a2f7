// Package success is load.success: the user's own rule for which responses of a service or a gateway count as a success.
package success

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/sse"
)

// MaxBody is how much of the start of a body a rule looks at.
const MaxBody = 1 << 20

// Rule is what a whole response must be to count as a success. All its parts must hold.
type Rule struct {
	// Status lists the statuses that may succeed, such as 200 or 2xx. Left out, it is 2xx.
	Status []Status `json:"status,omitempty"`
	// Contains lists texts that the body must have.
	Contains []string `json:"contains,omitempty"`
	// NotContains lists texts that the body must not have.
	NotContains []string `json:"not_contains,omitempty"`
	// JSON gives the value that the body must have at each path, such as choices.0.finish_reason.
	JSON Fields `json:"json,omitempty"`
}

// Status is an HTTP status, or a class of them such as 2xx.
type Status string

// StatusPattern is the form of a [Status].
const StatusPattern = `[2-5](\d\d|xx|XX)`

var statusForm = regexp.MustCompile("^" + StatusPattern + "$")

// Fields holds a value for each path into a JSON document.
type Fields map[string]string

// Bind implements conf.Binder. Paths keep their letter case, as JSON's keys do.
func (f *Fields) Bind(node *conf.Node) error {
	if node.Kind != conf.Map {
		return node.Errorf(`must give a value for each path, as in "json: {status: ok}"`)
	}
	*f = Fields{}
	for _, field := range node.Children {
		switch field.Kind {
		case conf.Scalar:
			(*f)[field.Key] = field.Text
		case conf.Null:
			(*f)[field.Key] = null
		default:
			return field.Errorf(`must be one value; name a part of it with dots, as in "choices.0.index: 0"`)
		}
	}
	return nil
}

const null = "null"

// Validate checks the settings.
func (r *Rule) Validate() error {
	for i, status := range r.Status {
		if !statusForm.MatchString(string(status)) {
			return conf.Under(conf.Problem(conf.Item(i), "must be a status from 200 to 599, or a class such as 2xx"), "status")
		}
	}
	return cmp.Or(checkTexts("contains", r.Contains), checkTexts("not_contains", r.NotContains))
}

func checkTexts(key string, texts []string) error {
	if slices.Contains(texts, "") {
		return conf.Problem(key, "has an empty text, which is in every body; write some, or remove it")
	}
	return nil
}

// Allows reports whether a response with a status may succeed.
func (r *Rule) Allows(status int) bool {
	code := strconv.Itoa(status)
	if len(r.Status) == 0 {
		return code[0] == '2'
	}
	return slices.ContainsFunc(r.Status, func(s Status) bool { return strings.HasPrefix(code, strings.TrimRight(string(s), "xX")) })
}

// Accepts reports whether a body meets the rule.
func (r *Rule) Accepts(body []byte, isStream bool) bool {
	if !r.acceptsTexts(body) {
		return false
	}
	for path, want := range r.JSON {
		if isStream && !streamHas(body, path, want) || !isStream && !hasValue(body, path, want) {
			return false
		}
	}
	return true
}

// jsonEscapes matches a run of escapes, so that a surrogate pair stays together.
var jsonEscapes = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

// acceptsTexts also looks behind JSON's escapes, which many encoders use for all that is not ASCII.
func (r *Rule) acceptsTexts(body []byte) bool {
	unescaped := sync.OnceValue(func() []byte {
		return jsonEscapes.ReplaceAllFunc(body, func(run []byte) []byte { return []byte(gjson.Parse(`"` + string(run) + `"`).Str) })
	})
	has := func(text string) bool {
		return bytes.Contains(body, []byte(text)) || bytes.Contains(unescaped(), []byte(text))
	}
	return !slices.ContainsFunc(r.NotContains, has) && !slices.ContainsFunc(r.Contains, func(text string) bool { return !has(text) })
}

// streamHas reports whether some event has a value at a path. Null must hold in all that are JSON, since most events leave most keys out.
func streamHas(stream []byte, path, want string) (found bool) {
	var frames sse.Reader
	frames.Reset(bytes.NewReader(stream))
	for {
		frame, err := frames.Next()
		switch {
		case err != nil:
			return found
		case hasValue(frame.Data, path, want):
			if want != null {
				return true
			}
			found = true
		case want == null && gjson.ValidBytes(frame.Data):
			return false
		}
	}
}

func hasValue(document []byte, path, want string) bool {
	if !gjson.ValidBytes(document) {
		return false
	}
	switch found := gjson.GetBytes(document, path); found.Type {
	case gjson.Null: // or left out
		return want == null
	case gjson.Number:
		number, err := strconv.ParseFloat(want, 64)
		return err == nil && number == found.Num
	case gjson.True, gjson.False:
		return strings.EqualFold(found.Raw, want)
	default:
		return found.String() == want
	}
}
