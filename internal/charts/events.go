package charts

import (
	"fmt"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/drover/drover/internal/escape"
)

// drawEvents draws the events once, over all the strips.
func drawEvents(events []Event, labels g.Node, x *scale) g.Node {
	const mostShaded = 40
	class := "events"
	if len(events) > mostShaded {
		class += " many"
	}
	return h.Div(h.Class(class), shade(events, x), labels, icon("cursor"), g.Map(events, func(event Event) g.Node {
		return h.DataEl(number("from", event.From), number("until", min(event.Until, x.span.max)), h.Value(escape.Controls(event.Label)))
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

// firstOfEachKind keeps the first event with each label, and adds to the label how often it came.
func firstOfEachKind(events []Event) []Event {
	times := map[string]int{}
	for _, event := range events {
		times[event.Label]++
	}
	var firsts []Event
	for _, event := range events {
		n := times[event.Label]
		delete(times, event.Label)
		if n > 1 {
			event.Label += fmt.Sprintf(" (%d times)", n)
		}
		if n > 0 {
			firsts = append(firsts, event)
		}
	}
	return firsts
}

// flags writes each kind of event's name above its start. It reports whether every name has room on a wide chart.
func flags(events []Event, x *scale) (labels g.Group, fit bool) {
	const lettersAcross = 64 // of the narrowest plot that shows flags
	firsts := firstOfEachKind(events)
	for i, event := range firsts {
		until := x.span.max
		if i+1 < len(firsts) {
			until = firsts[i+1].From
		}
		room, label := until-event.From, flag(event.Label, "left", x.percent(event.From), x.percent(until-event.From))
		if len(firsts) == 1 && event.From > x.span.max/2 {
			room, label = event.From, flagBeside(event.Label, event.From, event.From, x)
		}
		if float64(len(event.Label)) > lettersAcross*room/x.span.max {
			return nil, false
		}
		labels = append(labels, label)
	}
	return labels, true
}

// eventKeys names the events in the legend, which shows them wherever the flags have no room.
func eventKeys(events []Event, times Axis, x *scale) g.Node {
	return g.Map(firstOfEachKind(events), func(event Event) g.Node {
		look, when := "key span", "from "+times.text(event.From)
		if event.From == event.Until {
			look, when = "key instant", "at "+times.text(event.From)
		} else if event.Until < x.span.max {
			when += " to " + times.text(event.Until)
		}
		return h.Li(h.Class("event"), icon(look), textNode(event.Label+", "+when))
	})
}

// flagBeside puts a label after a stretch of time, or before it if there is more room there.
func flagBeside(label string, from, until float64, x *scale) g.Node {
	if end := x.span.max; from > end/2 {
		return flag(label, "right", x.percent(end-from), x.percent(from))
	}
	return flag(label, "left", x.percent(until), x.percent(x.span.max-until))
}

func flag(label, side, offset, room string) g.Node {
	return h.Span(h.Class("flag"), h.Style(side+":"+offset+";max-width:"+room), textNode(label))
}
