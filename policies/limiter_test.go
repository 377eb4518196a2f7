package policies

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sized(tokens ...int64) (callers []caller) {
	for _, n := range tokens {
		callers = append(callers, caller{Request: Request{PromptTokens: n - 1, OutputTokens: 1}})
	}
	return callers
}

func okAt(all ...float64) (endings []ending) {
	for _, at := range seconds(all...) {
		endings = append(endings, ending{OK, at})
	}
	return endings
}

func TestLimiterInstants(t *testing.T) {
	const half = 500 * ms
	for name, c := range map[string]struct {
		policy  string
		callers []caller
		want    []ending
	}{
		"bucket":          {"limiter: {rate: 2/s}", anyCallers(4), okAt(0.5, 0.5, 1, 1.5)},
		"burst":           {"limiter: {rate: 60/m, burst: 1}", anyCallers(3), okAt(0.5, 1.5, 2.5)},
		"sliding":         {"limiter: {rate: 2/s, algorithm: sliding}", anyCallers(5), okAt(0.5, 0.5, 1.5, 1.5, 2.5)},
		"fixed":           {"limiter: {rate: 2/s, algorithm: fixed}", anyCallers(5), okAt(0.5, 0.5, 1, 1, 2)},
		"no overtaking":   {"limiter: {tokens: 100/s}", sized(90, 100, 1), okAt(0.5, 1.4, 1.41)},
		"the stricter":    {"limiter: {tokens: 100/s, rate: 2/s, burst: 1}", sized(100, 100, 1), okAt(0.5, 1.5, 2)},
		"too large to go": {"limiter: {tokens: 100/s}", sized(101, 100), []ending{{Limited, half}, {OK, half}}},
		"no waiting":      {"limiter: {rate: 1/s, max_wait: 0}", anyCallers(2), []ending{{OK, half}, {Limited, half}}},
		"max_wait":        {"limiter: {rate: 1/s, max_wait: 2s}", anyCallers(4), append(okAt(0.5, 1.5, 2.5), ending{Limited, half})},
		"the deadline":    {"timeout: 2s, limiter: {rate: 1/s}", anyCallers(3), append(okAt(0.5, 1.5), ending{Limited, half})},
		"a refused call keeps no token": {
			"limiter: {tokens: 100/s, max_wait: 500ms}", sized(100, 60, 10), []ending{{OK, half}, {Limited, half}, {OK, 600 * ms}},
		},
		"nor does one that left": {
			"limiter: {rate: 1/s}", []caller{{}, {leaveAt: sec}, {}, {leaveAt: 2 * sec}, {}},
			[]ending{{OK, half}, {Cancelled, sec}, {OK, 1500 * ms}, {Cancelled, 2 * sec}, {OK, 2500 * ms}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, "["+c.policy+"]", inTurn(atOnce(OK)), func(t *testing.T, r *rig) {
				assert.Equal(t, c.want, r.at(half).launch(c.callers...)())
			})
		})
	}
}

func TestLimiterMarksWhatItHeldBack(t *testing.T) {
	const policy = "[retry: {base_delay: 5s, jitter: none}, limiter: {rate: 1/s}]"
	virtually(t, policy, inTurn(atOnce(OK), atOnce(503), atOnce(OK)), func(t *testing.T, r *rig) {
		r.outcomes(2)
		assert.Equal(t, []bool{false, true, false}, ofArrivals(r, func(a arrival) bool { return a.HeldBack }))
	})
}

// earliest is when the next call may go, by the definition of each algorithm, after calls that went at the given times.
func earliest(algorithm string, rate, burst int, from time.Duration, gone []time.Duration) time.Duration {
	n := len(gone)
	switch {
	case algorithm == "bucket":
		for i, at := range gone {
			from = max(from, at+time.Duration(n-i+1-burst)*sec/time.Duration(rate))
		}
	case algorithm == "sliding" && n >= rate:
		from = max(from, gone[n-rate]+sec)
	case algorithm == "fixed" && n >= rate:
		from = max(from, gone[n-rate].Truncate(sec)+sec)
	}
	return from
}

func TestLimiterAdmitsNoMoreThanItsLimitAndNoFewer(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		algorithm := []string{"bucket", "sliding", "fixed"}[seed%3]
		rate, burst, maxWait := 1+random.IntN(40), 1+random.IntN(20), time.Duration(random.Int64N(int64(3*sec)))
		keys := fmt.Sprintf("algorithm: %s, rate: %d/s, max_wait: %s", algorithm, rate, maxWait)
		if algorithm == "bucket" {
			keys += fmt.Sprintf(", burst: %d", burst)
		}
		virtually(t, "[limiter: {"+keys+"}]", inTurn(atOnce(OK)), func(t *testing.T, r *rig) {
			var due []time.Duration
			var waits []func() []ending
			for i := range 150 {
				load := []float64{0.3, 10, 1.5}[i/25%3]
				r.at(r.now() + time.Duration(random.ExpFloat64()/load/float64(rate)*1e9))
				due, waits = append(due, r.now()), append(waits, r.launch(caller{}))
			}
			var gone []time.Duration
			for i, wait := range waits {
				got, want := wait()[0], ending{OK, earliest(algorithm, rate, burst, due[i], gone)}
				if want.at > due[i]+maxWait {
					want = ending{Limited, due[i]}
				} else {
					gone = append(gone, got.at)
				}
				require.Equal(t, want.Outcome, got.Outcome, "seed %d, call %d", seed, i)
				// A bucket's times are rounded to a millionth of a token.
				require.InDelta(t, want.at, got.at, float64(time.Microsecond), "seed %d, call %d", seed, i)
			}
		})
	}
}

func TestAdaptiveLimiterFollowsTheAnswers(t *testing.T) {
	const keys = "mode: adaptive, rate: 4/s, burst: 1, step_after: 2, min_rate: 1/s, max_rate: 10/s, "
	ok, full := atOnce(OK), atOnce(429)
	for name, c := range map[string]struct {
		step    string
		replies []reply
		rates   []float64 // after each answer
	}{
		"up to the most":         {"4/s", []reply{ok}, []float64{4, 8, 8, 10, 10, 10}},
		"a bare step":            {"1", []reply{ok}, []float64{4, 5, 5, 6}},
		"down to the least":      {"4/s", []reply{full}, []float64{2, 1, 1}},
		"successes are in a row": {"4/s", []reply{ok, atOnce(503), ok, full, ok}, []float64{4, 4, 4, 2, 2, 6}},
		"not for a spent quota":  {"4/s", []reply{atOnce(Quota)}, []float64{4, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, "[limiter: {"+keys+"step: "+c.step+"}]", inTurn(c.replies...), func(t *testing.T, r *rig) {
				r.launch(anyCallers(len(c.rates) + 1)...)()
				var rates []float64
				for i, at := range r.instants()[1:] {
					rates = append(rates, math.Round(1/(at-r.arrivals[i].at).Seconds()))
				}
				assert.Equal(t, c.rates, rates)
			})
		})
	}
}

func TestAdaptiveLimiterHalvesOnceForOneOverloadAndDropsItsBurst(t *testing.T) {
	virtually(t, "[limiter: {mode: adaptive, rate: 10/s}]", inTurn(after(sec, 429)), func(t *testing.T, r *rig) {
		r.launch(anyCallers(5)...)()
		r.launch(anyCallers(2)...)()
		assert.Equal(t, seconds(1.2, 1.4), r.instants()[5:])
	})
}
