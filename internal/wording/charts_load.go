package wording

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// finestStep is the length, in seconds, over which a timeline takes its peaks.
const finestStep = 0.1

// load draws the attempts at each upstream against its capacity.
func (t timeCharts) load() (drawn blocks.Group) {
	front := frontUpstreams(t.engines[0])
	for _, upstream := range t.engines[0].Upstreams {
		behindService := !slices.ContainsFunc(front, func(u document.Upstream) bool { return u.Name == upstream.Name })
		top := t.loadScale(upstream.Name)
		if top == 0 {
			continue
		}
		chart := charts.Strips{
			Caption: charts.Caption{Title: "Attempts a second at " + upstream.Name, Note: t.loadNote(upstream)},
			Tall:    !hasServices(t.engines[0]), // a system has many of these charts
		}
		var capacities []float64
		for _, level := range upstream.Capacity {
			chart.Limit = append(chart.Limit, charts.Level{From: level.From, Value: float64(level.Rate)})
			if level.Rate.Known() {
				capacities = append(capacities, float64(level.Rate))
			}
		}
		if len(capacities) > 0 {
			chart.LimitName, top = describeCapacity(slices.Min(capacities), slices.Max(capacities), top)
		}
		// On a linear scale, a capacity far below the peaks would lie on the axis.
		root := slices.ContainsFunc(capacities, func(rate float64) bool { return rate > 0 && rate < top/10 })
		chart.Y = charts.Axis{Format: AxisFormat(metrics.PerSecond), Include: []float64{0}, Max: top, Root: root}
		drawn = append(drawn, t.strips(chart, t.faultsAt(upstream.Name), func(p *document.Policy, row *charts.Strip) {
			switch share, _ := shareOfCalls(p.Upstreams[upstream.Name].Get(metrics.Succeeded), p.Metrics.Get(metrics.Calls)); {
			case behindService:
				if amplification := p.Upstreams[upstream.Name].Get(metrics.Amplification); amplification.Known() {
					row.Note = "amplification " + metrics.Ratio.Format(amplification)
				} else if !anyAbove0(p.Timeline.Upstreams[upstream.Name].PeakRPS) {
					return
				}
			case len(front) == 1:
				row.Note, row.Alert = shareNote(p.Metrics.Get(metrics.SuccessRate), "succeeded"), text.Join(", ", verdictWords(p)...)
			case anyAbove0(p.Timeline.Upstreams[upstream.Name].PeakRPS):
				row.Note = shareNote(share, "served here")
			default:
				return
			}
			if p.HasServices() {
				row.Alert = text.Join(", ", verdictWordsAt(p, upstream.Name)...)
			}
			row.Series = loadSeries(p.Timeline, upstream.Name)
		}))
	}
	return drawn
}

// faultsAt is the upstream whose faults an upstream's charts shade. It is "", for all, in a system, where a fault at one is felt at the others.
func (t timeCharts) faultsAt(upstream string) string {
	return text.If(!hasServices(t.engines[0]), upstream)
}

func shareNote(share metrics.Value, what string) string {
	if !share.Known() {
		return ""
	}
	return metrics.Share.Format(share) + " " + what
}

func (t timeCharts) loadNote(upstream document.Upstream) string {
	var notes []string
	if run := t.engines[0]; len(run.Policies) > 1 && len(run.Upstreams) > 1 {
		notes = append(notes, "Every policy that sent it any is on the same scale.")
	} else if len(run.Policies) > 1 {
		notes = append(notes, "Every policy is on the same scale.")
	}
	if len(upstream.Capacity) > 0 {
		notes = append(notes, "The upstream cannot keep up with load that stays above the dashed line.")
		if slices.ContainsFunc(allHops(t.engines[0]), func(hop metrics.Hop) bool { return hop.From == upstream.Name }) {
			notes = append(notes, "It can serve less than that while its steps are slow or retried.")
		}
	}
	if runs := t.engines[0].Runs; runs > 1 {
		notes = append(notes, "The figures under the names are of all "+text.Counted(runs, "run")+".")
	}
	if slicex.Count(t.engines[0].Windows, func(w document.Window) bool { return !w.IsBurst() }) >= document.MaxFaultWindows {
		notes = append(notes, fmt.Sprintf("No more than %d fault windows are marked.", document.MaxFaultWindows))
	}
	if t.last > t.end {
		notes = append(notes, "Some attempts, at most 1% of any policy's, came after the axis ends, until "+timeText(t.last)+".")
	}
	return text.Join(" ", notes...)
}

// describeCapacity raises the top of the scale to show the capacity, unless that would flatten the load.
func describeCapacity(least, most, top float64) (name string, raised float64) {
	const outOfScale = 3
	about := func(rate float64) string { return metrics.PerSecond.Format(twoDigits(metrics.Value(rate))) }
	name = "capacity, about " + about(least)
	if about(most) != about(least) {
		name += " to " + about(most)
	}
	if most > outOfScale*top {
		return name + " (off the scale)", top
	}
	return name, max(top, 1.1*most)
}

// loadSeries gives the mean of each step and, behind it, the peak that a long step would hide.
func loadSeries(timeline *metrics.Timeline, upstream string) []charts.Series {
	seen := timeline.Upstreams[upstream]
	series := []charts.Series{
		{Name: "first tries", Look: charts.Grey, Values: perSecond(seen.FirstTries, timeline.Step)},
		{Name: "retries", Look: charts.Solid, Stacked: true, Values: perSecond(seen.Repeats, timeline.Step)},
	}
	if timeline.Step > finestStep*1.01 {
		series = append(series,
			charts.Series{Name: "busiest 100 ms", Look: charts.Pale, Values: floats(seen.PeakRPS)},
			charts.Series{Name: "retries, busiest 100 ms", Values: floats(seen.PeakRetryRPS)})
	}
	return series
}

// loadScale is the highest rate to make room for. One policy's brief spike may be so far above the
// others' that it would flatten their waves: it then runs off the scale, with a label.
func (t timeCharts) loadScale(upstream string) float64 {
	const briefSteps, outOfScale = 3, 2
	var top float64
	var peaks []float64
	for _, p := range t.drawn {
		if rates := floats(p.Timeline.Upstreams[upstream].PeakRPS); len(rates) > 0 {
			slices.Sort(rates)
			peaks, top = append(peaks, rates[len(rates)-1]), max(top, rates[max(0, len(rates)-1-briefSteps)])
		}
	}
	peaks = slicex.Filter(peaks, func(peak float64) bool { return peak > 0 })
	slices.Sort(peaks)
	for _, peak := range peaks {
		if peak <= outOfScale*max(top, peaks[len(peaks)/2]) {
			top = max(top, peak)
		} else {
			return 1.25 * top // so that it is seen to rise above the rest
		}
	}
	return top
}
