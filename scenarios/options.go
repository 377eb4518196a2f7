package scenarios

import (
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/policies"
)

// Options change scenarios as they are read. The zero value changes nothing.
type Options struct {
	// PoliciesFile replaces each scenario's policies and expectations with that file's.
	PoliciesFile string
	// Only keeps the policies of these names. The claims about the others stay, to be listed as skipped.
	Only []string
	// Set holds PATH=VALUE changes: POLICY.LAYER.KEY, POLICY.services.NAME.LAYER.KEY, or a scenario key such as load.rate.
	Set []string
	// Seed and Runs, if set, replace each scenario's own.
	Seed *uint64
	Runs *int
	// Serving is for serving the upstreams alone to an outside client, which needs no load or
	// policies. Of the expectations it keeps those about the policy named [OutsideClient], and
	// of the policies only the layers that the first one, or the first in Only, gives to services.
	Serving bool
	// ForService is for "drover run --service". The requests go to the user's service and need not fit
	// an upstream, and a scenario with no policies gets an empty one that is named "service".
	ForService bool
	// AnyUse is for "drover check". A scenario with no policies is read with Serving if it has
	// no load or has expectations of the [OutsideClient], and otherwise with ForService.
	AnyUse bool

	policies     conf.Named[system.Policy] // from AddPolicy
	expectations conf.Named[[]string]      // from AddExpectations
}

// OutsideClient is the name, as a policy, of the program that a served mock is used by.
const OutsideClient = "client"

// Service is the layers through which an upstream with steps calls others.
type Service struct {
	Name   string
	Layers policies.Policy
}

// AddPolicy adds a policy, made in Go, after those of each scenario: the layers of
// the client, and those of any services. The scenario's expectations may name it.
func (o *Options) AddPolicy(name string, client policies.Policy, services ...Service) {
	policy := system.Policy{Client: client}
	for _, service := range services {
		policy.Services = append(policy.Services, conf.Entry[policies.Policy]{Name: service.Name, Value: service.Layers})
	}
	o.policies = append(o.policies, conf.Entry[system.Policy]{Name: name, Value: policy})
}

// AddExpectations adds expectations about a policy, written as in a file, to those of each scenario.
func (o *Options) AddExpectations(policy string, expectations ...string) {
	o.expectations = append(o.expectations, conf.Entry[[]string]{Name: policy, Value: expectations})
}
