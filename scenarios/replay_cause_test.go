package scenarios_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

const outage = `replay: {file: r.csv, columns: {time: t, rate: r, errors: e}}
upstreams: {primary: {latency: 0}}
policies:
  none: []
  hammer: [retry: {max_retries: 10, base_delay: 1ms, multiplier: 1, jitter: none}]
expect: {hammer: [success_rate > 99%]}
`

func runReplay(t *testing.T, engine scenarios.Engine, options scenarios.Options, files ...string) *reports.Results {
	t.Helper()
	folderOf(t, files...)
	selection, err := scenarios.Open([]string{files[0]}, options)
	require.NoError(t, err)
	results, err := runner.Run(t.Context(), selection, runner.Options{Engine: engine})
	require.NoError(t, err)
	return results
}

func TestWithNoCauseAWinnerAndAnExpectationMustHoldWithBoth(t *testing.T) {
	results := runReplay(t, scenarios.Sim, scenarios.Options{}, "s.yaml", outage,
		"r.csv", "t,r,e\n2024-03-15 14:00:07,20/s,1%\n2024-03-15 14:00:17,20/s,55%\n2024-03-15 14:00:27,20/s,0")
	require.Len(t, results.Scenarios, 2)
	assert.Equal(t, []string{"s", "s-overload"}, []string{results.Scenarios[0].Name, results.Scenarios[1].Name})
	assert.False(t, results.Passed)
	assert.Greater(t, results.Scenarios[0].Policy("hammer").Metrics["success_rate"], metrics.Value(0.99))
	assert.InDelta(t, 1-0.55/3, float64(results.Scenarios[1].Policy("hammer").Metrics["success_rate"]), 0.01)

	var page strings.Builder
	require.NoError(t, reports.Write(&page, results, reports.HTML))
	assert.Contains(t, page.String(), "No policy wins")
	assert.NotContains(t, page.String(), "Downtime over all", "one incident is not added to itself")
	assert.Contains(t, page.String(), ">14:00:10<", "ticks fall on round times of the file's clock")
}

func TestAnOverloadGivesBackTheRecordAndNoMore(t *testing.T) {
	overload := scenarios.Options{Set: []string{"replay.cause=overload"}}
	for _, rate := range []float64{0.7, 2.5, 43.3, 100} {
		for _, share := range []float64{0.02, 0.125, 0.55, 1} {
			results := runReplay(t, scenarios.Sim, overload, "s.yaml", outage, "r.csv", fmt.Sprintf("t,r,e\n0s,%[1]v/s,%[2]v%%\n%[3]vs,%[1]v/s,%[2]v%%", rate, 100*share, int(150/rate)+1))
			require.Len(t, results.Scenarios, 1)
			for _, policy := range results.Scenarios[0].Policies {
				assert.InDelta(t, 1-share, float64(policy.Metrics["success_rate"]), 0.01, "%s at %v/s and %v", policy.Name, rate, share)
			}
		}
	}
}

// The bounds hold however late the calls are, so a run that a busy machine makes invalid is judged too.
func TestAnOverloadHoldsLive(t *testing.T) {
	options := scenarios.Options{Set: []string{"replay.cause=overload"}}
	began := time.Now()
	results := runReplay(t, scenarios.Live, options, "s.yaml", outage, "r.csv", "t,r,e\n0s,100/s,98%\n0.5s,100/s,98%")
	seconds := math.Ceil(time.Since(began).Seconds())
	// Random errors would let a fifth of these calls through.
	hammer := results.Scenarios[0].Policy("hammer").Metrics
	assert.EqualValues(t, 100, hammer["calls"])
	assert.Positive(t, hammer["succeeded"])
	assert.LessOrEqual(t, hammer["succeeded"], metrics.Value(2*seconds))
}

func TestAMildOverloadIsStillOneIfItIsNamed(t *testing.T) {
	overload := scenarios.Options{Set: []string{"replay.cause=overload"}}
	results := runReplay(t, scenarios.Sim, overload, "s.yaml", outage, "r.csv", "t,r,e\n0s,500/s,0.8%\n2s,500/s,0.8%")
	assert.InDelta(t, 4*4, float64(results.Scenarios[0].Policy("hammer").Metrics["failed"]), 4)
}

func TestAnOverloadBehindStepsCountsTheirAttempts(t *testing.T) {
	const scenario = `replay: {file: r.csv, upstream: db, cause: overload, columns: {time: t, rate: r, errors: e}}
upstreams: {primary: {latency: 0, steps: [{upstream: db, times: 3}]}, db: {latency: 0}}
policies: {none: []}`
	results := runReplay(t, scenarios.Sim, scenarios.Options{}, "s.yaml", scenario, "r.csv", "t,r,e\n0s,50/s,10%\n5s,50/s,10%")
	// A tenth of the attempts fail, and a call needs three. A limit of 45/s would let at most 30% succeed.
	assert.InDelta(t, 0.9*0.9*0.9, float64(results.Scenarios[0].Policy("none").Metrics["success_rate"]), 0.05)
}

func TestAPoliciesFileJudgesBothEntriesUnderOneName(t *testing.T) {
	results := runReplay(t, scenarios.Sim, scenarios.Options{PoliciesFile: "p.yaml"}, "s.yaml", outage, "r.csv", "t,r,e\n0s,9/s,0\n1s,9/s,50%",
		"p.yaml", "policies: {mine: []}\nexpect_in: {s: {mine: [calls > 0]}}")
	assert.Equal(t, 2, results.Judged)
}

func TestAnOverloadNeedsARate(t *testing.T) {
	folderOf(t, "s.yaml", "replay: {file: r.csv, columns: {time: t, errors: e}}\nload: {think: 1s}\npolicies: {none: []}", "r.csv", "t,e\n0s,0\n1s,50%")
	selection, err := scenarios.Open([]string{"s.yaml"}, scenarios.Options{})
	require.NoError(t, err)
	assert.Len(t, selection.Scenarios, 1)
	assert.Contains(t, strings.Join(selection.Warnings, ""), "only as random ones")
	_, err = scenarios.Open([]string{"s.yaml"}, scenarios.Options{Set: []string{"replay.cause=overload"}})
	assert.ErrorContains(t, err, "add replay.columns.rate")

	selection, err = scenarios.Open([]string{"s.yaml"}, scenarios.Options{Set: []string{"load={rate: 10/s}"}})
	require.NoError(t, err)
	changed, err := selection.Scenarios[1].With("seed=2")
	require.NoError(t, err)
	assert.Equal(t, "s-overload", changed.Name)
	assert.Equal(t, "5/s", changed.Upstreams[0].Value.Phases[1].Goodput.String())
}

func TestATraceIsReplayedCallByCallAndStaysOutOfTheResults(t *testing.T) {
	const scenario = `replay: {file: r.csv, rows: requests, columns: {time: t, prompt_tokens: p, output_tokens: o}}
upstreams: {primary: {latency: 0, token_delay: 1ms}}
policies: {none: []}`
	rows := []string{"t,p,o"}
	for i := range 5000 {
		rows = append(rows, fmt.Sprintf("%dms,%d,%d", 101*i, i, 1+i%11))
	}
	run := func(rows []string, set ...string) reports.Scenario {
		return runReplay(t, scenarios.Sim, scenarios.Options{Set: set}, "s.yaml", scenario, "r.csv", strings.Join(rows, "\n")).Scenarios[0]
	}
	whole := run(rows)
	assert.EqualValues(t, 5000, whole.Policies[0].Metrics["calls"])
	assert.InDelta(t, 0.010, float64(whole.Policies[0].Metrics["ok_max"]), 0.0011, "the longest response has 11 tokens")
	assert.Less(t, len(whole.Resolved), 6000)
	assert.EqualValues(t, 10, run(rows, "duration=1s").Policies[0].Metrics["calls"])
	assert.NotEqual(t, whole.Fingerprint, run(slices.Replace(rows, 1, 2, "0ms,1,1")).Fingerprint)
}

func TestAReplayWithNoLatencySaysSo(t *testing.T) {
	folderOf(t, "s.yaml", "replay: {file: r.csv, columns: {time: t, rate: r}}\npolicies: {none: []}", "r.csv", "t,r,l\n0s,9/s,1s\n1s,9/s,1s")
	for change, warned := range map[string]bool{"seed=2": true, "replay.columns.latency=l": false, "upstreams={primary: {latency: 0}}": false} {
		selection, err := scenarios.Open([]string{"s.yaml"}, scenarios.Options{Set: []string{change}})
		require.NoError(t, err)
		assert.Equal(t, warned, strings.Contains(strings.Join(selection.Warnings, ""), "takes no time"), change)
	}
}
