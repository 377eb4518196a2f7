package ratelimit

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/units"
)

const ms = time.Millisecond

var algorithms = []Algorithm{Bucket, Sliding, Fixed}

func perSecond(count float64) units.Rate { return units.Rate{Count: count, Per: time.Second} }

func meterOf(algorithm Algorithm, count float64) Meter {
	meter, _ := Limit{Rate: perSecond(count), Algorithm: algorithm}.Meters()
	return meter
}

func TestMetersAfterTwoTakings(t *testing.T) {
	for algorithm, want := range map[Algorithm]struct {
		Status
		delays []time.Duration // for 2, 5, 8 and 25
	}{
		Bucket:  {Status{true, 10, 6, 400 * ms}, []time.Duration{0, 0, 200 * ms, 1900 * ms}},
		Sliding: {Status{true, 10, 2, 1000 * ms}, []time.Duration{0, 600 * ms, 1000 * ms, 2600 * ms}},
		Fixed:   {Status{true, 10, 2, 400 * ms}, []time.Duration{0, 400 * ms, 400 * ms, 2400 * ms}},
	} {
		meter := meterOf(algorithm, 10)
		meter.Take(200*ms, 4)
		meter.Take(600*ms, 4)
		assert.Equal(t, want.Status, meter.Status(600*ms), algorithm)
		for i, n := range []int64{2, 5, 8, 25} {
			assert.Equal(t, want.delays[i], meter.Delay(600*ms, n), "%s: %d", algorithm, n)
		}
		assert.EqualValues(t, 10, meter.Status(time.Hour).Remaining, algorithm)
	}
}

func TestDelayIsJustLongEnough(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, algorithm := range algorithms {
		for _, count := range []float64{1, 7, 30_000, 2_000_000} {
			meter := meterOf(algorithm, count)
			var now time.Duration
			var taken int64
			for range 2000 {
				n := 1 + random.Int64N(meter.Size())
				if delay := meter.Delay(now, n); delay > 0 {
					now += delay
					require.Positive(t, meter.Delay(now-min(delay, 2*time.Microsecond), n), "%s of %v", algorithm, count)
				}
				require.Zero(t, meter.Delay(now, n), "%s of %v", algorithm, count)
				meter.Take(now, n)
				taken += n
				require.LessOrEqual(t, float64(taken), count*(1+now.Seconds())+1e-3, "%s of %v", algorithm, count)
			}
		}
	}
}

func TestSetRateAppliesFromThenOn(t *testing.T) {
	for algorithm, want := range map[Algorithm]time.Duration{Bucket: 2000 * ms, Sliding: 3000 * ms, Fixed: 3000 * ms} {
		meter := meterOf(algorithm, 10)
		meter.Take(0, 10)
		meter.SetRate(0, 2.5)
		assert.Equal(t, want, meter.Delay(0, 5), algorithm)
	}
}

func TestAHugeDemandNeverWraps(t *testing.T) {
	for _, algorithm := range algorithms {
		assert.GreaterOrEqual(t, meterOf(algorithm, 1).Delay(0, 1<<53), units.MaxDuration, algorithm)
	}
}

func TestCheck(t *testing.T) {
	for want, limit := range map[string]Limit{
		"rate: must be above 0":          {Rate: perSecond(0)},
		"tokens: a window holds a whole": {Tokens: perSecond(0.5), Algorithm: Sliding},
		"burst: needs a rate":            {Tokens: perSecond(1), Burst: new(1)},
		"bucket algorithm only":          {Rate: perSecond(1), Burst: new(1), Algorithm: Fixed},
		"burst: must be 1 or more":       {Rate: perSecond(1), Burst: new(0)},
		"algorithm: unknown choice":      {Rate: perSecond(1), Algorithm: "leaky"},
	} {
		assert.ErrorContains(t, limit.Check(), want)
	}
	assert.NoError(t, Limit{Rate: perSecond(0.5)}.Check())
}

func TestARefundFreesWhatWasTakenAndNoMore(t *testing.T) {
	for _, algorithm := range []Algorithm{Bucket, Sliding, Fixed} {
		meter, _ := Limit{Rate: units.Rate{Count: 100, Per: time.Minute}, Algorithm: algorithm}.Meters()
		meter.Take(0, 80)
		meter.Refund(0, 30)
		assert.EqualValues(t, 50, meter.Status(0).Remaining, algorithm)
		assert.Zero(t, meter.Delay(0, 50), algorithm)
		assert.Positive(t, meter.Delay(0, 51), algorithm)
		meter.Refund(0, 90)
		meter.Take(0, 10)
		assert.EqualValues(t, 90, meter.Status(0).Remaining, algorithm)
		assert.EqualValues(t, 100, meter.Status(time.Hour).Remaining, algorithm)
	}
}
