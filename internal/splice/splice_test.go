package splice

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
)

var (
	path  = []string{"policies", "new"}
	value = json.RawMessage(`[{"retry":{"max_retries":2}}]`)
)

var layouts = map[string]struct{ before, after string }{
	"comments stay with what they are about": {
		"# top\npolicies:   # all\n  a: [] # none\n    # more on a\n\n# on expect\nexpect: {}\n",
		"# top\npolicies:   # all\n  a: [] # none\n    # more on a\n  new:\n    - retry: {max_retries: 2}\n\n# on expect\nexpect: {}\n",
	},
	"wide indent, list at the key's own indent": {
		"policies:\n    a:\n    - timeout: 1s\nseed: 2\n",
		"policies:\n    a:\n    - timeout: 1s\n    new:\n      - retry: {max_retries: 2}\nseed: 2\n",
	},
	"no line break at the end": {"policies:\n  a: []", "policies:\n  a: []\n  new:\n    - retry: {max_retries: 2}\n"},
	"CRLF and a byte order mark": {
		"\ufeffPolicies:\r\n  a: []\r\nseed: 2\r\n",
		"\ufeffPolicies:\r\n  a: []\r\n  new:\r\n    - retry: {max_retries: 2}\r\nseed: 2\r\n",
	},
	"document markers": {"---\npolicies:\n  a: []\n...\n", "---\npolicies:\n  a: []\n  new:\n    - retry: {max_retries: 2}\n...\n"},
	"replaces in a block": {
		"policies:\n  NEW:\n    - timeout: 1s\n    - retry: {}\n  # on b\n  b: []\n",
		"policies:\n  new:\n    - retry: {max_retries: 2}\n  # on b\n  b: []\n",
	},
	"no policies yet": {"seed: 2\n# end\n", "seed: 2\npolicies:\n  new:\n    - retry: {max_retries: 2}\n# end\n"},
	"flow": {
		"policies: {é: [it's], b: ['}', 'it''s }', \"\\\"}\"] } # }\n",
		"policies: {é: [it's], b: ['}', 'it''s }', \"\\\"}\"], new: [{retry: {max_retries: 2}}] } # }\n",
	},
	"flow over lines, with a last comma": {
		"policies: {\n  a: [ # ]\n  ], # none\n}\n",
		"policies: {\n  a: [ # ]\n  ],\n  new: [{retry: {max_retries: 2}}], # none\n}\n",
	},
	"empty flow":         {"policies: {}\n", "policies: {new: [{retry: {max_retries: 2}}]}\n"},
	"replaces in a flow": {"{é: 1, policies: {new: [a, b], c: []}}", "{é: 1, policies: {new: [{retry: {max_retries: 2}}], c: []}}"},
	"JSON": {
		"{\r\n\t\"policies\": {\r\n\t\t\"a\": []\r\n\t}\r\n}",
		"{\r\n\t\"policies\": {\r\n\t\t\"a\": [],\r\n\t\t\"new\": [{\"retry\": {\"max_retries\": 2}}]\r\n\t}\r\n}",
	},
	"JSON on one line": {`{"policies":{"a":[]}}`, `{"policies":{"a":[], "new": [{"retry": {"max_retries": 2}}]}}`},
}

func TestPutChangesNothingElse(t *testing.T) {
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			after, err := Put([]byte(layout.before), path, value)
			require.NoError(t, err)
			assert.Equal(t, layout.after, string(after))
			root, err := conf.Parse(name, after)
			require.NoError(t, err)
			assert.Equal(t, "2", root.Child("policies").Child("new").Child("1").Child("retry").Child("max_retries").Text)

			again, err := Put(after, path, value)
			require.NoError(t, err)
			assert.Equal(t, layout.after, string(again), "a second time replaces the first")
		})
	}
}

func TestPutRefusesWhatItCannotKeep(t *testing.T) {
	for text, why := range map[string]string{
		"x-all: &all {a: []}\npolicies: *all\n": "line 2 is not a map that is written out in place",
		"\xff\xfea\x00":                         "it is not UTF-8",
		"policies: {\ra: []}":                   "it has line breaks other than LF and CRLF",
		"":                                      "it is empty",
	} {
		_, err := Put([]byte(text), path, value)
		assert.EqualError(t, err, why)
	}
}

func FuzzPut(f *testing.F) {
	for _, layout := range layouts {
		f.Add(layout.before)
	}
	f.Fuzz(func(t *testing.T, text string) {
		after, err := Put([]byte(text), path, value)
		if err == nil && conf.IsJSON([]byte(text)) {
			assert.True(t, conf.IsJSON(after), "%q became %q", text, after)
		}
	})
}
