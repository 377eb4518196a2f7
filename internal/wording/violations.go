package wording

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

var violations = []struct {
	metric metrics.Name
	clause string
}{
	{metrics.EarlyRetries, "came before the Retry-After that it was given had run out"},
	{metrics.FutileRetries, "followed an answer that no retry can mend, such as a 401 or a spent quota"},
	{metrics.InstantRetries, "came straight after the failure, with no backoff"},
}

// matchedMetrics are those whose lack needs explaining, each standing for the others that go with it.
var matchedMetrics = []metrics.Name{metrics.Calls, metrics.Amplification, metrics.Herd, metrics.OKP99, metrics.EarlyRetries, metrics.FutileRetries, metrics.InstantRetries}

// inferredMetrics are those that depend on telling a service's repeats from its new requests.
var inferredMetrics = []metrics.Name{metrics.PeakRetryRPS, metrics.EarlyRetries, metrics.Herd, metrics.Storm, metrics.Collapse}

// retryNotes says how an outside client or the user's service retried, and what could not be told about it.
func retryNotes(s *document.Scenario) []string {
	var notes []string
	for _, p := range s.EachPolicy() {
		switch {
		case s.Engine == document.Mock:
			notes = slices.Concat(notes, violationNotes(p), unmatchedNotes(p, matchedMetrics))
		case s.Service != "":
			for _, note := range unmatchedNotes(p, inferredMetrics) {
				notes = append(notes, text.If(len(s.Policies) > 1, p.Name+": ")+note)
			}
		}
	}
	return notes
}

func violationNotes(p *document.Policy) (notes []string) {
	blameless := p.Metrics.Get(metrics.PeakRetryRPS) > 0
	for _, violation := range violations {
		count := p.Metrics.Get(violation.metric)
		blameless = blameless && count == 0
		if count > 0 {
			notes = append(notes, fmt.Sprintf("%s of the retries of %s %s (%s).", figureText(p, violation.metric), named(p), violation.clause, violation.metric))
		}
	}
	if blameless {
		notes = append(notes, named(p)+" retried politely: never before a Retry-After had run out, at once, or after a hopeless answer.")
	}
	return notes
}

func unmatchedNotes(p *document.Policy, names []metrics.Name) []string {
	var reasons []string
	for _, name := range names {
		if why := p.NoData[name]; why != "" && !slices.Contains(reasons, why) {
			reasons = append(reasons, why)
		}
	}
	return slicex.Map(reasons, func(why string) string {
		lacking := slicex.Filter(names, func(name metrics.Name) bool { return p.NoData[name] == why })
		return "There is no data for " + text.And(slicex.Strings(lacking)) + ": " + why + "."
	})
}
