package compare_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/resultstest"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/scenarios"
)

func TestPoliciesAreRankedByTheirTotalDowntime(t *testing.T) {
	outage := func(name, until string) *scenarios.Scenario {
		return scenariotest.Parse(t, `
name: `+name+`
duration: 10s
slo: 99.9%
load: {rate: 10/s, arrival: uniform}
upstreams: {primary: {faults: [{status: 503, from: 1s, until: `+until+`}]}}
policies: {none: [], patient: [retry: {max_retries: 1, base_delay: 5s, max_delay: 5s, jitter: none}]}`)
	}
	totals := compare.RankByDowntime(resultstest.Run(t, harness.Options{}, outage("short", "2s"), outage("long", "4s")))
	require.Len(t, totals, 2)
	assert.Equal(t, compare.Total{Policy: "patient", Mark: compare.Best}, totals[0])
	assert.InDelta(t, 4, float64(totals[1].Downtime), 1e-9)
	assert.InDelta(t, 4.0/2592, float64(totals[1].BudgetShare), 1e-9)
}
