package stress

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/scenarios"
)

func TestStretchedDoublesTheFaultsAndCutsTheCalm(t *testing.T) {
	selection, err := scenarios.Open([]string{"../tuning/testdata/production-size.yaml", "all", "../../docs/examples/incident.yaml"}, scenarios.Options{})
	require.NoError(t, err)
	for i, s := range selection.Scenarios {
		base, err := NewBase(s, s.Upstreams[0].Name)
		require.NoError(t, err)
		if !base.HasTimedFaults() {
			continue
		}
		c := base.Stretched(2, 5*time.Second, 20*time.Second)
		stretched, err := c.Scenario()
		require.NoError(t, err, s.Name)
		assert.Len(t, stretched.Plan().Outages, len(s.Plan().Outages), s.Name)
		if i == 0 {
			assert.Equal(t, []string{
				"duration=1m5s", "upstreams.primary.faults=[{status: 503, probability: 1%}, {status: 503, probability: 100%, from: 5s, until: 45s}]",
			}, c.Changes())
		}
	}
}

func TestShrinkKeepsTheLoadOnEachClientAndWorker(t *testing.T) {
	selection, err := scenarios.Open([]string{"../tuning/testdata/production-size.yaml", "thundering-herd"}, scenarios.Options{})
	require.NoError(t, err)
	smaller, divisor := Shrink(selection.Scenarios[0], 1000)
	assert.Equal(t, 25, divisor)
	assert.Equal(t, []string{
		"load.rate=80/s", "load.clients=8", "upstreams.primary.capacity.workers=16", "upstreams.primary.capacity.queue=80",
	}, smaller.Options().Set)

	_, divisor = Shrink(selection.Scenarios[1], 1000)
	assert.Equal(t, 1, divisor, "its ten workers cannot be divided")
}
