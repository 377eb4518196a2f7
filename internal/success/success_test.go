package success_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/success"
)

func read(t *testing.T, text string) (*success.Rule, error) {
	t.Helper()
	node, err := conf.Parse("s.yaml", []byte(text))
	require.NoError(t, err)
	rule := new(success.Rule)
	return rule, conf.Bind(node, rule)
}

func TestEveryPartOfARuleMustHold(t *testing.T) {
	const body = `{"isOK": true, "items": [{"n": 1.0, "say": "Hello"}]}`
	for text, want := range map[string]bool{
		"{}":                                     true,
		"status: 2XX":                            true,
		"status: [201, 4xx]":                     false,
		"{status: 200, contains: Hello}":         true,
		"contains: [Hello, Bye]":                 false,
		"not_contains: Hello":                    false,
		"not_contains: hello":                    true,
		"json: {isOK: true, items.0.n: 1}":       true,
		"json: {items.0.say: Hello, oops: null}": true,
		"json: {items.#: 2}":                     false,
		"json: {isok: true}":                     false,
		"json: {absent: ''}":                     false,
	} {
		rule, err := read(t, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, rule.Allows(200) && rule.Accepts([]byte(body), false), text)
		assert.Equal(t, want, rule.Allows(200) && rule.Accepts([]byte("data: {}\n\ndata: "+body+"\n\n"), true), text)
	}
	rule, _ := read(t, "json: {error: null}")
	assert.False(t, rule.Accepts([]byte("not JSON"), false))
}

func TestBadRulesAreRefusedWithTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"status: ok":     "must be a status",
		"status: 99":     "must be a status",
		"contains: ['']": "empty text",
		"json: ok":       "a value for each path",
		"json: {a: [1]}": "must be one value",
	} {
		_, err := read(t, text)
		require.ErrorContains(t, err, want, text)
		require.ErrorContains(t, err, "s.yaml:1", text)
	}
}

func TestATextIsFoundBehindJSONsEscapes(t *testing.T) {
	const body = `{"say": "D\u00e9sol\u00e9 \ud83d\ude1e \u003cb\u003e \"a\/b\"", "path": "c:\\new"}`
	for text, want := range map[string]bool{"Désolé 😞": true, `<b> "a/b"`: true, `\u00e9`: true, `c:\new`: true, "Desole": false} {
		assert.Equal(t, want, (&success.Rule{Contains: []string{text}}).Accepts([]byte(body), false), text)
		assert.Equal(t, !want, (&success.Rule{NotContains: []string{text}}).Accepts([]byte(body), false), text)
	}
}

func TestAnErrorInAnyEventBreaksARuleThatAllowsNone(t *testing.T) {
	rule, err := read(t, "json: {error: null}")
	require.NoError(t, err)
	const token, failure, done = "data: {\"text\":\"a\"}\n\n", "data: {\"error\":\"down\"}\n\n", "data: [DONE]\n\n"
	for stream, want := range map[string]bool{token + done: true, token + failure + done: false, failure + token: false, done: false} {
		assert.Equal(t, want, rule.Accepts([]byte(stream), true), stream)
	}
}
