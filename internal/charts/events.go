package charts

import (
	"fmt"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// drawEvents draws the events once, over all the strips.
func drawEvents(events []Event, x *scale) g.Node {
	events = slices.DeleteFunc(slices.Clone(events), func(event Event) bool { return event.From >= x.span.max })
	const mostShaded = 40
	class := "events"
	if len(events) > mostShaded {
		class += " many"
	}
	return h.Div(h.Class(class), shade(events, x), flags(events, x), icon("cursor"), g.Map(events, func(event Event) g.Node {
		return h.DataEl(number("from", event.From), number("until", min(event.Until, x.span.max)), h.Value(event.Label))
	}))
}

// shade makes one span of those that touch.
func shade(events []Event, x *scale) g.Node {
	var spans, instants [][]spot
	for _, event := range events {
		from, until := x.at(event.From), x.at(event.Until)
		switch last := len(spans) - 1; {
		case event.From == event.Until:
			instants = append(instants, []spot{{from, 0}, {from, resolution}})
		case last >= 0 && from <= spans[last][2].x:
			spans[last] = box(spans[last][0].x, max(until, spans[last][2].x))
		default:
			spans = append(spans, box(from, until))
		}
	}
	// A tint can lie over the strips, but a line would hide the very spike that it marks.
	behind, over := newCanvas(x, nil), newCanvas(x, nil)
	behind.trace("instant", slices.CompactFunc(instants, slices.Equal)...)
	over.trace("span", spans...)
	return g.Group{behind.svg(), over.svg()}
}

func box(left, right int) []spot {
	return []spot{{left, 0}, {left, resolution}, {right, resolution}, {right, 0}}
}

// flags names the first event of each kind. A name has the room up to the next, and joins it if that is little.
func flags(events []Event, x *scale) g.Group {
	const leastRoom = 0.2
	var named []Event
	times := map[string]int{}
	for _, event := range events {
		times[event.Label]++
	}
	for _, event := range events {
		n := times[event.Label]
		if delete(times, event.Label); n == 0 {
			continue
		} else if n > 1 {
			event.Label += fmt.Sprintf(" (%d times)", n)
		}
		if last := len(named) - 1; last >= 0 && event.From-named[last].From < leastRoom*x.span.max {
			named[last].Label += "; " + event.Label
		} else {
			named = append(named, event)
		}
	}
	all := make(g.Group, len(named))
	for i, event := range named {
		switch {
		case i+1 < len(named):
			all[i] = flag(event.Label, "left", x.percent(event.From), x.percent(named[i+1].From-event.From))
		case i == 0 && event.From > (1-2*leastRoom)*x.span.max:
			all[i] = flagBeside(event.Label, event.From, event.From, x)
		default:
			all[i] = flag(event.Label, "left", x.percent(event.From), x.percent(x.span.max-event.From))
		}
	}
	return all
}

// flagBeside puts a label after a stretch of time, or before it if there is more room there.
func flagBeside(text string, from, until float64, x *scale) g.Node {
	if end := x.span.max; from > end/2 {
		return flag(text, "right", x.percent(end-from), x.percent(from))
	}
	return flag(text, "left", x.percent(until), x.percent(x.span.max-until))
}

func flag(text, side, offset, room string) g.Node {
	return h.Span(h.Class("flag"), h.Style(side+":"+offset+";max-width:"+room), g.Text(text))
}
