package charts

import (
	"math"
	"slices"
	"strconv"

	"github.com/drover/drover/internal/units"
)

// Axis says how values are placed and written. It always reaches far enough for its data, unless Max cuts it.
type Axis struct {
	Label string
	// Format writes a value. Without it, values have three significant digits.
	Format func(float64) string
	// Include lists values to make room for beside the data, such as 0.
	Include []float64
	// Max, if it is not 0, is the most that the axis has to reach.
	Max float64
	// Log allows a logarithmic scale, which is used, and pointed out, if the values span a factor of 30.
	Log bool
	// Root asks for a square-root scale from 0, which lifts small values off the floor.
	Root bool
	// Whole keeps the ticks to whole numbers.
	Whole bool
}

const (
	logSpan = 30
	// stretch is how much an axis may grow in order to end on a tick.
	stretch = 1.2
	// resolution is the width and height of a drawing: enough for the widest screen, in three digits.
	resolution = 999
)

func (a Axis) text(value float64) string {
	switch {
	case !known(value):
		return "no data"
	case a.Format == nil:
		return units.FormatNumber(units.Round(value, 3))
	}
	return a.Format(value)
}

// known is false for NaN, and for what is too large to do sums with.
func known(value float64) bool { return math.Abs(value) < 1e100 }

// scale is an axis fitted to its data.
type scale struct {
	label string
	ticks []tick
	log   bool
	root  bool
	span  span // of the values, or of their logarithms
}

type span struct{ min, max float64 }

type tick struct {
	text  string
	value float64
}

// fit cuts the axis into at most so many intervals. The margin is a share of its length, left free at each end.
func (a Axis) fit(values []float64, intervals int, margin float64) *scale {
	low, high, leastPositive := math.Inf(1), math.Inf(-1), math.Inf(1)
	for _, value := range slices.Concat(values, a.Include) {
		if known(value) {
			low, high = min(low, value), max(high, value)
			if value > 0 {
				leastPositive = min(leastPositive, value)
			}
		}
	}
	if a.Max != 0 {
		high = a.Max
	}
	if a.Log && high >= logSpan*leastPositive {
		s := a.fitLog(leastPositive, high, intervals)
		// A logarithmic scale has no 0, so that lies on its floor.
		if slices.ContainsFunc(values, func(value float64) bool { return value <= 0 }) {
			s.ticks[0].text = "≤" + s.ticks[0].text
		}
		return s
	}
	switch {
	case low > high || max(-low, high) < slack:
		low, high = 0, 1
	case high-low < 1e-6*math.Abs(high):
		low, high = min(0, low), max(0, high)
	}
	step := roundStep((high - low) / float64(intervals))
	if a.Whole {
		step = max(1, math.Floor(step))
	}
	if next := math.Ceil(high*(1-slack)/step) * step; next-low <= stretch*(high-low) {
		high = max(high, next)
	}
	// A lone tick gives no sense of scale.
	if math.Floor(high/step+slack)-math.Ceil(low/step-slack) < 1 {
		low = math.Floor(low/step) * step
		high = max(high, low+step)
	}
	room := margin * (high - low)
	return a.ticked(&scale{root: a.Root, span: span{low - room, high + room}}, multiples(step, low, high))
}

func (a Axis) fitLog(low, high float64, intervals int) *scale {
	first, last := math.Floor(math.Log10(low)-slack), math.Log10(high)
	last = max(last, math.Floor(math.Log10(stretch*high)))
	var values []float64
	for power := first; power <= last+slack; power += math.Ceil(math.Floor(last-first+slack) / float64(intervals)) {
		values = append(values, math.Pow(10, power))
	}
	return a.ticked(&scale{log: true, span: span{first, last}}, values)
}

// clock is an axis of seconds from 0, with ticks at round minutes and hours of a clock that shows origin at 0.
func clock(origin, end float64, format func(float64) string) *scale {
	const intervals = 12
	step := roundStep(end / intervals)
	steps := []float64{1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 21600, 43200, 86400}
	if i, _ := slices.BinarySearch(steps, end/intervals); step > 1 && i < len(steps) {
		step = steps[i]
	}
	ticks := multiples(step, origin, origin+end)
	for i := range ticks {
		ticks[i] -= origin
	}
	return Axis{Format: format}.ticked(&scale{span: span{0, end}}, ticks)
}

func (a Axis) ticked(s *scale, values []float64) *scale {
	s.label = a.Label
	if s.log && s.label != "" {
		s.label += " (log scale)"
	}
	for _, value := range values {
		s.ticks = append(s.ticks, tick{text: a.text(value), value: value})
	}
	return s
}

// slack allows for the error in the last binary digits.
const slack = 1e-9

// roundStep is the least of 1, 2 and 5 times a power of ten that reaches a length.
func roundStep(length float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(length)))
	for _, digit := range []float64{1, 2, 5} {
		if digit*power >= length*(1-slack) {
			return digit * power
		}
	}
	return 10 * power
}

func multiples(step, low, high float64) []float64 {
	var values []float64
	for n := math.Ceil(low/step - slack); n <= high/step+slack; n++ {
		values = append(values, n*step+0) // adding 0 turns -0 into 0
	}
	return values
}

// at is how far along the axis a value lies, from 0 to resolution. Values beyond an end lie on it.
func (s *scale) at(value float64) int {
	if s.log {
		value = math.Log10(max(0, value))
	}
	if value <= s.span.min {
		return 0
	}
	share := min(1, (value-s.span.min)/(s.span.max-s.span.min))
	if s.root {
		share = math.Sqrt(share)
	}
	return int(math.Ceil(share * resolution))
}

func (s *scale) percent(value float64) string { return percent(float64(s.at(value)) / resolution) }

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }
