package policies

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestThrottleLeavesAnUpstreamThatAcceptsEnough(t *testing.T) {
	for name, serve := range map[string]server{
		"a burst":      inTurn(after(sec, OK)),
		"bad requests": inTurn(atOnce(400)),
		"cancelled":    inTurn(atOnce(Cancelled)),
		"every second": func(_ *Call, _ Target, n int) Result { return Result{Outcome: Outcome(n % 2 * 503)} },
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, "[throttle]", serve, func(t *testing.T, r *rig) {
				r.launch(anyCallers(200)...)()
				assert.Len(t, r.arrivals, 200)
			})
		})
	}
}

func TestThrottleSendsKTimesWhatIsAcceptedAndForgets(t *testing.T) {
	var next time.Duration
	onePerSecond := func(call *Call, _ Target, _ int) Result {
		if call.Now() < next {
			return Result{Outcome: 503}
		}
		next += sec
		return Result{}
	}
	virtually(t, "[throttle: {k: 3, window: 1m}]", onePerSecond, func(t *testing.T, r *rig) {
		for i := range 10_000 {
			r.at(time.Duration(i) * 100 * ms).do()
		}
		assert.InEpsilon(t, 3000, len(r.arrivals), 0.05)
		assert.Len(t, r.eventsOf(Refused), 10_000-len(r.arrivals))
		assert.NotContains(t, r.at(r.now()+time.Minute).outcomes(50), Throttled)
	})
}
