package ratelimit

import (
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/drover/drover/internal/units"
)

// roundingSlack absorbs float error, so that a wait of exactly one token's time is enough.
const roundingSlack = 1e-6

type bucket struct{ limiter *rate.Limiter }

func newBucket(perSecond float64, size int64) bucket {
	return bucket{rate.NewLimiter(rate.Limit(perSecond), int(size))}
}

func instant(now time.Duration) time.Time { return time.Unix(0, int64(now)) }

func (b bucket) Size() int64 { return int64(b.limiter.Burst()) }

func (b bucket) Delay(now time.Duration, n int64) time.Duration {
	missing := float64(n) - b.limiter.TokensAt(instant(now))
	if missing <= roundingSlack {
		return 0
	}
	perNanosecond := float64(b.limiter.Limit()) / float64(time.Second)
	nanoseconds := math.Round(missing / perNanosecond)
	// At a high rate, half a nanosecond is more than the slack.
	if missing-nanoseconds*perNanosecond > roundingSlack/2 {
		nanoseconds++
	}
	return time.Duration(min(nanoseconds, float64(units.MaxDuration)))
}

func (b bucket) Take(now time.Duration, n int64) { b.limiter.ReserveN(instant(now), int(n)) }

// Refund reserves a negative number, which the limiter adds to its tokens.
func (b bucket) Refund(now time.Duration, n int64) { b.Take(now, -n) }

func (b bucket) Status(now time.Duration) Status {
	remaining := int64(b.limiter.TokensAt(instant(now)) + roundingSlack)
	return Status{Known: true, Limit: b.Size(), Remaining: max(0, remaining), Reset: b.Delay(now, b.Size())}
}

func (b bucket) SetRate(now time.Duration, perSecond float64) {
	b.limiter.SetLimitAt(instant(now), rate.Limit(perSecond))
}
