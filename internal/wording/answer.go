package wording

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// price is something that success is paid for with. The first of its metrics that differs speaks for it.
type price struct {
	metrics          []metrics.Name
	best, less, more string
}

// prices lists those that apply to a scenario.
func prices(s *document.Scenario) []price {
	all := []price{
		{[]metrics.Name{metrics.OKP99, metrics.OKP50}, "the quickest successes", "quicker successes", "slower successes"},
		{[]metrics.Name{metrics.TTFTP99}, "the quickest first tokens", "quicker first tokens", "slower first tokens"},
		{[]metrics.Name{metrics.Amplification}, "the fewest attempts", "fewer attempts", "more attempts"},
		{[]metrics.Name{metrics.Cost}, "the smallest bill", "a smaller bill", "a larger bill"},
	}
	if s.Duration == 0 && s.Engine != document.Mock {
		all = append(all, price{[]metrics.Name{metrics.Elapsed}, "the earliest finish", "an earlier finish", "a later finish"})
	}
	return all
}

// isPaid reports whether a difference in a metric is a cost. Up to one attempt a call is not: fewer means only that calls were refused.
func isPaid(metric metrics.Name, a, b *document.Policy) bool {
	return metric != metrics.Amplification || max(a.Metrics.Get(metric), b.Metrics.Get(metric)) > 1
}

// Answer says, in plain text, which policy did best at what, what that cost and what is a tie,
// and then which policies overloaded an upstream.
func Answer(s *document.Scenario) string {
	switch {
	case !s.Valid:
		return "The run is invalid, so no policy is ranked."
	case s.Partial:
		return "The run was cut short, so no policy is ranked."
	case len(s.Policies) == 0:
		return "No policy was run."
	}
	return text.Join(" ", rankingSentence(s), verdictSentence(s))
}

func rankingSentence(s *document.Scenario) string {
	ranking := compare.Rank(s, metrics.SuccessRate)
	switch {
	case len(s.Policies) == 1:
		return describe(&s.Policies[0])
	case len(ranking.Leaders) == 0:
		return "No call succeeded under any policy."
	case ranking.Undecided:
		shown := ranking.Leaders
		if first := &s.Policies[0]; !slices.Contains(shown, first) {
			shown = append(shown, first)
		}
		rates := slicex.Map(shown, func(p *document.Policy) string { return figureText(p, metrics.SuccessRate) + " for " + named(p) })
		return "There are too few runs to tell which policy succeeds most often (" + text.And(rates) + "); " + moreRuns + "."
	case len(ranking.Leaders) > 1:
		return breakTie(s, ranking)
	case len(ranking.Behind) == 0:
		return describe(ranking.Leaders[0])
	}
	winner, rival := ranking.Leaders[0], firstOrBest(s, ranking.Behind)
	ours, theirs := apart(metrics.SuccessRate, winner, rival)
	return fmt.Sprintf("%s succeeded most often (%s against %s for %s), %s.", named(winner), ours, theirs, named(rival), weigh(s, winner, rival))
}

// firstOrBest picks, from ranked policies, the one to compare with: the scenario's first, which is the user's present one, or else the best.
func firstOrBest(s *document.Scenario, ranked []*document.Policy) *document.Policy {
	if first := &s.Policies[0]; slices.Contains(ranked, first) {
		return first
	}
	return ranked[0]
}

// describe is for a policy with no rival, whose figures may be few.
func describe(p *document.Policy) string {
	sent := "sent %s× as many attempts as calls"
	if p.HasServices() {
		sent = "sent %s× as many attempts as if nothing had failed"
	}
	var facts []string
	for _, fact := range []struct {
		metric metrics.Name
		words  string
	}{
		{metrics.SuccessRate, "succeeded in %s of its calls"},
		{metrics.OKP99, "had an ok_p99 of %s"},
		{metrics.Amplification, sent},
	} {
		if p.Metrics.Get(fact.metric).Known() {
			facts = append(facts, fmt.Sprintf(fact.words, figureText(p, fact.metric)))
		}
	}
	if len(facts) == 0 && p.Metrics.Get(metrics.Attempts) > 0 {
		return fmt.Sprintf("%s sent %s, which could not be matched to calls.", named(p), text.Counted(int(p.Metrics.Get(metrics.Attempts)), "attempt"))
	}
	if len(facts) == 0 {
		return fmt.Sprintf("%s made no call that could be measured.", named(p))
	}
	return named(p) + " " + text.And(facts) + "."
}

// weigh says what a policy gained and paid against another, apart from success.
func weigh(s *document.Scenario, winner, rival *document.Policy) string {
	var gains, costs, doubts []string
	for _, price := range prices(s) {
		var doubt []string
		for _, metric := range price.metrics {
			d, figures := compare.Policies(s, winner, rival, metric), " "+against(metric, winner, rival)
			if !isPaid(metric, winner, rival) {
				continue
			}
			if d.Standing == compare.Better {
				gains = append(gains, price.less+figures)
				break
			}
			if d.Standing == compare.Worse {
				costs, doubt = append(costs, price.more+figures), nil
				break
			}
			if d.Standing == compare.Undecided && d.Value.Value > d.Other.Value && doubt == nil {
				doubt = []string{price.more + figures}
			}
		}
		doubts = append(doubts, doubt...)
	}
	var known string
	switch {
	case len(gains) > 0 && len(costs) > 0:
		known = "with " + text.And(gains) + " but " + text.And(costs)
	case len(gains) > 0:
		known = "with " + text.And(gains)
	case len(costs) > 0:
		known = "at the cost of " + text.And(costs)
	case len(doubts) == 0:
		known = "at no clear cost in latency or attempts"
	}
	return text.Join(", and ", known, text.If(len(doubts) > 0, "perhaps with "+text.And(doubts)+"; "+moreRuns+" to tell"))
}

func against(metric metrics.Name, a, b *document.Policy) string {
	ours, theirs := apart(metric, a, b)
	return fmt.Sprintf("(%s %s against %s)", metric, ours, theirs)
}

// apart writes two figures with more digits if the usual ones would read the same.
func apart(metric metrics.Name, a, b *document.Policy) (string, string) {
	if figureText(a, metric) != figureText(b, metric) {
		return figureText(a, metric), figureText(b, metric)
	}
	unit := metrics.Lookup(metric).Unit
	return unit.FormatExactly(a.Metrics.Get(metric)), unit.FormatExactly(b.Metrics.Get(metric))
}

// breakTie says what else sets apart the policies that succeeded equally often.
func breakTie(s *document.Scenario, bySuccess compare.Ranking) string {
	tied := bySuccess.Leaders
	rate := figureText(tied[0], metrics.SuccessRate)
	if least := figureText(tied[len(tied)-1], metrics.SuccessRate); least != rate {
		rate = least + " to " + rate + ", " + whyTied(compare.Seeds(s))
	}
	first := &s.Policies[0]
	if slices.Contains(bySuccess.Behind, first) {
		rate += ", against " + figureText(first, metrics.SuccessRate) + " for " + named(first)
	}
	sentence := fmt.Sprintf("%s tie for the best success rate (%s)", namesOf(tied), rate)
	if len(tied) == len(s.Policies) && len(tied) > 2 {
		sentence = fmt.Sprintf("All %d policies tie on success rate (%s)", len(tied), rate)
	} else if len(tied) == len(s.Policies) {
		sentence = fmt.Sprintf("%s tie on success rate (%s)", namesOf(tied), rate)
	}

	var leads clauses
	var doubts []string
	for _, price := range prices(s) {
		for _, metric := range price.metrics {
			ranking := compare.Rank(s, metric)
			if len(ranking.Behind) > 0 && isPaid(metric, ranking.Leaders[0], firstOrBest(s, ranking.Behind)) {
				leads.add(ranking.Leaders, price.best+" "+leadOver(metric, ranking.Leaders, firstOrBest(s, ranking.Behind)))
				break
			}
			if last := len(ranking.Leaders) - 1; ranking.Undecided && isPaid(metric, ranking.Leaders[0], ranking.Leaders[last]) {
				least, most := apart(metric, ranking.Leaders[0], ranking.Leaders[last])
				doubts = append(doubts, fmt.Sprintf("%s (%s to %s)", metric, least, most))
			}
		}
	}
	switch {
	case len(leads) > 0:
		sentence += "; of these, " + leads.join("had", ", and ")
	case len(doubts) == 0 && len(compare.Rank(s, metrics.Amplification).Leaders) == len(tied):
		sentence += ", and none is clearly ahead on latency or attempts"
	}
	return sentence + "." + text.If(len(doubts) > 0, " There are too few runs to rank them on "+text.Or(doubts)+"; "+moreRuns+".")
}

// whyTied does not speak of noise where too few seeds were run to measure it.
func whyTied(seeds int) string {
	switch {
	case seeds < 2:
		return "which one run cannot tell apart"
	case seeds < compare.EnoughSeeds:
		return fmt.Sprintf("which %d seeds cannot tell apart", seeds)
	}
	return "within noise"
}

// leadOver gives the range of the leaders' figures, so that none is credited with another's.
func leadOver(metric metrics.Name, leaders []*document.Policy, rival *document.Policy) string {
	first, last := leaders[0], leaders[len(leaders)-1]
	if figureText(first, metric) == figureText(last, metric) {
		return against(metric, first, rival)
	}
	ours, theirs := apart(metric, last, rival)
	return fmt.Sprintf("(%s %s to %s, against %s)", metric, figureText(first, metric), ours, theirs)
}

// verdictSentence names the policies with a verdict in at least half their runs.
func verdictSentence(s *document.Scenario) string {
	var done clauses
	for _, verdict := range verdicts {
		if flagged := slicex.Filter(s.EachPolicy(), func(p *document.Policy) bool { return p.Metrics.Get(verdict.metric) >= 0.5 }); len(flagged) > 0 {
			done.add(flagged, verdict.noun)
		}
	}
	return text.If(len(done) > 0, done.join("caused", "; ")+".")
}
