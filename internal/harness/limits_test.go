package harness_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/scenarios"
)

func TestAPolicyThatCannotBeRunFailsAlone(t *testing.T) {
	scenario := scenariotest.Parse(t, `
runs: 2
load: {calls: 1}
upstreams: {primary: {faults: [status: 503]}}
policies: {looping: [retry: {max_retries: unlimited, base_delay: 0}], sound: []}
expect: {looping: [attempts > 0], sound: [attempts == 1, attempts < looping.attempts]}`)
	results := simulateAll(t, inSimulator, scenario)
	s := results.Scenarios[0]
	require.Len(t, s.Policies, 1)
	assert.Len(t, s.Policy("sound").Runs, 2)
	assert.Regexp(t, "^with seed 1, .*without letting time pass", s.WhyNotRun("looping"))
	assert.Len(t, s.ExpectationsThat(document.Passed), 1)
	assert.Len(t, s.ExpectationsThat(document.NotJudged), 2)
	assert.False(t, results.Passed)
	assert.Equal(t, document.OutcomeInvalid, results.Outcome())

	var shards []harness.Saved
	for i := range 2 {
		shards = append(shards, harness.Saved{Results: simulateAll(t, harness.Options{Engine: scenarios.Sim, Shard: &harness.Shard{Index: i, Count: 2}}, scenario)})
		shards[i].File = strconv.Itoa(i)
	}
	merged, err := harness.Merge(shards)
	require.NoError(t, err)
	assert.Equal(t, jsonOf(t, results), jsonOf(t, merged))
}

func TestRunsThatWouldNotFitOrEndAreForeseen(t *testing.T) {
	const hangs, dead, endless = "faults: [kind: timeout]", "faults: [status: 503]", "retry: {max_retries: unlimited}"
	for _, c := range []struct {
		upstream, policy string
		limit            memory.Bytes
		want             string
	}{
		{hangs, "timeout: 120s", memory.GiB, `some 1\.\d GiB .* shorten the 2m`},
		{hangs, "timeout: 120s", 8 * memory.GiB, "^$"},
		{hangs, "timeout: 10s", memory.GiB, "^$"},
		{hangs, "bulkhead: {max_concurrent: 5000, queue: 5000}, timeout: 120s", memory.GiB, "^$"},
		{hangs, "bulkhead: {max_concurrent: 5000, max_wait: 2m}, timeout: 120s", memory.GiB, "for what is open at once"},
		{hangs, "by_class: {default: [bulkhead: {max_concurrent: 5000, shared: true}]}", memory.GiB, "^$"},
		{hangs, "bulkhead: {max_concurrent: 500000}, timeout: 120s", memory.GiB, "for what is open at once"},
		{hangs, "", memory.GiB, "add a timeout"},
		{"latency: 100ms", "", memory.GiB, "^$"},
		{"latency: 10s, capacity: {workers: 600}", "timeout: 1ms", 128 * memory.MiB, "queue limit"},
		{dead, endless, 8 * memory.GiB, "the run will be slow"},
		{dead, "timeout: 1m, " + endless, 8 * memory.GiB, "^$"},
		{"faults: [{status: 503, until: 1m}]", endless, 8 * memory.GiB, "^$"},
	} {
		s := scenariotest.Parse(t, "duration: 5m\nload: {rate: 2000/s}\nupstreams: {primary: {"+c.upstream+"}}\npolicies: {p: ["+c.policy+"]}")
		assert.Regexp(t, c.want, harness.Foresee(t.Context(), s, s.Policies[0].Value, c.limit), c)
	}
}
