package harness

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/scenarios"
)

// CheckAddresses keeps a scenario from listening on, or sending to, another host unless the caller allows it.
func CheckAddresses(scenario *scenarios.Scenario, allowRemote bool) error {
	if allowRemote {
		return nil
	}
	for _, upstream := range scenario.Upstreams {
		if listen := upstream.Value.Listen; listen != "" {
			if err := loopback.CheckAddress(listen); err != nil {
				return scenario.Locate(conf.Under(err, "upstreams", upstream.Name, "listen"))
			}
		}
	}
	return eachGateway(scenario, func(gateway *url.URL) error { return loopback.CheckHost(gateway.Hostname()) })
}

// checkGateways finds a gateway that cannot be measured, before its policy is blamed for that.
func checkGateways(scenario *scenarios.Scenario, allowRemote bool) error {
	return eachGateway(scenario, func(gateway *url.URL) error {
		var problems []string
		if err := live.Probe(context.Background(), gateway, allowRemote); err != nil {
			problems = append(problems, fmt.Sprintf("the gateway %s cannot be reached (%v); start it first, or leave this policy out with --policy", gateway, err))
		}
		if !hasFixedPort(scenario) {
			problems = append(problems, `no upstream has an address for the gateway to point at; add one, as in "listen: 127.0.0.1:9100"`)
		}
		if len(problems) > 0 {
			return errors.New(strings.Join(problems, "; and "))
		}
		return nil
	})
}

// eachGateway returns the first error of check, placed at the policy that names the gateway.
func eachGateway(scenario *scenarios.Scenario, check func(*url.URL) error) error {
	for _, policy := range scenario.Policies {
		for _, target := range policy.Value.Client.Targets(scenario.DefaultUpstream()) {
			if live.Gateway(target) == "" {
				continue
			}
			gateway, err := url.Parse(target.Via)
			if err == nil {
				err = check(gateway)
			}
			if err != nil {
				return scenario.Locate(conf.Under(err, "policies", policy.Name))
			}
		}
	}
	return nil
}

// hasFixedPort reports whether two runs of a scenario would want the same port.
func hasFixedPort(scenario *scenarios.Scenario) bool {
	return slices.ContainsFunc(scenario.Upstreams, func(upstream conf.Entry[mockupstream.Config]) bool {
		return upstream.Value.Listen != "" && !strings.HasSuffix(upstream.Value.Listen, ":0")
	})
}
