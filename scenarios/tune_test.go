package scenarios

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tunable = `duration: 1s
load: {rate: 1/s}
upstreams: {primary: {}}
policies:
  plain: []
  mine: [retry: {}, breaker: {}]
tune:
`

func TestABadTuneBlockIsReportedAtItsLine(t *testing.T) {
	for block, want := range map[string]string{
		"policy: mien": `s.yaml:8: tune.policy = "mien": unknown policy; did you mean "mine"?`,
		"policy: mine\n  vary:\n    retry.base_dealy: 1s..2s":   `s.yaml:10: tune.vary.retry.base_dealy = "1s..2s": unknown key; did you mean "base_delay"?`,
		"policy: plain\n  vary:\n    retry.base_delay: 1s..2s":  "s.yaml:10: tune.vary.retry.base_delay = \"1s..2s\": the policy has no retry layer",
		"vary: {retry.base_delay: 5s..1s}":                      `s.yaml:8: tune.vary.retry.base_delay = "5s..1s": the range is empty`,
		"vary: {retry.base_delay: 1..5}":                        `s.yaml:8: tune.vary.retry.base_delay = "1..5": "1": `,
		"vary: {retry.base_delay: 1..5s}":                       "both ends of a range are numbers, durations, shares or rates",
		"vary: {retry.jitter: []}":                              "s.yaml:8: tune.vary.retry.jitter: expected a range",
		"vary: {retry.jitter: [none, ful]}":                     `"ful": not a share or a kind of jitter; did you mean "full"?`,
		"vary: {retry.jitter: [none, none]}":                    "lists none twice",
		"vary: {retry.multiplier: 1..2, retry.1.multiplier: 3}": "is the same setting as retry.multiplier",
		"minimize: p98": `s.yaml:8: tune.minimize = "p98": unknown metric`,
		"minimize: p99\n  maximize: success_rate":             `s.yaml:9: tune.maximize = "success_rate": cannot go with minimize`,
		"require:\n    - herd == 0\n    - success_rat >= 99%": `s.yaml:10: tune.require = "success_rat >= 99%": unknown metric`,
		"requires: []": `s.yaml:8: tune.requires: unknown key; did you mean "require"?`,
	} {
		_, err := Parse("s.yaml", []byte(tunable+"  "+block+"\n"), Options{})
		assert.ErrorContains(t, err, want, block)
	}
}

func TestATuneBlockSurvivesOtherPoliciesAndSaving(t *testing.T) {
	// A window is valid only beside a failure rate.
	text := []byte(tunable + "  policy: mine\n  vary: {breaker.window: 10..100, breaker.failure_rate: [20%, 50%], retry.retry_on: [[429], 5xx]}\n")
	only, err := Parse("s.yaml", text, Options{Only: []string{"plain"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"plain"}, only.Policies.Names())

	file := filepath.Join(t.TempDir(), "policies.yaml")
	require.NoError(t, os.WriteFile(file, []byte("policies: {other: []}"), 0o600))
	_, err = Parse("s.yaml", text, Options{PoliciesFile: file})
	require.NoError(t, err)

	whole, err := Parse("s.yaml", text, Options{})
	require.NoError(t, err)
	saved, err := json.Marshal(whole)
	require.NoError(t, err)
	again, err := Parse("s.json", saved, Options{})
	require.NoError(t, err)
	assert.Equal(t, whole.Tune, again.Tune)
}
