package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/scenariotest"
)

func TestAbandonedAttemptsNeedNoSockets(t *testing.T) {
	const load = "duration: 3s\nload: {rate: 100/s, arrival: uniform}\npolicies: {patient: [], hasty: [timeout: 100ms]}\n"
	for _, upstream := range []string{"{latency: 1m}", "{faults: [{status: 504, delay: 1m}]}"} {
		e := &entry{scenario: scenariotest.Parse(t, load+"upstreams: {primary: "+upstream+"}")}
		needs := forecast(t.Context(), e)
		assert.Equal(t, 2*300+socketsForRun, needs[0].sockets(), upstream)
		assert.Equal(t, 2*10+socketsForRun, needs[1].sockets(), upstream)
	}
}
