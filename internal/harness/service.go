package harness

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

// Service is the user's own service, which gets the load of every policy.
type Service struct {
	URL *url.URL
	// Start, if set, starts it for one run and waits until it listens. addresses has each upstream's host and port.
	Start func(ctx context.Context, scenario *scenarios.Scenario, policy string, addresses []string) (live.Process, error)
}

// ParseService reads the URL of a service. Its errors leave out the text, which may hold a secret.
func ParseService(text string, allowRemote bool) (*Service, error) {
	if policies.NewVia(text).Validate() != nil {
		return nil, errors.New("must be an http or https URL with no password or query, such as http://127.0.0.1:8000/ask")
	}
	address, _ := url.Parse(text) // it has just been checked
	if err := loopback.CheckHost(address.Hostname()); err != nil && !allowRemote {
		return nil, err
	}
	return &Service{URL: address}, nil
}

// check finds, before any traffic, what would keep the service from being measured.
func (s *Service) check(scenario *scenarios.Scenario, allowRemote bool) error {
	if s == nil {
		return nil
	}
	for _, policy := range scenario.Policies {
		for _, target := range policy.Value.Client.Targets("") {
			if target != (policies.Target{}) {
				err := conf.Problem(policy.Name, "chooses where its attempts go, but with --service they all go to the service; leave it out with --policy")
				return scenario.Locate(conf.Under(err, "policies"))
			}
		}
	}
	if s.Start != nil {
		return nil
	}
	if !hasFixedPort(scenario) {
		return scenario.Locate(conf.Problem("upstreams",
			`none has an address for the service to call; add one, as in "listen: 127.0.0.1:9100", or put the service's command after --`))
	}
	if err := live.Probe(context.Background(), s.URL, allowRemote); err != nil {
		return fmt.Errorf("the service %s cannot be reached (%w); start it first, or put its command after --", s.URL, err)
	}
	return nil
}

// forRun returns nil if there is no service.
func (s *Service) forRun(r *run) *live.OwnService {
	if s == nil {
		return nil
	}
	own := &live.OwnService{URL: s.URL.String()}
	if s.Start != nil {
		own.Start = func(ctx context.Context, addresses []string) (live.Process, error) {
			return s.Start(ctx, r.entry.scenario, r.name(), addresses)
		}
	}
	return own
}
