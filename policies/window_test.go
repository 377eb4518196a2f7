package policies

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTalliesAgreeWithAListOfEveryResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, window := range []Window{{Calls: 1}, {Calls: 64}, {Calls: 130}, {Length: Duration(sec)}} {
		slidingWindow := window.newSlidingWindow()
		var now time.Duration
		var times []time.Duration
		var failed []bool
		for range 1000 {
			now += time.Duration(random.ExpFloat64() * random.ExpFloat64() * float64(100*ms))
			times, failed = append(times, now), append(failed, random.IntN(3) == 0)
			slidingWindow.add(now, failed[len(failed)-1])
			var want counts
			for i, at := range times {
				if len(times)-i <= window.Calls || at.Truncate(100*ms)+window.Length.Std() > now {
					want.add(failed[i])
				}
			}
			require.Equal(t, want, slidingWindow.total(now), window)
		}
	}
}
