package charts

import (
	"io"

	g "maragu.dev/gomponents"
	c "maragu.dev/gomponents/components"
	h "maragu.dev/gomponents/html"
)

// Trees draws who calls whom, as boxes and arrows. The trees stand side by side where there is room.
type Trees struct {
	Caption
	Trees []Tree
}

// Tree is one diagram, under its name.
type Tree struct {
	Name     string
	Identity Identity
	Root     Node
}

// Node is a box, with the arrow that leads to it and the boxes that it points to.
type Node struct {
	Name, Note string
	// Figure and Alert stand beside the box. An alert is bad news, and colours it.
	Figure, Alert string
	// Heavy draws the arrow thick, as bad news.
	Heavy bool
	Under []Node
}

// Render implements [Chart].
func (t *Trees) Render(w io.Writer) error {
	return t.figure("trees", nil, h.Div(h.Class("groups"), g.Map(t.Trees, func(tree Tree) g.Node {
		return h.Div(h.Class("tree"), h.H5(tree.Identity.Marker(), textNode(tree.Name)), h.Ul(tree.Root.draw()))
	}))).Render(w)
}

func (n Node) draw() g.Node {
	return h.Li(g.If(n.Heavy, h.Class("heavy")),
		h.Div(
			h.Span(c.Classes{"box": true, "troubled": n.Alert != ""}, h.B(textNode(n.Name)), g.If(n.Note != "", textNode(" "+n.Note))),
			g.If(n.Figure != "", h.Span(h.Class("figure"), textNode(n.Figure))),
			g.If(n.Alert != "", h.Em(textNode(n.Alert)))),
		g.If(len(n.Under) > 0, h.Ul(g.Map(n.Under, Node.draw))))
}
