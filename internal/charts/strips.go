package charts

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// Strips is small multiples over time: a strip for each thing, one under another, all on one scale.
type Strips struct {
	Caption
	// End is where the time axis ends, in seconds. Clock writes a time on it.
	End   float64
	Clock func(seconds float64) string
	// TimeOfDay, if the axis follows a wall clock, is the seconds from midnight to its 0.
	TimeOfDay *float64
	Y         Axis
	Tall      bool
	Rows      []Strip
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
	// Stacked rests it on top of the series before it, which must be as long.
	Stacked bool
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

// Part is the look of the nth part of a whole, from 0, in a colour that no [Identity] has.
func Part(n int) Look { return Look(fmt.Sprint("part", n%8)) }

// Level is a value that holds from a time on.
type Level struct{ From, Value float64 }

// Event is a span of time to shade or, if it has no length, an instant to mark.
type Event struct {
	Label       string
	From, Until float64
}

// Render implements [Chart].
func (s *Strips) Render(w io.Writer) error {
	var origin float64
	var wall g.Node
	if s.TimeOfDay != nil {
		origin, wall = *s.TimeOfDay, h.Data("origin", strconv.FormatFloat(*s.TimeOfDay, 'f', 3, 64))
	}
	x, y, class := clock(origin, max(s.End, 1e-3), s.Clock), s.Y.fit(s.heights(), 5, 0), "strips"
	if s.Tall {
		class += " tall"
	}
	y.ticks = s.thinned(y.ticks)
	rows := g.Map(s.Rows, func(row Strip) g.Node { return s.draw(row, newCanvas(x, y)) })
	events := slices.DeleteFunc(slices.Clone(s.Events), func(event Event) bool { return event.From >= x.span.max })
	labels, fit := flags(events, x)
	if !fit {
		class += " crowded"
	}
	return s.figure(class, append(s.legend(), y.note(), eventKeys(events, Axis{Format: s.Clock}, x)),
		h.Div(h.Class("rows"), number("end", x.span.max), wall, drawEvents(events, labels, x), rows), x.across(),
	).Render(w)
}

// thinned keeps the ticks that a strip has room for.
func (s *Strips) thinned(ticks []tick) []tick {
	switch last := len(ticks) - 1; {
	case !s.Tall || last%2 == 1 && last > 3:
		return []tick{ticks[0], ticks[last]}
	case s.Y.Root && last > 1:
		return []tick{ticks[0], ticks[1], ticks[last]}
	case last > 3:
		return []tick{ticks[0], ticks[last/2], ticks[last]}
	}
	return ticks
}

// legend names each series that can be seen in any strip.
func (s *Strips) legend() g.Group {
	var all []Series
	seen := map[string]bool{}
	for _, row := range s.Rows {
		all = append(all, row.Series...)
		for _, series := range row.Series {
			if series.Look != Unseen && slices.ContainsFunc(series.Values, func(value float64) bool { return value > 0 }) {
				seen[series.Name] = true
			}
		}
	}
	var keys g.Group
	class := "key mixed "
	if len(s.Rows) == 1 {
		class = "key " + s.Rows[0].Identity.class() + " "
	}
	for _, series := range all {
		if seen[series.Name] {
			seen[series.Name], keys = false, append(keys, key(class+string(series.Look), series.Name))
		}
	}
	return append(keys, g.If(len(s.Limit) > 0, key("key limit", s.LimitName)))
}

// heights gives the top of each series, or NaN where there is nothing of it to draw.
func (s Strip) heights() [][]float64 {
	all := make([][]float64, len(s.Series))
	var below []float64
	for i, series := range s.Series {
		all[i] = slices.Clone(series.Values)
		for step, value := range series.Values {
			if series.Stacked {
				all[i][step] = below[step] + value
			}
		}
		below = slices.Clone(all[i])
		for step, value := range series.Values {
			if value == 0 {
				all[i][step] = math.NaN()
			}
		}
	}
	return all
}

func (s *Strips) draw(row Strip, c *canvas) g.Node {
	c.rule()
	var overflow g.Node
	highest := c.y.span.max * (1 + slack)
	for i, heights := range slices.Backward(row.heights()) {
		if row.Series[i].Look == Unseen {
			continue
		}
		c.area("area "+string(row.Series[i].Look), row.Step, heights)
		for step, height := range heights {
			if from := float64(step) * row.Step; !c.y.log && known(height) && height > highest {
				highest, overflow = height, flagBeside("▲ "+s.Y.text(height)+", off the scale", from, from+row.Step, c.x)
			}
		}
	}
	s.drawLimit(c)
	readings := g.Map(row.Series, func(series Series) g.Node {
		return reading(series.Name, "key "+string(series.Look), listed(series.Values, s.Y))
	})
	return h.Div(h.Class("strip "+row.Identity.class()),
		h.Div(h.Class("name"),
			h.B(icon("marker"), textNode(row.Name)),
			g.If(row.Note != "", h.Span(textNode(row.Note))),
			g.If(row.Alert != "", h.Em(textNode(row.Alert)))),
		plot(s.Title+": "+row.Name, c, data("name", row.Name), number("step", row.Step), overflow, readings))
}

// drawLimit leaves a gap where there is no limit, or it is off the scale.
func (s *Strips) drawLimit(c *canvas) {
	runs := [][]spot{nil}
	for i, level := range s.Limit {
		until, last := s.End, len(runs)-1
		if i+1 < len(s.Limit) {
			until = s.Limit[i+1].From
		}
		if level.Value <= c.y.span.max && level.From < s.End {
			runs[last] = append(runs[last], c.spot(level.From, level.Value), c.spot(until, level.Value))
		} else {
			runs = append(runs, nil)
		}
	}
	c.trace("limit", runs...)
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
