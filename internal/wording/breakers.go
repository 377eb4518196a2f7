package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// breakerTable gives the breakers' health. It has a row for each policy that has any.
func breakerTable(s *document.Scenario) blocks.Table {
	names := []metrics.Name{metrics.BreakerOpens, metrics.FalseOpens, metrics.TimeToOpen, metrics.TimeToClose}
	table := blocks.Table{Title: "Breakers", Columns: slices.Concat(policyColumns(), blocks.Figures("breakers"), blocks.Figures(slicex.Strings(names)...)), Labels: 1}
	for _, p := range s.EachPolicy() {
		count := blocks.Cell{Text: blocks.Blank}
		if p.Breakers != nil {
			count.Text = metrics.Count.Format(metrics.Value(p.Breakers.Count))
		} else if !(p.Metrics.Get(metrics.BreakerOpens) > 0) {
			continue
		}
		table.Add([]blocks.Cell{{Text: p.Name}, count}, slicex.Map(names, func(metric metrics.Name) blocks.Cell { return policyCell(p, metric) }))
	}
	return table
}

// breakerHealthTable gives each policy's breakers that were open the longest in the first run.
func breakerHealthTable(s *document.Scenario) blocks.Table {
	const mostListed = 10
	table := blocks.Table{
		Title: "Breaker health in the first run", Labels: 2,
		Columns: slices.Concat(policyColumns("client", "upstream"), blocks.Figures("opens", "time not closed", "calls refused")),
	}
	var cut []string
	for _, p := range slicex.Filter(s.EachPolicy(), func(p *document.Policy) bool { return p.Breakers != nil }) {
		each := slices.SortedStableFunc(slices.Values(p.Breakers.Each), func(a, b metrics.BreakerHealth) int { return cmp.Compare(b.TimeOpen, a.TimeOpen) })
		if len(each) > mostListed {
			cut = append(cut, fmt.Sprintf("For %s, these are the %d of %d that were open the longest.", p.Name, mostListed, len(each)))
		}
		for _, b := range each[:min(len(each), mostListed)] {
			guarded := b.Upstream + text.If(b.Replica > 0, fmt.Sprint(", replica ", b.Replica))
			table.Add(blocks.Cells(p.Name, breakerOwner(b), guarded, fmt.Sprint(b.Opens), metrics.Seconds.Format(metrics.Value(b.TimeOpen)), fmt.Sprint(b.Refused)))
		}
	}
	table.Legend = strings.Join(cut, " ")
	return table
}

// breakerOwner names the client, or the replica of a service, that holds a breaker.
func breakerOwner(b metrics.BreakerHealth) string {
	switch {
	case b.Client == policies.EveryClient:
		return text.Join(", ", b.Service, "shared")
	case b.Service != "":
		return fmt.Sprintf("%s, replica %d", b.Service, b.Client+1)
	}
	return strconv.Itoa(b.Client)
}

func (t timeCharts) breakers() blocks.Group {
	chart := charts.Strips{Caption: charts.Caption{Title: "Breaker states", Note: "The most breakers of the fleet in each state. The rest were closed. A strip ends with its policy's last call."}, Y: countAxis}
	states := t.strips(chart, "", func(p *document.Policy, row *charts.Strip) {
		if p.Timeline.BreakersOpen == nil {
			return
		}
		if p.Breakers != nil {
			row.Note = text.Counted(p.Breakers.Count, "breaker")
		}
		row.Series = []charts.Series{
			{Name: "half-open", Look: charts.Shadow, Values: floats(p.Timeline.BreakersHalfOpen)},
			{Name: "open", Look: charts.Solid, Values: floats(p.Timeline.BreakersOpen)},
		}
	})
	return blocks.Group{states, t.stacked(func(run *document.Scenario) blocks.Block {
		return blocks.Group{tagged(breakerTable(run), run), foldIf(true, "Each breaker ("+tagOf(run)+")", tagged(breakerHealthTable(run), run))}
	})}
}
