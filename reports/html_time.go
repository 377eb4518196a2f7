package reports

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// timeCharts draws a subject's timelines, all on one time axis.
type timeCharts struct {
	*subject
	// drawn has the policies with a timeline, of every engine.
	drawn []*Policy
	// The axis stops at end. A few stragglers, which would squeeze all else to the left, may go on until last.
	end, last float64
}

func newTimeCharts(s *subject) timeCharts {
	t := timeCharts{subject: s}
	for _, run := range s.engines {
		t.drawn = append(t.drawn, filtered(run.EachPolicy(), hasTimeline)...)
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
	for _, name := range slices.Sorted(maps.Keys(timeline.Upstreams)) {
		for step, tries := range timeline.Upstreams[name].FirstTries {
			count := float64(tries + timeline.Upstreams[name].Repeats[step])
			attempts[step], total = attempts[step]+count, total+count
		}
	}
	later := 0.0
	for step, count := range slices.Backward(attempts) {
		if later += count; later > total/100 || timeline.Calls[step] > 0 {
			return float64(step+1) * timeline.Step
		}
	}
	return 0
}

func hasTimeline(p *Policy) bool { return p.Timeline != nil && len(p.Timeline.Calls) > 0 }

// strips adds a chart for each engine, with a strip for each policy that fill gives any series.
// The upstream, if there is one, is the only one whose faults are shaded.
func (t timeCharts) strips(chart charts.Strips, upstream string, fill func(*Policy, *charts.Strip)) {
	// The margin keeps a last wave clear of the edge.
	chart.End, chart.Clock = 1.01*t.end, t.clock
	each := map[*Scenario]*charts.Strips{}
	for _, run := range t.engines {
		own := chart
		if own.Tag, own.Events = tagOf(run), eventsOf(run, upstream); run.Runs > 1 {
			own.Tag += ", first run"
		}
		for _, p := range filtered(run.EachPolicy(), hasTimeline) {
			row := charts.Strip{Name: harmless(p.Name), Identity: t.identities[p.Name], Step: p.Timeline.Step}
			if fill(p, &row); len(row.Series) > 0 {
				own.Rows = append(own.Rows, row)
			}
		}
		each[run] = &own
	}
	charts.ShareScale(slices.Collect(maps.Values(each)))
	t.eachEngine(func(run *Scenario) {
		if len(each[run].Rows) > 0 && t.end > 0 {
			t.Chart(each[run])
		}
	})
}

// clock keeps "60s" out of an axis of minutes.
func (t timeCharts) clock(seconds float64) string {
	if seconds == 60 && t.end > 360 {
		return "1m"
	}
	return timeText(seconds)
}

func eventsOf(s *Scenario, upstream string) []charts.Event {
	var events []charts.Event
	for _, w := range s.Windows {
		event := charts.Event{Label: "fault: " + w.Label, From: w.From, Until: openEnded}
		switch {
		case w.IsBurst():
			event.Label = "burst: " + w.Label
		case upstream != "" && w.Upstream != upstream:
			continue
		case len(s.Upstreams) > 1:
			event.Label += " at " + w.Upstream
		}
		if event.Label = harmless(event.Label); w.Until.Known() {
			event.Until = float64(w.Until)
		}
		events = append(events, event)
	}
	slices.SortStableFunc(events, func(a, b charts.Event) int { return cmp.Compare(a.From, b.From) })
	return events
}

func formatOf(unit metrics.Unit) func(float64) string {
	return func(value float64) string { return unit.Format(metrics.Value(value)) }
}

func floats[Number int64 | metrics.Value](values []Number) []float64 {
	return mapped(values, func(value Number) float64 { return float64(value) })
}

func anyAbove0(counts []int64) bool {
	return slices.ContainsFunc(counts, func(count int64) bool { return count > 0 })
}

// effects draws what the load did to calls, queues and breakers.
func (t timeCharts) effects() {
	t.losses()
	t.openCalls()
	t.latency()
	for _, upstream := range t.engines[0].Upstreams {
		t.queue(upstream.Name)
	}
	t.breakers()
}

// results draws the calls by how they ended and, where there are several upstreams, by which one served them.
func (t timeCharts) results() {
	chart := charts.Strips{
		Caption: charts.Caption{Title: "Calls a second, by result", Note: "By when each call was due, however late it ended."},
		Y:       charts.Axis{Format: formatOf(metrics.PerSecond), Include: []float64{0}},
	}
	upstreams := t.engines[0].Upstreams
	byUpstream := len(upstreams) > 1 && !slices.ContainsFunc(t.drawn, func(p *Policy) bool {
		return slices.ContainsFunc(upstreams, func(u document.Upstream) bool { return p.Timeline.Upstreams[u.Name].Served == nil })
	})
	if byUpstream {
		chart.Title = "Who served the calls"
	}
	t.strips(chart, "", func(p *Policy, row *charts.Strip) {
		timeline := p.Timeline
		if !anyAbove0(timeline.Calls) {
			return
		}
		row.Note = shareNote(p.Metrics.Get("success_rate"), "succeeded")
		row.Series = []charts.Series{{Name: "succeeded", Look: charts.Pale, Values: perSecond(timeline.Succeeded, timeline.Step)}}
		if byUpstream {
			row.Series = nil
			for i, upstream := range upstreams {
				served := perSecond(timeline.Upstreams[upstream.Name].Served, timeline.Step)
				row.Series = append(row.Series, charts.Series{Name: "served by " + harmless(upstream.Name), Look: charts.Part(i), Stacked: i > 0, Values: served})
			}
		}
		row.Series = append(row.Series, charts.Series{Name: "did not succeed", Look: charts.Alarm, Stacked: true, Values: perSecond(lostCalls(timeline), timeline.Step)})
	})
}

func perSecond(counts []int64, step float64) []float64 {
	return mapped(counts, func(count int64) float64 { return float64(count) / step })
}

func lostCalls(timeline *metrics.Timeline) []int64 {
	lost := slices.Clone(timeline.Calls)
	for step, succeeded := range timeline.Succeeded {
		lost[step] -= succeeded
	}
	return lost
}

// losses draws a running total, in which a burst that failed in one step weighs as much as it did in the run.
func (t timeCharts) losses() {
	if !slices.ContainsFunc(t.drawn, func(p *Policy) bool { return anyAbove0(lostCalls(p.Timeline)) }) {
		return
	}
	chart := charts.Strips{
		Caption: charts.Caption{Title: "Calls lost so far", Note: "The calls due by then that did not succeed, as a share of all the run's calls."},
		Y:       charts.Axis{Format: formatOf(metrics.Share), Include: []float64{0}},
	}
	t.strips(chart, "", func(p *Policy, row *charts.Strip) {
		var calls, total int64
		for _, due := range p.Timeline.Calls {
			calls += due
		}
		if calls == 0 {
			return
		}
		shares := mapped(lostCalls(p.Timeline), func(lost int64) float64 {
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

func (t timeCharts) openCalls() {
	if !slices.ContainsFunc(t.drawn, func(p *Policy) bool { return anyAbove0(p.Timeline.OpenCalls) }) {
		return
	}
	chart := charts.Strips{Caption: charts.Caption{Title: "Open calls", Note: "The calls that were due and had not ended: in flight, queued or waiting to retry."}, Y: countAxis}
	t.strips(chart, "", func(p *Policy, row *charts.Strip) {
		if p.Timeline.OpenCalls != nil {
			row.Series = []charts.Series{{Name: "open calls", Look: charts.Solid, Values: floats(p.Timeline.OpenCalls)}}
		}
	})
}

func (t timeCharts) latency() {
	if !slices.ContainsFunc(t.drawn, func(p *Policy) bool { return anyAbove0(p.Timeline.Succeeded) }) {
		return
	}
	chart := charts.Strips{
		Caption: charts.Caption{Title: "Latency of successes", Note: "By when each call was due, within 7%. A gap means that none succeeded."},
		Y:       charts.Axis{Format: formatOf(metrics.Seconds), Include: []float64{0}, Log: true},
	}
	t.strips(chart, "", func(p *Policy, row *charts.Strip) {
		row.Series = []charts.Series{
			{Name: "ok_p50", Look: charts.Solid, Values: floats(p.Timeline.OKP50)},
			{Name: "ok_p99", Look: charts.Pale, Values: floats(p.Timeline.OKP99)},
		}
	})
}

var countAxis = charts.Axis{Format: formatOf(metrics.Count), Include: []float64{0}, Whole: true}

func (t timeCharts) queue(upstream string) {
	if !slices.ContainsFunc(t.drawn, func(p *Policy) bool { return anyAbove0(p.Timeline.Upstreams[upstream].Queue) }) {
		return
	}
	chart := charts.Strips{Caption: charts.Caption{Title: "Queue at " + harmless(upstream), Note: "The most attempts that were waiting for a worker."}, Y: countAxis}
	t.strips(chart, upstream, func(p *Policy, row *charts.Strip) {
		row.Series = []charts.Series{{Name: "waiting", Look: charts.Solid, Values: floats(p.Timeline.Upstreams[upstream].Queue)}}
	})
}

func (t timeCharts) breakers() {
	chart := charts.Strips{Caption: charts.Caption{Title: "Breaker states", Note: "The most breakers of the fleet in each state. The rest were closed. A strip ends with its policy's last call."}, Y: countAxis}
	t.strips(chart, "", func(p *Policy, row *charts.Strip) {
		if p.Timeline.BreakersOpen == nil {
			return
		}
		if p.Breakers != nil {
			row.Note = counted(p.Breakers.Count, "breaker")
		}
		row.Series = []charts.Series{
			{Name: "half-open", Look: charts.Shadow, Values: floats(p.Timeline.BreakersHalfOpen)},
			{Name: "open", Look: charts.Solid, Values: floats(p.Timeline.BreakersOpen)},
		}
	})
	for _, run := range t.engines {
		t.Table(BreakerGrid(run), tagOf(run))
		t.Folded("Each breaker ("+tagOf(run)+")", func() { t.Table(breakerHealthGrid(run), tagOf(run)) })
	}
}

// openEnded is the end of a fault that has none: far past any chart, yet finite.
const openEnded = 1e30
