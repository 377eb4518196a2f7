package charts

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func drawn(t *testing.T, chart Chart) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, chart.Render(&out))
	return out.String()
}

func tickTexts(s *scale) string {
	var texts []string
	for _, tick := range s.ticks {
		texts = append(texts, tick.text)
	}
	return strings.Join(texts, " ")
}

func TestTicksAreRound(t *testing.T) {
	fromZero := []float64{0}
	for _, c := range []struct {
		axis   Axis
		values []float64
		want   string
	}{
		{Axis{Include: fromZero}, []float64{399}, "0 100 200 300 400"},
		{Axis{Include: fromZero}, []float64{0.3}, "0 0.1 0.2 0.3"},
		{Axis{Include: fromZero, Whole: true}, []float64{1}, "0 1"},
		{Axis{Include: fromZero, Max: 4000}, []float64{22000}, "0 1000 2000 3000 4000"},
		{Axis{}, []float64{0.91, 0.99}, "0.92 0.94 0.96 0.98 1"},
		{Axis{}, []float64{math.NaN()}, "0 0.2 0.4 0.6 0.8 1"},
		{Axis{Log: true, Include: fromZero}, []float64{1, 20}, "0 5 10 15 20"},
		{Axis{Log: true}, []float64{0.05, 12}, "0.01 0.1 1 10"},
		{Axis{Log: true}, []float64{0, 0.05, 12}, "≤0.01 0.1 1 10"},
	} {
		assert.Equal(t, c.want, tickTexts(c.axis.fit(c.values, 5, 0)), c.values)
	}
	hours := func(seconds float64) string { return strconv.Itoa(int(seconds / 3600)) }
	assert.Equal(t, "0 4 8 12 16 20 24", tickTexts(clock(0, 1.01*24*3600, hours)))
}

func TestAScaleHoldsItsValuesInOrder(t *testing.T) {
	for seed := range 2000 {
		values := rapid.SliceOfN(rapid.Float64(), 0, 6).Example(seed)
		s := Axis{Log: seed%2 == 0, Whole: seed%3 == 0}.fit(values, 1+seed%7, 0)
		require.GreaterOrEqual(t, len(s.ticks), 2, values)
		require.LessOrEqual(t, len(s.ticks), 10, values)

		last := 0
		for _, value := range slices.Sorted(slices.Values(values)) {
			if known(value) {
				require.GreaterOrEqual(t, s.at(value), last, values)
				last = s.at(value)
			}
		}
		require.LessOrEqual(t, last, resolution, values)
	}
}

func TestStripsStackAndLeaveGaps(t *testing.T) {
	html := drawn(t, &Strips{End: 3, Y: Axis{Include: []float64{0}}, Rows: []Strip{{Step: 1, Series: []Series{
		{Name: "under", Look: Grey, Values: []float64{1, 1, math.NaN()}},
		{Name: "over", Look: Solid, Stacked: true, Values: []float64{0, 2, 0}},
	}}}})
	assert.Contains(t, html, `d="M333 999 333 0 666 0 666 999" class="area solid"></path><path d="M0 999 0 666 666 666 666 999" class="area grey"`)
	assert.Contains(t, html, `value="1||no data"`)
}

func TestEventsThatTouchAreOneSpanAndNamedOnce(t *testing.T) {
	html := drawn(t, &Strips{End: 9, Events: []Event{{"503", 0, 2}, {"429", 1, 3}, {"503", 6, math.Inf(1)}, {"late", 20, 30}}})
	assert.Contains(t, html, `d="M0 999 0 0 333 0 333 999M666 999 666 0 999 0 999 999" class="span"`)
	assert.NotContains(t, html, `class="flag"`, "the first name has no room before the second")
	assert.Contains(t, html, ">503 (2 times), from 0 to 2<")
	assert.Contains(t, html, ">429, from 1 to 3<")
	assert.NotContains(t, html, "late")
}

func TestHeatMapIsBrightestWhereBest(t *testing.T) {
	heat := &HeatMap{Rows: []string{"r"}, Columns: []string{"a", "b", "c"}, Cells: [][]HeatCell{{{Value: 1, Mark: Pass}, {Value: 9, Mark: Fail}, {Value: math.NaN()}}}}
	cells := func() []string { return strings.Split(drawn(t, heat), "<td class")[1:] }
	assert.Regexp(t, viridis(1)+`[^>]*>✓ 1<`, cells()[0])
	assert.Regexp(t, viridis(0)+`[^>]*>✗ 9<`, cells()[1])
	assert.Regexp(t, `blank[^>]*>-<`, cells()[2])
	heat.HigherIsBetter = true
	assert.Contains(t, cells()[1], viridis(1))
}

func TestScatterJoinsFromLeftToRightWithoutWhatIsUnknown(t *testing.T) {
	points := []Point{{X: 10, Y: 0}, {X: math.NaN(), Y: 5}, {X: 0, Y: 10}}
	html := drawn(t, &Scatter{Sets: []PointSet{{Identity: 1, Joined: true, Points: points}}})
	assert.Equal(t, 2, strings.Count(html, `class="dot `))
	assert.Regexp(t, `d="M3\d 3\d 96\d 96\d" class="line`, html)
}

func TestTextStaysText(t *testing.T) {
	const odd = `"><script>`
	caption, format := Caption{odd, odd, odd}, func(float64) string { return odd }
	axis := Axis{Label: odd, Format: format}
	for _, chart := range []Chart{
		&Strips{
			Caption: caption, End: 1, Clock: format, Y: axis, Limit: []Level{{0, 1}}, LimitName: odd, Events: []Event{{odd, 0, 1}},
			Rows: []Strip{{Name: odd, Note: odd, Alert: odd, Step: 1, Series: []Series{{Name: odd, Look: odd, Values: []float64{1}}}}},
		},
		&Lines{caption, []string{odd}, axis, []Line{{Name: odd, Values: []float64{1}, Texts: []string{odd}}}},
		&Bars{caption, 0, []BarGroup{{odd, []Bar{{Name: odd, Text: odd, Hover: odd}}}}},
		&Scatter{caption, axis, axis, []PointSet{{Name: odd, Points: []Point{{Label: odd, Hover: odd}}}}},
		&HeatMap{caption, odd, odd, []string{odd}, []string{odd}, [][]HeatCell{{{Hover: odd}}}, axis, true},
	} {
		html := drawn(t, chart)
		assert.Contains(t, html, "&lt;script&gt;")
		assert.NotContains(t, html, "<script")
	}
}
