package harness

import (
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Judge tests claims against a scenario's figures. It skips those about a policy
// that was not run, and all of them if the figures are partial, invalid or one shard's.
func Judge(scenario *document.Scenario, claims []spec.Claim, isShard bool) []document.Expectation {
	judged := make([]document.Expectation, len(claims))
	for i, claim := range claims {
		e := &judged[i]
		*e = claim.Unjudged()
		own, rival := summaryOf(scenario, claim.Policy), summaryOf(scenario, claim.Rival)
		switch {
		case isShard:
			e.Reason = "it is judged when the shards are merged"
		case !scenario.Valid:
			e.Reason = "the run was invalid"
		case scenario.Partial:
			e.Reason = "the run was interrupted"
		case scenario.WhyNotRun(claim.Policy) != "":
			e.Reason = claim.Policy + " could not be run"
		case scenario.WhyNotRun(claim.Rival) != "":
			e.Reason = claim.Rival + " could not be run"
		case own == nil:
			e.Reason = claim.Policy + " was not selected"
		case rival == nil && claim.Rival != "":
			e.Reason = claim.Rival + " was not selected"
		default:
			judgement := claim.Judge(own, rival)
			e.Status, e.Value, e.Bound = document.Failed, judgement.Value, judgement.Bound
			if judgement.Passed {
				e.Status = document.Passed
			}
			e.Reason = judgement.Reason
		}
	}
	return judged
}

func summaryOf(scenario *document.Scenario, policy string) *metrics.Summary {
	if p := scenario.Policy(policy); p != nil {
		return &p.Summary
	}
	return nil
}

// Conclude sets whether results are partial, whether they passed, and how many expectations were judged.
func Conclude(results *document.Results) {
	results.Passed, results.Judged = true, 0
	for i := range results.Scenarios {
		s := &results.Scenarios[i]
		results.Judged += len(s.Expectations) - len(s.ExpectationsThat(document.NotJudged))
		results.Partial = results.Partial || s.Partial
		results.Passed = results.Passed && s.Trouble() == ""
	}
}
