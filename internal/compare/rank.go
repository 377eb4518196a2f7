// Package compare tells real differences between policies from chance. It ranks the policies of a
// scenario, diffs two sets of results, and sets the two engines side by side.
//
// A difference is real if Student's test finds it over several seeds, which are the reported runs and
// the simulated noise runs saved with them, and if the reported figures show it too. Where there are
// too few seeds, the parts of a long run stand in for them, and a large difference counts too.
// A lower bound is never better than anything.
package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

const (
	// rankingRisk is the chance that a ranking of equal policies on one metric shows any of them ahead of another.
	// A report ranks them on several, and should name a false winner less than one time in twenty.
	rankingRisk = 0.01
	// fairShortfall is how much less often a policy may succeed and still be ranked on latency or load.
	fairShortfall = 0.01
)

// Policies sets one policy's figure against another's. The metric is one that is better one way.
// Since any two of the scenario's policies might have been picked, the margin allows for every pair.
func Policies(s *document.Scenario, a, b *document.Policy, metric metrics.Name) Difference {
	pairs := max(1, len(s.Policies)*(len(s.Policies)-1)/2)
	return significance{risk: rankingRisk / float64(pairs), tolerances: DefaultTolerances()}.compare(sideOf(s, a), sideOf(s, b), metric)
}

// EnoughSeeds is where Student's interval stops being many times too wide to be of use.
const EnoughSeeds = 5

// Seeds is the fewest seeds that any policy was run with, noise runs included.
func Seeds(s *document.Scenario) int {
	fewest := math.MaxInt
	for _, p := range s.EachPolicy() {
		fewest = min(fewest, max(len(p.Runs), len(sideOf(s, p).inSimulator(metrics.SuccessRate).seeds)))
	}
	return fewest
}

// Ranking orders policies by one metric. Each list has the best figure first.
type Ranking struct {
	// Leaders are the policy with the best figure and those that tie with it.
	Leaders []*document.Policy
	Behind  []*document.Policy
	// Undecided is true if the leaders are far enough apart to matter, and too few seeds were run to say that they tie.
	Undecided bool
}

// Rank orders the policies by a metric that is better one way. Failing is quick and cheap, so on
// anything but the success rate it ranks only those that tie for the best success rate, within a point.
// Nothing is ranked if the figures cannot be trusted, or if no call succeeded.
func Rank(s *document.Scenario, metric metrics.Name) Ranking {
	if !s.Valid || s.Partial {
		return Ranking{}
	}
	bySuccess := rankAmong(s, s.EachPolicy(), metrics.SuccessRate)
	if len(bySuccess.Leaders) == 0 {
		return Ranking{}
	}
	best := bySuccess.Leaders[0].Metrics.Get(metrics.SuccessRate)
	if best == 0 {
		return Ranking{}
	}
	if metric == metrics.SuccessRate {
		return bySuccess
	}
	return rankAmong(s, slices.DeleteFunc(bySuccess.Leaders, func(p *document.Policy) bool {
		return p.Metrics.Get(metrics.SuccessRate) < best-fairShortfall
	}), metric)
}

func rankAmong(s *document.Scenario, field []*document.Policy, name metrics.Name) (ranking Ranking) {
	field = slices.DeleteFunc(field, func(p *document.Policy) bool { return !p.Metrics.Get(name).Known() })
	better := int(metrics.Lookup(name).Better)
	slices.SortStableFunc(field, func(a, b *document.Policy) int { return better * cmp.Compare(b.Metrics.Get(name), a.Metrics.Get(name)) })
	for i, p := range field {
		standing := Policies(s, p, field[0], name).Standing
		switch {
		case standing == Unproven:
			return Ranking{} // a lower bound wins nothing, and nothing wins against one that may be lower
		// A policy does not tie for best by being erratic, when one with a better figure is already behind.
		case i > 0 && (standing == Worse || len(ranking.Behind) > 0):
			ranking.Behind = append(ranking.Behind, p)
		default:
			ranking.Leaders = append(ranking.Leaders, p)
			ranking.Undecided = ranking.Undecided || standing == Undecided
		}
	}
	return ranking
}

// Mark singles out a figure in its column.
type Mark string

// The marks.
const (
	Unmarked Mark = ""
	Best     Mark = "*" // ahead of all the others, beyond noise
	Tied     Mark = "=" // within noise of the best
	Unsure   Mark = "?" // may be the best, but too few seeds were run to tell
)

// Mark says how a policy came out. One that had no rival is unmarked.
func (r Ranking) Mark(p *document.Policy) Mark {
	switch {
	case !slices.Contains(r.Leaders, p) || len(r.Leaders)+len(r.Behind) < 2:
		return Unmarked
	case len(r.Leaders) == 1:
		return Best
	case r.Undecided:
		return Unsure
	}
	return Tied
}
