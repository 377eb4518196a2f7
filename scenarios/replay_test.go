package scenarios_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

const (
	recorded = `time,rate,errors,p50,p99
0s,100/s,0%,10ms,10ms
10s,100/s,0%,10ms,10ms
20s,200/s,100%,10ms,20ms
30s,50/s,0%,1s,1s
40s,60/s,0%,10ms,10ms
`
	replaying = `replay:
  file: data/incident.csv
  columns: {time: time, rate: rate, errors: errors, latency: p50}
load: {arrival: uniform}
policies: {none: []}
`
)

func replayed(t *testing.T, table string, set ...string) (*scenarios.Scenario, error) {
	t.Helper()
	folderOf(t, "deep/s.yaml", replaying, "deep/data/incident.csv", table)
	selection, err := scenarios.Open([]string{"deep/s.yaml"}, scenarios.Options{Set: set})
	if err != nil {
		return nil, err
	}
	return selection.Scenarios[0], nil
}

func TestAReplayIsTheScenarioThatOneWouldWrite(t *testing.T) {
	scenario, err := replayed(t, recorded, "replay.cause=random", "replay.columns.latency_p99=p99", "duration=35s", "upstreams.api.price=2")
	require.NoError(t, err)
	assert.Equal(t, resolved(t, mustParse(t, `
duration: 35s
load: {arrival: uniform, rate: 100/s, stages: [{at: 20s, rate: 200/s}, {at: 30s, rate: 50/s}], background: true}
upstreams:
  api:
    price: 2
    phases:
      - {at: 0, latency: {p50: 10ms, p99: 10ms}}
      - {at: 20s, errors: 100%, latency: {p50: 10ms, p99: 20ms}}
      - {at: 30s, latency: {p50: 1s, p99: 1s}}
policies: {none: []}
`)), resolved(t, scenario))
}

func TestAReplayGivesBackWhatWasRecorded(t *testing.T) {
	scenario, err := replayed(t, recorded)
	require.NoError(t, err)
	result := simulate(t, scenario)
	for name, want := range map[string]metrics.Value{"calls": 5100, "failed": 2000, "ok_max": 1, "ok_p50": 0.01, "recovery": 0, "latency_recovery": 0} {
		assert.Equal(t, want, result.Policies[0].Metrics.Get(metrics.Name(name)), name)
	}
	assert.Equal(t, []document.Window{{Upstream: "primary", Label: "errors and slowness", From: 20, Until: 40}}, result.Windows)
}

func TestTheCommandThatRepeatsAReplayKeepsItsFolders(t *testing.T) {
	set := []string{"replay.file=deep/data/incident.csv"}
	scenario, err := replayed(t, recorded, set...)
	require.NoError(t, err)
	assert.Equal(t, "drover run "+scenario.File+" --engine sim --seed 1 --runs 1 --set "+set[0], harness.Command(scenario, document.Sim, scenarios.Options{Set: set}))
}

func TestRecoveryIsNoDataUnlessTheRecordHoldsAWholeIncident(t *testing.T) {
	rows := strings.SplitAfter(recorded, "\n")
	for name, table := range map[string]string{
		"it ends in the incident":   strings.Join(rows[:5], ""),
		"it starts in the incident": rows[0] + rows[3] + "30s,60/s,0%,10ms\n",
		"only the rate changes":     rows[0] + rows[2] + "20s,300/s,0%,10ms\n",
	} {
		scenario, err := replayed(t, table)
		require.NoError(t, err)
		assert.False(t, simulate(t, scenario).Policies[0].Metrics.Get("recovery").Known(), name)
	}
}

func TestAReplayOverwritesNothing(t *testing.T) {
	for set, want := range map[string]string{
		"load.rate=5/s":                    `load.rate = "5/s": comes from the replay`,
		"upstreams.primary.latency=1s":     "comes from the replay",
		"upstreams.primary.phases={at: 0}": "comes from the replay",
		"duration=51s":                     "which lasts 50s",
		"upstreams={a: {}, b: {}}":         "must name the upstream that was recorded; use one of: a, b",
		"replay.file=incident.csv":         "from the scenario's folder",
		"replay.file=deep":                 "name a CSV file",
		"replay.scale=0":                   "must be above 0",
		"replay.columns={time: time}":      "names nothing to replay",
		"replay.columns.rate=rat":          `incident.csv:1: replay.columns.rate = "rat": no such column; did you mean "rate"?`,
	} {
		_, err := replayed(t, recorded, set)
		assert.ErrorContains(t, err, want, set)
	}
}
