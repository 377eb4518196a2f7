package wording

import (
	"fmt"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// recoveryNotes says why a policy has no recovery time, in a scenario with something to recover from.
func recoveryNotes(s *document.Scenario) []string {
	if !s.Valid {
		return nil // the last calls of such a run fail through no fault of a policy
	}
	var notes []string
	for _, reason := range []string{metrics.NeverRecovered, metrics.TooFewBefore, metrics.NoneAfter, metrics.NoSuccess} {
		switch policies := slicex.Filter(s.EachPolicy(), func(p *document.Policy) bool { return p.NoData[metrics.Recovery] == reason }); {
		case len(policies) == 0:
		case reason == metrics.NeverRecovered:
			notes = append(notes, neverRecoveredNotes(policies)...)
		case len(policies) == len(s.Policies):
			notes = append(notes, "Recovery was not measured: "+reason+".")
		default:
			notes = append(notes, "Recovery was not measured for "+namesOf(policies)+": "+reason+".")
		}
	}
	return notes
}

func neverRecoveredNotes(policies []*document.Policy) []string {
	groups := groupByWords(policies, func(p *document.Policy) string {
		if some := neverIn(p, metrics.Recovery); some != "" {
			return "did not recover " + some
		}
		return "never recovered"
	})
	return slicex.Map(groups, func(group sameWords) string {
		return namesOf(group.who) + " " + group.words + ": the last calls still failed more often than those before the disturbance."
	})
}

// neverIn says in how many runs a policy never recovered. It is empty if that was all of them.
func neverIn(p *document.Policy, metric metrics.Name) string {
	lost := slicex.Count(p.Runs, func(run document.Run) bool { return !run.Metrics.Get(metric).Known() })
	return text.If(lost < len(p.Runs), fmt.Sprintf("in %d of %d runs", lost, len(p.Runs)))
}
