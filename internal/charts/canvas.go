package charts

import (
	"fmt"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// canvas is a drawing that stretches to fill its parent. Its y runs upwards.
type canvas struct {
	paths g.Group
	x, y  *scale
}

// spot is a place on a canvas, from 0 to resolution each way.
type spot struct{ x, y int }

func newCanvas(x, y *scale) *canvas { return &canvas{x: x, y: y} }

func (c *canvas) spot(x, y float64) spot { return spot{c.x.at(x), c.y.at(y)} }

// trace draws each run of spots, all as one shape, which its class strokes or fills.
func (c *canvas) trace(class string, runs ...[]spot) {
	var path strings.Builder
	for _, run := range runs {
		command := "M"
		for _, s := range run {
			fmt.Fprintf(&path, "%s%d %d", command, s.x, resolution-s.y)
			command = " "
		}
	}
	if path.Len() > 0 {
		c.paths = append(c.paths, g.El("path", g.Attr("d", path.String()), h.Class(class)))
	}
}

// rule draws a line across at each tick of y.
func (c *canvas) rule() {
	var lines [][]spot
	for _, t := range c.y.ticks {
		lines = append(lines, []spot{{0, c.y.at(t.value)}, {resolution, c.y.at(t.value)}})
	}
	c.trace("rule", lines...)
}

// area fills columns of equal width from the floor up. It leaves a gap where a height is NaN,
// since a column has an outline, which keeps it in sight however thin it is.
func (c *canvas) area(class string, width float64, heights []float64) {
	var runs [][]spot
	var run []spot
	finish := func() {
		if len(run) > 0 {
			runs, run = append(runs, append(run, spot{run[len(run)-1].x, 0})), nil
		}
	}
	for i, height := range heights {
		from := float64(i) * width
		if !known(height) || from >= c.x.span.max {
			finish()
			continue
		}
		left, right := c.spot(from, height), c.spot(from+width, height)
		switch {
		case len(run) == 0:
			run = []spot{{left.x, 0}, left, right}
		case run[len(run)-1].y == left.y:
			run[len(run)-1] = right
		default:
			run = append(run, left, right)
		}
	}
	finish()
	c.trace(class, runs...)
}

func (c *canvas) svg() g.Node {
	return h.SVG(h.Aria("hidden", "true"), g.Attr("preserveAspectRatio", "none"), g.Attr("viewBox", fmt.Sprint("0 0 ", resolution, resolution)), c.paths)
}
