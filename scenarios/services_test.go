package scenarios_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/recorder"
)

const chain = `duration: 60s
load: {rate: 10/s}
upstreams:
  primary:
    steps:
      - orders
      - parallel: [{upstream: db, times: 3}]
  orders:
    steps: [{upstream: db, times: 20}]
  db:
    replicas: 4
    capacity: {workers: 2, max_wait: 1s}
    faults: [{status: 503, replicas: [3]}]
policies:
  p:
    client: [timeout: 1s]
    services:
      orders: [retry: {}]
`

func TestMistakesInASystemHaveAPlaceAndARemedy(t *testing.T) {
	mustParse(t, chain)
	for _, test := range []struct{ old, replacement, want string }{
		{"- orders", "- ordres", `:6: upstreams.primary.steps = "ordres": there is no upstream named "ordres"; did you mean "orders"?`},
		{"{upstream: db, times: 20}", "Primary", `:9: upstreams.orders.steps = "Primary": makes a cycle (primary calls orders calls primary)`},
		{"{upstream: db, times: 20}", "orders", ":9: upstreams.orders.steps = \"orders\": makes a cycle (orders calls orders)"},
		{"- orders", "- {upstream: orders, times: {min: 1, max: 500}}", ":6: upstreams.primary.steps: makes one call to primary fan out into more than 10000"},
		{"times: 20", "times: 1001", ":9: upstreams.orders.steps.times"},
		{"times: 20", "times: 0", "must be from 1 to 1000"},
		{"times: 20", "prompt_growth: 5", "set times too"},
		{"upstream: db, times: 20", "times: 20", "names no upstream"},
		{"[{upstream: db, times: 3}]", "[]", ":7: upstreams.primary.steps.parallel: lists no step"},
		{"[{upstream: db, times: 3}]", "[parallel: [db]]", "is inside another"},
		{"- parallel: [{upstream: db, times: 3}]", "- {parallel: [db], times: 2}", "takes no other key"},
		{"replicas: 4", "replicas: 0", ":11: upstreams.db.replicas"},
		{"replicas: 4", "replicas: 2", ":13: upstreams.db.faults.replicas = \"3\": there is no such replica"},
		{"replicas: 4", "replicas: 1", "has only one"},
		{"[3]", "3", "as in [3] for the third"},
		{"[3]", "10%", "is none of the 4 replicas"},
		{"workers: 2, ", "", "set workers too"},
		{"max_wait: 1s", "order: random", "unknown choice"},
		{"orders: [retry", "order: [retry", `:18: policies.p.services.order: there is no upstream of this name; did you mean "orders"?`},
		{"orders: [retry", "db: [retry", "has no steps"},
		{"retry: {}", "fallback: {to: [db, primary]}", ":17: policies.p.services: makes a cycle"},
		{"retry: {}", "fallback: {to: [db, nowhere]}", `there is none named "nowhere"`},
		{"retry: {}", "via: 'http://127.0.0.1:1'", "only the client can send through a gateway"},
		{"client:", "clients:", `:16: policies.p.clients: unknown key; did you mean "client"?`},
	} {
		_, err := parse(strings.Replace(chain, test.old, test.replacement, 1))
		assert.ErrorContains(t, err, test.want)
	}
}

func TestCapacityCountsTheReplicasThatAreUpAndTheTimeOfSteps(t *testing.T) {
	scenario := mustParse(t, `
duration: 60s
load: {rate: 10/s}
upstreams:
  primary: {replicas: 2, latency: 100ms, capacity: {workers: 10}, steps: [{upstream: db, times: 4}]}
  db:
    replicas: 4
    latency: 100ms
    capacity: {workers: 5}
    phases: [{at: 40s, latency: 200ms}]
    faults: [{status: 503, replicas: 50%, from: 10s, until: 30s}, {kind: timeout, replicas: [2, 3], from: 20s}]
  wide: {capacity: {workers: 1}, steps: [parallel: [{upstream: leaf, times: 10}]]}
  leaf: {latency: {mean: 1s}}
  agent: {steps: [{upstream: llm, times: 5, request: {prompt_tokens: 950}, prompt_growth: 500}]}
  llm: {replicas: 3, rate_limit: {tokens: 4000/s}}
policies: {p: []}`)
	capacities := scenario.Capacities()
	level := func(second time.Duration, rate float64) recorder.Level {
		return recorder.Level{From: second * time.Second, Rate: rate}
	}
	assert.Equal(t, []recorder.Level{level(0, 40), level(40, 20/0.9)}, capacities[0])
	assert.Equal(t, []recorder.Level{level(0, 200), level(10, 100), level(20, 50), level(30, 100), level(40, 50)}, capacities[1])
	// The mean of the slowest of ten exponentials is the tenth harmonic number.
	assert.InEpsilon(t, 1/2.929, capacities[2][0].Rate, 0.15)
	assert.True(t, math.IsInf(capacities[3][0].Rate, 1))
	assert.Equal(t, []recorder.Level{level(0, 6)}, capacities[5])
}

func TestAClosedLoopGoesAtThePaceOfItsSteps(t *testing.T) {
	scenario := mustParse(t, `
duration: 1h
load: {think: 0s, clients: 100}
upstreams: {primary: {steps: [cache, {upstream: llm, times: 10}]}, cache: {}, llm: {latency: 1s}}
policies: {p: []}`)
	assert.InDelta(t, 10, scenario.PeakRate(), 1e-9)
}

func TestTheLoadCallsTheOnlyUpstreamThatNoStepCalls(t *testing.T) {
	renamed := strings.Replace(chain, "primary:", "front:", 1)
	assert.Equal(t, "front", mustParse(t, renamed).DefaultUpstream())
	// The load may be meant for either, and a wrong guess would leave the other's faults untested.
	for _, other := range []string{"upstreams.admin={steps: [db]}", "upstreams.other={faults: {status: 503}}"} {
		_, err := parse(renamed, other)
		assert.ErrorContains(t, err, "several upstreams to choose from", other)
	}
}

func TestLayersUnderAnUpstreamsNamePointToByUpstream(t *testing.T) {
	for _, layers := range []string{"{db: [retry: {}]}", "{db: [retry: {}], default: []}"} {
		_, err := parse(strings.Replace(chain, "[retry: {}]", layers, 1))
		assert.ErrorContains(t, err, "by_upstream: {db: [", layers)
	}
}
