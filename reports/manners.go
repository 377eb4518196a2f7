package reports

import (
	"fmt"
	"slices"

	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

var badManners = []struct {
	metric metrics.Name
	deed   string
}{
	{metrics.EarlyRetries, "came before the Retry-After that it was given had run out"},
	{metrics.FutileRetries, "followed an answer that no retry can mend, such as a 401 or a spent quota"},
	{metrics.InstantRetries, "came straight after the failure, with no backoff"},
}

// tiedMetrics are those whose lack needs explaining, each standing for the others that go with it.
var tiedMetrics = []metrics.Name{metrics.Calls, metrics.Amplification, metrics.Herd, metrics.OKP99, metrics.EarlyRetries, metrics.FutileRetries, metrics.InstantRetries}

// MannersNotes says how an outside client retried, and what could not be told about it.
func MannersNotes(s *Scenario) []string {
	if s.Engine != document.Mock {
		return nil
	}
	var notes []string
	for _, p := range s.EachPolicy() {
		notes = slices.Concat(notes, mannersOf(p), untiedOf(p))
	}
	return notes
}

func mannersOf(p *Policy) (notes []string) {
	blameless := p.Metrics.Get(metrics.PeakRetryRPS) > 0
	for _, manner := range badManners {
		count := p.Metrics.Get(manner.metric)
		if blameless = blameless && count == 0; count > 0 {
			notes = append(notes, fmt.Sprintf("%s of the retries of %s %s (%s).", figureText(p, manner.metric), named(p), manner.deed, manner.metric))
		}
	}
	if blameless {
		notes = append(notes, named(p)+" retried politely: never before a Retry-After had run out, at once, or after a hopeless answer.")
	}
	return notes
}

func untiedOf(p *Policy) []string {
	var reasons []string
	for _, name := range tiedMetrics {
		if why := p.NoData[name]; why != "" && !slices.Contains(reasons, why) {
			reasons = append(reasons, why)
		}
	}
	return mapped(reasons, func(why string) string {
		lacking := filtered(tiedMetrics, func(name metrics.Name) bool { return p.NoData[name] == why })
		return "There is no data for " + inWords(texts(lacking)) + ": " + why + "."
	})
}
