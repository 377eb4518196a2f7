package charts

import (
	"cmp"
	"html/template"
	"slices"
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
	// Hover is shown under the point's X and Y. It may have several lines.
	Hover string
}

// Class styles the set's markers.
func (s PointSet) Class() string {
	class := cmp.Or(s.Identity.Class(), "minor")
	if s.Hollow {
		class += " hollow"
	}
	return class
}

type scatterView struct {
	*Scatter
	Across, Up *scale
	Drawing    template.HTML
	Dots       []dot
}

// HTML implements [Chart].
func (s *Scatter) HTML() (template.HTML, error) {
	const margin = 0.04
	var xs, ys []float64
	for _, set := range s.Sets {
		for _, point := range set.drawn() {
			xs, ys = append(xs, point.X), append(ys, point.Y)
		}
	}
	view := scatterView{Scatter: s, Across: s.X.fit(xs, 7, margin), Up: s.Y.fit(ys, 6, margin)}
	c := newCanvas(view.Across, view.Up)
	c.rule()
	for _, set := range s.Sets {
		var run []spot
		for _, point := range set.drawn() {
			at, class := c.spot(point.X, point.Y), set.Class()
			if run = append(run, at); at.x > resolution*2/3 {
				class += " flipped"
			}
			view.Dots = append(view.Dots, dot{
				Class: class, Left: view.Across.percent(point.X), Bottom: view.Up.percent(point.Y), Label: point.Label,
				Hover: cmp.Or(point.Label, set.Name) + "\n" + s.X.Label + " " + s.X.text(point.X) + ", " + s.Y.Label + " " + s.Y.text(point.Y) + "\n" + point.Hover,
			})
		}
		if set.Joined {
			c.trace("line "+set.Identity.Class(), run)
		}
	}
	view.Drawing = c.html()
	return render("scatter", view)
}

func (s PointSet) drawn() []Point {
	points := slices.DeleteFunc(slices.Clone(s.Points), func(p Point) bool { return !known(p.X) || !known(p.Y) })
	slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	return points
}
