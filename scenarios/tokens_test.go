package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCapacityCountsTheTimeAndTheReservationOfTokens(t *testing.T) {
	scenario := mustParse(t, `duration: 1s
load: {rate: 1/s, request: {prompt_tokens: 2000, output_tokens: 900, max_tokens: 500}}
upstreams:
  primary: {latency: 301ms, prompt_delay: 100ms, token_delay: 1ms, capacity: {workers: 10}, rate_limit: {tokens: 50000/s}}
policies: {once: []}`)
	upstream := &scenario.Upstreams[0].Value
	assert.InDelta(t, 10, scenario.Capacity(upstream)[0].Rate, 1e-9)
	rate, _ := scenario.RequestLimit(upstream)
	assert.InDelta(t, 20, rate, 1e-9)
}
