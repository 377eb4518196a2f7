package wording

import (
	"cmp"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// theClient names the caller of the first hops.
const theClient = "client"

func hasServices(s *document.Scenario) bool { return anyPolicy(s, (*document.Policy).HasServices) }

func inSystem(s *document.Scenario) []*document.Policy {
	return slicex.Filter(s.EachPolicy(), func(p *document.Policy) bool { return p.System != nil })
}

// allHops lists the hops of every policy.
func allHops(s *document.Scenario) []metrics.Hop {
	return slices.Concat(slicex.Map(inSystem(s), func(p *document.Policy) []metrics.Hop { return p.System.Hops })...)
}

// frontUpstreams leaves out the upstreams that only services call, since none of those can serve a call.
func frontUpstreams(s *document.Scenario) []document.Upstream {
	if !hasServices(s) {
		return s.Upstreams
	}
	hops := allHops(s)
	return slicex.Filter(s.Upstreams, func(u document.Upstream) bool {
		return slices.ContainsFunc(hops, func(hop metrics.Hop) bool { return hop.From == "" && hop.To == u.Name })
	})
}

func hopName(hop metrics.Hop) string { return cmp.Or(hop.From, theClient) + " → " + hop.To }

func timesText(ratio metrics.Value) string { return metrics.Ratio.Format(ratio) + "×" }

// hopTable gives each hop's load, failures and time. It has no rows unless some upstream calls another.
func hopTable(s *document.Scenario) blocks.Table {
	if !hasServices(s) {
		return blocks.Table{}
	}
	table := blocks.Table{
		Title: "Hops" + perRun(s), Labels: 2,
		Columns: slices.Concat(policyColumns("hop"), blocks.Figures("load", "amplification", "multiplier", "failed", "p50", "p99")),
		Legend: "Amplification is the attempts made for each that is needed when nothing fails. " +
			"The multiplier is the part of it that the caller's own retries and hedges made. Times include the upstream's own steps.",
	}
	for _, p := range inSystem(s) {
		for _, hop := range p.System.Hops {
			multiplier := valueCell(hop.Multiplier(), metrics.Ratio)
			multiplier.Bad = multiplies(hop)
			table.Add(blocks.Cells(p.Name, hopName(hop)), []blocks.Cell{
				valueCell(hop.Rate, metrics.PerSecond), valueCell(hop.Amplification(), metrics.Ratio), multiplier, valueCell(hop.FailureRate(), metrics.Share),
				valueCell(hop.Latency.Percentile(0.5), metrics.Seconds), valueCell(hop.Latency.Percentile(0.99), metrics.Seconds),
			})
		}
	}
	return table
}

// callTree arranges hops under the client. An upstream with several callers stands under each, and its own hops under the first.
func callTree(hops []metrics.Hop, system *metrics.System, describe func(metrics.Hop, *charts.Node)) charts.Node {
	drawn := map[string]bool{}
	var under func(caller string) []charts.Node
	under = func(caller string) (nodes []charts.Node) {
		drawn[caller] = true
		for _, hop := range hops {
			if hop.From != caller || slices.ContainsFunc(nodes, func(n charts.Node) bool { return n.Name == hop.To }) {
				continue
			}
			node := charts.Node{Name: hop.To, Note: "as above"}
			if !drawn[hop.To] {
				replicas := len(healthOf(system, hop.To).Replicas)
				node.Note, node.Under = text.If(replicas > 0, text.Counted(replicas, "replica")), under(hop.To)
			}
			describe(hop, &node)
			nodes = append(nodes, node)
		}
		return nodes
	}
	return charts.Node{Name: theClient, Under: under("")}
}

func healthOf(system *metrics.System, upstream string) metrics.UpstreamHealth {
	if i := slices.IndexFunc(system.Upstreams, func(u metrics.UpstreamHealth) bool { return u.Name == upstream }); i >= 0 {
		return system.Upstreams[i]
	}
	return metrics.UpstreamHealth{}
}

// systemDiagram draws the hops of all the policies as one tree, for a text format.
func systemDiagram(s *document.Scenario) blocks.Block {
	if !hasServices(s) {
		return nil
	}
	tree := callTree(allHops(s), inSystem(s)[0].System, func(metrics.Hop, *charts.Node) {})
	return blocks.Diagram{Title: "Who calls whom", Root: outlineOf(tree)}
}

func outlineOf(node charts.Node) blocks.Outline {
	return blocks.Outline{Text: node.Name + text.If(node.Note != "", " ("+node.Note+")"), Under: slicex.Map(node.Under, outlineOf)}
}

// systemChart draws a tree for each policy, with the load on each hop.
func (s *section) systemChart(run *document.Scenario) blocks.Block {
	if !hasServices(run) {
		return nil
	}
	chart := &charts.Trees{Caption: charts.Caption{
		Title: "Who calls whom", Tag: tagOf(run),
		Note: "Beside each upstream is the load from its caller, and that as a multiple of the load if nothing failed. A thick arrow is a hop that multiplied it.",
	}}
	for _, p := range inSystem(run) {
		root := callTree(p.System.Hops, p.System, func(hop metrics.Hop, node *charts.Node) {
			node.Heavy = multiplies(hop)
			node.Figure = text.Join(" · ", valueCell(hop.Rate, metrics.PerSecond).Text, text.If(hop.Expected > 0, timesText(hop.Amplification())))
			health := healthOf(p.System, hop.To)
			_, timed := timedFaultOnset(run, health)
			faulted := timed || failsThroughout(p.System, health)
			node.Alert = text.Join(", ", text.If(faulted, "faults"), text.If(health.OverloadedAt.Known(), "out of capacity"))
		})
		chart.Trees = append(chart.Trees, charts.Tree{Name: p.Name, Identity: s.report.Identities[p.Name], Root: root})
	}
	return blocks.Chart{Chart: chart}
}
