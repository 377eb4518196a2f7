package policies

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// delayAt returns the delay before one retry, for a draw that is the same each time.
func delayAt(t *testing.T, keys string, retry int) func(uniform float64) time.Duration {
	schedule := mustParse(t, "[retry: {"+keys+"}]")[0].(*Retry).Schedule
	return func(uniform float64) (delay time.Duration) {
		var p backoffState
		for range retry {
			delay = schedule.delay(&p, 503, uniform)
		}
		return delay
	}
}

func TestAddedJitterAndTheCap(t *testing.T) {
	for _, c := range []struct {
		keys      string
		retry     int
		low, high float64
	}{
		{"jitter: +750ms", 3, 4, 4.75},
		{"jitter: +750ms", 9, 60, 60},
		{"jitter: +750ms, base_delay: 0", 2000, 0, 0.75},
		{"jitter: +750ms, cap: before_jitter", 9, 60, 60.75},
		{"jitter: 20%, cap: before_jitter", 9, 48, 72},
		{"jitter: 50%, cap: after_jitter", 7, 32, 60},
		{"jitter: 50%, cap: after_jitter", 2000, 60, 60},
	} {
		with := delayAt(t, c.keys, c.retry)
		assert.Equal(t, seconds(c.low, c.high), []time.Duration{with(0), with(1)}, c)
	}
}

func TestAddedJitterIsWrittenAsItIsRead(t *testing.T) {
	policy := mustParse(t, "[retry: {max_retries: 2, max_delay: 1s, jitter: +750ms, cap: before_jitter}]")
	written, err := policy.Get("retry.jitter")
	require.NoError(t, err)
	assert.Equal(t, "+750ms", written)
	assert.Equal(t, 3500*ms, policy.Review(Facts{}).Backoff)
	assert.Error(t, Jitter{Low: 0, High: 1, Added: 1}.check("jitter"))
}
