package conf

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/units"
)

type colour string

func (colour) Choices() []string { return []string{"red", "dark_blue"} }

type part struct {
	Size int8 `json:"size"`
}

func (p *part) SetDefaults() { p.Size = 7 }

func (p *part) Validate() error { return AtLeast("size", p.Size, 1) }

type sample struct {
	Name    string         `json:"name,omitempty"`
	MaxWait units.Duration `json:"max_wait,omitempty"`
	Colour  colour         `json:"colour,omitempty"`
	Ready   bool           `json:"ready,omitempty"`
	Seed    uint64         `json:"seed,omitempty"`
	Ratio   float64        `json:"ratio,omitempty"`
	Part    *part          `json:"part,omitempty"`
	Parts   []part         `json:"parts,omitempty"`
	ByName  Named[part]    `json:"by_name,omitempty"`
}

func read(text string) (s sample, err error) {
	node, err := Parse("s.yaml", []byte(text))
	if err == nil {
		err = Bind(node, &s)
	}
	return s, err
}

const whole = `
x-small: &small {size: 1}
name: 007
Max-Wait: 2 sec
colour: Dark Blue
ready: yes
seed: 18446744073709551615
ratio: 1e-2
part:
parts: *small
by_name: {z: {<<: *small}, a: {<<: *small, size: 2}}
`

func TestBindReadsEveryKindOfValueAndWritesItBack(t *testing.T) {
	want := sample{
		Name: "007", MaxWait: 2e9, Colour: "dark_blue", Ready: true, Seed: 1<<64 - 1, Ratio: 0.01,
		Part: &part{7}, Parts: []part{{1}}, ByName: Named[part]{{"z", part{1}}, {"a", part{2}}},
	}
	asYAML, err := YAML(want)
	require.NoError(t, err)
	node, err := Encode("", want)
	require.NoError(t, err)
	asJSON, err := json.Marshal(node)
	require.NoError(t, err)
	for _, text := range []string{whole, asYAML, string(asJSON), "\ufeff" + strings.ReplaceAll(whole, "\n", "\r\n")} {
		got, err := read(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestErrorsGiveFileLineValueAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"max_wiat: 1s":                         `s.yaml:2: max_wiat = "1s": unknown key; did you mean "max_wait"?`,
		"max_wait: 5":                          `s.yaml:2: max_wait = "5": a duration needs a unit`,
		"max_wait:":                            "s.yaml:2: max_wait: has no value",
		"max_wait: [1s]":                       "expected a single value",
		"colour: green":                        "use one of: red, dark_blue",
		"ready: maybe":                         "write true or false",
		"seed: -1":                             "0 or more",
		"part: {size: 1.5}":                    "write a whole number",
		"part: {size: 300}":                    "too large",
		"part: {size: 1,500}":                  "a comma split the value",
		"part: {size:1}":                       "put a space after the colon",
		"part: 3":                              "the keys here are size",
		"parts:\n- size: 1\n- size: 0":         `s.yaml:4: parts.size = "0": must be 1 or more`,
		"parts:\n-":                            "an item of this list is empty",
		"name: again":                          "already set on line 1",
		"NAME: again":                          "already set on line 1",
		"by_name: {a: , A: }":                  "differs only in letter case",
		"by_name: [a]":                         "remove any leading dashes",
		`by_name: {"a\nb": }`:                  "a name must be one line",
		"part:\n\tsize: 1":                     "indent with spaces, not tabs",
		"part: {size: 1":                       "not valid YAML",
		"---\nname: b":                         "a second document",
		"part: {<<: 3}":                        "merges maps only",
		"x-loop: &loop [*loop]":                "an alias contains itself",
		"# \xff":                               "UTF-8",
		"#" + strings.Repeat("x", MaxFileSize): "over the limit of 1 MiB",
	} {
		_, err := read("name: a\n" + text)
		assert.ErrorContains(t, err, want, "%.40s", text)
	}
}

func TestAliasesCannotBlowUp(t *testing.T) {
	text := "x-0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	_, err := read(text)
	assert.ErrorContains(t, err, "once aliases are expanded")
}

func TestErrorsHideSecrets(t *testing.T) {
	for _, key := range []string{"api_kye_key", "Authorization", "client_secret"} {
		_, err := read(key + ": hunter2")
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestPutChangesACloneAndBlamesItsOwnSource(t *testing.T) {
	original, err := Parse("s.yaml", []byte("parts: [{size: 1}]\nname: a"))
	require.NoError(t, err)
	put := func(path, text string) (s sample, err error) {
		value, err := ParseValue("--set", text)
		require.NoError(t, err)
		clone := original.Clone()
		clone.Remove("name")
		if err = clone.Put(strings.Split(path, "."), value); err == nil {
			err = Bind(clone, &s)
		}
		return s, err
	}
	got, err := put("parts.1.size", "2")
	require.NoError(t, err)
	assert.Equal(t, sample{Parts: []part{{2}}}, got)
	got, err = put("part.size", "3")
	require.NoError(t, err)
	assert.Equal(t, sample{Part: &part{3}, Parts: []part{{1}}}, got)
	_, err = put("parts.2.size", "2")
	assert.ErrorContains(t, err, "parts is a list of 1")
	_, err = put("part.size", "0")
	assert.EqualError(t, err, `--set: part.size = "0": must be 1 or more`)
}

func TestReadFileNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	_, err := ReadFile(path)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.NoError(t, os.WriteFile(path, []byte("\nname: a"), 0o600))
	node, err := ReadFile(path)
	require.NoError(t, err)
	assert.EqualError(t, node.Locate(Problem("name", "is taken")), path+`:2: name = "a": is taken`)
}

func FuzzAnyTextGivesAValueOrAPlacedError(f *testing.F) {
	for _, text := range []string{whole, "", "---", "? [a]\n: b", "parts: &p [*p]", "<<: [{name: a}, 3]", "name: !!binary x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(text); err != nil {
			var placed *Error
			require.ErrorAs(t, err, &placed)
			assert.Equal(t, "s.yaml", placed.Source)
		}
	})
}

func TestAMistypedLineDoesNotEchoItsSecret(t *testing.T) {
	for _, text := range []string{
		"part:\n  api_key=hunter2", "part: {api_key=hunter2}", "part: {api_key:hunter2}", "part:\n  api_key hunter2", "part: sk-hunter2",
		"part:\n  size: 1\n    API_KEY = hunter2", "OPENAI_API_KEY=hunter2", "part: {Bearer hunter2}",
	} {
		_, err := read(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestErrorsSpellOutControlCharacters(t *testing.T) {
	_, err := read(`"a\e[2Jb": 1`)
	assert.ErrorContains(t, err, `a\x1b[2Jb`)
}

func TestJSONEscapesAreRead(t *testing.T) {
	for escaped, want := range map[string]string{`go \ud83d\ude80\uD83D\uDE80`: "go 🚀🚀", `a\/b\u00e9`: "a/bé", `\\ud83d`: `\ud83d`, `\ud83d!`: "\ufffd!"} {
		root, err := Parse("s.json", []byte("{\n\t\""+escaped+`": "`+escaped+`"}`))
		require.NoError(t, err, escaped)
		assert.Equal(t, want, root.Child(want).Text)
	}
}
