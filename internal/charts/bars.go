package charts

import (
	"io"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// Bars is groups of labelled bars, side by side and all on one scale from 0.
type Bars struct {
	Caption
	// Full is the value that fills a bar. If it is 0, the largest does.
	Full   float64
	Groups []BarGroup
}

// BarGroup is the bars under one heading.
type BarGroup struct {
	Name string
	Bars []Bar
}

// Bar is one value, with its text beside it.
type Bar struct {
	Name     string
	Identity Identity
	Value    float64
	Text     string
	Hover    string
}

// Render implements [Chart].
func (b *Bars) Render(w io.Writer) error {
	full := b.Full
	for _, group := range b.Groups {
		for _, bar := range group.Bars {
			if bar.Value > full {
				full = bar.Value
			}
		}
	}
	draw := func(bar Bar) g.Node {
		return h.Div(h.Class("bar "+bar.Identity.class()), hover(bar.Hover),
			h.Span(textNode(bar.Name)),
			h.Span(h.Class("track"), g.If(bar.Value > 0, h.I(h.Style("width:"+percent(bar.Value/full))))),
			h.Span(textNode(bar.Text)))
	}
	return b.figure("bars", nil, h.Div(h.Class("groups"), h.Role("group"), focusable(b.Title), g.Map(b.Groups, func(group BarGroup) g.Node {
		return h.Div(h.Class("group"), h.H5(textNode(group.Name)), g.Map(group.Bars, draw))
	}))).Render(w)
}
