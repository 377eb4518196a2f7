package conf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// jsonEscape matches a surrogate pair, a lone surrogate, or any other escape.
	jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\.`)
)

// IsJSON reports whether a document is strict JSON, after any byte order mark.
func IsJSON(data []byte) bool { return json.Valid(bytes.TrimPrefix(data, []byte("\ufeff"))) }

// JSONAsYAML rewrites the escapes that JSON has and YAML lacks, such as \ud83d\ude80.
// Every value keeps its line and column. A document that is not JSON is returned as it is.
func JSONAsYAML(data []byte) []byte {
	if !bytes.ContainsRune(data, '\\') || !IsJSON(data) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		rewritten := jsonEscape.ReplaceAllFunc(quoted, yamlEscape)
		return slices.Concat(rewritten, bytes.Repeat([]byte(" "), len(quoted)-len(rewritten)))
	})
}

// yamlEscape never returns more bytes than it is given.
func yamlEscape(escape []byte) []byte {
	var text string
	switch {
	case string(escape) == `\/`:
		return []byte("/")
	case len(escape) == len(`\n`) || json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &text) != nil:
		return escape
	}
	if r, _ := utf8.DecodeRuneInString(text); r != utf8.RuneError {
		return fmt.Appendf(nil, `\U%08X`, r)
	}
	return []byte(`\uFFFD`)
}
