package reports

import (
	"cmp"
	"slices"

	"github.com/drover/drover/reports/metrics"
)

const (
	// rankingRisk is the chance that a ranking of equal policies on one metric shows any of them ahead of another.
	// A report ranks them on several, and should name a false winner less than one time in twenty.
	rankingRisk = 0.01
	// fairShortfall is how much less often a policy may succeed and still be ranked on latency or load.
	fairShortfall = 0.01
)

// Compare sets one policy's figure against another's. The metric is one that is better one way.
// Since any two of the scenario's policies might have been picked, the margin allows for every pair.
func (s *Scenario) Compare(a, b *Policy, metric metrics.Name) Difference {
	pairs := max(1, len(s.Policies)*(len(s.Policies)-1)/2)
	return significance{rankingRisk / float64(pairs)}.compare(sideOf(s, a), sideOf(s, b), metric)
}

// NoiseIsKnown reports whether each policy was run with several seeds. If not, only large differences count.
func (s *Scenario) NoiseIsKnown() bool {
	return !slices.ContainsFunc(s.policies(), func(p *Policy) bool {
		return len(p.Runs) < 2 && len(sideOf(s, p).inSimulator(metrics.SuccessRate).seeds) < 2
	})
}

// Ranking orders policies by one metric. Each list has the best figure first.
type Ranking struct {
	// Leaders are the policy with the best figure and those that tie with it.
	Leaders []*Policy
	Behind  []*Policy
}

// Rank orders the policies by a metric that is better one way. Failing is quick and cheap, so on
// anything but the success rate it ranks only those that tie for the best success rate, within a point.
// Nothing is ranked if the figures cannot be trusted, or if no call succeeded.
func (s *Scenario) Rank(metric metrics.Name) Ranking {
	if !s.Valid || s.Partial {
		return Ranking{}
	}
	bySuccess := s.rankAmong(s.policies(), metrics.SuccessRate)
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
	return s.rankAmong(slices.DeleteFunc(bySuccess.Leaders, func(p *Policy) bool {
		return p.Metrics.Get(metrics.SuccessRate) < best-fairShortfall
	}), metric)
}

func (s *Scenario) rankAmong(field []*Policy, name metrics.Name) (ranking Ranking) {
	field = slices.DeleteFunc(field, func(p *Policy) bool { return !p.Metrics.Get(name).Known() })
	better := int(metrics.Lookup(name).Better)
	slices.SortStableFunc(field, func(a, b *Policy) int { return better * cmp.Compare(b.Metrics.Get(name), a.Metrics.Get(name)) })
	for i, p := range field {
		standing := s.Compare(p, field[0], name).Standing
		switch {
		case standing == Unproven:
			return Ranking{} // a lower bound wins nothing, and nothing wins against one that may be lower
		case i > 0 && standing == Worse:
			ranking.Behind = append(ranking.Behind, p)
		default:
			ranking.Leaders = append(ranking.Leaders, p)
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
)

// Mark says how a policy came out. One that had no rival is unmarked.
func (r Ranking) Mark(p *Policy) Mark {
	switch {
	case !slices.Contains(r.Leaders, p) || len(r.Leaders)+len(r.Behind) < 2:
		return Unmarked
	case len(r.Leaders) == 1:
		return Best
	}
	return Tied
}

func (s *Scenario) policies() []*Policy {
	all := make([]*Policy, len(s.Policies))
	for i := range all {
		all[i] = &s.Policies[i]
	}
	return all
}

// Policy returns the policy of that name, or nil.
func (s *Scenario) Policy(name string) *Policy {
	if i := slices.IndexFunc(s.Policies, func(p Policy) bool { return p.Name == name }); i >= 0 {
		return &s.Policies[i]
	}
	return nil
}
