package finetimer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/finetimer"
)

func TestAlarmRingsAtItsLatestSettingAndNeverEarly(t *testing.T) {
	rung := make(chan time.Time, 1)
	a, err := finetimer.Fine(func() { rung <- time.Now() })
	require.NoError(t, err)
	defer a.Close()
	for _, after := range []time.Duration{-time.Second, 0, 300 * time.Microsecond, 5 * time.Millisecond} {
		a.Reset(time.Hour)
		set := time.Now()
		a.Reset(after)
		assert.GreaterOrEqual(t, (<-rung).Sub(set), after)
	}
}
