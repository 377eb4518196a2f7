package charts

import "html/template"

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

type linesView struct {
	*Lines
	Across, Up *scale
	Drawing    template.HTML
	Dots       []dot
}

// dot is a marker laid over a drawing, where stretching cannot squash it.
type dot struct{ Class, Left, Bottom, Label, Hover string }

// HTML implements [Chart].
func (l *Lines) HTML() (template.HTML, error) {
	var all []float64
	for _, line := range l.Lines {
		all = append(all, line.Values...)
	}
	x := Axis{Format: func(i float64) string { return l.Stops[int(i)] }}.
		ticked(&scale{span: between(-0.5, float64(len(l.Stops))-0.5)}, multiples(1, 0, float64(len(l.Stops)-1)))
	view := linesView{Lines: l, Across: x, Up: l.Y.fit(all, 6, 0)}
	c := newCanvas(x, view.Up)
	c.rule()
	for _, line := range l.Lines {
		var run []spot
		for i, value := range line.Values {
			if known(value) {
				run = append(run, c.spot(float64(i), value))
				view.Dots = append(view.Dots, dot{Class: line.Identity.Class(), Left: x.percent(float64(i)), Bottom: view.Up.percent(value)})
			}
		}
		c.trace("line "+line.Identity.Class(), run)
	}
	view.Drawing = c.html()
	return render("lines", view)
}
