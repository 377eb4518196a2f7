package spec

import (
	"fmt"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Claim is an expectation about a policy.
type Claim struct {
	Policy string
	expect.Expectation
}

// ParseClaims reads an expect block, whose errors it leaves for the caller to place.
func ParseClaims(written conf.Named[[]string], names expect.Vocabulary) ([]Claim, error) {
	var claims []Claim
	for _, entry := range written {
		policy := slicex.IndexFold(names.Policies, entry.Name)
		if policy < 0 {
			return nil, conf.Problem(entry.Name, "unknown policy; %s", conf.Suggest(entry.Name, names.Policies))
		}
		if len(entry.Value) == 0 {
			return nil, conf.Problem(entry.Name, `expects nothing; add a line such as "- success_rate >= 99%%", or remove it`)
		}
		for i, text := range entry.Value {
			expectation, err := expect.Parse(text, names)
			claims = append(claims, Claim{names.Policies[policy], expectation})
			if err == nil && len(claims) > MaxClaims {
				err = fmt.Errorf("is past the limit of %d expectations", MaxClaims)
			}
			if err != nil {
				return nil, conf.Under(err, entry.Name, conf.Item(i))
			}
		}
	}
	return claims, nil
}

// Wanted lists the figures that the claims need.
func (s *Scenario) Wanted() []metrics.Ref {
	var refs []metrics.Ref
	for _, claim := range s.Claims {
		refs = append(refs, claim.Refs()...)
	}
	return refs
}

// Unjudged returns the claim as results hold it before it is judged.
func (c Claim) Unjudged() document.Expectation {
	return document.Expectation{
		Policy: c.Policy, Text: c.Text, Status: document.NotJudged, Rival: c.Rival,
		Metric: c.Ref.String(), Unit: c.Ref.Metric.Unit, Value: metrics.NoData(), Bound: metrics.NoData(),
	}
}
