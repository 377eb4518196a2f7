package wording_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/reports"
)

func TestASystemsReportNamesTheHopThatMultipliedTheLoad(t *testing.T) {
	results := resultstest.Simulate(t, resultstest.Case(t, "services-nested-retries"))
	prose := resultstest.Prose(t, results)
	assert.Contains(t, prose, "client └─> primary └─> orders └─> db")
	assert.Contains(t, prose, "orders → db 270/s 27 3 100%")
	assert.Contains(t, prose, "540 attempts arrived at db (270/s on average), where 20 would have if nothing failed")
	assert.NotContains(t, prose, "share of calls")
	for _, format := range []reports.Format{reports.Table, reports.Markdown, reports.HTML} {
		report := strings.ReplaceAll(strings.Join(strings.Fields(resultstest.Report(t, results, format)), " "), "&#34;", `"`)
		for _, want := range []string{
			`With "everywhere", the load multiplied at client → primary (3×), primary → orders (3×) and orders → db (3×), and reached 27× at db;`,
			`With "at-the-edge", the load multiplied at client → primary (3×); the first to give way was db, to injected faults at 0s.`,
			`With "next-to-the-fault", the load multiplied at orders → db (3×);`,
			"Who calls whom",
		} {
			assert.True(t, strings.Contains(report, want), "%s lacks %q", format, want)
		}
	}
}

func TestAHopIsBlamedOnlyWhereTheFiguresShowIt(t *testing.T) {
	const shop = `
duration: 8s
load: {rate: 50/s, arrival: uniform}
upstreams:
  primary: {capacity: {workers: 10, queue: 5}, steps: [parallel: [{upstream: db, times: 2}, cache]]}
  cache: {steps: [db]}
  db: {latency: 20ms, %s}
policies: {p: {client: [], services: {primary: [retry: {base_delay: 1ms}]}}}`
	for _, c := range []struct{ db, want, never string }{
		{"faults: []", "└─> db (as above)", `With "p"`},
		{"faults: [{status: 503, probability: 3%}]", "primary → db", `With "p"`},
		{"faults: [{kind: latency, delay: 2s, from: 3s}]", "was db, to injected faults at 3s, and then primary ran out of capacity at 3.3s.", "multiplied"},
		{"faults: [{status: 503, probability: 10%}, {status: 503, from: 6s}]", "was db, to injected faults at 6s", "ran out"},
		{"capacity: {workers: 1, queue: 0}", "was db, out of capacity at 0s", "injected faults at"},
	} {
		prose := resultstest.Prose(t, resultstest.SimulateText(t, fmt.Sprintf(shop, c.db)))
		assert.Contains(t, prose, c.want)
		assert.NotContains(t, prose, c.never)
	}
}

func TestAReplicaStandsOutOnlyBeyondChance(t *testing.T) {
	const fleet = "duration: 5s\nload: {rate: 200/s}\nupstreams: {primary: {replicas: 12, latency: %s, faults: [%s]}}\npolicies: {p: []}\nseed: %d"
	for faults, want := range map[string]string{
		"{status: 503, replicas: [3]}":                                            "replica 3 failed 100% of attempts, the others 0%",
		"{status: 503, replicas: 50%}":                                            "replicas 1 to 6 failed 100% of attempts, the others 0%",
		"{status: 503, replicas: [2]}, {status: 503, replicas: [7], until: 1s}":   "replicas 2 and 7 failed",
		"{kind: latency, delay: 180ms, replicas: [5]}":                            "replica 5 took 200ms on average, the others 20ms",
		"{status: 503, replicas: [1]}, {kind: latency, delay: 1s, replicas: [5]}": "the others 0%; replica 5 took 1.02s",
	} {
		assert.Contains(t, resultstest.Prose(t, resultstest.SimulateText(t, fmt.Sprintf(fleet, "20ms", faults, 1))), want)
	}
	for seed := 1; seed <= 20; seed++ {
		alike := fmt.Sprintf(fleet, "{p50: 10ms, p99: 2s}", "{status: 503, probability: 3%}, {kind: latency, delay: 20s, probability: 0.2%}", seed)
		assert.Regexp(t, `p primary 12 \d+ to \d+ none`, resultstest.Prose(t, resultstest.SimulateText(t, alike)), "seed %d", seed)
	}
}

func TestABreakerIsListedWithItsServiceAndReplica(t *testing.T) {
	page := resultstest.Report(t, resultstest.SimulateText(t, `
duration: 2s
load: {rate: 100/s}
upstreams:
  primary: {replicas: 2, steps: [db]}
  db: {replicas: 3, faults: [{status: 503, replicas: [3]}]}
policies: {p: {client: [], services: {primary: [balance: {}, breaker: {}]}}}`), reports.HTML)
	for _, want := range []string{"primary, replica 2", "db, replica 3", "Calls a second, by result"} {
		assert.True(t, strings.Contains(page, want), "it lacks %q", want)
	}
	assert.False(t, strings.Contains(page, "served by db"), "only an upstream that the client calls can serve a call")
}

func TestStandingErrorsElsewhereDoNotHideAnOutage(t *testing.T) {
	prose := resultstest.Prose(t, resultstest.SimulateText(t, `
duration: 10s
load: {rate: 20/s, arrival: uniform}
upstreams:
  primary: {steps: [db, {upstream: ads, optional: true, times: 6}]}
  db: {faults: [{status: 503, from: 2s, until: 9s}]}
  ads: {faults: [{status: 500, probability: 50%}]}
policies: {p: {services: {primary: [by_upstream: {db: [retry: {max_retries: 2, base_delay: 1ms}]}]}}}`))
	assert.Contains(t, prose, "apart from ads, which met injected faults throughout, the first to give way was db, to injected faults at 2s.")
	assert.Contains(t, prose, "repeats multiplied the load on an upstream, although the total over all the upstreams does not show it.")
}
