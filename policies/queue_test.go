package policies

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// lateEnv wakes a millisecond late, as timers on the wall clock do.
type lateEnv struct {
	Env
	parks *int
}

func (e lateEnv) Park(until time.Duration) {
	*e.parks++
	e.Env.Park(until + ms)
}

// queueUp sends n calls at once through a limiter of 100 a second, and returns how long they took and how often they woke.
func queueUp(t *testing.T, n int) (took time.Duration, parks int) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(mustParse(t, "[limiter: {rate: 100/s, burst: 1}]"), inTurn(atOnce(OK)))
		counts := make([]int, n)
		for i := range n {
			r.running.Go(func() {
				var call Call
				call.Begin(lateEnv{NewWallEnv(t.Context(), r.start), &counts[i]}, uint64(i), Request{})
				r.fleet.Client(0).Do(&call)
			})
		}
		r.running.Wait()
		took = r.now()
		for _, count := range counts {
			parks += count
		}
	})
	return took, parks
}

func TestQueueLosesNoTimeToLateTimersAndWakesEachWaiterAFewTimes(t *testing.T) {
	for _, n := range []int{11, 3001} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			took, parks := queueUp(t, n)
			assert.InDelta(t, time.Duration(n-1)*10*ms+ms, took, float64(time.Microsecond))
			assert.LessOrEqual(t, parks, 3*n)
		})
	}
}
