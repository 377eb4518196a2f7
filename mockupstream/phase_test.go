package mockupstream

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/units"
)

func TestNoSecondHasMoreSuccessesThanItsGoodput(t *testing.T) {
	random, rates := rand.New(rand.NewPCG(1, 2)), []float64{45, 3, 0, 200, 45}
	var phases []Phase
	for i, rate := range rates {
		phases = append(phases, Phase{At: units.Duration(time.Duration(i) * 10 * time.Second), Goodput: units.Rate{Count: rate, Per: time.Second}})
	}
	var meter goodputMeter
	var successes [50]float64
	for now := time.Duration(0); now < 50*time.Second; now += time.Duration(random.ExpFloat64() * float64(time.Millisecond)) {
		// A pause lets the bucket fill before the next flood.
		if now%(5*time.Second) >= 2*time.Second && meter.take(phases, now) {
			successes[now/time.Second]++
		}
	}
	for second, count := range successes {
		if second%5 >= 2 {
			assert.InDelta(t, rates[second/10], count, 0, "second %d", second)
		}
	}
}
