package compare

import (
	"slices"

	"github.com/drover/drover/reports/document"
)

type scenarioPair struct{ before, after *document.Scenario }

// matchScenarios pairs scenarios by name and engine, then by name, then by content, and notes what differs.
func (d *Diff) matchScenarios(older, newer *document.Results) []scenarioPair {
	partners, taken := make([]*document.Scenario, len(newer.Scenarios)), make([]bool, len(older.Scenarios))
	for _, alike := range []func(a, b *document.Scenario) bool{
		func(a, b *document.Scenario) bool { return a.Name == b.Name && a.Engine == b.Engine },
		func(a, b *document.Scenario) bool { return a.Name == b.Name },
		func(a, b *document.Scenario) bool { return a.Fingerprint == b.Fingerprint && a.Fingerprint != "" },
	} {
		for i := range newer.Scenarios {
			for j := 0; j < len(older.Scenarios) && partners[i] == nil; j++ {
				if !taken[j] && alike(&older.Scenarios[j], &newer.Scenarios[i]) {
					partners[i], taken[j] = &older.Scenarios[j], true
				}
			}
		}
	}
	for j, s := range older.Scenarios {
		if !taken[j] {
			d.note("Scenario %s (%s) has gone, and was not compared.", s.Name, s.Engine)
		}
	}
	var pairs []scenarioPair
	for i, before := range partners {
		after := &newer.Scenarios[i]
		if before == nil {
			d.note("Scenario %s (%s) is new, and was not compared.", after.Name, after.Engine)
			continue
		}
		d.noteDifferences(before, after)
		if before.Valid && after.Valid && !before.Partial && !after.Partial {
			pairs = append(pairs, scenarioPair{before, after})
		} else {
			d.note("Scenario %s was invalid or cut short on one side, and was not compared.", after.Name)
		}
	}
	if slices.ContainsFunc(pairs, func(pair scenarioPair) bool { return min(Seeds(pair.before), Seeds(pair.after)) < EnoughSeeds }) {
		d.note("With under %d seeds on a side, a small change may pass as noise, above all a brief one. Use --runs 10 for a finer gate.", EnoughSeeds)
	}
	return pairs
}

func (d *Diff) noteDifferences(before, after *document.Scenario) {
	if before.Name != after.Name {
		d.note("Scenario %s was compared with %s, which has the same load and upstreams.", after.Name, before.Name)
	}
	if before.Fingerprint != after.Fingerprint {
		d.note("The two sides ran different scenarios under the name %s: its load or upstreams changed, so no figure is called better.", after.Name)
	}
	if before.Engine != after.Engine {
		d.note("The two sides ran %s in different engines, %s and then %s, so no figure is called better.", after.Name, before.Engine, after.Engine)
	}
	for _, e := range after.ExpectationsThat(document.Failed) {
		if slices.ContainsFunc(before.Expectations, func(was document.Expectation) bool {
			return was.Status == document.Passed && was.Policy == e.Policy && was.Text == e.Text
		}) {
			d.note("In %s, an expectation that held now fails: %s: %s (%s).", after.Name, e.Policy, e.Text, e.Measured())
		}
	}
}

func (d *Diff) matchPolicies(pair scenarioPair) []policyPair {
	for _, p := range pair.before.EachPolicy() {
		if pair.after.Policy(p.Name) == nil {
			d.note("Policy %s has gone from %s, and was not compared.", p.Name, pair.after.Name)
		}
	}
	var pairs []policyPair
	for _, p := range pair.after.EachPolicy() {
		if older := pair.before.Policy(p.Name); older != nil {
			whole := policyPair{scenarioPair: pair, older: older, newer: p}
			pairs = append(append(pairs, whole), whole.atUpstreams()...)
		} else {
			d.note("Policy %s is new in %s, and was not compared.", p.Name, pair.after.Name)
		}
	}
	return pairs
}
