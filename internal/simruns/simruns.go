// Package simruns evaluates variants of scenarios over a series of seeds in the simulator.
//
// Runs use all cores, but results are stored in the order of their seeds, so they are the same on any
// machine. Variants with the same first seed face the same faults, so they can be compared in pairs.
// A [Series] keeps what it has run, so a caller can ask for more seeds only where they decide something.
// Work is counted in the simulator's steps and never in time, so a budget gives repeatable results too.
package simruns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// Variant is one policy in one scenario. Either may be a changed copy of the user's.
type Variant struct {
	Scenario *scenarios.Scenario
	Policy   system.Policy
	// Plan is Scenario.Plan(), with the figures that are wanted.
	Plan *recorder.Plan
	// FirstSeed starts the seeds, which follow as they do in "drover run".
	FirstSeed uint64
	// MaxSteps, if set, makes a run fail once it has taken about so many steps.
	MaxSteps uint64
	// FixedLimits stops a run at a number of open calls that fits any machine. It is for runs that are meant to
	// overload. Other runs may use all the memory, as in "drover run".
	FixedLimits bool
}

func (v Variant) run(ctx context.Context, index int, detailed bool) (loadgen.Result, error) {
	job := loadgen.Job{Scenario: v.Scenario, Policy: v.Policy, Seed: harness.SeedOf(v.FirstSeed, index), Plan: *v.Plan, MaxSteps: v.MaxSteps, FixedLimits: v.FixedLimits}
	job.Plan.Detailed = detailed
	return sim.Run(ctx, job)
}

// In returns the variant in another scenario, with the given figures wanted. Its limit on steps grows with the calls.
func (v Variant) In(s *scenarios.Scenario, wanted []metrics.Ref) Variant {
	plan := s.Plan()
	plan.Wanted = wanted
	v.MaxSteps = uint64(float64(v.MaxSteps) * max(1, s.ExpectedCalls()/max(1, v.Scenario.ExpectedCalls())))
	v.Scenario, v.Plan = s, &plan
	return v
}

// Calibrate runs the variant once and returns what a run costs, in steps. It sets MaxSteps
// far enough above that to stop only a policy that retries without end.
func (v *Variant) Calibrate(ctx context.Context) (steps uint64) {
	const setUpSteps, leastLimit, stepsPerCall, headroom = 1000, 50_000, 100, 20
	calls := uint64(min(v.Scenario.ExpectedCalls(), 1e9))
	result, err := v.run(ctx, 0, false)
	if err != nil {
		result.Steps = calls
	}
	v.MaxSteps = leastLimit + max(stepsPerCall*calls, headroom*result.Steps)
	return setUpSteps + result.Steps
}

// Series is the runs so far of some variants that are judged together. It is not safe for concurrent use.
type Series[Sample any] struct {
	Variants []Variant
	// Reduce returns what to keep of one run, given the indexes of its seed and variant. It is called concurrently.
	Reduce func(seed, variant int, summary *metrics.Summary) Sample
	// Detailed makes the first seed's runs record the time series that reports draw.
	Detailed bool
	// Samples has a row for each seed that every variant has finished, with a sample for each variant.
	Samples [][]Sample
	// Err is why the series cannot be run. Once it is set, the series gets no more seeds.
	Err error
}

// Summaries is a series that keeps the whole summary of each run.
type Summaries = Series[*metrics.Summary]

// NewSummaries returns the series of one variant, with no runs yet.
func NewSummaries(v Variant) *Summaries {
	return &Summaries{Variants: []Variant{v}, Reduce: func(_, _ int, summary *metrics.Summary) *metrics.Summary { return summary }}
}

// Run extends the series alone. See [Extend].
func (s *Series[Sample]) Run(ctx context.Context, seeds int, cost *Cost) {
	Extend(ctx, []Request[Sample]{{s, seeds}}, cost)
}

// Seeds returns the number of seeds that have been run.
func (s *Series[Sample]) Seeds() int { return len(s.Samples) }

// Column returns the samples of one variant, in the order of their seeds.
func (s *Series[Sample]) Column(variant int) []Sample {
	return slicex.Map(s.Samples, func(row []Sample) Sample { return row[variant] })
}

// Request asks that a series have at least so many seeds.
type Request[Sample any] struct {
	Series *Series[Sample]
	Seeds  int
}

// Cost is the work of some runs. Steps counts only those that gave samples.
type Cost struct {
	Runs  int
	Steps uint64
	// Err is set once a run has failed for want of memory. That says nothing about its policy,
	// so no more runs are made, and the caller must give up whatever it has found.
	Err error
}

// task is one run that a request lacks.
type task[Sample any] struct {
	series        *Series[Sample]
	seed, variant int
	sample        *Sample // nil if the run failed or was interrupted
	steps         uint64
	err           error
}

func (t *task[Sample]) run(ctx context.Context) {
	variant := t.series.Variants[t.variant]
	result, err := variant.run(ctx, t.seed, t.series.Detailed && t.seed == 0)
	if err != nil {
		t.err = fmt.Errorf("in %s, %w", variant.Scenario.Name, err)
	} else if !result.Partial {
		t.sample, t.steps = new(t.series.Reduce(t.seed, t.variant, result.Summary)), result.Steps
	}
}

// Extend makes the runs that the requests lack, and adds their work to cost. Only the first
// request for a series counts. If ctx ends first, some series get fewer seeds than were asked for.
func Extend[Sample any](ctx context.Context, requests []Request[Sample], cost *Cost) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var rows [][]task[Sample]
	seen := map[*Series[Sample]]bool{}
	for _, request := range requests {
		series := request.Series
		series.Err = cmp.Or(series.Err, cost.Err)
		for seed := series.Seeds(); seed < request.Seeds && series.Err == nil && !seen[series] && ctx.Err() == nil; seed++ {
			row := make([]task[Sample], len(series.Variants))
			for variant := range row {
				row[variant] = task[Sample]{series: series, seed: seed, variant: variant}
				group.Go(func() error { row[variant].run(ctx); return nil })
			}
			rows = append(rows, row)
		}
		seen[series] = true
	}
	_ = group.Wait() // each task keeps its own error
	for _, row := range rows {
		store(row, cost)
	}
}

// store adds one seed's samples to their series, unless a run is missing or that would leave a gap.
func store[Sample any](row []task[Sample], cost *Cost) {
	series := row[0].series
	cost.Runs += len(row)
	for _, t := range row {
		series.Err = cmp.Or(series.Err, t.err)
		if errors.Is(t.err, memory.ErrExhausted) {
			cost.Err = cmp.Or(cost.Err, t.err)
		}
	}
	if series.Err != nil || series.Seeds() != row[0].seed || slices.ContainsFunc(row, func(t task[Sample]) bool { return t.sample == nil }) {
		return
	}
	samples := make([]Sample, len(row))
	for i, t := range row {
		samples[i] = *t.sample
		cost.Steps += t.steps
	}
	series.Samples = append(series.Samples, samples)
}
