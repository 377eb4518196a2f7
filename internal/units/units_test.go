package units

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func checkParser[T any](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		got, err := parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range bad {
		_, err := parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestParseDuration(t *testing.T) {
	const ms = Duration(time.Millisecond)
	checkParser(t, ParseDuration,
		map[string]Duration{"0": 0, "250ms": 250 * ms, "1.5s": 1500 * ms, " 2 Minutes ": 120_000 * ms, "1m 30s": 90_000 * ms, "720h": Duration(MaxDuration)},
		map[string]string{
			"5": "write 5s or 5ms", "1,5s": "comma", "-1s": "negative", "721h": "too long", "1 5s": "not a duration",
			"": "not a duration", "1d": "not a duration", "9999999999h": "not a duration",
		})
}

func TestParseNumber(t *testing.T) {
	checkParser(t, ParseNumber,
		map[string]float64{"3": 3, "-.5": -0.5, "1_000": 1000, "1e3": 1000, "010": 10},
		map[string]string{"NaN": "not a number", "inf": "not a number", "0x10": "not a number", "1e999": "not a number", "1,000": "comma"})
}

func TestParseShare(t *testing.T) {
	checkParser(t, ParseShare,
		map[string]Share{"5%": 0.05, "0.05": 0.05, "67.4%": 0.674, "100 %": 1, "1": 1, "0": 0},
		map[string]string{"5": "did you mean 5%?", "101%": "from 0% to 100%", "-1%": "from 0% to 100%", "half": "not a share", "0,5": "comma"})
}

func TestParseRate(t *testing.T) {
	checkParser(t, ParseRate,
		map[string]Rate{"100/s": {100, time.Second}, "60 / min": {60, time.Minute}, "0.5/H": {0.5, time.Hour}, "100/10s": {100, 10 * time.Second}},
		map[string]string{"100": "write 100/s or 100/m", "1/d": "unknown unit", "1/0s": "unknown unit", "1/": "unknown unit", "-1/s": "from 0 to", "x/s": "not a rate"})
	assert.InDelta(t, 0.5, Rate{30, time.Minute}.PerSecond(), 0)
	assert.Zero(t, Rate{}.PerSecond())
}

func TestQuantitiesAreWrittenAsPeopleWriteThem(t *testing.T) {
	assert.Equal(t, []string{"2m", "1h", "1m30s", "1h0m5s", "7%", "60/m", "5/10s"}, []string{
		Duration(2 * time.Minute).String(), Duration(time.Hour).String(), Duration(90 * time.Second).String(),
		Duration(3605 * time.Second).String(), Share(0.07).String(), Rate{60, time.Minute}.String(), Rate{5, 10 * time.Second}.String(),
	})
}

func FuzzWhatIsReadIsInRangeAndCanBeWrittenBack(f *testing.F) {
	for _, text := range []string{"1.5s", "1h0m0.5s", "1µs", "5%", "1e-9", "60/m", "1e12/1ns", "1/.5 hours", "-0"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseDuration(text); err == nil {
			again, err := ParseDuration(d.String())
			require.NoError(t, err)
			assert.Equal(t, d, again)
			assert.True(t, d >= 0 && d.Std() <= MaxDuration)
		}
		if s, err := ParseShare(text); err == nil {
			again, err := ParseShare(s.String())
			require.NoError(t, err)
			assert.InDelta(t, float64(s), float64(again), 1e-11)
			assert.True(t, s >= 0 && s <= 1)
		}
		if r, err := ParseRate(text); err == nil {
			again, err := ParseRate(r.String())
			require.NoError(t, err)
			assert.Equal(t, r.Per, again.Per)
			assert.InDelta(t, r.Count, again.Count, r.Count*1e-11)
			assert.True(t, r.Count >= 0 && r.Per > 0)
		}
	})
}
