package policies

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type change struct {
	state BreakerState
	at    time.Duration
}

func (r *rig) changes() (all []change) {
	for _, event := range r.eventsOf(BreakerChanged) {
		all = append(all, change{event.State, event.At})
	}
	return all
}

func TestBreakerOpens(t *testing.T) {
	letters := map[rune]reply{
		'.': atOnce(OK), 'x': atOnce(500), '4': atOnce(400), 'c': atOnce(Cancelled), 'q': atOnce(Quota), 'l': atOnce(Limited),
		's': after(sec, OK), 'f': after(sec-1, OK), '5': after(5*sec, OK), 't': hanging,
	}
	// The last result of each opens it, and none before.
	for name, c := range map[string]struct{ keys, results string }{
		"five in a row":                {"", "xxxx.xxxxx"},
		"others count as neither":      {"failure_threshold: 2", "4444x4cqlx"},
		"its own list":                 {"failure_threshold: 2, fail_on: [400]", "xxx4x4"},
		"timeouts":                     {"failure_threshold: 2", "tt"},
		"slow calls":                   {"failure_threshold: 2, slow_call: 1s", "sfsx"},
		"a rate replaces the five":     {"failure_rate: 50%, min_calls: 12", "xxxxxx......"},
		"both, if both are written":    {"failure_rate: 50%, min_calls: 12, failure_threshold: 3", ".xxx"},
		"ten calls by default":         {"failure_rate: 50%", "xxxxxxxxxx"},
		"or all of a smaller window":   {"failure_rate: 50%, window: 3", "xxx"},
		"a rate that is met exactly":   {"failure_rate: 30%, window: 10", "..........xxx"},
		"old calls leave the window":   {"failure_rate: 75%, window: 4", "xx..xx..x.xx"},
		"old seconds leave the window": {"failure_rate: 50%, window: 10s, min_calls: 5", "xx55x.xx"},
	} {
		t.Run(name, func(t *testing.T) {
			var replies []reply
			for _, letter := range c.results {
				replies = append(replies, letters[letter])
			}
			virtually(t, "[breaker: {"+c.keys+"}, timeout: 6s]", inTurn(replies...), func(t *testing.T, r *rig) {
				r.outcomes(len(replies) - 1)
				require.Empty(t, r.changes())
				r.do()
				assert.Equal(t, []change{{Open, r.now()}}, r.changes())
				assert.Equal(t, BreakerOpen, r.do().Outcome)
				assert.Len(t, r.arrivals, len(replies))
				assert.Len(t, r.eventsOf(Refused), 1)
			})
		})
	}
}

func TestBreakerGoesRoundItsStates(t *testing.T) {
	serve := inTurn(atOnce(503), atOnce(OK), atOnce(503), atOnce(OK))
	virtually(t, "[breaker: {failure_threshold: 1, open_for: 10s, success_threshold: 2}]", serve, func(t *testing.T, r *rig) {
		r.at(sec).do()
		assert.Equal(t, BreakerOpen, r.at(11*sec-1).do().Outcome)
		assert.Equal(t, []Outcome{OK, 503, BreakerOpen}, r.at(11*sec).outcomes(3))
		assert.Equal(t, []Outcome{OK, OK}, r.at(25*sec).outcomes(2))
		assert.Equal(t, []change{{Open, sec}, {HalfOpen, 11 * sec}, {Open, 11 * sec}, {HalfOpen, 21 * sec}, {Closed, 25 * sec}}, r.changes())
		assert.Equal(t, 10*sec, r.eventsOf(BreakerChanged)[0].Delay)
	})
}

const oneProbe = "breaker: {failure_threshold: 1, open_for: 1s, half_open_max_calls: 1, success_threshold: 2}"

func TestBreakerLimitsProbesAtOnceNotInAll(t *testing.T) {
	virtually(t, "["+oneProbe+"]", inTurn(atOnce(503), after(3*sec, OK)), func(t *testing.T, r *rig) {
		r.do()
		first := r.at(sec).launch(anyCallers(2)...)
		assert.Equal(t, BreakerOpen, r.at(3*sec).do().Outcome)
		assert.Equal(t, []ending{{OK, 4 * sec}, {BreakerOpen, sec}}, first())
		assert.Equal(t, OK, r.do().Outcome)
		assert.Equal(t, change{Closed, 7 * sec}, r.changes()[2])
	})
}

func TestBreakerFreesAProbesSlotOnEveryPath(t *testing.T) {
	t.Run("a 400", func(t *testing.T) {
		virtually(t, "["+oneProbe+"]", inTurn(atOnce(503), atOnce(400), atOnce(OK)), func(t *testing.T, r *rig) {
			r.do()
			assert.Equal(t, []Outcome{400, OK}, r.at(sec).outcomes(2))
		})
	})
	hangsOnce := inTurn(atOnce(503), hanging, atOnce(OK))
	t.Run("a cancellation", func(t *testing.T) {
		virtually(t, "["+oneProbe+"]", hangsOnce, func(t *testing.T, r *rig) {
			r.do()
			assert.Equal(t, Cancelled, r.at(sec).doAs(caller{leaveAt: 2 * sec}).Outcome)
			assert.Equal(t, OK, r.do().Outcome)
		})
	})
	t.Run("a hang with no timeout", func(t *testing.T) {
		virtually(t, "["+oneProbe+"]", hangsOnce, func(t *testing.T, r *rig) {
			r.do()
			r.at(sec).launch(caller{leaveAt: time.Hour})
			assert.Equal(t, BreakerOpen, r.at(11*sec).do().Outcome)
			assert.Equal(t, []Outcome{OK, OK}, r.at(12*sec).outcomes(2))
			assert.Equal(t, change{Closed, 12 * sec}, r.changes()[2])
		})
	})
	for _, policy := range []string{"[" + oneProbe + ", timeout: 1m]", "[timeout: 1m, " + oneProbe + "]"} {
		t.Run("a hang until its timeout", func(t *testing.T) {
			virtually(t, policy, hangsOnce, func(t *testing.T, r *rig) {
				r.do()
				r.at(sec).launch(caller{})
				assert.Equal(t, BreakerOpen, r.at(60*sec).do().Outcome)
				assert.Equal(t, OK, r.at(62*sec).do().Outcome)
			})
		})
	}
	t.Run("a panic", func(t *testing.T) {
		serve := func(call *Call, target Target, n int) Result {
			if n == 1 {
				panic("a bug below")
			}
			return hangsOnce(call, target, n)
		}
		virtually(t, "["+oneProbe+"]", serve, func(t *testing.T, r *rig) {
			r.do()
			assert.Panics(t, func() { r.at(sec).do() })
			assert.Equal(t, OK, r.do().Outcome)
		})
	})
}

func TestBreakerIgnoresResultsFromBeforeAChange(t *testing.T) {
	serve := inTurn(after(2*sec, OK), after(2*sec, OK), after(4*sec, 503), atOnce(503), atOnce(OK))
	virtually(t, "["+oneProbe+"]", serve, func(t *testing.T, r *rig) {
		stale := r.launch(anyCallers(3)...)
		r.do()
		r.at(sec).do()
		r.at(3 * sec).do()
		stale()
		assert.Equal(t, []change{{Open, 0}, {HalfOpen, sec}, {Closed, 3 * sec}}, r.changes())
	})
}

func TestBreakerToleratesFailedProbesAndThenForgetsThem(t *testing.T) {
	const policy = "[breaker: {failure_rate: 50%, window: 2, open_for: 1s, success_threshold: 2, reopen_threshold: 2}]"
	fail, ok := atOnce(503), atOnce(OK)
	virtually(t, policy, inTurn(fail, fail, fail, ok, fail, ok, fail, ok, fail), func(t *testing.T, r *rig) {
		r.outcomes(2)
		r.at(sec).outcomes(3)
		r.at(2 * sec).outcomes(4)
		assert.Equal(t, []change{{Open, 0}, {HalfOpen, sec}, {Open, sec}, {HalfOpen, 2 * sec}, {Closed, 2 * sec}}, r.changes())
	})
}

func TestBreakerJudgesAStreamByItsFirstContent(t *testing.T) {
	serve := func(call *Call, _ Target, n int) Result { return streaming(call, seconds(0.1, 0.5)[n], OK) }
	virtually(t, "[breaker: {failure_threshold: 1, slow_call: 500ms}]", serve, func(t *testing.T, r *rig) {
		assert.Equal(t, []Outcome{OK, OK, BreakerOpen}, r.outcomes(3))
	})
}

func TestBreakerSpreadsItsOpenPeriod(t *testing.T) {
	virtually(t, "[breaker: {failure_threshold: 1, open_for: 10s, open_jitter: 50%}]", inTurn(atOnce(503)), func(t *testing.T, r *rig) {
		var lengths []time.Duration
		for range 200 {
			require.Equal(t, Outcome(503), r.do().Outcome)
			opened := r.events[len(r.events)-1]
			lengths = append(lengths, opened.Delay)
			require.Equal(t, BreakerOpen, r.at(opened.At+opened.Delay-1).do().Outcome)
			r.at(opened.At + opened.Delay)
		}
		assert.InDelta(t, 5.25, slices.Min(lengths).Seconds(), 0.25)
		assert.InDelta(t, 14.75, slices.Max(lengths).Seconds(), 0.25)
	})
}

func TestBreakerIsAnnouncedOnce(t *testing.T) {
	for policy, want := range map[string][]int{"[breaker]": {0, 1}, "[breaker: {shared: true}]": {EveryClient}} {
		virtually(t, policy, inTurn(atOnce(OK)), func(t *testing.T, r *rig) {
			r.launch(caller{}, caller{client: 1}, caller{})
			var clients []int
			for _, event := range r.eventsOf(BreakerAdded) {
				clients = append(clients, event.Client)
			}
			assert.Equal(t, want, clients)
		})
	}
}
