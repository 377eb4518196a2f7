package policies_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/policies"
)

func update(t *testing.T, transport *policies.Transport, text string) {
	t.Helper()
	policy, err := policies.Parse("test", []byte(text))
	require.NoError(t, err)
	require.NoError(t, transport.Update(policy))
}

func chat(t *testing.T, transport http.RoundTripper) fetched {
	return fetch(transport, requestOf(t, "POST", chatURL, chatBody))
}

func replyAfter(wait time.Duration) reply {
	return func(request *http.Request) (*http.Response, error) {
		time.Sleep(wait)
		return replyWith(200, "{}")(request)
	}
}

// endTimes starts calls at once, and returns a function that waits for the seconds that they took, in order.
func endTimes(t *testing.T, transport http.RoundTripper, calls int) func() []float64 {
	began, ends := time.Now(), make([]float64, calls)
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() {
			chat(t, transport)
			ends[i] = time.Since(began).Round(100 * time.Millisecond).Seconds()
		})
		synctest.Wait()
	}
	return func() []float64 {
		group.Wait()
		return ends
	}
}

func TestAnOpenBreakerStaysOpenThroughAnUpdate(t *testing.T) {
	for before, after := range map[string]string{
		"[breaker: {failure_threshold: 1}]":                           "[timeout: 5s, retry: {}, breaker: {failure_rate: 50%}]",
		"[breaker: {failure_threshold: 1, shared: true}]":             "[timeout: 5s, breaker: {shared: true}]",
		"[timeout: 1s, breaker: {failure_threshold: 1}]":              "[fallback: {to: [primary]}, breaker: {}]",
		"[balance: {to: [primary]}, breaker: {failure_threshold: 1}]": "[balance: {to: [primary], strategy: random}, breaker: {}]",
	} {
		transport, base := scriptedTransport(t, before, replyWith(503, ""))
		chat(t, transport)
		update(t, transport, after)
		requireFailure(t, policies.BreakerOpen, chat(t, transport).err)
		health := transport.Health()
		require.Len(t, health, 1, after)
		assert.Equal(t, "open 1 1", fmt.Sprint(health[0].State, " ", health[0].Opens, health[0].Refused), after)

		update(t, transport, "[]")
		assert.Empty(t, transport.Health())
		update(t, transport, before)
		chat(t, transport)
		assert.Len(t, base.requests, 2, "a layer that comes back starts afresh")
	}
}

func TestStateStaysWithItsUpstreamWhenTheListChanges(t *testing.T) {
	const own = "{upstream: primary, with: [breaker: {failure_threshold: 1}]}"
	for before, after := range map[string]string{
		"[fallback: {to: [primary, backup]}, breaker: {failure_threshold: 1}]": "[fallback: {to: [backup, primary]}, breaker: {}]",
		"[balance: {to: [primary, backup]}, breaker: {failure_threshold: 1}]":  "[balance: {to: [backup, primary]}, breaker: {}]",
		"[balance: {to: [" + own + "]}]":                                       "[balance: {to: [backup, " + own + "]}]",
	} {
		base := &scriptedBase{replies: []reply{func(request *http.Request) (*http.Response, error) {
			if request.URL.Host == "primary.test" {
				return replyWith(503, "")(request)
			}
			return replyWith(200, "{}")(request)
		}}}
		transport := transportOf(t, before, policies.TransportConfig{Base: base, Upstreams: map[string]policies.Upstream{
			"primary": {BaseURL: "http://primary.test/v1"}, "backup": {BaseURL: "http://backup.test/v1"},
		}})
		chat(t, transport)
		chat(t, transport)
		update(t, transport, after)
		for range 4 {
			assert.Equal(t, 200, chat(t, transport).status, after)
		}
	}
}

func TestALowerThresholdCountsEarlierFailures(t *testing.T) {
	transport, _ := scriptedTransport(t, "breaker", replyWith(503, ""))
	for range 3 {
		chat(t, transport)
	}
	update(t, transport, "breaker: {failure_threshold: 2}")
	chat(t, transport)
	requireFailure(t, policies.BreakerOpen, chat(t, transport).err)
}

func TestABudgetKeepsItsTokens(t *testing.T) {
	for burst, left := range map[int]int{100: 3, 2: 2} {
		transport, base := scriptedTransport(t, "retry: {max_retries: 2, base_delay: 0, budget: {burst: 5}}", replyWith(503, ""))
		chat(t, transport)
		update(t, transport, fmt.Sprintf("retry: {max_retries: 50, base_delay: 0, budget: {burst: %d}}", burst))
		chat(t, transport)
		assert.Len(t, base.requests, 3+1+left)
	}
}

func TestCallsInFlightAndInLineComeUnderTheNewLimits(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          []float64
	}{
		{"bulkhead: {max_concurrent: 1, queue: 9}", "bulkhead: {max_concurrent: 3}", []float64{10, 11, 11, 20}},
		{"bulkhead: {max_concurrent: 2, queue: 9}", "bulkhead: {max_concurrent: 1}", []float64{10, 10, 20, 30}},
		{"limiter: {rate: 1/h}", "limiter: {rate: 30/m, burst: 1}", []float64{10, 12, 14, 16}},
		{"limiter: {rate: 2/m}", "[timeout: 1h, limiter: {rate: 2/m}]", []float64{10, 10, 40, 70}},
		{"limiter: {rate: 2/m, mode: adaptive}", "limiter: {rate: 2/m, mode: adaptive, step: 1}", []float64{10, 10, 40, 70}},
		{"limiter: {tokens: 8/h}", "limiter: {tokens: 7/s}", []float64{10, 1, 1, 1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			transport, _ := scriptedTransport(t, c.before, replyAfter(10*time.Second))
			ends := endTimes(t, transport, 4)
			time.Sleep(time.Second)
			update(t, transport, c.after)
			assert.Equal(t, c.want, ends(), c.after)
		})
	}
}

func TestARefusedUpdateChangesNothing(t *testing.T) {
	transport, base := scriptedTransport(t, "retry: {max_retries: 1, base_delay: 0}", replyWith(503, ""))
	require.ErrorContains(t, transport.Update(policies.Policy{policies.NewBulkhead(0)}), "max_concurrent")
	require.ErrorContains(t, transport.Update(policies.Policy{policies.NewFallback("nowhere")}), "nowhere")
	chat(t, transport)
	assert.Len(t, base.requests, 2)
}

func TestUpdatesAmongCallsNeverLoseASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const layers = `[retry: {budget: {burst: %[1]d}}, bulkhead: {max_concurrent: 3, queue: 9%[1]d}, throttle: {window: %[1]dm},
 balance: {to: [primary], strategy: least_busy}, breaker: {failure_rate: 50%%, window: %[1]d}, limiter: {rate: %[1]d000/s, mode: adaptive},
 limiter: {mode: headers, tokens: %[1]d00000/s}, hedge: {after: %[1]ds}]`
		var inFlight atomic.Int64
		transport, _ := scriptedTransport(t, fmt.Sprintf(layers, 1), func(request *http.Request) (*http.Response, error) {
			assert.LessOrEqual(t, inFlight.Add(1), int64(3))
			defer inFlight.Add(-1)
			return replyAfter(time.Millisecond)(request)
		})
		var group sync.WaitGroup
		for worker := range 8 {
			group.Go(func() {
				for i := range 30 {
					assert.Equal(t, 200, chat(t, transport).status)
					if worker < 2 {
						update(t, transport, fmt.Sprintf(layers, 1+i%9))
					}
				}
			})
		}
		group.Wait()
		assert.Len(t, transport.Health(), 1)
	})
}
