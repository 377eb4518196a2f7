package policies

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPresetsAreSoundAndDocumented(t *testing.T) {
	manual, err := os.ReadFile("../docs/presets.md")
	require.NoError(t, err)
	presets := Presets()
	require.Len(t, presets, 19)
	for _, preset := range presets {
		assert.NotEmpty(t, preset.Description, preset.Name)
		assert.Contains(t, string(manual), "| `"+preset.Name+"` |")
		assert.Empty(t, preset.Policy.Review(Facts{}).Warnings, preset.Name)
		assert.Equal(t, asJSON(t, preset.Policy), asJSON(t, mustParse(t, "[preset: "+preset.Name+"]").Expand()))
	}
}

func TestPresetAttempts(t *testing.T) {
	refused := reply{Result: Result{Outcome: Network, Unsent: true}}
	answers := []reply{atOnce(503), atOnce(501), atOnce(408), atOnce(409), atOnce(429), atOnce(Quota), atOnce(401), hinting(429, time.Hour), refused}
	for name, want := range map[string][]int{
		"critical":         {3, 1, 3, 1, 3, 1, 1, 1, 3},
		"normal":           {4, 1, 4, 1, 4, 1, 1, 1, 4},
		"patient":          {6, 1, 6, 1, 6, 1, 1, 1, 6},
		"background":       {11, 1, 11, 1, 11, 1, 1, 1, 11},
		"health-check":     {1, 1, 1, 1, 1, 1, 1, 1, 1},
		"overload":         {8, 1, 8, 1, 8, 1, 1, 1, 8},
		"plain-backoff":    {3, 1, 3, 1, 3, 1, 1, 1, 3},
		"openai-go":        {3, 3, 3, 3, 3, 3, 1, 1, 3},
		"openai-python":    {3, 3, 3, 3, 3, 3, 1, 1, 3},
		"openai-node":      {3, 3, 3, 3, 3, 3, 1, 3, 3},
		"anthropic-go":     {3, 3, 3, 3, 3, 3, 1, 3, 3},
		"urllib3":          {1, 1, 1, 1, 1, 1, 1, 1, 4},
		"go-retryablehttp": {5, 1, 1, 1, 5, 5, 1, 5, 5},
		"aws-standard":     {3, 1, 1, 1, 1, 1, 1, 1, 3},
		"resilience4j":     {3, 3, 3, 3, 3, 3, 3, 3, 3},
		"dotnet-standard":  {4, 4, 4, 1, 4, 4, 1, 1, 4},
	} {
		var got []int
		for _, answer := range answers {
			virtually(t, "[preset: "+name+"]", inTurn(answer), func(_ *testing.T, r *rig) {
				r.do()
				got = append(got, len(r.arrivals))
			})
		}
		assert.Equal(t, want, got, name)
	}
}

func TestPresetQuirksOfTiming(t *testing.T) {
	for _, c := range []struct {
		preset      string
		answer      reply
		least, most float64 // seconds until the call ends
	}{
		{"openai-go", atOnce(503), 1.125, 1.5},
		{"openai-go", hinting(429, 2*sec), 4, 4},
		{"openai-go", hinting(429, 0), 0, 0},
		{"openai-node", hinting(429, 60*sec), 120, 120},
		{"openai-node", hinting(429, 61*sec), 1.125, 1.5},
		{"openai-python", hinting(429, 0), 1.125, 1.5},
		{"go-retryablehttp", hinting(500, sec), 15, 15},
		{"go-retryablehttp", hinting(503, sec), 4, 4},
		{"error-aware", atOnce(429), 46.5, 77.5},
		{"{name: normal, set: {timeout.total: 2s, retry.jitter: none}}", hanging, 15, 15},
	} {
		virtually(t, "[preset: "+c.preset+"]", inTurn(c.answer), func(t *testing.T, r *rig) {
			took := r.do().at.Seconds()
			assert.True(t, took >= c.least && took <= c.most, "%s took %v s", c.preset, took)
		})
	}
}

func TestPresetMadeInGo(t *testing.T) {
	changed, err := Policy{NewPreset("Health_Check")}.With("", Setting{"timeout.total", "1s"})
	require.NoError(t, err)
	assert.Equal(t, NewTimeout(sec), changed[1])
	assert.NotEqual(t, changed[1], NewPreset("health-check").Layers()[1])
	assert.ErrorContains(t, Policy{NewPreset("helth-check")}.Validate(), `did you mean "health-check"?`)
}
