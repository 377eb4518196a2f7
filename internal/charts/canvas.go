package charts

import (
	"strings"

	"github.com/go-analyze/charts/chartdraw"
	g "maragu.dev/gomponents"
)

// canvas is a drawing that stretches to fill its parent. Its y runs upwards.
type canvas struct {
	renderer chartdraw.Renderer
	x, y     *scale
}

// spot is a place on a canvas, from 0 to resolution each way.
type spot struct{ x, y int }

func newCanvas(x, y *scale) *canvas {
	return &canvas{renderer: chartdraw.SVG(resolution, resolution), x: x, y: y}
}

func (c *canvas) spot(x, y float64) spot { return spot{c.x.at(x), c.y.at(y)} }

// trace draws each run of spots, all as one shape, which its class strokes or fills.
func (c *canvas) trace(class string, runs ...[]spot) {
	for _, run := range runs {
		for i, s := range run {
			if i == 0 {
				c.renderer.MoveTo(s.x, resolution-s.y)
			} else {
				c.renderer.LineTo(s.x, resolution-s.y)
			}
		}
	}
	c.renderer.SetClassName(class)
	c.renderer.Stroke()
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
		if !known(height) || from >= c.x.span.Max {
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

// svg is safe to trust, since a canvas holds numbers and class names but no text.
func (c *canvas) svg() g.Node {
	var svg strings.Builder
	_ = c.renderer.Save(&svg) // a Builder never fails
	_, fromViewBox, _ := strings.Cut(svg.String(), "viewBox")
	return g.Raw(`<svg aria-hidden="true" preserveAspectRatio="none" viewBox` + strings.NewReplacer("\nL ", " ", "\nM ", "M").Replace(fromViewBox))
}
