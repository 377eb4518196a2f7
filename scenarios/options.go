package scenarios

import (
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/policies"
)

// Options change scenarios as they are read. The zero value changes nothing.
type Options struct {
	// PoliciesFile replaces each scenario's policies and expectations with that file's.
	PoliciesFile string
	// Only keeps the policies of these names. The claims about the others stay, to be listed as skipped.
	Only []string
	// Set holds PATH=VALUE changes: POLICY.LAYER.KEY, or a scenario key such as load.rate.
	Set []string
	// Seed and Runs, if set, replace each scenario's own.
	Seed *uint64
	Runs *int
	// Serving is for serving the upstreams alone to an outside client, which needs no load or
	// policies. Of the expectations it keeps those about the policy named [OutsideClient].
	Serving bool

	policies     conf.Named[policies.Policy] // from AddPolicy
	expectations conf.Named[[]string]        // from AddExpectations
}

// OutsideClient is the name, as a policy, of the program that a served mock is used by.
const OutsideClient = "client"

// AddPolicy adds a policy, made in Go, after those of each scenario. The scenario's expectations may name it.
func (o *Options) AddPolicy(name string, policy policies.Policy) {
	o.policies = append(o.policies, conf.Entry[policies.Policy]{Name: name, Value: policy})
}

// AddExpectations adds expectations about a policy, written as in a file, to those of each scenario.
func (o *Options) AddExpectations(policy string, expectations ...string) {
	o.expectations = append(o.expectations, conf.Entry[[]string]{Name: policy, Value: expectations})
}
