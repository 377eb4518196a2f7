package stress_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/scenarios"
)

func baseOf(t *testing.T, path, text string) *stress.Base {
	t.Helper()
	s, err := scenarios.Parse(path, []byte(text+"\npolicies: {none: []}"), scenarios.Options{})
	require.NoError(t, err)
	base, err := stress.NewBase(s, "")
	require.NoError(t, err)
	return base
}

func TestTheBaseOfEveryBuiltInScenarioHasNothingTimed(t *testing.T) {
	all, err := scenarios.Open([]string{"all"}, scenarios.Options{})
	require.NoError(t, err)
	for _, s := range all.Scenarios {
		base, err := stress.NewBase(s, "")
		require.NoError(t, err, s.Name)
		assert.Nil(t, base.Scenario.Plan().Disturbed, s.Name)
		calm := base.Lasting(time.Minute)
		for _, stressed := range []stress.Case{calm.Errors(0.1), calm.Slowdown(1.5), calm.Outage(0, time.Second), calm.Freeze(0, time.Second)} {
			_, err := stressed.Scenario()
			require.NoError(t, err, s.Name)
		}
	}
}

func TestAStressKeepsTheStandingFaults(t *testing.T) {
	base := baseOf(t, "s.yaml", `
duration: 10s
load: {rate: 10/s, stages: [{at: 2s, rate: 900/s}, {at: 3s, rate: 20/s}]}
upstreams: {primary: {latency: {p50: 10ms, p99: 1s}, faults: [{status: 500, from: 1s}, {status: 429, probability: 2%}]}}`)
	assert.Equal(t, []string{
		"load.stages=[]", "load.rate=20/s", "duration=30s",
		"upstreams.primary.faults=[{status: 503, from: 5s, until: 7s}, {status: 429, probability: 2%}]",
		"upstreams.primary.latency={p50: 15ms, p99: 1.5s}",
	}, base.Lasting(30*time.Second).Outage(5*time.Second, 2*time.Second).Slowdown(1.5).Changes())
}

func TestTheBaseOfAReplayIsItsFirstRow(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "r.csv"), []byte("t,r,e,l\n0,10,0.01,0.1\n10,20,0.9,2\n20,20,0,0.1\n"), 0o600))
	base := baseOf(t, filepath.Join(folder, "s.yaml"), "replay: {file: r.csv, columns: {time: t, rate: r, errors: e, latency: l}, units: {time: s, rate: /s, errors: share, latency: s}}")
	upstream := base.Scenario.Upstreams[0].Value
	assert.Empty(t, upstream.Phases)
	assert.InDelta(t, 20, base.Rate, 0)
	assert.InDelta(t, float64(100*time.Millisecond), upstream.Latency.Mean(), 0)
	assert.Equal(t, "1% 503", upstream.Faults[0].Label())
}
