// Package configtest shortens the tests of a format: reading it, running its layers, and writing it back.
package configtest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/policies"
)

// Save writes a file in a new folder, and returns its path.
func Save(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Open reads a file as a config layer. keys are the layer's others, as in "name: a, assume: {version: 1.82}".
func Open(path, keys string) (*imported.Layer, error) {
	policy, err := policies.Parse("policy.yaml", fmt.Appendf(nil, "[config: {file: %q, %s}]", path, keys))
	if err != nil {
		return nil, err
	}
	return imported.In(policy)[0], nil
}

// Parse is [Open] for a text.
func Parse(tb testing.TB, text string, keys ...string) (*imported.Layer, error) {
	tb.Helper()
	return Open(Save(tb, "config.yaml", text), strings.Join(keys, ", "))
}

// Read is [Parse] for a text that must be valid.
func Read(tb testing.TB, text string, keys ...string) *imported.Layer {
	tb.Helper()
	layer, err := Parse(tb, text, keys...)
	require.NoError(tb, err)
	return layer
}

// Written returns the text of a file with the layer's changes.
func Written(tb testing.TB, text string, keys ...string) string {
	tb.Helper()
	texts, err := Read(tb, text, keys...).Rewritten()
	require.NoError(tb, err)
	for _, changed := range texts {
		return string(changed)
	}
	return text
}

// Layers shows a layer's own, a line for each.
func Layers(layer *imported.Layer) string {
	return strings.Join(slicex.Map(layer.Layers(), imported.Describe), "\n")
}

// Lines returns findings as "LINE: TEXT", one to a line.
func Lines(findings []config.Finding) string {
	return strings.Join(slicex.Map(findings, func(f config.Finding) string { return fmt.Sprintf("%d: %s", f.Line, f.Text) }), "\n")
}

// RoundTrip checks a policy's keys on a file as it is, and with CRLF and a byte order mark. Setting them to what
// they are keeps every byte. Setting some to other values makes those apply, changes no other, and keeps the comments.
func RoundTrip(t *testing.T, text, keys string) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // a seeded test
	values := []string{"1", "2", "4", "7", "0.25", "250ms", "1500ms", "3s", "true", "false"}
	for _, text := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		all := Read(t, text, keys).Policy().Keys
		require.NotEmpty(t, all)
		present := map[string]string{}
		for _, key := range all {
			if _, err := key.Unit(key.Value); err == nil {
				present[key.Path] = key.Value
			}
		}
		assert.Equal(t, text, Written(t, text, withSet(t, keys, present)))
		for _, key := range all {
			value := values[random.IntN(len(values))]
			want, err := key.Unit(value)
			for err != nil {
				value = values[random.IntN(len(values))]
				want, err = key.Unit(value)
			}
			layer, err := Open(Save(t, "config.yaml", text), withSet(t, keys, map[string]string{key.Path: value}))
			require.NoError(t, err)
			if len(layer.Policy().Rejections()) > 0 {
				_, err := layer.Rewritten()
				assert.Error(t, err, "%s=%s", key.Path, value)
				continue
			}
			written := Written(t, text, withSet(t, keys, map[string]string{key.Path: value}))
			assert.Equal(t, strings.Count(text, "#"), strings.Count(written, "#"))
			for _, after := range Read(t, written, keys).Policy().Keys {
				before, known := present[after.Path]
				switch got, _ := after.Unit(after.Value); {
				case after.Value == "":
				case after.Path == key.Path:
					assert.Equal(t, string(want), string(got), key.Path)
				case known:
					assert.Equal(t, before, after.Value, "%s=%s changed %s", key.Path, value, after.Path)
				}
			}
		}
	}
}

func withSet(tb testing.TB, keys string, set map[string]string) string {
	encoded, err := json.Marshal(set)
	require.NoError(tb, err)
	return "set: " + string(encoded) + ", " + keys
}

// Fuzz checks that any text is either refused, or gives policies that are valid and can be reviewed.
func Fuzz(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		files, err := imported.Parse("config.yaml", text)
		if err != nil {
			return
		}
		names, err := files.Names()
		if err != nil {
			return
		}
		path := Save(t, "config.yaml", string(text))
		for _, name := range names[:min(len(names), 3)] {
			layer, err := Open(path, fmt.Sprintf("name: %q", name))
			require.NoError(t, err)
			_, err = json.Marshal(layer.Layers())
			require.NoError(t, err)
			assert.Positive(t, layer.Layers().Review(policies.Facts{}).Attempts)
		}
	})
}
