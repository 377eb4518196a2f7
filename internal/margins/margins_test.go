package margins

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// The searches leave little alive, so the default setting would spend much of their time collecting.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

func open(t testing.TB, path string, options scenarios.Options) *scenarios.Selection {
	t.Helper()
	selection, err := scenarios.Open([]string{path}, options)
	require.NoError(t, err)
	return selection
}

func write(t *testing.T, text string) *scenarios.Selection {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return open(t, path, scenarios.Options{})
}

func find(t testing.TB, selection *scenarios.Selection, options Options) *report.Result {
	t.Helper()
	result, err := Run(t.Context(), selection, options)
	require.NoError(t, err)
	return result
}

func render(t *testing.T, result *report.Result, format reports.Format) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, result.Write(&out, format))
	return out.String()
}

func TestMarginsThatCanBeWorkedOutByHand(t *testing.T) {
	found := find(t, open(t, "testdata/margins-arithmetic.yaml", scenarios.Options{}), Options{Runs: 1, EdgeOnly: true}).Scenarios[0].Policies
	for i, want := range []map[metrics.Name]float64{
		{report.Load: 300, report.SafeLoad: 150, report.Errors: 0.1, report.Slowdown: 6},
		{report.Load: 300, report.SafeLoad: 75, report.Errors: 0.316, report.Slowdown: 6, report.Outage: 7},
	} {
		for name, value := range want {
			assert.InEpsilon(t, value, float64(found[i].Margins[name]), 0.051, "%s of %s", name, found[i].Name)
		}
	}
	assert.Equal(t, report.None, found[0].Details[report.Outage].Status)
}

func TestCallsThatFailByChanceDoNotEndTheSearchOfAnOutage(t *testing.T) {
	// One call in 250 fails whatever happens, and with these seeds one falls in a short outage. The others outlast 20 s.
	const scenario = `
duration: 10s
load: {rate: 10/s}
upstreams: {primary: {faults: [{status: 400, probability: 0.4%}]}}
policies: {mine: [retry: {max_retries: 1, base_delay: 20s, jitter: none}]}
`
	for _, seed := range []string{"2", "7"} {
		s := write(t, scenario+"seed: "+seed).Scenarios[0]
		base, err := stress.NewBase(s, "")
		require.NoError(t, err)
		p := &subject{scenario: s, base: base, policy: s.Policies[0], require: requirements{fixed(defaultRequirement)}, seeds: 2}
		margin, err := p.search(t.Context(), p.outage(), nil)
		require.NoError(t, err)
		assert.InDelta(t, 20, float64(margin.Value), 1, "seed %s", seed)
	}
}

// small has chance in its arrivals and latencies. Its timed fault is left out, and its standing one kept.
const small = `
duration: 10s
load: {rate: 5/s}
upstreams:
  primary:
    latency: {min: 100ms, max: 300ms}
    capacity: {workers: 4}
    faults: [{status: 500, from: 1s}, {status: 502, probability: 0.1%}]
policies:
  no timeout: [retry: {max_retries: 2, base_delay: 1s}]
`

// passes runs a printed command, whose words are plain or in single quotes.
func passes(t *testing.T, command string) bool {
	t.Helper()
	var words []string
	for i, part := range strings.Split(command, "'") {
		if i%2 == 1 {
			words = append(words, part)
		} else {
			words = append(words, strings.Fields(part)...)
		}
	}
	flags := map[string][]string{}
	for i := 3; i < len(words); i += 2 {
		flags[words[i]] = append(flags[words[i]], words[i+1])
	}
	runs, err := strconv.Atoi(flags["--runs"][0])
	require.NoError(t, err)
	selection := open(t, words[2], scenarios.Options{Only: flags["--policy"], Set: flags["--set"], Runs: &runs})
	results, err := harness.Run(t.Context(), selection, harness.Options{Engine: scenarios.Sim})
	require.NoError(t, err)
	require.NotZero(t, results.Judged)
	return results.Passed
}

func TestEachCommandFailsAndPassesUnderATenthLessStress(t *testing.T) {
	found := find(t, write(t, small), Options{Runs: 2, EdgeOnly: true, Require: []string{"success_rate >= 99%", "ok_p50 < 20s"}}).Scenarios[0].Policies[0]
	for name, margin := range found.Details {
		require.Equal(t, report.Found, margin.Status, name)
		assert.False(t, passes(t, margin.Failure.Command), margin.Failure.Command)
		assert.True(t, passes(t, margin.Failure.PassingCommand), margin.Failure.PassingCommand)
		assert.LessOrEqual(t, margin.Low, margin.Value, name)
		assert.InEpsilon(t, margin.Failure.At, float64(margin.Value), 0.05, name)
	}
	// With no timeout no call fails, but the upstream serves only 20 a second.
	assert.InEpsilon(t, 20, float64(found.Margins[report.Load]), 0.051)
	assert.Contains(t, found.Details[report.Load].Failure.GaveWay, "open calls kept piling up")
}

const batch = `
load: {calls: 50, clients: 4}
upstreams: {primary: {latency: {min: 100ms, max: 300ms}, faults: [{status: 503, probability: 10%}]}}
policies: {none: [], retry: [retry: {max_retries: 4}, timeout: 1s]}
`

func TestTheSameBytesOnAnyCoresAndFromShards(t *testing.T) {
	selection, options := write(t, batch), Options{Runs: 2, Expect: []string{"retry: errors >= 5%"}}
	whole := render(t, find(t, selection, options), reports.JSON)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	var shards []*report.Result
	for i := range 3 {
		options.Shard = &harness.Shard{Index: i, Count: 3}
		shard, err := report.Parse([]byte(render(t, find(t, selection, options), reports.JSON)))
		require.NoError(t, err)
		assert.Zero(t, shard.Judged)
		shards = append(shards, shard)
	}
	_, err := report.Merge([]string{"a", "b"}, shards[:2])
	require.ErrorContains(t, err, "shard 2/3 is missing")
	merged, err := report.Merge([]string{"a", "b", "c"}, shards)
	require.NoError(t, err)
	assert.Equal(t, whole, render(t, merged, reports.JSON))
}

func TestMarginsThatHaveNoValueSayWhy(t *testing.T) {
	result := find(t, write(t, batch), Options{Runs: 2, Expect: []string{"retry: load >= 1/s"}})
	none := result.Scenarios[0].Policies[0].Details
	assert.Equal(t, report.NotApplicable, none[report.Load].Status)
	assert.Equal(t, report.FailsAnyway, none[report.Errors].Status)
	assert.False(t, passes(t, none[report.Errors].Failure.Command))
	assert.False(t, result.Passed)
	assert.Contains(t, result.Scenarios[0].Expectations[0].Measured(), "no data: a batch sets its own rate")
}

func TestAMarginWithNoEndProvesNoUpperBound(t *testing.T) {
	selection := write(t, "load: {calls: 10}\nupstreams: {primary: {latency: 1ms}}\npolicies: {none: []}")
	judged := find(t, selection, Options{Expect: []string{"slowdown >= 250", "slowdown <= 2000"}}).Scenarios[0].Expectations
	assert.Equal(t, "passed", string(judged[0].Status))
	assert.Contains(t, judged[1].Measured(), "only a lower bound")
}

func TestARunThatTheSimulatorStopsIsNotBlamedOnThePolicy(t *testing.T) {
	s := write(t, "load: {calls: 5000}\nupstreams: {primary: {latency: 1ms}}\npolicies: {p: []}").Scenarios[0]
	few, err := s.With("load.calls=1")
	require.NoError(t, err)
	limited := dimension{least: 10, start: 16, most: 100, trial: func(size, _ float64) (*trial, error) {
		if size <= 20 {
			return newTrial(few, s.Policies[0], requirements{fixed(defaultRequirement)}), nil
		}
		long := newTrial(s, s.Policies[0], requirements{fixed(defaultRequirement)})
		long.series.Variants[0].MaxSteps = 1
		return long, nil
	}}
	margin, err := (&subject{seeds: 2}).search(t.Context(), limited, nil)
	require.NoError(t, err)
	assert.Equal(t, report.Stopped, margin.Status)
	assert.Equal(t, "over 20s", margin.Text(report.Outage))
	assert.Contains(t, margin.Failure.GaveWay, "the run had to be stopped")

	result := find(t, write(t, batch), Options{Runs: 1, Expect: []string{"retry: outage >= 20s", "retry: outage <= 30s"}})
	result.Scenarios[0].Policies[1].Put(report.Outage, margin)
	result, err = report.Parse([]byte(render(t, result, reports.JSON)))
	require.NoError(t, err)
	assert.Equal(t, "passed", string(result.Scenarios[0].Expectations[0].Status))
	assert.Contains(t, result.Scenarios[0].Expectations[1].Measured(), "only a lower bound")
	assert.Contains(t, render(t, result, reports.Markdown), "so the policy may take more")
}

func TestASearchReportsTheLowerEdgeAndWhereMoreStressPasses(t *testing.T) {
	s := write(t, "load: {calls: 1}\nupstreams: {primary: {}}\npolicies: {none: []}").Scenarios[0]
	gap := dimension{least: 1, start: 10, most: 1000, trial: func(size, _ float64) (*trial, error) {
		claim := "calls == 1"
		if size > 20 && size < 30 {
			claim = "calls == 0"
		}
		return newTrial(s, s.Policies[0], requirements{fixed(claim)}), nil
	}}
	margin, err := (&subject{seeds: 2}).search(t.Context(), gap, nil)
	require.NoError(t, err)
	assert.InDelta(t, 20, float64(margin.Value), 0)
	assert.GreaterOrEqual(t, margin.HoldsAgainAt, 30.0)
}

func TestAMarginWithNoEndGetsEverySeedOnlyForAnExpectation(t *testing.T) {
	selection := write(t, "load: {calls: 10}\nupstreams: {primary: {latency: 1ms}}\npolicies: {none: []}")
	for want, expect := range map[int][]string{seedsWithNoEdge: nil, defaultRuns: {"slowdown >= 2"}} {
		margin := find(t, selection, Options{Expect: expect}).Scenarios[0].Policies[0].Details[report.Slowdown]
		assert.Equal(t, report.Over, margin.Status)
		assert.Equal(t, want, margin.Probes[len(margin.Probes)-1].RunsHeld)
	}
}

func TestAnInterruptedSearchIsPartialAndJudgesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result, err := Run(ctx, write(t, small), Options{Expect: []string{"load >= 1/s"}})
	require.NoError(t, err)
	assert.False(t, result.Passed)
	assert.Zero(t, result.Judged)
	assert.Contains(t, render(t, result, reports.Table), "INTERRUPTED")
	_, err = report.Parse([]byte(render(t, result, reports.JSON)))
	require.NoError(t, err)
}

// BenchmarkProductionSize reports what the six margins cost, in runs of their scenario, by the simulator's steps.
func BenchmarkProductionSize(b *testing.B) {
	selection := open(b, "../tuning/testdata/production-size.yaml", scenarios.Options{})
	s := selection.Scenarios[0]
	one, err := sim.Run(b.Context(), loadgen.Job{Scenario: s, Policy: s.Policies[0].Value, Seed: s.Seed, Plan: s.Plan()})
	require.NoError(b, err)
	for b.Loop() {
		var steps uint64
		for _, margin := range find(b, selection, Options{}).Scenarios[0].Policies[0].Details {
			steps += margin.Steps
		}
		b.ReportMetric(float64(steps)/float64(one.Steps), "runs")
	}
}
