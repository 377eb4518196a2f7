package harness

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/rawlog"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// SeedOf returns the seed of a scenario's run: its own seed for the first, and
// a hash of that and the index for the others.
func SeedOf(seed uint64, index int) uint64 {
	if index == 0 {
		return seed
	}
	// 53 bits survive any JSON reader.
	return uint64(draw.Seed(seed).Named("run").With(uint64(index))) >> 11
}

// entry is one scenario in one engine while its runs come in.
type entry struct {
	document.Scenario
	scenario *scenarios.Scenario
	options  *Options
	plan     recorder.Plan
	indexes  []int // the runs that are this process's to make

	noise []*noiseRun

	mu sync.Mutex
	// The rest is by policy.
	done   [][]*run
	failed []*run // nil unless the simulator gave one up
	// latencies pools those of the whole runs as they come in, since they are most of a run's size. A shard keeps each run's own.
	latencies []map[string]metrics.Latencies
}

// run is one policy with one seed.
type run struct {
	entry         *entry
	policy, index int
	reached       atomic.Int64
	result        loadgen.Result
	err           error
}

func newEntry(scenario *scenarios.Scenario, engine string, read scenarios.Options, options *Options) (*entry, error) {
	if err := checkRunnable(scenario, engine, options); err != nil {
		return nil, err
	}
	described, err := Describe(scenario, engine)
	described.Command = Command(scenario, engine, read)
	if service := options.Service; service != nil {
		described.Service = service.URL.String()
		described.Command += " --service " + shellescape.Quote(described.Service)
		if service.Start != nil {
			described.Command += CommandPlaceholder
		}
	}
	e := &entry{Scenario: described, scenario: scenario, options: options, plan: scenario.Plan()}
	count := len(scenario.Policies)
	e.done, e.failed, e.latencies = make([][]*run, count), make([]*run, count), make([]map[string]metrics.Latencies, count)
	for index := range scenario.Runs {
		e.indexes = append(e.indexes, index)
	}
	return e, err
}

// runs lists the runs to make, seed by seed, so that an interrupt leaves pairs to compare.
func (e *entry) runs() []*run {
	var runs []*run
	for _, index := range e.indexes {
		for policy := range e.scenario.Policies {
			runs = append(runs, &run{entry: e, policy: policy, index: index})
		}
	}
	return runs
}

func (r *run) name() string { return r.entry.scenario.Policies[r.policy].Name }

func (r *run) seed() uint64 { return SeedOf(r.entry.Seed, r.index) }

func (r *run) job() loadgen.Job {
	e := r.entry
	job := loadgen.Job{Scenario: e.scenario, Policy: e.scenario.Policies[r.policy].Value, Seed: r.seed(), Plan: e.plan, Reached: &r.reached}
	job.Plan.Detailed = r.index == 0
	label := rawlog.RunLabel{
		Scenario: e.Name, Engine: e.Engine, Policy: r.name(), Index: r.index, Seed: job.Seed,
		Upstreams: e.plan.Upstreams, Classes: e.plan.Classes,
	}
	if log := e.options.Calls; log != nil {
		job.Plan.OnCall = log.Run(label)
	}
	if log := e.options.Attempts; log != nil {
		job.Plan.OnAttempt = log.Run(label)
	}
	return job
}

func (r *run) explain(err error) error {
	return fmt.Errorf("scenario %q, policy %q (replay with --engine %s --seed %d --runs 1): %w", r.entry.Name, r.name(), r.entry.Engine, r.seed(), err)
}

// complete takes what an engine returned.
func (r *run) complete(result loadgen.Result, err error) error {
	e := r.entry
	if err != nil {
		return r.explain(err)
	}
	if batch := e.scenario.Load.Calls; batch != nil && e.scenario.Duration == 0 && !result.Partial {
		if made := int64(result.Summary.Metrics[metrics.Calls]); made < *batch && e.scenario.Load.IsClosedLoop() {
			result.Warnings = append(result.Warnings, fmt.Sprintf(
				"only %d of the batch's %d calls were made, and the figures leave out the rest; add a timeout, so that no client is stuck", made, *batch))
		}
	}
	if r.index == 0 && result.Summary != nil {
		result.Warnings = append(result.Warnings, e.scenario.PresetWarnings(e.scenario.Policies[r.policy].Value, result.Summary)...)
	}
	r.result = result
	e.mu.Lock()
	defer e.mu.Unlock()
	e.done[r.policy] = append(e.done[r.policy], r)
	summary, isShard := result.Summary, e.options.Shard != nil
	if summary == nil || result.Partial {
		return nil
	}
	if !isShard {
		e.latencies[r.policy], summary.Histograms = metrics.PoolLatencies(e.latencies[r.policy], summary.Histograms), nil
	}
	if r.index == e.indexes[0] {
		return e.options.kept.expect(summary, len(e.indexes), isShard)
	}
	return nil
}

// loadEnd is when the load was over in every run. A batch of calls may end long before the scenario's duration.
func (e *entry) loadEnd() time.Duration {
	var longest time.Duration
	for _, r := range slices.Concat(e.done...) {
		if r.result.Summary != nil && !r.result.Partial && r.result.Summary.Metrics.Get(metrics.Elapsed).Known() {
			longest = max(longest, time.Duration(math.Ceil(float64(r.result.Summary.Metrics[metrics.Elapsed])*1000))*time.Millisecond)
		}
	}
	// A shard has only some of the runs.
	if longest == 0 || e.scenario.Load.Calls == nil || e.options.Shard != nil {
		return e.scenario.LoadEnd()
	}
	return min(longest, e.scenario.LoadEnd())
}

// finish pools the runs and judges the expectations.
func (e *entry) finish() document.Scenario {
	isShard := e.options.Shard != nil
	warnings := slices.Concat(e.scenario.LateFaultWarnings(e.loadEnd()), e.noiseWarnings())
	for policy, runs := range e.done {
		if e.failed[policy] != nil {
			continue
		}
		slices.SortFunc(runs, func(a, b *run) int { return a.index - b.index })
		for _, r := range runs {
			for _, problem := range r.result.Problems {
				e.Problems = append(e.Problems, fmt.Sprintf("%s, seed %d: %s", r.name(), r.seed(), problem))
			}
			for _, warning := range r.result.Warnings {
				warnings = append(warnings, fmt.Sprintf("%s, seed %d: %s", r.name(), r.seed(), warning))
			}
		}
		runs = slices.DeleteFunc(runs, func(r *run) bool { return r.result.Summary == nil })
		// A run that was cut short would drag down the means of whole ones.
		whole := slicex.Filter(runs, func(r *run) bool { return !r.result.Partial })
		e.Partial = e.Partial || len(whole) < len(e.indexes) && len(e.Problems) == 0
		if len(whole) > 0 {
			runs = whole
		}
		if len(runs) == 0 {
			continue
		}
		if latencies := e.latencies[policy]; latencies != nil {
			runs[0].result.Summary.Histograms = latencies
		}
		kept := slicex.Map(runs, func(r *run) document.Run {
			return document.Run{Index: r.index, Seed: r.seed(), Whole: r.result.Summary}
		})
		pooled := Pool(e.scenario.Policies[policy].Name, kept, isShard)
		pooled.Noise = e.noiseOf(policy)
		e.Policies = append(e.Policies, pooled)
	}
	e.done, e.latencies, e.noise = nil, nil, nil
	e.Valid = len(e.Problems) == 0
	e.Problems = append(e.Problems, warnings...)
	e.Expectations = Judge(&e.Scenario, e.scenario.Claims, isShard)
	return e.Scenario
}

// Pool returns a policy's figures from its runs, in order, each of which has its
// Whole summary. That is kept only if keepWhole is true.
func Pool(name string, runs []document.Run, keepWhole bool) document.Policy {
	summaries := make([]*metrics.Summary, len(runs))
	for i := range runs {
		summaries[i], runs[i].Metrics = runs[i].Whole, runs[i].Whole.BySeed()
		if !keepWhole {
			runs[i].Whole = nil
		}
	}
	policy := document.Policy{Name: name, Summary: *metrics.Pool(summaries), Runs: runs}
	each := make([]metrics.Value, len(runs))
	for name, pooled := range policy.Metrics {
		for i := range runs {
			each[i] = runs[i].Metrics.Get(name)
		}
		if interval, ok := metrics.Lookup(name).Interval(pooled, each); ok {
			if policy.Intervals == nil {
				policy.Intervals = map[metrics.Name]metrics.Interval{}
			}
			policy.Intervals[name] = interval
		}
	}
	return policy
}
