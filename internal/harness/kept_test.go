package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/scenarios"
)

func TestResultsThatCannotFitAreRefusedAfterOneRun(t *testing.T) {
	scenario := scenariotest.Parse(t, "runs: 10000\nload: {calls: 10}\nupstreams: {primary: {}}\npolicies: {a: [], b: []}")
	e, err := newEntry(scenario, document.Sim, scenarios.Options{}, &Options{kept: &kept{limit: 64 * memory.MiB}})
	require.NoError(t, err)
	err = simulate(t.Context(), []*entry{e}, nil)
	assert.ErrorIs(t, err, memory.ErrExhausted)
	assert.ErrorContains(t, err, "lower --runs")
}
