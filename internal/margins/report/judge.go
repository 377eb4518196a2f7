package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Claims reads the scenario's expectations. One that does not start with "POLICY:" is about every policy.
func (s *Scenario) Claims() ([]spec.Claim, error) {
	names := slicex.Map(s.Policies, func(p Policy) string { return p.Name })
	var claims []spec.Claim
	for _, given := range s.Expect {
		subjects, claim := names, given
		if colon := strings.LastIndex(given, ":"); colon >= 0 {
			policy := strings.TrimSpace(given[:colon])
			i := slicex.IndexFold(names, policy)
			if i < 0 {
				return nil, fmt.Errorf("--expect %q: %s has no policy %q; %s", given, s.Name, policy, conf.Suggest(policy, names))
			}
			subjects, claim = names[i:i+1], given[colon+1:]
		}
		expectation, err := expect.Parse(claim, expect.Vocabulary{Policies: names, Metrics: All})
		if err != nil {
			return nil, fmt.Errorf(`--expect %q: %w (--expect is about a margin, as in "outage >= 5s"; --require is about a run)`, given, err)
		}
		for _, policy := range subjects {
			if policy != expectation.Rival || expectation.Ref != expectation.RivalRef {
				claims = append(claims, spec.Claim{Policy: policy, Expectation: expectation})
			}
		}
	}
	return claims, nil
}

// Conclude judges the expectations, unless the result is partial or one shard's.
func (r *Result) Conclude() error {
	r.Passed, r.Judged = !r.Partial, 0
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		claims, err := s.Claims()
		if err != nil {
			return err
		}
		s.Expectations = nil
		for _, claim := range claims {
			judged := r.judge(s, claim)
			s.Expectations, r.Passed = append(s.Expectations, judged), r.Passed && judged.Status != document.Failed
			if judged.Status != document.NotJudged {
				r.Judged++
			}
		}
	}
	return nil
}

func (r *Result) judge(s *Scenario, claim spec.Claim) document.Expectation {
	e := claim.Unjudged()
	switch {
	case r.Partial:
		e.Reason = "the search was interrupted"
		return e
	case r.Shard != nil:
		e.Reason = "it is judged when the shards are merged"
		return e
	}
	own, rival := s.policy(claim.Policy), s.policy(claim.Rival)
	judgement := claim.Judge(own.found(), rival.found())
	e.Status, e.Value, e.Bound = document.Failed, judgement.Value, judgement.Bound
	switch margin := own.Details[claim.Ref.Metric.Name]; {
	case !judgement.Passed && margin.Failure != nil:
		e.Reason = margin.whatGaveWay(claim.Ref.Metric.Name)
	case !judgement.Passed:
		e.Reason = margin.Reason
	case !claim.Judge(own.atMost(), rival.found()).Passed || !claim.Judge(own.found(), rival.atMost()).Passed:
		e.Reason = "that is only a lower bound, since the search found no end"
	default:
		e.Status = document.Passed
	}
	return e
}

// found gives a policy's margins the form that expectations are judged on.
func (p *Policy) found() *metrics.Summary {
	if p == nil {
		return nil
	}
	return &metrics.Summary{Metrics: p.Margins}
}

// atMost is like found, with each margin whose end was not reached as high as it could be.
func (p *Policy) atMost() *metrics.Summary {
	if p == nil {
		return nil
	}
	most := metrics.Values{}
	for name, margin := range p.Details {
		most[name] = margin.Value
		if margin.isLowerBound(name) {
			most[name] = math.MaxFloat32
		}
	}
	return &metrics.Summary{Metrics: most}
}

func (s *Scenario) failed() int {
	return slicex.Count(s.Expectations, func(e document.Expectation) bool { return e.Status == document.Failed })
}
