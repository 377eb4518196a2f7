package compare_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// singleRun simulates a scenario with no noise runs, as if it were too large for them.
func singleRun(tb testing.TB, text string, set ...string) *reports.Results {
	tb.Helper()
	return resultstest.Simulate(tb, parseWith(tb, text, set...))
}

func parseWith(tb testing.TB, text string, set ...string) *scenarios.Scenario {
	tb.Helper()
	s, err := scenarios.Parse("large.yaml", []byte(text), scenarios.Options{Set: set})
	require.NoError(tb, err)
	return s
}

func TestOneRunShowsARegressionThatLasts(t *testing.T) {
	const flaky = `
duration: 60s
load: {rate: 200/s}
upstreams: {primary: {latency: 100ms, faults: [{status: 503, probability: 4%}]}}
policies: {p: [retry: {base_delay: 400ms}]}`
	older := singleRun(t, flaky)
	for change, name := range map[string]metrics.Name{
		"p.retry.base_delay=600ms":                   metrics.OKP99,
		"upstreams.primary.latency=120ms":            metrics.OKP50,
		"upstreams.primary.faults.1.probability=12%": metrics.Amplification,
	} {
		assert.Equal(t, compare.Worse, standingIn(t, diffOf(older, singleRun(t, flaky, change)), name), change)
	}

	older = singleRun(t, flaky, "p.retry.max_retries=0")
	moreErrors := []string{"p.retry.max_retries=0", "upstreams.primary.faults.1.probability=6%"}
	assert.Equal(t, compare.Worse, standingIn(t, diffOf(older, singleRun(t, flaky, moreErrors...)), metrics.SuccessRate))
}

func TestClientsThatAnotherSeedPicksAreNoRegression(t *testing.T) {
	const someClientsFail = `
duration: 60s
load: {rate: 200/s, clients: 40}
upstreams: {primary: {faults: [{status: 503, probability: 20%, per: client}]}}
policies: {p: []}`
	d := diffOf(singleRun(t, someClientsFail, "seed=1"), singleRun(t, someClientsFail, "seed=2"))
	assert.Equal(t, compare.Undecided, standingIn(t, d, metrics.SuccessRate))
	assert.Greater(t, max(d.Changes[0].Old-d.Changes[0].New, d.Changes[0].New-d.Changes[0].Old), metrics.Value(0.02))
}

func TestADoubledTailCountsUnlessItIsUnstable(t *testing.T) {
	const scenario = "duration: 60s\nload: {rate: 100/s, arrival: uniform}\nupstreams: {primary: {latency: 100ms, faults: [%s]}}\npolicies: {p: []}"
	slower := func(delay, when string) string { return fmt.Sprintf("{kind: latency, delay: %s, %s}", delay, when) }
	for why, c := range map[string]struct {
		older, newer string
		want         compare.Standing
	}{
		"tripled by a spell of 6 s":  {"", slower("200ms", "from: 12s, until: 18s"), compare.Worse},
		"tripled by a spell of 2 s":  {"", slower("200ms", "from: 12s, until: 14s"), compare.Undecided},
		"five times by one of 2 s":   {"", slower("400ms", "from: 12s, until: 14s"), compare.Worse},
		"it had nearly tripled then": {slower("200ms", "probability: 8%, from: 12s, until: 18s"), slower("200ms", "probability: 30%, from: 12s, until: 18s"), compare.WithinNoise},
	} {
		d := diffOf(singleRun(t, fmt.Sprintf(scenario, c.older)), singleRun(t, fmt.Sprintf(scenario, c.newer)))
		for _, name := range []metrics.Name{metrics.OKP99, metrics.P99} {
			assert.Equal(t, c.want, standingIn(t, d, name), "%s: %s", why, name)
		}
	}
}

func TestBreakersThatOpenWithAnotherSeedMustDoubleTheFailures(t *testing.T) {
	const outage = `
duration: 30s
load: {rate: 100/s}
upstreams: {primary: {latency: 10ms, faults: [{status: 503, from: 10s, until: 18s}]}}
policies: {p: [breaker: {failure_threshold: 5, open_for: 5s, shared: true}]}`
	const longer = "upstreams.primary.faults.1.until=21s"
	older := singleRun(t, outage, "seed=1")
	assert.Equal(t, compare.Undecided, standingIn(t, diffOf(older, singleRun(t, outage, longer, "seed=2")), metrics.SuccessRate))
	assert.Equal(t, compare.Worse, standingIn(t, diffOf(older, singleRun(t, outage, longer, "seed=1")), metrics.SuccessRate))
	assert.Equal(t, compare.Worse, standingIn(t, diffOf(older, singleRun(t, outage, "p.breaker.open_for=1m", "upstreams.primary.faults.1.from=5s", "seed=2")), metrics.SuccessRate))
}

func TestOneRunRanksByAGapThatLasts(t *testing.T) {
	const scenario = `
duration: %s
load: {rate: %s}
upstreams: {primary: {latency: 10ms, faults: [{status: 503, probability: 1%%}, {status: 503, %s}]}}
policies: {now: [], retry: [retry: {max_retries: 1, base_delay: 10ms}]}`
	const wins, undecided = `"retry" succeeded most often`, "too few runs to tell which policy succeeds most often"
	for _, c := range []struct{ duration, rate, fault, want string }{
		{"60s", "200/s", "probability: 22%", wins},
		{"30m", "17/s", "probability: 40%, from: 10m, until: 20m", wins},
		{"60s", "200/s", "probability: 50%, from: 12s, until: 18s", undecided},
	} {
		results := singleRun(t, fmt.Sprintf(scenario, c.duration, c.rate, c.fault))
		assert.Contains(t, resultstest.Prose(t, results), c.want, c.fault)
		s := &results.Scenarios[0]
		assert.Equal(t, map[string]compare.Mark{wins: compare.Best, undecided: compare.Unsure}[c.want], compare.Rank(s, metrics.SuccessRate).Mark(s.Policy("retry")))
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// largeService is a random scenario of 60,000 to 120,000 calls. Its backoff is made so many times longer.
func largeService(number, longer int) string {
	random := rand.New(rand.NewPCG(uint64(number), 0))
	rate := pick(random, 100, 300, 1000, 2000)
	seconds := pick(random, 60_000, 120_000) / rate
	busy := pick(random, 0.4, 0.7, 0.85, 0.95) // of the workers, at a mean latency of about 100 ms
	outage := pick(random, "", "{status: 503, from: 10s, until: 11s}", "{status: 503, from: 10s, until: 15s}",
		"{kind: timeout, probability: 30%, from: 10s, until: 13s}", "{status: 503, probability: 50%, from: 10s, until: 12s, every: 20s}")
	others := pick(random, "", "breaker: {failure_threshold: 3, open_for: 3s}", "breaker: {failure_threshold: 5, open_for: 5s, shared: true}")
	backoff, budget := pick(random, 50, 200, 500), pick(random, "", ", budget: {ratio: 20%}")
	return fmt.Sprintf(`
duration: %ds
load: {rate: %d/s, clients: %d}
upstreams:
  primary:
    latency: %s
    capacity: {workers: %d, queue: %d}
    faults: [{status: 503, probability: %s}, %s]
policies: {p: [retry: {max_retries: 3, base_delay: %dms%s}, timeout: 2s, %s]}
`, seconds, rate, pick(random, 1, 10, 100), pick(random, "100ms", "{p50: 90ms, p99: 250ms}", "{p50: 70ms, p99: 500ms}"),
		int(float64(rate)/10/busy)+1, rate, pick(random, "0.2%", "1%", "2%", "5%"), outage, longer*backoff, budget, others)
}

// BenchmarkLargeSingleRuns counts false alarms and catches in random scenarios. -benchtime sets their number, as in 100x.
func BenchmarkLargeSingleRuns(b *testing.B) {
	const first = 3000 // the rules were chosen on scenarios before it
	counts := map[string]float64{}
	count := func(name string, happened bool) {
		if happened {
			counts[name]++
		}
		b.ReportMetric(counts[name], name)
	}
	for number := first; b.Loop(); number++ {
		text, seed := largeService(number, 1), fmt.Sprint("seed=", number)
		older, twin := singleRun(b, text, seed), parseWith(b, text, seed)
		twin.Policies[0].Value.Client = withOtherDraws(twin.Policies[0].Value.Client)
		count("false-alarms", !diffOf(older, resultstest.Simulate(b, twin)).Passed)
		count("false-alarms-reseeded", !diffOf(older, singleRun(b, text)).Passed)

		newer := singleRun(b, largeService(number, 3), seed)
		growth := newer.Scenarios[0].Policies[0].Metrics[metrics.OKP99] / older.Scenarios[0].Policies[0].Metrics[metrics.OKP99]
		count("doubled-tails", growth > 2)
		count("doubled-tails-caught", growth > 2 && catches(older, newer, "p", metrics.OKP99))
	}
}
