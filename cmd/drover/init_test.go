package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/schema"
)

func TestInitWritesAScenarioAndItsSchemaAndOverwritesNeither(t *testing.T) {
	t.Chdir(t.TempDir())
	drover := func(words ...string) (string, error) {
		var out strings.Builder
		root := newRoot()
		root.SetArgs(words)
		root.SetOut(&out)
		root.SetErr(io.Discard)
		err := root.Execute()
		return out.String(), err
	}
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}

	require.NoError(t, os.Mkdir("chaos", 0o700))
	_, err := drover("init", "chaos/mine")
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(read("chaos/mine.yaml"), "# yaml-language-server: $schema=./drover.schema.json\n"))
	printed, err := drover("schema")
	require.NoError(t, err)
	assert.Equal(t, printed, read("chaos/"+schema.FileName))
	checked, err := drover("check", "chaos")
	require.NoError(t, err)
	assert.NotContains(t, checked, "warning")

	require.NoError(t, os.WriteFile(schema.FileName, []byte("mine"), 0o600))
	_, err = drover("init", "flapping")
	require.NoError(t, err)
	assert.Contains(t, read("flapping.yaml"), "name: flapping")
	assert.Equal(t, "mine", read(schema.FileName))

	require.NoError(t, os.WriteFile("scenario.yaml", []byte("mine"), 0o600))
	_, err = drover("init")
	require.ErrorContains(t, err, "scenario.yaml is already there")
	assert.Equal(t, "mine", read("scenario.yaml"))
}
