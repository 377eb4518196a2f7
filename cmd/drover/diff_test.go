package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDiffExitCodes(t *testing.T) {
	drover := func(args ...string) (string, error) {
		var out strings.Builder
		root := newRoot()
		root.SetArgs(args)
		root.SetOut(&out)
		root.SetErr(&out)
		err := root.ExecuteContext(t.Context())
		return out.String(), err
	}
	saved := func(flags ...string) string {
		path := filepath.Join(t.TempDir(), "results.json")
		_, _ = drover(append([]string{"run", "thundering-herd", "--engine", "sim", "--out", path}, flags...)...) // expectations may fail
		require.FileExists(t, path)
		return path
	}
	old := saved("--policy", "full-jitter")
	worse, other, invalid := saved("--policy", "full-jitter", "--set", "full-jitter.retry.max_retries=0"), saved("--policy", "no-retry"), old+".invalid"
	text, err := os.ReadFile(old)
	require.NoError(t, err)
	spoilt := strings.NewReplacer(`"valid": true`, `"valid": false`, `"passed": true`, `"passed": false`).Replace(string(text))
	require.NoError(t, os.WriteFile(invalid, []byte(spoilt), 0o600))

	for _, c := range []struct {
		args []string
		out  string
		err  error
	}{
		{[]string{old, old}, "NO REGRESSION", nil},
		{[]string{old, worse}, "\nREGRESSION (1 worse", exitFailed},
		{[]string{old, worse, "--format", "JSON"}, `"passed": false`, exitFailed},
		{[]string{old, worse, "--success-tolerance", "90%", "--format", "markdown"}, "## drover diff: NO REGRESSION", nil},
		{[]string{old, invalid}, "a run was invalid", exitInvalid},
	} {
		out, err := drover(append([]string{"diff"}, c.args...)...)
		assert.Contains(t, out, c.out)
		assert.Equal(t, c.err, err, c.args)
	}
	for remedy, args := range map[string][]string{
		"nothing was compared":        {old, other},
		"name two results files":      {old},
		"use table, json or markdown": {old, old, "--format", "csv"},
		"write it like 5% or 0.05":    {old, old, "--load-tolerance", "5"},
	} {
		_, err := drover(append([]string{"diff"}, args...)...)
		assert.ErrorContains(t, err, remedy)
	}
}
