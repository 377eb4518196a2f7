package reports

import (
	"fmt"
	"slices"

	"github.com/drover/drover/reports/metrics"
)

// price is something that success is paid for with.
type price struct{ metric, best, less, more string }

var prices = []price{
	{"ok_p99", "the quickest successes", "quicker successes", "slower successes"},
	{"amplification", "the fewest attempts", "fewer attempts", "more attempts"},
	{"cost", "the smallest bill", "a smaller bill", "a larger bill"},
}

// Answer says, in plain text, which policy did best at what, what that cost and what is a tie,
// and then which policies overloaded an upstream.
func (s *Scenario) Answer() string {
	switch {
	case !s.Valid:
		return "The run is invalid, so no policy is ranked."
	case s.Partial:
		return "The run was cut short, so no policy is ranked."
	case len(s.Policies) == 0:
		return "No policy was run."
	}
	return joinSome(" ", s.whoDidBest(), s.whoDidHarm())
}

func (s *Scenario) whoDidBest() string {
	ranking := s.Rank("success_rate")
	switch {
	case len(s.Policies) == 1:
		return describe(&s.Policies[0])
	case len(ranking.Leaders) == 0:
		return "No call succeeded under any policy."
	case len(ranking.Leaders) > 1:
		return s.breakTie(ranking)
	case len(ranking.Behind) == 0:
		return describe(ranking.Leaders[0])
	}
	return s.weigh(ranking.Leaders[0], ranking.Behind[0])
}

// describe is for a policy with no rival, whose figures may be few.
func describe(p *Policy) string {
	var facts []string
	for _, fact := range [][2]string{
		{"success_rate", "succeeded in %s of its calls"},
		{"ok_p99", "had an ok_p99 of %s"},
		{"amplification", "sent %s× as many attempts as calls"},
	} {
		if p.Metrics.Get(metrics.Name(fact[0])).Known() {
			facts = append(facts, fmt.Sprintf(fact[1], p.Text(metrics.Name(fact[0]))))
		}
	}
	if len(facts) == 0 && p.Metrics.Get("attempts") > 0 {
		return fmt.Sprintf("%s sent %s attempts, which could not be tied into calls.", named(p), p.Text("attempts"))
	}
	if len(facts) == 0 {
		return fmt.Sprintf("%s made no call that could be measured.", named(p))
	}
	return named(p) + " " + inWords(facts) + "."
}

// weigh sets the winner against the runner-up.
func (s *Scenario) weigh(winner, next *Policy) string {
	var gains, costs []string
	for _, price := range prices {
		switch figures := against(metrics.Name(price.metric), winner, next); s.Compare(winner, next, metrics.Name(price.metric)).Standing {
		case Better:
			gains = append(gains, price.less+" "+figures)
		case Worse:
			costs = append(costs, price.more+" "+figures)
		}
	}
	ours, theirs := apart("success_rate", winner, next)
	sentence := fmt.Sprintf("%s succeeded most often (%s against %s for %s)", named(winner), ours, theirs, named(next))
	switch {
	case len(gains) > 0 && len(costs) > 0:
		return sentence + ", with " + inWords(gains) + " but " + inWords(costs) + "."
	case len(gains) > 0:
		return sentence + ", with " + inWords(gains) + "."
	case len(costs) > 0:
		return sentence + ", at the cost of " + inWords(costs) + "."
	}
	return sentence + ", at no clear cost in latency or attempts."
}

func against(metric metrics.Name, a, b *Policy) string {
	ours, theirs := apart(metric, a, b)
	return fmt.Sprintf("(%s %s against %s)", metric, ours, theirs)
}

// apart writes two figures with more digits if the usual ones would read the same.
func apart(metric metrics.Name, a, b *Policy) (string, string) {
	if a.Text(metric) != b.Text(metric) {
		return a.Text(metric), b.Text(metric)
	}
	unit := metrics.Lookup(metric).Unit
	return unit.FormatExactly(a.Metrics.Get(metric)), unit.FormatExactly(b.Metrics.Get(metric))
}

// breakTie says what else sets apart the policies that succeeded equally often.
func (s *Scenario) breakTie(bySuccess Ranking) string {
	tied := bySuccess.Leaders
	rate := tied[0].Text("success_rate")
	if least := tied[len(tied)-1].Text("success_rate"); least != rate {
		rate = least + " to " + rate + ", within noise"
	}
	sentence := fmt.Sprintf("%s tie for the best success rate (%s)", namesOf(tied), rate)
	if len(tied) == len(s.Policies) && len(tied) > 2 {
		sentence = fmt.Sprintf("All %d policies tie on success rate (%s)", len(tied), rate)
	} else if len(tied) == len(s.Policies) {
		sentence = fmt.Sprintf("%s tie on success rate (%s)", namesOf(tied), rate)
	}

	var feats deeds
	for _, price := range prices {
		if ranking := s.Rank(metrics.Name(price.metric)); len(ranking.Behind) > 0 {
			feats.add(ranking.Leaders, price.best+" "+against(metrics.Name(price.metric), ranking.Leaders[0], ranking.Behind[0]))
		}
	}
	switch {
	case len(feats) > 0:
		return sentence + "; of these, " + feats.join("had", ", and ") + "."
	case len(s.Rank("amplification").Leaders) == len(tied):
		return sentence + ", and none is clearly ahead on latency or attempts."
	}
	return sentence + "."
}

// whoDidHarm names the policies with a verdict in at least half their runs.
func (s *Scenario) whoDidHarm() string {
	var done deeds
	for _, harm := range harms {
		if guilty := filtered(s.policies(), func(p *Policy) bool { return p.Metrics.Get(harm.metric) >= mostRuns }); len(guilty) > 0 {
			done.add(guilty, harm.noun)
		}
	}
	return textIf(len(done) > 0, done.join("caused", "; ")+".")
}

// deeds gathers what is said of the same policies into one clause.
type deeds []deed

type deed struct {
	who  []*Policy
	what []string
}

func (ds *deeds) add(who []*Policy, what string) {
	i := slices.IndexFunc(*ds, func(d deed) bool { return slices.Equal(d.who, who) })
	if i < 0 {
		i, *ds = len(*ds), append(*ds, deed{who: who})
	}
	(*ds)[i].what = append((*ds)[i].what, what)
}

func (ds *deeds) join(verb, separator string) string {
	return joinSome(separator, mapped(*ds, func(d deed) string { return namesOf(d.who) + " " + verb + " " + inWords(d.what) })...)
}
