package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// breakdowns draws the figures of the whole run: percentiles, outcomes, classes, upstreams and cost.
func (s *subject) breakdowns() {
	if runs := s.engines[0].Runs; runs > 1 {
		s.Subheading("All "+counted(runs, "run"), "Percentiles come from all their calls together, and the rest are means.")
	} else {
		s.Subheading("The whole run", "")
	}
	s.Beside(func() {
		s.percentiles("Latency of successes, by percentile", "ok_")
		s.percentiles("Latency of all calls, by percentile", "")
	})
	s.bars("Outcomes by cause", 1, s.outcomeBars)
	s.tables(ExtraGrid)
	s.bars("Success rate by class", 1, s.classBars)
	s.tables(ClassGrid)
	s.bars("Each upstream's share of the calls", 1, s.shareBars)
	s.bars("Cost", s.highestCost(), s.costBars)
	s.tables(UpstreamGrid)
}

func (s *subject) tables(grid func(*Scenario) Grid) {
	for _, run := range s.engines {
		s.Table(grid(run), tagOf(run))
	}
}

func (s *subject) percentiles(title, prefix string) {
	names := mapped([]string{"p50", "p90", "p95", "p99", "p999", "max"}, func(rank string) metrics.Name { return metrics.Name(prefix + rank) })
	axis := charts.Axis{Format: formatOf(metrics.Seconds), Include: []float64{0}, Log: true}
	var each []*charts.Lines
	for _, run := range s.engines {
		chart := &charts.Lines{Caption: charts.Caption{Title: title, Tag: tagOf(run)}, Stops: texts(names)}
		for _, p := range filtered(run.EachPolicy(), func(p *Policy) bool { return p.Metrics.Get(names[0]).Known() }) {
			values := floats(mapped(names, p.Metrics.Get))
			chart.Lines = append(chart.Lines, charts.Line{Name: harmless(p.Name), Identity: s.identities[p.Name], Values: values, Texts: mapped(names, func(metric metrics.Name) string { return figureText(p, metric) })})
			axis.Include = append(axis.Include, values...)
		}
		if len(chart.Lines) > 0 {
			each = append(each, chart)
		}
	}
	for _, chart := range each {
		chart.Y = axis
		s.Chart(chart)
	}
}

func (s *subject) bars(title string, full float64, groups func(*Scenario) []charts.BarGroup) {
	s.eachEngine(func(run *Scenario) {
		if drawn := groups(run); len(drawn) > 0 {
			s.Chart(&charts.Bars{Caption: charts.Caption{Title: title, Tag: tagOf(run)}, Full: full, Groups: drawn})
		}
	})
}

// group has a bar for each policy. A figure may come with more to say on hover.
func (s *subject) group(run *Scenario, name string, unit metrics.Unit, figure func(*Policy) (metrics.Value, string)) charts.BarGroup {
	return charts.BarGroup{Name: harmless(name), Bars: mapped(run.EachPolicy(), func(p *Policy) charts.Bar {
		value, more := figure(p)
		bar := charts.Bar{Name: harmless(p.Name), Identity: s.identities[p.Name], Value: float64(value), Text: blank}
		if value.Known() {
			bar.Text = unit.Format(value)
			bar.Hover = joinSome("\n", harmless(p.Name+", "+name), joinSome(": ", bar.Text, more))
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
func (s *subject) outcomeBars(run *Scenario) []charts.BarGroup {
	all := &Policy{Summary: metrics.Summary{Outcomes: metrics.Values{}}}
	for _, p := range run.EachPolicy() {
		for _, cause := range Causes(p) {
			all.Outcomes[metrics.Name(cause.Outcome)] += cause.Calls
		}
	}
	if !anyPolicy(run, func(p *Policy) bool { return p.Metrics.Get("calls") > 0 }) {
		return nil
	}
	return mapped(append([]Cause{{Outcome: "ok"}}, Causes(all)...), func(cause Cause) charts.BarGroup {
		name := cause.Outcome
		if _, err := strconv.Atoi(name); err == nil {
			name = "status " + name
		}
		return s.group(run, name, metrics.Share, func(p *Policy) (metrics.Value, string) {
			return shareOfCalls(p.Outcomes[metrics.Name(cause.Outcome)], p.Metrics.Get("calls"))
		})
	})
}

func (s *subject) classBars(run *Scenario) []charts.BarGroup {
	return mapped(run.Classes, func(class string) charts.BarGroup {
		return s.group(run, class, metrics.Share, func(p *Policy) (metrics.Value, string) {
			return p.Classes[class].Get("success_rate"), ""
		})
	})
}

func (s *subject) shareBars(run *Scenario) []charts.BarGroup {
	if len(run.Upstreams) < 2 {
		return nil
	}
	return mapped(run.Upstreams, func(u document.Upstream) charts.BarGroup {
		return s.group(run, "served by "+u.Name, metrics.Share, func(p *Policy) (metrics.Value, string) {
			return shareOfCalls(p.Upstreams[u.Name].Get("succeeded"), p.Metrics.Get("calls"))
		})
	})
}

// highestCost puts both engines' bills on one scale.
func (s *subject) highestCost() (highest float64) {
	for _, run := range s.engines {
		for _, p := range run.EachPolicy() {
			if cost := p.Metrics.Get("cost"); cost.Known() {
				highest = max(highest, float64(cost))
			}
		}
	}
	return highest
}

func (s *subject) costBars(run *Scenario) []charts.BarGroup {
	if !slices.Contains(MainMetrics(run), metrics.Cost) {
		return nil
	}
	groups := []charts.BarGroup{s.group(run, "in all", metrics.Dollars, func(p *Policy) (metrics.Value, string) { return p.Metrics.Get("cost"), "" })}
	if len(run.Upstreams) < 2 {
		return groups
	}
	return append(groups, mapped(run.Upstreams, func(u document.Upstream) charts.BarGroup {
		return s.group(run, "at "+u.Name, metrics.Dollars, func(p *Policy) (metrics.Value, string) { return p.Upstreams[u.Name].Get("cost"), "" })
	})...)
}

// breakerHealthGrid gives each policy's breakers that were open the longest in the first run.
func breakerHealthGrid(s *Scenario) Grid {
	const mostListed = 10
	grid := Grid{
		Title: "Breaker health in the first run", Labels: 2,
		Columns: slices.Concat(wordColumns("policy", "client", "upstream"), figureColumns("opens", "time not closed", "calls refused")),
	}
	var cut []string
	for _, p := range filtered(s.EachPolicy(), func(p *Policy) bool { return p.Breakers != nil }) {
		each := slices.SortedStableFunc(slices.Values(p.Breakers.Each), func(a, b metrics.BreakerHealth) int { return cmp.Compare(b.TimeOpen, a.TimeOpen) })
		if len(each) > mostListed {
			cut = append(cut, fmt.Sprintf("For %s, these are the %d of %d that were open the longest.", p.Name, mostListed, len(each)))
		}
		for _, b := range each[:min(len(each), mostListed)] {
			client := strconv.Itoa(b.Client)
			if b.Client == policies.EveryClient {
				client = "shared"
			}
			texts := []string{p.Name, client, b.Upstream, fmt.Sprint(b.Opens), metrics.Seconds.Format(metrics.Value(b.TimeOpen)), fmt.Sprint(b.Refused)}
			grid.Rows = append(grid.Rows, mapped(texts, func(text string) Cell { return Cell{Text: text} }))
		}
	}
	grid.Legend = strings.Join(cut, " ")
	return grid
}
