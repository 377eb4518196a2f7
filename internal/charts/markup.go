package charts

import (
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
)

// Marker shows the identity, as beside a name. The zero Identity has none.
func (id Identity) Marker() g.Node { return g.If(id > 0, icon("marker "+id.class())) }

// Tag is a word or two beside a title.
func Tag(tag string) g.Node {
	return g.If(tag != "", g.Group{g.Text(" "), h.Span(h.Class("tag"), textNode(tag)), g.Text(" ")})
}

func (c Caption) figure(class string, legend g.Group, content ...g.Node) g.Node {
	return h.Figure(h.Class("chart "+class),
		h.FigCaption(h.H4(textNode(c.Title), Tag(c.Tag)), g.If(c.Note != "", h.P(textNode(c.Note)))),
		g.If(len(legend) > 0, h.Ul(h.Class("legend"), legend)),
		g.Group(content))
}

func textNode(plain string) g.Node { return g.Text(escape.Controls(plain)) }

func icon(class string) g.Node { return h.I(h.Class(class)) }

// key is an entry of a legend.
func key(class, name string) g.Node { return h.Li(icon(class), textNode(name)) }

// plot holds a drawing and what is laid over it.
func plot(label string, c *canvas, overlay ...g.Node) g.Node {
	ticks := g.Map(c.y.ticks, func(t tick) g.Node {
		return h.Span(h.Class("y"), h.Style("bottom:"+c.y.percent(t.value)), textNode(t.text))
	})
	return h.Div(h.Class("plot"), h.Role("img"), focusable(label), c.svg(), ticks, g.Group(overlay))
}

// across writes the ticks under a plot. A narrow screen drops every other one of many.
func (s *scale) across() g.Node {
	class := "x"
	if len(s.ticks) > 6 {
		class += " dense"
	}
	return h.Div(h.Class(class), g.Map(s.ticks, func(t tick) g.Node {
		return h.Span(h.Style("left:"+s.percent(t.value)), textNode(t.text))
	}))
}

// note is the legend's entry for a scale that is not linear.
func (s *scale) note() g.Node {
	return g.Group{g.If(s.log, h.Li(textNode("log scale"))), g.If(s.root, h.Li(textNode("square-root scale")))}
}

// focusable lets the keyboard reach an element, whose values the arrow keys then step through.
func focusable(label string) g.Node {
	return g.Group{h.TabIndex("0"), h.Aria("label", escape.Controls(label)+". The arrow keys read its values.")}
}

// dot is a marker laid over a drawing, where stretching cannot squash it.
func (c *canvas) dot(class string, x, y float64, more ...g.Node) g.Node {
	return h.Span(h.Class("dot "+class), h.Style("left:"+c.x.percent(x)+";bottom:"+c.y.percent(y)), icon("marker"), g.Group(more))
}

// hover keeps the line breaks of its text.
func hover(lines string) g.Node {
	return g.If(lines != "", h.Data("hover", strings.Join(slicex.Map(strings.Split(lines, "\n"), escape.Controls), "\n")))
}

// data hands the script a text.
func data(name, plain string) g.Node { return h.Data(name, escape.Controls(plain)) }

// reading hands the script a series, as texts between bars.
func reading(name, class, texts string) g.Node {
	return h.DataEl(data("name", name), h.Data("class", class), h.Value(texts))
}

// number hands the script a number.
func number(name string, value float64) g.Node {
	return h.Data(name, strconv.FormatFloat(value, 'g', -1, 64))
}
