package charts

import (
	"html/template"
	"slices"
)

// shade draws the events once, behind all the strips. Spans that touch become one.
func shade(events []Event, x *scale) template.HTML {
	var spans, instants [][]spot
	for _, event := range events {
		from, until := x.at(event.From), x.at(event.Until)
		switch last := len(spans) - 1; {
		case event.From >= x.span.Max:
		case event.From == event.Until:
			instants = append(instants, []spot{{from, 0}, {from, resolution}})
		case last >= 0 && from <= spans[last][2].x:
			spans[last] = box(spans[last][0].x, max(until, spans[last][2].x))
		default:
			spans = append(spans, box(from, until))
		}
	}
	c := newCanvas(x, nil)
	c.trace("span", spans...)
	c.trace("instant", slices.CompactFunc(instants, slices.Equal)...)
	return c.html()
}

func box(left, right int) []spot {
	return []spot{{left, 0}, {left, resolution}, {right, resolution}, {right, 0}}
}

// flags names the first event of each kind. A name has the room up to the next, and joins it if that is little.
func flags(events []Event, x *scale) []flag {
	const leastRoom = 0.2
	var named []Event
	seen := map[string]bool{}
	for _, event := range events {
		if seen[event.Label] || event.From >= x.span.Max {
			continue
		}
		seen[event.Label] = true
		if last := len(named) - 1; last >= 0 && event.From-named[last].From < leastRoom*x.span.Max {
			named[last].Label += "; " + event.Label
		} else {
			named = append(named, event)
		}
	}
	all := make([]flag, len(named))
	for i, event := range named {
		all[i] = flag{Text: event.Label, Offset: x.percent(event.From), Width: x.percent(x.span.Max - event.From)}
		if i+1 < len(named) {
			all[i].Width = x.percent(named[i+1].From - event.From)
		} else if i == 0 && event.From > x.span.Max*2/3 {
			all[i] = flagAt(event.Label, event.Until, event.From, x)
		}
	}
	return all
}

// flagAt puts a label after a stretch of time, or before it if there is more room there.
func flagAt(text string, from, until float64, x *scale) flag {
	if end := x.span.Max; from > end/2 {
		return flag{Text: text, Offset: x.percent(end - from), Width: x.percent(from), Flipped: true}
	}
	return flag{Text: text, Offset: x.percent(until), Width: x.percent(x.span.Max - until)}
}
