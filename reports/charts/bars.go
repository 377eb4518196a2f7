package charts

import "html/template"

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

type barsView struct {
	*Bars
	full float64
}

// Width is empty for a bar of no length.
func (v barsView) Width(bar Bar) string {
	if !(bar.Value > 0) {
		return ""
	}
	return percent(bar.Value / v.full)
}

// HTML implements [Chart].
func (b *Bars) HTML() (template.HTML, error) {
	view := barsView{Bars: b, full: b.Full}
	for _, group := range b.Groups {
		for _, bar := range group.Bars {
			if bar.Value > view.full {
				view.full = bar.Value
			}
		}
	}
	return render("bars", view)
}
