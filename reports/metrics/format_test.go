package metrics_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/reports/metrics"
)

func TestValuesAreWrittenForPeople(t *testing.T) {
	for want, got := range map[string]string{
		"97.3%": metrics.Share.Format(0.97312), "99.996%": metrics.Share.Format(0.99996), "100%": metrics.Share.Format(1),
		"850ms": metrics.Seconds.Format(0.85), "1s": metrics.Seconds.Format(0.9996), "0s": metrics.Seconds.Format(0),
		"12346/s": metrics.PerSecond.Format(12345.6), "$2.90": metrics.Dollars.Format(2.9), "$0.00123": metrics.Dollars.Format(0.001234),
		"1.20001": metrics.Ratio.FormatExactly(1.20001), "no data": metrics.Count.Format(metrics.NoData()),
	} {
		assert.Equal(t, want, got)
	}
}
