package charts

import (
	"io"
	"strings"

	g "maragu.dev/gomponents"
)

// Lines joins each thing's values over a few named stops, such as percentiles.
type Lines struct {
	Caption
	Stops []string
	Y     Axis
	Lines []Line
}

// Line has a value for each stop.
type Line struct {
	Name     string
	Identity Identity
	Values   []float64
	// Texts are the values as they are shown on hover.
	Texts []string
}

// Render implements [Chart].
func (l *Lines) Render(w io.Writer) error {
	var all []float64
	for _, line := range l.Lines {
		all = append(all, line.Values...)
	}
	last := float64(len(l.Stops) - 1)
	stops := Axis{Format: func(i float64) string { return l.Stops[int(i)] }}
	c := newCanvas(stops.ticked(&scale{span: span{-0.5, last + 0.5}}, multiples(1, 0, last)), l.Y.fit(all, 6, 0))
	c.rule()
	var legend, overlay g.Group
	for n, line := range l.Lines {
		var run []spot
		// Each line stands a little to the side of the others, so that equal ones do not hide each other.
		count := float64(len(l.Lines))
		class, aside := line.Identity.class(), (float64(n)-(count-1)/2)*min(0.08, 0.4/count)
		for i, value := range line.Values {
			if x := float64(i) + aside; known(value) {
				run, overlay = append(run, c.spot(x, value)), append(overlay, c.dot(class, x, value))
			}
		}
		c.trace("line "+class, run)
		legend = append(legend, key("marker "+class, line.Name))
		overlay = append(overlay, reading(line.Name, "marker "+class, strings.Join(line.Texts, "|")))
	}
	return l.figure("lines", append(legend, c.y.note()),
		plot(l.Title, c, data("stops", strings.Join(l.Stops, "|")), overlay), c.x.across(),
	).Render(w)
}
