// Package harness runs scenarios × policies × seeds, pools and judges the runs, and merges shards.
// Package runner is its public face.
package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/forward"
	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/rawlog"
	"github.com/drover/drover/internal/version"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/scenarios"
)

// Options say how scenarios are run. The zero value runs each in its own default engine.
type Options struct {
	Engine scenarios.Engine
	// Shard, if set, takes one share of the scenarios and runs.
	Shard *Shard
	// Calls and Attempts, if set, get the raw records. The caller commits them.
	Calls    *rawlog.CallLog
	Attempts *rawlog.AttemptLog
	// Progress may be nil.
	Progress Progress
	// AllowRemote lets load go to, and upstreams listen on, addresses other than loopback.
	AllowRemote bool
	// MaxForwarded is the most requests that proxy upstreams may forward in all the runs, or 0 for no limit. With AllowRemote, a proxy needs one.
	MaxForwarded int64
	// Service, if set, gets the load in place of the upstreams. It needs the live engine.
	Service *Service
	// Unsaved is true if the results will be reported and then dropped, so that no diff can ask how their figures vary by seed.
	Unsaved bool

	forwarding *forward.Limits
	kept       *kept
}

// Run runs the selected scenarios. If ctx ends first it returns what has
// finished, marked partial. An error means that there are no results.
func Run(ctx context.Context, selection *scenarios.Selection, options Options) (*document.Results, error) {
	if selection == nil || len(selection.Scenarios)+len(selection.Skipped) == 0 {
		return nil, errors.New("nothing to run: no scenario is selected")
	}
	results := &document.Results{Format: document.FormatVersion, Version: version.String()}
	results.Skipped = slices.Clone(selection.Skipped)
	options.forwarding = &forward.Limits{AllowRemote: options.AllowRemote, Max: options.MaxForwarded}
	options.kept = &kept{limit: memory.Limit()}
	var entries []*entry
	for _, scenario := range selection.Scenarios {
		engines, skipped := enginesFor(scenario, options.Engine)
		if skipped != "" {
			results.Skipped = append(results.Skipped, document.Skipped{Name: scenario.Name, Reason: skipped})
		}
		for _, engine := range engines {
			next, err := newEntry(scenario, engine, selection.Options, &options)
			if err != nil {
				return nil, err
			}
			entries = append(entries, next)
		}
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("nothing to run: %s was skipped, as %s", results.Skipped[0].Name, results.Skipped[0].Reason)
	}
	results.Shard = options.Shard.divide(entries, results.Version)
	options.forwarding.Share(proxiedRuns(entries))

	simulated := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.Engine != document.Sim })
	// The simulator goes first: it is quick to find a policy that cannot be run, and must not disturb a live run.
	if err := simulate(ctx, simulated, options.Progress); err != nil {
		return nil, err
	}
	if err := whyNothingRan(entries); err != nil {
		return nil, err
	}
	learnNoise(ctx, entries)
	for _, e := range entries {
		if e.Engine == document.Live {
			if err := runLive(ctx, e); err != nil {
				return nil, err
			}
		}
		results.Scenarios = append(results.Scenarios, e.finish())
	}
	Conclude(results)
	return results, nil
}

// enginesFor returns the engines that a scenario runs in, and why one that was asked for is left out.
func enginesFor(scenario *scenarios.Scenario, asked scenarios.Engine) (engines []string, skipped string) {
	engine := asked
	if asked == "" {
		engine = scenario.DefaultEngine()
		if engine == "" || scenario.InAll() {
			engine = scenarios.Live
		}
	}
	if engine != scenarios.Sim && scenario.DefaultEngine() == scenarios.Sim && !scenario.Named() {
		if engine == scenarios.Both {
			return []string{document.Sim}, "it is for the simulator alone, so it was not run live"
		}
		return nil, "it is for the simulator alone; use --engine sim"
	}
	if engine == scenarios.Both {
		return []string{document.Live, document.Sim}, ""
	}
	return []string{string(engine)}, ""
}

// checkRunnable finds, before any traffic, the policies that an engine must refuse.
func checkRunnable(scenario *scenarios.Scenario, engine string, options *Options) error {
	if engine == document.Live {
		if err := CheckAddresses(scenario, options.AllowRemote); err != nil {
			return err
		}
		if err := CheckProxies(scenario, options.forwarding); err != nil {
			return err
		}
		if err := options.Service.check(scenario, options.AllowRemote); err != nil {
			return err
		}
		return checkGateways(scenario, options.AllowRemote)
	}
	if err := sim.CheckUpstreams(scenario); err != nil {
		return err
	}
	for _, policy := range scenario.Policies {
		if err := sim.Check(policy.Value.Client); err != nil {
			return scenario.Locate(conf.Under(err, "policies", policy.Name))
		}
	}
	return nil
}
