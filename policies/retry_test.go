package policies

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRetryInstants(t *testing.T) {
	down := []reply{atOnce(503)}
	for name, c := range map[string]struct {
		keys    string
		replies []reply
		want    []time.Duration
	}{
		"exponential":          {"", down, seconds(0, 1, 3, 7, 15, 31)},
		"capped":               {"multiplier: 3, max_delay: 5s", down, seconds(0, 1, 4, 9, 14, 19)},
		"linear":               {"backoff: linear, max_delay: 3s", down, seconds(0, 1, 3, 6, 9, 12)},
		"0 is one attempt":     {"max_retries: 0", down, seconds(0)},
		"stops at a success":   {"", []reply{atOnce(500), atOnce(Network), atOnce(OK)}, seconds(0, 1, 3)},
		"a factor for its own": {"max_retries: 3, delay_factor: {429: 2}", []reply{atOnce(429), atOnce(503), atOnce(429)}, seconds(0, 2, 4, 12)},
		"a factor is capped":   {"max_retries: 1, max_delay: 3s, delay_factor: {429: 9}", []reply{atOnce(429)}, seconds(0, 3)},

		"hint plus backoff":   {"max_retries: 2", []reply{hinting(429, 10*sec)}, seconds(0, 11, 23)},
		"exact hint":          {"max_retries: 2, retry_after: exact", []reply{hinting(429, 503*ms)}, seconds(0, 0.503, 1.006)},
		"ignored hint":        {"max_retries: 1, retry_after: ignore", []reply{hinting(429, time.Hour)}, seconds(0, 1)},
		"hint at the limit":   {"max_retries: 1, retry_after: exact", []reply{hinting(429, 120*sec)}, seconds(0, 120)},
		"hint over the limit": {"", []reply{hinting(429, 121*sec)}, seconds(0)},
		"a huge hint":         {"", []reply{hinting(429, math.MaxInt64)}, seconds(0)},
		"a default hint":      {"max_retries: 2, default_retry_after: 5s", []reply{atOnce(429), atOnce(503)}, seconds(0, 6, 8)},
		"a hint of 0":         {"max_retries: 1, retry_after: exact", []reply{hinting(429, 0)}, seconds(0, 0)},
		"too short a hint":    {"max_retries: 1, retry_after: exact, min_retry_after: 1ms", []reply{hinting(429, 0)}, seconds(0, 1)},
		"hints of one status": {"max_retries: 2, retry_after_on: [429]", []reply{hinting(500, 9*sec), hinting(429, 9*sec)}, seconds(0, 1, 12)},

		"not a 400":         {"", []reply{atOnce(400)}, seconds(0)},
		"not a spent quota": {"", []reply{atOnce(Quota)}, seconds(0)},
		"not a refusal":     {"", []reply{atOnce(BreakerOpen)}, seconds(0)},
		"a group":           {"retry_on: [4xx]", []reply{atOnce(401), atOnce(Quota)}, seconds(0, 1)},
		"an exception":      {"retry_on: [5xx], retry_except: [501]", []reply{atOnce(599), atOnce(501)}, seconds(0, 1)},
		"any":               {"retry_on: any", []reply{atOnce(Limited), atOnce(LocalResource)}, seconds(0, 1)},
		"only if unsent":    {"retry_on: connect", []reply{{Result: Result{Outcome: Network, Unsent: true}}, atOnce(Network)}, seconds(0, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, "[retry: {jitter: none, "+c.keys+"}]", inTurn(c.replies...), func(t *testing.T, r *rig) {
				r.do()
				assert.Equal(t, c.want, r.instants())
				assert.Len(t, r.eventsOf(Retrying), len(c.want)-1)
			})
		})
	}
}

func TestBackoffNeverOverflowsIntoAHotLoop(t *testing.T) {
	for _, jitter := range []Jitter{NoJitter, EqualJitter, JitterOf(0.3), DecorrelatedJitter, PollyJitter} {
		schedule := NewRetry().Schedule
		schedule.Jitter = jitter
		var p backoffState
		for retry := range 3000 {
			if delay := schedule.delay(&p, 503, 0.5); retry > 20 {
				require.True(t, delay >= 30*sec && delay <= 60*sec, "%+v: retry %d waits %s", jitter, retry, delay)
			}
		}
	}
}

func TestJitterRanges(t *testing.T) {
	for _, c := range []struct {
		jitter    string
		retry     int
		low, high float64
	}{
		{"none", 3, 4, 4}, {"full", 3, 0, 4}, {"equal", 3, 2, 4}, {"30%", 3, 2.8, 5.2}, {"75%..100%", 3, 3, 4},
		{"decorrelated", 1, 1, 3}, {"decorrelated", 2, 1, 9},
		// At the cap it is under the cap, and still spread.
		{"30%", 9, 42, 60}, {"full", 9, 0, 60}, {"decorrelated", 9, 1, 60},
	} {
		with := delayAt(t, "jitter: "+c.jitter, c.retry)
		assert.Equal(t, seconds(c.low, c.high), []time.Duration{with(0), with(1)}, c)
		if c.jitter != "decorrelated" {
			assert.Equal(t, seconds((c.low + c.high) / 2)[0], with(0.5), c)
		}
	}
}

func TestPollyJitterFollowsItsCurve(t *testing.T) {
	schedule := Schedule{BaseDelay: Duration(2 * sec), MaxDelay: Duration(time.Hour), Jitter: PollyJitter}
	var p backoffState
	// 2 s × 2^t × tanh(√(4t)) ÷ 1.4 is 1.795 s at t = 0.5, 3.981 s at 1.5 and 8.052 s at 2.5.
	for _, want := range []float64{1.795, 2.186, 4.071} {
		assert.InDelta(t, want, schedule.delay(&p, 503, 0.5).Seconds(), 0.002)
	}
}

func TestJitterDependsOnTheCallAlone(t *testing.T) {
	var runs [2][]time.Duration
	for i := range runs {
		virtually(t, "[retry: {max_retries: 1}]", inTurn(atOnce(503)), func(_ *testing.T, r *rig) {
			for range 50 {
				began := r.now()
				runs[i] = append(runs[i], r.doAs(caller{client: i}).at-began)
			}
		})
	}
	assert.Equal(t, runs[0], runs[1])
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(runs[0]))), 50)
}

func TestRetryKeepsTheLastAnswerWhenItCannotWait(t *testing.T) {
	virtually(t, "[timeout: 3s, retry: {jitter: none}]", inTurn(atOnce(500), atOnce(503)), func(t *testing.T, r *rig) {
		assert.Equal(t, ending{503, sec}, r.do(), "a wait that ends at the deadline is not begun")
	})
	virtually(t, "[retry: {jitter: none}]", inTurn(atOnce(503)), func(t *testing.T, r *rig) {
		assert.Equal(t, ending{503, 1500 * ms}, r.doAs(caller{leaveAt: 1500 * ms}))
	})
}

func TestRetryLeavesAStreamThatDeliveredContent(t *testing.T) {
	virtually(t, "[retry]", brokenStream, func(t *testing.T, r *rig) {
		assert.Equal(t, Network, r.do().Outcome)
		assert.Len(t, r.arrivals, 1)
	})
}

func TestRetryBudget(t *testing.T) {
	fail, ok := atOnce(503), atOnce(OK)
	for name, c := range map[string]struct {
		budget  string
		replies []reply
		want    []int // the attempts of each call
	}{
		"runs out": {"burst: 3", []reply{fail}, []int{3, 2, 1, 1}},
		"ten tenths make one": {
			"burst: 1", slices.Concat([]reply{fail, fail}, slices.Repeat([]reply{ok}, 10), []reply{fail}),
			slices.Concat([]int{2}, slices.Repeat([]int{1}, 10), []int{2, 1}),
		},
		"earned by calls":    {"burst: 1, ratio: 50%, earned_by: calls", []reply{fail}, []int{2, 1, 2, 1}},
		"never over burst":   {"burst: 1, ratio: 100%", []reply{ok, ok, fail}, []int{1, 1, 2, 1}},
		"timeouts cost more": {"burst: 5, timeout_cost: 2", []reply{atOnce(TimedOut)}, []int{3, 1}},
		"refunded":           {"burst: 1, ratio: 0%, refund: true", []reply{fail, ok, fail}, []int{2, 2, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, "[retry: {max_retries: 2, budget: {"+c.budget+"}}]", inTurn(c.replies...), func(t *testing.T, r *rig) {
				got := make([]int, len(c.want))
				r.outcomes(len(got))
				for _, a := range r.arrivals {
					got[a.call-1]++
				}
				assert.Equal(t, c.want, got)
			})
		})
	}
}
