package harness

import (
	"fmt"
	"slices"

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
		*e = document.Expectation{
			Policy: claim.Policy, Text: claim.Text, Status: document.NotJudged, Rival: claim.Rival,
			Metric: claim.Ref.String(), Unit: claim.Ref.Metric.Unit, Value: metrics.NoData(), Bound: metrics.NoData(),
		}
		own, rival := summaryOf(scenario, claim.Policy), summaryOf(scenario, claim.Rival)
		switch {
		case isShard:
			e.Reason = "it is judged when the shards are merged"
		case !scenario.Valid:
			e.Reason = "the run was invalid"
		case scenario.Partial:
			e.Reason = "the run was interrupted"
		case scenario.WhyNotRun(claim.Policy) != "":
			e.Reason = fmt.Sprintf("%s could not be run", claim.Policy)
		case scenario.WhyNotRun(claim.Rival) != "":
			e.Reason = fmt.Sprintf("%s could not be run", claim.Rival)
		case own == nil:
			e.Reason = fmt.Sprintf("%s was not selected", claim.Policy)
		case rival == nil && claim.Rival != "":
			e.Reason = fmt.Sprintf("%s was not selected", claim.Rival)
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
	if i := slices.IndexFunc(scenario.Policies, func(p document.Policy) bool { return p.Name == policy }); i >= 0 {
		return &scenario.Policies[i].Summary
	}
	return nil
}
