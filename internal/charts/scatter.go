package charts

import (
	"cmp"
	"io"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// Scatter sets two figures against each other, as for a trade-off front.
type Scatter struct {
	Caption
	X, Y Axis
	// Sets are drawn with the last in front. Each that has points is in the legend.
	Sets []PointSet
}

// PointSet is points of one kind.
type PointSet struct {
	Name string
	// Identity gives the colour and the marker. With none, the points are small and grey.
	Identity Identity
	// Hollow draws rings, as for points that fail.
	Hollow bool
	// Joined draws a line through the points from left to right.
	Joined bool
	Points []Point
}

// Point is left out if X or Y is NaN.
type Point struct {
	X, Y float64
	// Label is written beside the point, which is drawn larger. Keep it for one or two.
	Label string
	// Large draws the point larger, with no label.
	Large bool
	// Hover is shown under the point's X and Y. It may have several lines.
	Hover string
}

func (s PointSet) class() string {
	class := cmp.Or(s.Identity.class(), "minor")
	if s.Hollow {
		class += " hollow"
	}
	return class
}

// Render implements [Chart].
func (s *Scatter) Render(w io.Writer) error {
	const margin = 0.04
	var xs, ys []float64
	for _, set := range s.Sets {
		for _, point := range set.drawn() {
			xs, ys = append(xs, point.X), append(ys, point.Y)
		}
	}
	c := newCanvas(s.X.fit(xs, 7, margin), s.Y.fit(ys, 6, margin))
	c.rule()
	var legend, dots g.Group
	for _, set := range s.Sets {
		var run []spot
		for _, point := range set.drawn() {
			run, dots = append(run, c.spot(point.X, point.Y)), append(dots, s.draw(c, set, point))
		}
		if set.Joined {
			c.trace("line "+set.Identity.class(), run)
		}
		legend = append(legend, g.If(len(run) > 0, h.Li(h.Class(set.class()), icon("marker"), textNode(set.Name))))
	}
	return s.figure("scatter", legend,
		h.P(h.Class("axis"), textNode("↑ "+c.y.label)), plot(s.Title, c, dots),
		c.x.across(), h.P(h.Class("axis right"), textNode(c.x.label+" →")),
	).Render(w)
}

func (s *Scatter) draw(c *canvas, set PointSet, point Point) g.Node {
	class := set.class()
	if point.Label != "" || point.Large {
		class += " named"
	}
	if c.x.at(point.X) > resolution/2 {
		class += " flipped"
	}
	place := s.X.Label + " " + s.X.text(point.X) + ", " + s.Y.Label + " " + s.Y.text(point.Y)
	return c.dot(class, point.X, point.Y,
		hover(cmp.Or(point.Label, set.Name)+"\n"+place+"\n"+point.Hover), g.If(point.Label != "", h.B(textNode(point.Label))))
}

func (s PointSet) drawn() []Point {
	points := slices.DeleteFunc(slices.Clone(s.Points), func(p Point) bool { return !known(p.X) || !known(p.Y) })
	slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	return points
}
