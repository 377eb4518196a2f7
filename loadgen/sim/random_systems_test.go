package sim_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/scenariotest"
	"github.com/drover/drover/reports/metrics"
)

// randomSystem makes five upstreams, each of which may call those after it. A healthy one has no fault, limit or timeout.
func randomSystem(random *rand.Rand, healthy bool) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	names := []string{"primary", "a", "b", "c", "d"}
	layers := func() string {
		if healthy {
			return pick("[]", "[retry: {}]", "[balance: {}, breaker: {}]")
		}
		return pick("[]", "[timeout: 40ms]", "[retry: {max_retries: 1, base_delay: 5ms}, timeout: 30ms]", "[hedge: {after: 8ms}, timeout: 90ms]",
			"[retry: {max_retries: 1, base_delay: 0s}, balance: {}, breaker: {}]", "[bulkhead: {max_concurrent: 2, queue: 3}]")
	}
	var upstreams, services []string
	for i, name := range names {
		keys := []string{"latency: " + pick("0s", "5ms", "{mean: 5ms}"), "network: " + pick("0s", "{mean: 1ms}"), "replicas: " + pick("2", "5")}
		if !healthy {
			keys = append(keys,
				"capacity: {workers: 2, queue: 4, "+pick("order: lifo", "max_wait: 10ms", "order: fifo")+", drop_abandoned: "+pick("true", "false")+"}",
				"faults: [{"+pick("status: 503", "kind: timeout", "kind: connect_hang", "kind: stall", "status: 500, work: 2ms")+", "+pick("probability: 5%", "replicas: [2]")+"}]")
		}
		if i < len(names)-1 {
			step := func() string {
				return fmt.Sprintf("{upstream: %s, times: %s, optional: %s, request: {stream: %s}}",
					pick(names[i+1:]...), pick("1", "2", "{min: 0, max: 2}"), pick("true", "false"), pick("true", "false"))
			}
			keys = append(keys, "steps: ["+step()+pick("", ", parallel: ["+step()+", "+step()+"]")+"]")
			services = append(services, name+": "+layers())
		}
		upstreams = append(upstreams, fmt.Sprintf("  %s: {%s}\n", name, strings.Join(keys, ", ")))
	}
	return fmt.Sprintf("duration: 500ms\nload: {rate: 60/s}\nupstreams:\n%spolicies: {p: {client: %s, services: {%s}}}",
		strings.Join(upstreams, ""), layers(), strings.Join(services, ", "))
}

func TestRandomSystemsKeepTheirCounts(t *testing.T) {
	for seed := range uint64(120) {
		healthy := seed%4 == 0
		text := randomSystem(rand.New(rand.NewPCG(seed, 0)), healthy)
		summary := summaryOf(t, scenariotest.Job(t, text))
		var attempts metrics.Value
		for _, hop := range summary.System.Hops {
			attempts += hop.Attempts
			assert.LessOrEqual(t, hop.Attempts-hop.Repeats, hop.Expected, "first tries from %q to %q in\n%s", hop.From, hop.To, text)
			if healthy {
				assert.Equal(t, hop.Expected, hop.Attempts, text)
			}
		}
		assert.Equal(t, summary.Metrics[metrics.Attempts], attempts, text)
	}
}
