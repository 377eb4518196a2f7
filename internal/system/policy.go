// Package system holds a policy for a whole system: the layers of its client, and those of each of its services.
package system

import (
	"encoding/json"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/policies"
)

// Policy is what every caller in a scenario does. In a file, a list of layers is short for Client.
type Policy struct {
	// Client is the layers that the load's calls go through.
	Client policies.Policy `json:"client"`
	// Services has the layers through which each service calls others. One that is left out makes one attempt with no timeout.
	Services conf.Named[policies.Policy] `json:"services,omitempty"`
}

// longForm is a Policy without its methods.
type longForm Policy

func init() { conf.WriteAs(Policy.plain) }

// Bind implements conf.Binder. A map with neither key is a lone layer.
func (p *Policy) Bind(node *conf.Node) error {
	*p = Policy{}
	if node.Kind == conf.Map && (node.Child("client") != nil || node.Child("services") != nil) {
		return conf.BindPlain(node, p)
	}
	return conf.Bind(node, &p.Client)
}

// MarshalJSON writes the shortest form that Bind reads.
func (p Policy) MarshalJSON() ([]byte, error) { return json.Marshal(p.plain()) }

func (p Policy) plain() any {
	if len(p.Services) == 0 {
		return p.Client
	}
	return longForm(p)
}

// Validate checks the settings of every layer, and that no service is listed twice.
func (p Policy) Validate() error {
	for i, service := range p.Services {
		err := service.Value.Validate()
		if p.Services.Index(service.Name) < i {
			err = conf.Problem("", "is listed twice; keep one")
		}
		if err != nil {
			return conf.Under(err, "services", service.Name)
		}
	}
	return p.Client.Validate()
}

// Of returns the layers of a service, which are none if it is left out.
func (p Policy) Of(service string) policies.Policy {
	if layers := p.Services.Find(service); layers != nil {
		return *layers
	}
	return nil
}

// Filled returns the policy with each preset replaced by its layers, and their defaults written out.
func (p Policy) Filled() Policy {
	expanded := Policy{Client: p.Client.Filled()}
	for _, service := range p.Services {
		expanded.Services = append(expanded.Services, conf.Entry[policies.Policy]{Name: service.Name, Value: service.Value.Filled()})
	}
	return expanded
}
