package policies

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/ratelimit"
)

func stating(takes time.Duration, requests, tokens ratelimit.Status) reply {
	return reply{Result{RateLimits: &RateLimits{Requests: requests, Tokens: tokens}}, takes}
}

func left(remaining, limit int64, reset time.Duration) ratelimit.Status {
	return ratelimit.Status{Known: true, Remaining: remaining, Limit: limit, Reset: reset}
}

func TestHeadersLimiterObeysWhatItWasTold(t *testing.T) {
	var unknown ratelimit.Status
	for name, c := range map[string]struct {
		first reply
		want  []time.Duration // when four calls of 10 tokens go, whose answers take 1 s and state nothing
	}{
		"no headers":          {atOnce(OK), seconds(0, 0, 0, 0)},
		"absent is not 0":     {stating(0, unknown, unknown), seconds(0, 0, 0, 0)},
		"remaining and reset": {stating(0, left(2, 10, 5*sec), unknown), seconds(0, 0, 5, 5)},
		"tokens":              {stating(0, unknown, left(15, 100, 5*sec)), seconds(0, 5, 5, 5)},
		"back to the limit":   {stating(0, left(0, 3, 5*sec), unknown), seconds(5, 5, 5, 6)},
		"no limit stated":     {stating(0, left(0, 0, 5*sec), unknown), seconds(5, 6, 7, 8)},
		"no reset stated":     {stating(0, left(0, 10, 0), unknown), seconds(1, 1, 1, 1)},
		"Retry-After":         {hinting(429, 3*sec), seconds(3, 3, 3, 3)},
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, "[limiter: {mode: headers}]", inTurn(c.first, after(sec, OK)), func(t *testing.T, r *rig) {
				r.do()
				r.launch(sized(10, 10, 10, 10)...)()
				assert.Equal(t, c.want, r.instants()[1:])
			})
		})
	}
}

func TestHeadersLimiterRefusesAtOnceIfTheResetIsTooFar(t *testing.T) {
	serve := inTurn(stating(0, left(0, 10, time.Minute), ratelimit.Status{}))
	virtually(t, "[limiter: {mode: headers, max_wait: 5s}]", serve, func(t *testing.T, r *rig) {
		assert.Equal(t, []ending{{OK, 0}, {Limited, 0}}, []ending{r.do(), r.do()})
	})
}

func TestHeadersLimiterIsNotMisledByALateAnswer(t *testing.T) {
	var none ratelimit.Status
	serve := inTurn(stating(2*sec, left(1, 2, 8*sec), none), stating(sec, left(0, 2, 9*sec), none), atOnce(OK))
	virtually(t, "[limiter: {mode: headers}]", serve, func(t *testing.T, r *rig) {
		r.launch(anyCallers(2)...)()
		assert.Equal(t, ending{OK, 10 * sec}, r.do())
	})
}

func TestHeadersLimiterTellsAResetThatHasPassedFromAMissingOne(t *testing.T) {
	var none ratelimit.Status
	serve := inTurn(stating(0, left(1, 2, sec), none), stating(2*sec, left(0, 2, 0), none), atOnce(OK))
	virtually(t, "[limiter: {mode: headers}]", serve, func(t *testing.T, r *rig) {
		r.outcomes(3)
		assert.Equal(t, seconds(0, 0, 2), r.instants())
	})
}

func TestHeadersLimiterStaysUnderARealLimitAndUsesMostOfIt(t *testing.T) {
	for _, algorithm := range []ratelimit.Algorithm{ratelimit.Bucket, ratelimit.Sliding, ratelimit.Fixed} {
		t.Run(string(algorithm), func(t *testing.T) {
			meter, _ := ratelimit.Limit{Rate: Rate{Count: 60, Per: time.Minute}, Algorithm: algorithm}.Meters()
			var mu sync.Mutex
			serve := func(call *Call, _ Target, _ int) Result {
				random := rand.New(rand.NewPCG(call.ID, 0))
				call.Sleep(time.Duration(random.Int64N(int64(50 * ms))))
				mu.Lock()
				answer := atOnce(429)
				if meter.Delay(call.Now(), 1) == 0 {
					meter.Take(call.Now(), 1)
					answer = after(time.Duration(random.Int64N(int64(2*sec))), OK)
				}
				answer.RateLimits = &RateLimits{Requests: meter.Status(call.Now())}
				mu.Unlock()
				return answer.give(call)
			}
			virtually(t, "[limiter: {mode: headers}]", serve, func(t *testing.T, r *rig) {
				r.do()
				for i, end := range r.launch(anyCallers(599)...)() {
					assert.Equal(t, OK, end.Outcome, fmt.Sprint("call ", i))
				}
				assert.Less(t, r.now(), 10*time.Minute, "600 calls at 60 a minute need 9 minutes")
			})
		})
	}
}
