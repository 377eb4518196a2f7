package wording

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// realServices says what the real service behind each proxy did, over all the policies, and how to stand in for it.
func realServices(s *document.Scenario) blocks.Block {
	var summaries []*metrics.Summary
	for i := range s.Policies {
		summaries = append(summaries, &s.Policies[i].Summary)
	}
	all := metrics.PoolProxied(summaries)
	var group blocks.Group
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p := all[name]
		// A run that went wrong on this machine is no measurement, and its failures have no sure cause.
		if !s.Valid {
			group = append(group, blocks.Paragraph(fmt.Sprintf("%s forwarded %s to the real service.", name, text.Counted(int(p.Forwarded), "request"))))
			continue
		}
		lines := scenarioLines(&p)
		group = append(group,
			blocks.Paragraph(realServiceText(name, &p, len(summaries) > 1)),
			when(lines != "", blocks.Code{Title: "To simulate it, put these lines in place of the proxy of " + name + ":", Text: lines}),
		)
	}
	return group
}

func realServiceText(name string, p *metrics.Proxied, severalPolicies bool) string {
	var causes []string
	for _, outcome := range slices.Sorted(maps.Keys(p.Failures)) {
		causes = append(causes, fmt.Sprintf("%d with %s", p.Failures[outcome], outcome))
	}
	return text.Join(" ",
		fmt.Sprintf("%s forwarded %s to the real service%s, which failed %d by itself%s.", name, text.Counted(int(p.Forwarded), "request"),
			text.If(severalPolicies, " over all policies"), p.Failed(), text.If(len(causes) > 0, " ("+strings.Join(causes, ", ")+")")),
		fmt.Sprintf("The scenario's faults and limits failed %s.", text.Counted(int(p.Injected), "attempt")),
		text.If(p.Abandoned > 0, fmt.Sprintf("Callers abandoned %s at the real service, so it may be slower than measured.", text.Counted(int(p.Abandoned), "request"))),
	)
}

// scenarioLines are the keys of an upstream that behaves as the real service did.
func scenarioLines(p *metrics.Proxied) string {
	var lines []string
	switch whole, streams := p.Whole.Total(), p.FirstContent.Total(); {
	case streams > whole:
		lines = append(lines, fmt.Sprintf("latency: %s  # to first content, from %s", delayText(p.FirstContent), text.Counted(int(streams), "stream")))
		if !p.ChunkGap.IsZero() {
			lines = append(lines, "token_delay: "+durationText(p.ChunkGap.Percentile(0.5))+"  # between chunks")
		}
	case whole > 0:
		lines = append(lines, fmt.Sprintf("latency: %s  # from %s", delayText(p.Whole), text.Counted(int(whole), "whole response")))
	}
	if len(p.Failures) > 0 {
		lines = append(lines, "faults:")
	}
	ended := p.Forwarded - p.Abandoned
	for _, outcome := range slices.Sorted(maps.Keys(p.Failures)) {
		count := p.Failures[outcome]
		lines = append(lines, fmt.Sprintf("  - {%s, probability: %.3g%%}  # %d of %d", faultText(outcome), 100*float64(count)/float64(ended), count, ended))
	}
	return strings.Join(lines, "\n")
}

// delayText uses the highest percentile that there are enough samples for.
func delayText(h metrics.Histogram) string {
	high := 90
	if h.Total() >= 100 {
		high = 99
	}
	median, tail := durationText(h.Percentile(0.5)), durationText(h.Percentile(float64(high)/100))
	if median == tail {
		return median
	}
	return fmt.Sprintf("{p50: %s, p%d: %s}", median, high, tail)
}

// durationText has three digits, in the form that a scenario takes.
func durationText(seconds metrics.Value) string {
	length, precision := max(time.Microsecond, time.Duration(float64(seconds)*float64(time.Second))), time.Microsecond
	for length >= 1000*precision {
		precision *= 10
	}
	return strings.Replace(length.Round(precision).String(), "µ", "u", 1)
}

// faultText is the fault that ends an attempt with an outcome.
func faultText(name string) string {
	switch outcome, _ := policies.ParseOutcome(name); {
	case outcome.IsStatus():
		return "status: " + name
	case outcome == policies.Quota:
		return "status: 429, code: insufficient_quota"
	case outcome == policies.TimedOut:
		return "kind: timeout"
	}
	return "kind: reset"
}
