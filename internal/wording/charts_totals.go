package wording

import (
	"slices"
	"strconv"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// totals draws the figures of the whole run: percentiles, outcomes, classes, upstreams and cost.
func (s *section) totals() blocks.Group {
	heading := blocks.Subheading{Title: "The whole run"}
	if runs := s.engines[0].Runs; runs > 1 {
		heading = blocks.Subheading{Title: "All " + text.Counted(runs, "run"), Subtitle: "Percentiles come from all their calls together, and the rest are means."}
	}
	return blocks.Group{
		heading,
		append(s.percentiles("Latency of successes, by percentile", "ok_"), s.percentiles("Latency of all calls, by percentile", "")...),
		s.bars("Outcomes by cause", 1, s.outcomeBars),
		s.tables(extraTable),
		s.bars("Success rate by class", 1, s.classBars),
		s.tables(classTable),
		s.bars("Each upstream's share of the calls", 1, s.shareBars),
		s.bars("Cost", s.highestCost(), s.costBars),
		s.tables(upstreamTable),
	}
}

func (s *section) tables(build func(*document.Scenario) blocks.Table) blocks.Group {
	return s.stacked(func(run *document.Scenario) blocks.Block { return tagged(build(run), run) })
}

func (s *section) percentiles(title, prefix string) blocks.Beside {
	names := slicex.Map([]string{"p50", "p90", "p95", "p99", "p999", "max"}, func(rank string) metrics.Name { return metrics.Name(prefix + rank) })
	axis := charts.Axis{Format: AxisFormat(metrics.Seconds), Include: []float64{0}, Log: true}
	var each []*charts.Lines
	for _, run := range s.engines {
		chart := &charts.Lines{Caption: charts.Caption{Title: title, Tag: tagOf(run)}, Stops: slicex.Strings(names)}
		for _, p := range slicex.Filter(run.EachPolicy(), func(p *document.Policy) bool { return p.Metrics.Get(names[0]).Known() }) {
			values := floats(slicex.Map(names, p.Metrics.Get))
			chart.Lines = append(chart.Lines, charts.Line{
				Name: p.Name, Identity: s.report.Identities[p.Name], Values: values,
				Texts: slicex.Map(names, func(metric metrics.Name) string { return figureText(p, metric) }),
			})
			axis.Include = append(axis.Include, values...)
		}
		if len(chart.Lines) > 0 {
			each = append(each, chart)
		}
	}
	return slicex.Map(each, func(chart *charts.Lines) blocks.Block {
		chart.Y = axis
		return blocks.Chart{Chart: chart}
	})
}

func (s *section) bars(title string, full float64, groups func(*document.Scenario) []charts.BarGroup) blocks.Block {
	return s.beside(func(run *document.Scenario) blocks.Block {
		chart := &charts.Bars{Caption: charts.Caption{Title: title, Tag: tagOf(run)}, Full: full, Groups: groups(run)}
		return when(len(chart.Groups) > 0, blocks.Chart{Chart: chart})
	})
}

// group has a bar for each policy. A figure may come with more to say on hover.
func (s *section) group(run *document.Scenario, name string, unit metrics.Unit, figure func(*document.Policy) (metrics.Value, string)) charts.BarGroup {
	return charts.BarGroup{Name: name, Bars: slicex.Map(run.EachPolicy(), func(p *document.Policy) charts.Bar {
		value, more := figure(p)
		bar := charts.Bar{Name: p.Name, Identity: s.report.Identities[p.Name], Value: float64(value), Text: blocks.Blank}
		if value.Known() {
			bar.Text = unit.Format(value)
			bar.Hover = text.Join("\n", escape.Controls(p.Name+", "+name), text.Join(": ", bar.Text, more))
		}
		return bar
	})}
}

func shareOfCalls(part, calls metrics.Value) (metrics.Value, string) {
	if !(calls > 0) {
		return metrics.NoData(), ""
	}
	return part / calls, metrics.Count.Format(part) + " of " + metrics.Count.Format(calls) + " calls"
}

// outcomeBars leads with success, then the commonest cause.
func (s *section) outcomeBars(run *document.Scenario) []charts.BarGroup {
	all := &document.Policy{Summary: metrics.Summary{Outcomes: metrics.Values{}}}
	for _, p := range run.EachPolicy() {
		for _, cause := range causesOf(p) {
			all.Outcomes[metrics.Name(cause.Outcome)] += cause.Calls
		}
	}
	if !anyPolicy(run, func(p *document.Policy) bool { return p.Metrics.Get(metrics.Calls) > 0 }) {
		return nil
	}
	return slicex.Map(append([]failureCause{{Outcome: "ok"}}, causesOf(all)...), func(cause failureCause) charts.BarGroup {
		name := cause.Outcome
		if _, err := strconv.Atoi(name); err == nil {
			name = "status " + name
		}
		return s.group(run, name, metrics.Share, func(p *document.Policy) (metrics.Value, string) {
			return shareOfCalls(p.Outcomes[metrics.Name(cause.Outcome)], p.Metrics.Get(metrics.Calls))
		})
	})
}

func (s *section) classBars(run *document.Scenario) []charts.BarGroup {
	return slicex.Map(run.Classes, func(class string) charts.BarGroup {
		return s.group(run, class, metrics.Share, func(p *document.Policy) (metrics.Value, string) {
			return p.Classes[class].Get(metrics.SuccessRate), ""
		})
	})
}

func (s *section) shareBars(run *document.Scenario) []charts.BarGroup {
	front := frontUpstreams(run)
	if len(front) < 2 {
		return nil
	}
	return slicex.Map(front, func(u document.Upstream) charts.BarGroup {
		return s.group(run, "served by "+u.Name, metrics.Share, func(p *document.Policy) (metrics.Value, string) {
			return shareOfCalls(p.Upstreams[u.Name].Get(metrics.Succeeded), p.Metrics.Get(metrics.Calls))
		})
	})
}

// highestCost puts both engines' bills on one scale.
func (s *section) highestCost() (highest float64) {
	for _, run := range s.engines {
		for _, p := range run.EachPolicy() {
			if cost := p.Metrics.Get(metrics.Cost); cost.Known() {
				highest = max(highest, float64(cost))
			}
		}
	}
	return highest
}

func (s *section) costBars(run *document.Scenario) []charts.BarGroup {
	if !slices.Contains(mainMetrics(run), metrics.Cost) {
		return nil
	}
	groups := []charts.BarGroup{s.group(run, "in all", metrics.Dollars, func(p *document.Policy) (metrics.Value, string) { return p.Metrics.Get(metrics.Cost), "" })}
	if len(run.Upstreams) < 2 {
		return groups
	}
	return append(groups, slicex.Map(run.Upstreams, func(u document.Upstream) charts.BarGroup {
		return s.group(run, "at "+u.Name, metrics.Dollars, func(p *document.Policy) (metrics.Value, string) { return p.Upstreams[u.Name].Get(metrics.Cost), "" })
	})...)
}
