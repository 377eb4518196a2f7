package wording

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// timeCharts draws a section's timelines, all on one time axis.
type timeCharts struct {
	*section
	// drawn has the policies with a timeline, of every engine.
	drawn []*document.Policy
	// The axis stops at end. A few stragglers, which would squeeze all else to the left, may go on until last.
	end, last float64
}

func newTimeCharts(s *section) timeCharts {
	t := timeCharts{section: s}
	for _, run := range s.engines {
		t.drawn = append(t.drawn, slicex.Filter(run.EachPolicy(), hasTimeline)...)
	}
	whole := newTimeAxis(t.drawn, s.engines[0].Duration, math.MaxInt32)
	t.last = whole.bar * float64(whole.count)
	t.end = min(s.engines[0].Duration, t.last)
	for _, p := range t.drawn {
		t.end = max(t.end, busyUntil(p.Timeline))
	}
	if t.end > 0.8*t.last {
		t.end = t.last
	}
	return t
}

// busyUntil is when all but the last 1% of the attempts had arrived, and every call had fallen due.
func busyUntil(timeline *metrics.Timeline) float64 {
	attempts, total := make([]float64, len(timeline.Calls)), 0.0
	for _, name := range slicex.SortedKeys(timeline.Upstreams) {
		for step, tries := range timeline.Upstreams[name].FirstTries {
			count := float64(tries + timeline.Upstreams[name].Repeats[step])
			attempts[step], total = attempts[step]+count, total+count
		}
	}
	later := 0.0
	for step, count := range slices.Backward(attempts) {
		later += count
		if later > total/100 || timeline.Calls[step] > 0 {
			return float64(step+1) * timeline.Step
		}
	}
	return 0
}

func hasTimeline(p *document.Policy) bool { return p.Timeline != nil && len(p.Timeline.Calls) > 0 }

// strips adds a chart for each engine, with a strip for each policy that fill gives any series.
// The upstream, if there is one, is the only one whose faults are shaded.
func (t timeCharts) strips(chart charts.Strips, upstream string, fill func(*document.Policy, *charts.Strip)) blocks.Block {
	// The margin keeps a last wave clear of the edge.
	chart.End, chart.Clock = 1.01*t.end, t.clock
	if wall := wallClockOf(t.engines[0]); wall != nil {
		chart.Clock, chart.TimeOfDay = wall.text, new(wall.timeOfDay())
	}
	each := map[*document.Scenario]*charts.Strips{}
	for _, run := range t.engines {
		own := chart
		own.Tag, own.Events = tagOf(run)+text.If(run.Runs > 1, ", first run"), eventsOf(run, upstream)
		for _, p := range slicex.Filter(run.EachPolicy(), hasTimeline) {
			row := charts.Strip{Name: p.Name, Identity: t.report.Identities[p.Name], Step: p.Timeline.Step}
			fill(p, &row)
			if len(row.Series) > 0 {
				own.Rows = append(own.Rows, row)
			}
		}
		each[run] = &own
	}
	charts.ShareScale(slices.Collect(maps.Values(each)))
	return t.beside(func(run *document.Scenario) blocks.Block {
		return when(len(each[run].Rows) > 0 && t.end > 0, blocks.Chart{Chart: each[run]})
	})
}

// clock keeps "60s" out of an axis of minutes.
func (t timeCharts) clock(seconds float64) string {
	if seconds == 60 && t.end > 360 {
		return "1m"
	}
	return timeText(seconds)
}

func eventsOf(s *document.Scenario, upstream string) []charts.Event {
	var events []charts.Event
	for _, w := range s.Windows {
		event := charts.Event{Label: "fault: " + w.Label, From: w.From, Until: math.Inf(1)}
		switch {
		case w.IsBurst():
			event.Label = "burst: " + w.Label
		case upstream != "" && w.Upstream != upstream:
			continue
		case len(s.Upstreams) > 1:
			event.Label += " at " + w.Upstream
		}
		if w.Until.Known() {
			event.Until = float64(w.Until)
		}
		events = append(events, event)
	}
	slices.SortStableFunc(events, func(a, b charts.Event) int { return cmp.Compare(a.From, b.From) })
	return events
}

// AxisFormat writes the values on a chart's axis in a unit.
func AxisFormat(unit metrics.Unit) func(float64) string {
	return func(value float64) string { return unit.Format(metrics.Value(value)) }
}

func floats[Number int64 | metrics.Value](values []Number) []float64 {
	return slicex.Map(values, func(value Number) float64 { return float64(value) })
}

func anyAbove0(counts []int64) bool {
	return slices.ContainsFunc(counts, func(count int64) bool { return count > 0 })
}
