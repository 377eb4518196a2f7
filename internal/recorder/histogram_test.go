package recorder

import (
	"slices"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"github.com/stretchr/testify/assert"
)

func TestFilledBarsAreThoseOfTheLibrary(t *testing.T) {
	for _, digits := range []int{coarse, fine} {
		var builder histogramBuilder
		for micros := int64(0); micros < 2*longestLatency; micros += 1 + micros/50 {
			builder.add(time.Duration(micros)*time.Microsecond, digits)
		}
		want := slices.DeleteFunc(builder.counts.Distribution(), func(bar hdr.Bar) bool { return bar.Count == 0 })
		assert.Equal(t, want, slices.Collect(filledBars(builder.counts)))
	}
}
