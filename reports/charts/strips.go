package charts

import (
	"html/template"
	"math"
	"slices"
	"strings"
)

// Strips is small multiples over time: a strip for each thing, one under another, all on one scale.
type Strips struct {
	Caption
	// End is where the time axis ends, in seconds. Clock writes a time on it.
	End   float64
	Clock func(seconds float64) string
	Y     Axis
	Tall  bool
	Rows  []Strip
	// Limit is a dashed line across every strip, which the legend calls LimitName.
	Limit     []Level
	LimitName string
	// Events are in order of their starts.
	Events []Event
}

// Strip is one row of [Strips].
type Strip struct {
	Name     string
	Identity Identity
	Note     string // under the name
	Alert    string // under the name too, and not to be missed
	// Step is how many seconds each value lasts.
	Step float64
	// Series are drawn with the first in front.
	Series []Series
}

// Series is a value for each step, drawn as an area.
type Series struct {
	Name   string
	Look   Look
	Values []float64
	// Stacked rests it on the series before it, which must be as long.
	Stacked bool
	// Format writes its values, if they are not in the unit of the axis.
	Format func(float64) string
}

// Look is how an area is filled.
type Look string

// The looks.
const (
	Unseen Look = ""      // its values show only on hover
	Solid  Look = "solid" // in the strip's colour
	Pale   Look = "pale"  // in a tint of it
	Grey   Look = "grey"
	Shadow Look = "shadow" // dark, and what is behind shows through
	Alarm  Look = "alarm"
)

// Level is a value that holds from a time on.
type Level struct{ From, Value float64 }

// Event is a span of time to shade or, if it has no length, an instant to mark.
type Event struct {
	Label       string
	From, Until float64
}

type stripsView struct {
	*Strips
	Time, Scale *scale
	Keys        []Series
	Drawn       []stripView
	Shading     template.HTML
	Flags       []flag
}

type stripView struct {
	Strip
	Drawing  template.HTML
	Readings []reading
	Overflow *flag
}

// reading is a series as the script reads it.
type reading struct{ Name, Class, Values string }

// flag is a label that starts or, if it is Flipped, ends at a point of the time axis.
type flag struct {
	Text, Offset, Width string
	Flipped             bool
}

// HTML implements [Chart].
func (s *Strips) HTML() (template.HTML, error) {
	view := stripsView{Strips: s, Time: clock(max(s.End, 1e-3), s.Clock)}
	for _, row := range s.Rows {
		for _, series := range row.Series {
			if series.Look != Unseen && !slices.ContainsFunc(view.Keys, func(key Series) bool { return key.Name == series.Name }) {
				view.Keys = append(view.Keys, series)
			}
		}
	}
	intervals := 3
	if s.Tall {
		intervals = 4
	}
	view.Scale = s.Y.fit(s.heights(), intervals, 0)
	if ticks := view.Scale.Ticks; !s.Tall && len(ticks) > 2 {
		view.Scale.Ticks = []tick{ticks[0], ticks[len(ticks)-1]}
	}
	for _, row := range s.Rows {
		view.Drawn = append(view.Drawn, s.draw(row, view.Time, view.Scale))
	}
	view.Shading, view.Flags = shade(s.Events, view.Time), flags(s.Events, view.Time)
	return render("strips", view)
}

// heights gives the top of each series, or NaN where there is nothing of it to draw.
func (s Strip) heights() [][]float64 {
	all := make([][]float64, len(s.Series))
	for i, series := range s.Series {
		all[i] = slices.Clone(series.Values)
		for step, value := range series.Values {
			if value == 0 {
				all[i][step] = math.NaN()
			} else if series.Stacked {
				all[i][step] += s.Series[i-1].Values[step]
			}
		}
	}
	return all
}

func (s *Strips) draw(row Strip, x, y *scale) stripView {
	view, c := stripView{Strip: row}, newCanvas(x, y)
	c.rule()
	highest := s.Y.Max * (1 + slack)
	for i, heights := range slices.Backward(row.heights()) {
		if row.Series[i].Look == Unseen {
			continue
		}
		c.area("area "+string(row.Series[i].Look), row.Step, heights)
		for step, height := range heights {
			if s.Y.Max != 0 && height > highest {
				highest, view.Overflow = height, new(flagAt("▲ "+s.Y.text(height)+", off the scale", float64(step)*row.Step, float64(step+1)*row.Step, x))
			}
		}
	}
	for i, level := range s.Limit {
		until := s.End
		if i+1 < len(s.Limit) {
			until = s.Limit[i+1].From
		}
		if level.Value <= y.span.Max {
			c.trace("limit", []spot{c.spot(level.From, level.Value), c.spot(until, level.Value)})
		}
	}
	for _, series := range row.Series {
		axis := s.Y
		if series.Format != nil {
			axis.Format = series.Format
		}
		view.Readings = append(view.Readings, reading{Name: series.Name, Class: "key " + string(series.Look), Values: listed(series.Values, axis)})
	}
	view.Drawing = c.html()
	return view
}

// listed joins values with bars, and leaves out each that repeats the one before.
func listed(values []float64, axis Axis) string {
	texts := make([]string, len(values))
	for i, value := range values {
		if i == 0 || value != values[i-1] && (known(value) || known(values[i-1])) {
			texts[i] = axis.text(value)
		}
	}
	return strings.Join(texts, "|")
}

// ShareScale puts several charts on one scale, so that they can be read side by side.
func ShareScale(all []*Strips) {
	var heights []float64
	for _, s := range all {
		heights = append(heights, s.heights()...)
	}
	for _, s := range all {
		s.Y.Include = slices.Concat(s.Y.Include, heights)
	}
}

func (s *Strips) heights() []float64 {
	var all []float64
	for _, row := range s.Rows {
		for i, heights := range row.heights() {
			if row.Series[i].Look != Unseen {
				all = append(all, heights...)
			}
		}
	}
	return all
}
