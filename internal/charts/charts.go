// Package charts draws the charts of the HTML reports.
//
// Shapes are SVG that stretches to any width. Words are HTML laid over it, so they keep
// their size on a phone and any script can be read. Colours are classes, so that one
// drawing serves light, dark and print. A page that shows charts includes [CSS] and [Script].
// All text is plain text, NaN is no data, and the same chart always gives the same bytes.
package charts

import (
	_ "embed"
	"fmt"
	"io"
)

var (
	// CSS styles the charts. It takes --paper, --ink, --faint, --rule and --bad from the page.
	//go:embed charts.css
	CSS string
	// Script shows values on hover, on touch and by keyboard. The charts can be read without it.
	//go:embed hover.js
	Script string
)

// Chart is any of this package's charts.
type Chart interface {
	// Render draws the chart as an HTML figure element.
	Render(w io.Writer) error
}

// Caption stands above a chart.
type Caption struct {
	Title string
	Tag   string // a word or two beside the title, such as the engine that made the numbers
	Note  string // how to read the chart
}

// Identity is a colour, a marker and a dash that stand for one thing, such as a policy.
// They count from 1, and the first 24 all differ. The zero Identity is the page's own ink.
type Identity int

const (
	colours = 6
	markers = 4
)

// class gives the identity to an element and all inside it. An empty element of class "marker" then shows it.
func (id Identity) class() string {
	if id <= 0 {
		return ""
	}
	return fmt.Sprintf("c%d m%d", (id-1)%colours, (id-1)/colours%markers)
}
