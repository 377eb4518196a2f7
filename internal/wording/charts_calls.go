package wording

import (
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// results draws the calls by how they ended and, where there are several upstreams, by which one served them.
func (t timeCharts) results() blocks.Block {
	chart := charts.Strips{
		Caption: charts.Caption{Title: "Calls a second, by result", Note: "By when each call was due, however late it ended."},
		Y:       charts.Axis{Format: AxisFormat(metrics.PerSecond), Include: []float64{0}},
	}
	upstreams := frontUpstreams(t.engines[0])
	byUpstream := len(upstreams) > 1 && !slices.ContainsFunc(t.drawn, func(p *document.Policy) bool {
		return slices.ContainsFunc(upstreams, func(u document.Upstream) bool { return p.Timeline.Upstreams[u.Name].Served == nil })
	})
	if byUpstream {
		chart.Title = "Who served the calls"
	}
	return t.strips(chart, "", func(p *document.Policy, row *charts.Strip) {
		timeline := p.Timeline
		if !anyAbove0(timeline.Calls) {
			return
		}
		row.Note = shareNote(p.Metrics.Get(metrics.SuccessRate), "succeeded")
		row.Series = []charts.Series{{Name: "succeeded", Look: charts.Pale, Values: perSecond(timeline.Succeeded, timeline.Step)}}
		if byUpstream {
			row.Series = nil
			for i, upstream := range upstreams {
				served := perSecond(timeline.Upstreams[upstream.Name].Served, timeline.Step)
				row.Series = append(row.Series, charts.Series{Name: "served by " + upstream.Name, Look: charts.Part(i), Stacked: i > 0, Values: served})
			}
		}
		row.Series = append(row.Series, charts.Series{Name: "did not succeed", Look: charts.Alarm, Stacked: true, Values: perSecond(lostCalls(timeline), timeline.Step)})
	})
}

func perSecond(counts []int64, step float64) []float64 {
	return slicex.Map(counts, func(count int64) float64 { return float64(count) / step })
}

func lostCalls(timeline *metrics.Timeline) []int64 {
	lost := slices.Clone(timeline.Calls)
	for step, succeeded := range timeline.Succeeded {
		lost[step] -= succeeded
	}
	return lost
}

// losses draws a running total, in which a burst that failed in one step weighs as much as it did in the run.
func (t timeCharts) losses() blocks.Block {
	if !slices.ContainsFunc(t.drawn, func(p *document.Policy) bool { return anyAbove0(lostCalls(p.Timeline)) }) {
		return nil
	}
	chart := charts.Strips{
		Caption: charts.Caption{Title: "Calls lost so far", Note: "The calls due by then that did not succeed, as a share of all the run's calls."},
		Y:       charts.Axis{Format: AxisFormat(metrics.Share), Include: []float64{0}},
	}
	return t.strips(chart, "", func(p *document.Policy, row *charts.Strip) {
		var calls, total int64
		for _, due := range p.Timeline.Calls {
			calls += due
		}
		if calls == 0 {
			return
		}
		shares := slicex.Map(lostCalls(p.Timeline), func(lost int64) float64 {
			total += lost
			return float64(total) / float64(calls)
		})
		row.Note = shareNote(metrics.Value(shares[len(shares)-1]), "lost")
		// The total stays where it is after the policy's last call.
		for float64(len(shares))*row.Step < t.end && len(shares) < mostPaddedSteps {
			shares = append(shares, shares[len(shares)-1])
		}
		row.Series = []charts.Series{{Name: "did not succeed", Look: charts.Alarm, Values: shares}}
	})
}

// mostPaddedSteps bounds a short run's series on the axis of a far longer one.
const mostPaddedSteps = 5000

func (t timeCharts) openCalls() blocks.Block {
	if !slices.ContainsFunc(t.drawn, func(p *document.Policy) bool { return anyAbove0(p.Timeline.OpenCalls) }) {
		return nil
	}
	chart := charts.Strips{Caption: charts.Caption{Title: "Open calls", Note: "The calls that were due and had not ended: in flight, queued or waiting to retry."}, Y: countAxis}
	return t.strips(chart, "", func(p *document.Policy, row *charts.Strip) {
		if p.Timeline.OpenCalls != nil {
			row.Series = []charts.Series{{Name: "open calls", Look: charts.Solid, Values: floats(p.Timeline.OpenCalls)}}
		}
	})
}

func (t timeCharts) latency() blocks.Block {
	if !slices.ContainsFunc(t.drawn, func(p *document.Policy) bool { return anyAbove0(p.Timeline.Succeeded) }) {
		return nil
	}
	chart := charts.Strips{
		Caption: charts.Caption{Title: "Latency of successes", Note: "By when each call was due, within 7%. A gap means that none succeeded."},
		Y:       charts.Axis{Format: AxisFormat(metrics.Seconds), Include: []float64{0}, Log: true},
	}
	return t.strips(chart, "", func(p *document.Policy, row *charts.Strip) {
		row.Series = []charts.Series{
			{Name: "ok_p50", Look: charts.Solid, Values: floats(p.Timeline.OKP50)},
			{Name: "ok_p99", Look: charts.Pale, Values: floats(p.Timeline.OKP99)},
		}
	})
}

var countAxis = charts.Axis{Format: AxisFormat(metrics.Count), Include: []float64{0}, Whole: true}

func (t timeCharts) queues() blocks.Group {
	return slicex.Map(t.engines[0].Upstreams, func(upstream document.Upstream) blocks.Block { return t.queue(upstream.Name) })
}

func (t timeCharts) queue(upstream string) blocks.Block {
	if !slices.ContainsFunc(t.drawn, func(p *document.Policy) bool { return anyAbove0(p.Timeline.Upstreams[upstream].Queue) }) {
		return nil
	}
	chart := charts.Strips{Caption: charts.Caption{Title: "Queue at " + upstream, Note: "The most attempts that were waiting for a worker."}, Y: countAxis}
	return t.strips(chart, t.faultsAt(upstream), func(p *document.Policy, row *charts.Strip) {
		row.Series = []charts.Series{{Name: "waiting", Look: charts.Solid, Values: floats(p.Timeline.Upstreams[upstream].Queue)}}
	})
}
