// Package margins finds, in the simulator, how much of each stress a policy can take.
//
// A margin is searched along a fixed list of round sizes. Single runs bracket the edge, and every seed
// is then run around it, pooled and judged as "drover run" would. Each run is the user's scenario
// under --set changes from package stress, so the command that is printed repeats it exactly.
// Nothing depends on the clock or on the order in which searches finish.
package margins

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/internal/replay"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/version"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// The seeds behind each figure. Six is the fewest whose range holds their median with over 95% confidence.
const (
	defaultRuns      = 6
	defaultSweepRuns = 3
	MaxRuns          = 200
)

// Options say what to search for. The zero value finds the six margins for a success rate of 99%.
type Options struct {
	// Require is what must hold in a run, and Expect what must hold of the margins.
	Require, Expect []string
	// Upstream is the one to stress, if it is not the one that the load calls.
	Upstream string
	Runs     int
	// EdgeOnly spares the search for a greater stress at which the requirements hold again, whose runs cost the most.
	EdgeOnly bool
	// Vary, if set, sweeps one or two values of each scenario, in place of the search.
	Vary conf.Named[tunespec.Range]
	// Shard, if set, takes one share of the searches or cells.
	Shard *harness.Shard
	// Command is saved with the result.
	Command  string
	Progress harness.Progress
}

// task is one search, or one cell of a sweep. It returns what stores its result, since tasks run at the same time.
type task func(ctx context.Context) (store func(), err error)

// Run finds the margins of every policy in the selection. If ctx ends first, the result is partial.
func Run(ctx context.Context, selection *scenarios.Selection, options Options) (*report.Result, error) {
	result := &report.Result{Format: document.FormatVersion, Kind: report.Kind, Version: version.String(), Command: options.Command}
	result.Skipped = slices.Clone(selection.Skipped)
	var tasks []task
	job := [][]byte{[]byte(result.Version), []byte(options.Command)}
	for _, s := range selection.Scenarios {
		// A search leaves the recorded incident out, so its cause changes nothing.
		if len(options.Vary) == 0 && s.ReplayCause() == string(replay.Overload) {
			continue
		}
		planned, more, err := plan(s, s.Policies, options)
		if err != nil {
			return nil, err
		}
		resolved, err := json.Marshal(s)
		if err != nil {
			return nil, err
		}
		result.Scenarios, tasks, job = append(result.Scenarios, *planned), append(tasks, more...), append(job, resolved)
	}
	if options.Shard != nil {
		result.Shard = options.Shard.Of(job...)
	}
	err := runAll(ctx, harness.Deal(options.Shard, tasks), options.Progress)
	result.Partial = err != nil && ctx.Err() != nil
	if err != nil && !result.Partial {
		return nil, err
	}
	return result, result.Conclude()
}

// Find returns the margins of some policies in one scenario. They need not be the scenario's own, but the
// commands in the result work only for those that are.
func Find(ctx context.Context, s *scenarios.Scenario, policies conf.Named[system.Policy], options Options) (*report.Scenario, error) {
	planned, tasks, err := plan(s, policies, options)
	if err != nil {
		return nil, err
	}
	return planned, runAll(ctx, tasks, options.Progress)
}

// plan checks the options, and returns a scenario's report with nothing run, and the tasks that fill in its policies.
func plan(s *scenarios.Scenario, policies conf.Named[system.Policy], options Options) (*report.Scenario, []task, error) {
	require, err := parseRequirements(s, options.Require)
	if err != nil {
		return nil, nil, err
	}
	if err := sim.CheckUpstreams(s); err != nil {
		return nil, nil, err
	}
	planned := &report.Scenario{Name: s.Name, Seed: s.Seed, Require: require.texts(), Expect: options.Expect, Sources: harness.Sources(policies)}
	for _, policy := range policies {
		if err := sim.Check(policy.Value.Client); err != nil {
			return nil, nil, s.Locate(conf.Under(err, "policies", policy.Name))
		}
		planned.Policies = append(planned.Policies, report.Policy{Name: policy.Name})
	}
	var tasks []task
	if len(options.Vary) > 0 {
		planned.Runs = cmp.Or(options.Runs, defaultSweepRuns)
		tasks, err = planSweep(s, planned, require, options.Vary)
	} else {
		planned.Runs = cmp.Or(options.Runs, defaultRuns)
		tasks, err = planSearches(s, policies, planned, require, options)
	}
	return planned, tasks, err
}

func planSearches(s *scenarios.Scenario, policies conf.Named[system.Policy], planned *report.Scenario, require requirements, options Options) ([]task, error) {
	for _, requirement := range require {
		if requirement.Ref.Scope.Until != 0 {
			return nil, fmt.Errorf("--require %q: each stress has its own times; remove the span", requirement.Text)
		}
	}
	base, baseErr := stress.NewBase(s, options.Upstream)
	claims, claimsErr := planned.Claims()
	if err := errors.Join(baseErr, claimsErr); err != nil {
		return nil, err
	}
	planned.Upstream, planned.Traffic, planned.LeftOut = base.Upstream, base.Traffic, base.LeftOut
	planned.Unlimited = largestCapacity(base) == 0
	planned.Confidence = 1 - math.Pow(2, float64(1-planned.Runs))
	if base.Traffic == stress.Steady {
		planned.Rate = base.Rate
	}
	expected := map[metrics.Name][]float64{}
	for _, claim := range claims {
		if name := claim.Ref.Metric.Name; claim.Rival == "" {
			expected[name] = append(expected[name], slicex.Filter([]float64{claim.Bound, claim.Upper}, func(bound float64) bool { return bound > 0 })...)
		}
	}
	var tasks []task
	for i, policy := range policies {
		p := &subject{scenario: s, base: base, policy: policy, require: require, seeds: planned.Runs, edgeOnly: options.EdgeOnly, expected: expected}
		into := &planned.Policies[i]
		for _, margin := range report.All {
			into.Put(margin.Name, report.Unmeasured(report.NotRun, ""))
			if margin.Name != report.SafeLoad {
				tasks = append(tasks, p.task(margin.Name, into))
			}
		}
	}
	return tasks, nil
}

func (p *subject) task(name metrics.Name, into *report.Policy) task {
	return func(ctx context.Context) (func(), error) {
		found, err := p.find(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("the %s margin of %s: %w", name, p.policy.Name, err)
		}
		return func() {
			for name, margin := range found {
				into.Put(name, margin)
			}
		}, nil
	}
}

// runAll spreads tasks over the cores, and stops at the first error.
func runAll(ctx context.Context, tasks []task, progress harness.Progress) error {
	if progress != nil {
		progress.Begin("searching in the simulator")
		defer progress.End()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var storing sync.Mutex
	done := 0
	for _, run := range tasks {
		group.Go(func() error {
			store, err := run(ctx)
			if err != nil {
				return err
			}
			storing.Lock()
			defer storing.Unlock()
			store()
			done++
			if progress != nil {
				progress.Advance(float64(done) / float64(len(tasks)))
			}
			return nil
		})
	}
	return group.Wait()
}
