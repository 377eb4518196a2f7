package compare

import (
	"slices"

	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

const secondsInMonth = 30 * 24 * 60 * 60

// BudgetShare is a policy's downtime as a share of the scenario's error budget for a month. It is no data without an SLO.
func BudgetShare(s *document.Scenario, p *document.Policy) metrics.Value {
	if s.SLO <= 0 || s.SLO >= 1 {
		return metrics.NoData()
	}
	return p.Metrics.Get(metrics.Downtime) / metrics.Value((1-s.SLO)*secondsInMonth)
}

// Total is a policy's downtime over all the scenarios.
type Total struct {
	Policy string
	// BudgetShare is no data unless every scenario has an SLO.
	Downtime, BudgetShare metrics.Value
	Mark                  Mark
}

// RankByDowntime adds up the downtime of each policy that has one in every scenario, and lists the least first.
// A scenario that ran in both engines counts once, and so does a replay with two causes, as the overload.
// Nothing is ranked if a run was invalid or cut short.
func RankByDowntime(r *document.Results) []Total {
	scenarios := slices.CompactFunc(slices.Clone(r.Scenarios), func(a, b document.Scenario) bool { return a.Name == b.Name })
	scenarios = slices.DeleteFunc(scenarios, func(s document.Scenario) bool { return s.Cause == "random" })
	if len(scenarios) < 2 || slices.ContainsFunc(scenarios, func(s document.Scenario) bool { return !s.Valid || s.Partial }) {
		return nil
	}
	// The sums are ranked as the figures of one live run would be, with the sums of the simulated seeds for its noise.
	sums, shares := &document.Scenario{Engine: document.Live}, map[string]metrics.Value{}
	for _, first := range scenarios[0].Policies {
		if slices.ContainsFunc(scenarios, func(s document.Scenario) bool { return s.Policy(first.Name) == nil }) {
			continue
		}
		sums.Policies = append(sums.Policies, sumOver(scenarios, first.Name))
		for i := range scenarios {
			shares[first.Name] += BudgetShare(&scenarios[i], scenarios[i].Policy(first.Name))
		}
	}
	ranking := rankAmong(sums, sums.EachPolicy(), metrics.Downtime)
	ranking.Undecided = ranking.Undecided && slices.ContainsFunc(scenarios, func(s document.Scenario) bool {
		return sideOf(&s, &s.Policies[0]).ownSeeds() < EnoughSeeds
	})
	var totals []Total
	for _, p := range slices.Concat(ranking.Leaders, ranking.Behind) {
		totals = append(totals, Total{p.Name, p.Metrics.Get(metrics.Downtime), shares[p.Name], ranking.Mark(p)})
	}
	return totals
}

// sumOver adds up a policy's downtime, as reported and for each of the simulated seeds that every scenario has.
func sumOver(scenarios []document.Scenario, name string) document.Policy {
	var total metrics.Value
	var bySeed sample
	for i := range scenarios {
		s := sideOf(&scenarios[i], scenarios[i].Policy(name))
		total += s.Metrics.Get(metrics.Downtime)
		more := s.inSimulator(metrics.Downtime)
		if i == 0 {
			bySeed = more
			continue
		}
		common := min(len(bySeed.seeds), len(more.seeds))
		bySeed = sample{bySeed.seeds[:common], bySeed.values[:common]}
		for j := range common {
			bySeed.values[j] += more.values[j]
		}
	}
	values := metrics.Values{metrics.Downtime: total}
	return document.Policy{
		Name: name, Summary: metrics.Summary{Metrics: values}, Runs: []document.Run{{Metrics: values}},
		Noise: document.Noise{Seeds: bySeed.seeds, Metrics: map[metrics.Name][]metrics.Value{metrics.Downtime: bySeed.values}},
	}
}
