package tunespec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpansKeepTheirQuantity(t *testing.T) {
	for text, want := range map[string][2]string{
		"0..90s": {"0s", "1m30s"}, "0.07..50%": {"7%", "50%"}, "60/m..2/s": {"60/m", "120/m"}, "1.5 .. 1e2": {"1.5", "100"},
	} {
		r, err := ParseRange("--vary", text)
		require.NoError(t, err, text)
		assert.Equal(t, want, [2]string{r.Span.Format(r.Span.Low), r.Span.Format(r.Span.High)})
	}
}

func FuzzParseRange(f *testing.F) {
	for _, text := range []string{"10ms..5s", "a,b", "[1, {a: b}]", "1/s..2/m", "1%..2%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRange("--vary", text); err == nil {
			require.NotEmpty(t, r.Values)
			assert.True(t, r.Span == nil || r.Span.Low < r.Span.High)
		}
	})
}
