package runner

import (
	"net/url"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/scenarios"
)

// checkAddresses keeps a scenario from listening on, or sending to, another host unless the caller allows it.
func checkAddresses(scenario *scenarios.Scenario, allowRemote bool) error {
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
	for _, policy := range scenario.Policies {
		for _, target := range policy.Value.Targets(scenario.DefaultUpstream()) {
			if live.Gateway(target) == "" {
				continue
			}
			gateway, err := url.Parse(target.Via)
			if err == nil {
				err = loopback.CheckHost(gateway.Hostname())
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
