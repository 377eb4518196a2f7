package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/forward"
	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/loadgen/live"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/scenarios"
)

// CheckProxies refuses a real service that the limits do not allow, and then one that is not there to be measured.
func CheckProxies(scenario *scenarios.Scenario, limits *forward.Limits) error {
	err := eachProxy(scenario, func(base mockupstream.ProxyURL) error {
		switch {
		case !limits.AllowRemote:
			return loopback.CheckHost(base.URL().Hostname())
		case limits.Max < 1:
			return errors.New("with --allow-remote, forwarded requests may cost money; say how many may be sent in all, as in --max-forwarded 1000")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return eachProxy(scenario, func(base mockupstream.ProxyURL) error {
		if err := live.Probe(context.Background(), base.URL(), limits.AllowRemote); err != nil {
			return fmt.Errorf("the real service cannot be reached (%w); start it first", err)
		}
		return nil
	})
}

// eachProxy returns the first error of check, placed at the upstream's proxy key.
func eachProxy(scenario *scenarios.Scenario, check func(mockupstream.ProxyURL) error) error {
	for _, upstream := range scenario.Upstreams {
		if !upstream.Value.IsProxy() {
			continue
		}
		if err := check(upstream.Value.Proxy); err != nil {
			return scenario.Locate(conf.Under(err, "upstreams", upstream.Name, "proxy"))
		}
	}
	return nil
}

// hasProxy reports whether two runs of a scenario would load the same real service.
func hasProxy(scenario *scenarios.Scenario) bool {
	return slices.ContainsFunc(scenario.Upstreams, func(upstream conf.Entry[mockupstream.Config]) bool { return upstream.Value.IsProxy() })
}

// proxiedRuns counts the runs that forward requests: those of this shard, and those of the whole job.
func proxiedRuns(entries []*entry) (own, all int) {
	for _, e := range entries {
		if hasProxy(e.scenario) {
			policies := len(e.scenario.Policies)
			own, all = own+policies*len(e.indexes), all+policies*e.Runs
		}
	}
	return own, all
}
