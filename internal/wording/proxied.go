package wording

import (
	"fmt"
	"strings"
	"time"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// realServices says what the real service behind each proxy did, over all the policies, and how to stand in for it.
func realServices(s *document.Scenario) blocks.Block {
	summaries := slicex.Map(s.EachPolicy(), func(p *document.Policy) *metrics.Summary { return &p.Summary })
	all := metrics.PoolProxied(summaries)
	var group blocks.Group
	for _, name := range slicex.SortedKeys(all) {
		p := all[name]
		// A run that went wrong on this machine is no measurement, and its failures have no sure cause.
		if !s.Valid {
			group = append(group, blocks.Paragraph(fmt.Sprintf("%s forwarded %s to the real service.", name, text.Counted(int(p.Forwarded), "request"))))
			continue
		}
		group = append(group, blocks.Paragraph(realServiceText(name, &p, len(summaries) > 1)))
		switch lines := scenarioLines(&p); {
		case p.Forwarded > 0 && p.Failed() == p.Forwarded:
			group = append(group, blocks.Paragraph("The real service failed every request, so check their paths, bodies and keys."+
				text.If(s.Engine != document.Mock, " To send requests of your own, list them in load.targets.")))
		case lines != "":
			group = append(group, blocks.Code{Title: "To simulate it, put these lines in place of the proxy of " + name + ":", Text: lines})
		}
	}
	return group
}

func realServiceText(name string, p *metrics.Proxied, severalPolicies bool) string {
	var causes []string
	for _, outcome := range slicex.SortedKeys(p.Failures) {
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
		lines = append(lines, fmt.Sprintf("output_tokens: %d  # chunks in a stream; set it in load.request too", mean(p.Chunks, streams)))
	case whole > 0:
		lines = append(lines, fmt.Sprintf("latency: %s  # from %s", delayText(p.Whole), text.Counted(int(whole), "whole response")))
	}
	if len(p.Failures) > 0 {
		lines = append(lines, "faults:")
	}
	ended := p.Forwarded - p.Abandoned
	addFault := func(keys string, count int64) {
		lines = append(lines, fmt.Sprintf("  - {%s, probability: %.3g%%}  # %d of %d", keys, 100*float64(count)/float64(ended), count, ended))
	}
	for _, name := range slicex.SortedKeys(p.Failures) {
		shape := p.FailureShapes[name]
		outcome, _ := policies.ParseOutcome(name) // the recorder wrote it
		if early := p.Failures[name] - shape.MidStream; early > 0 {
			addFault(faultText(outcome, shape), early)
		}
		// No retry can cure these, so a status in their place would flatter retries.
		if shape.MidStream > 0 {
			kind := "stream_error"
			if outcome == policies.Network {
				kind = "truncate"
			}
			addFault(fmt.Sprintf("kind: %s, after: %d", kind, mean(shape.Chunks, shape.MidStream)), shape.MidStream)
		}
	}
	return strings.Join(lines, "\n")
}

func mean(total, count int64) int64 { return (total + count/2) / count }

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

// faultText is the fault that ends an attempt with an outcome before any content. It has the median delay, and the median hint if most had one.
func faultText(outcome policies.Outcome, shape metrics.FailureShape) string {
	keys := "kind: reset"
	switch {
	case outcome.IsStatus():
		keys = "status: " + outcome.String()
	case outcome == policies.Quota:
		keys = "status: 429, code: insufficient_quota"
	}
	if !shape.Delay.IsZero() {
		keys += ", delay: " + durationText(shape.Delay.Percentile(0.5))
	}
	if 2*shape.RetryAfter.Total() > shape.Delay.Total() {
		keys += ", retry_after: " + durationText(shape.RetryAfter.Percentile(0.5))
	}
	return keys
}
