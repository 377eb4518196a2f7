// Package tuning searches, in the simulator, for the settings of a policy that meet some
// requirements at the least cost, and proves them on fresh seeds.
//
// A [Problem] has a goal for each scenario and a parameter for each varied setting. A trial is one
// value of each parameter, with its runs. Trials are ordered by their grade: first by how surely they meet the
// requirements, then by the harm that the guard finds in them (guard.go), and then by the objective.
// A large fleet is searched at a fraction of its size (fleet.go). [Problem.Run] has five phases.
//
//  1. Search (search.go, or grid.go for --grid). The optimizer proposes points. Each gets one seed, and
//     only those that could beat the leader get more. If none meets the requirements in every run,
//     the criterion is relaxed to meeting them on average.
//  2. Choose (choose.go). The best trial is passed over if the values beside it fail, moved to rounder
//     values if they cost little, and run on fresh seeds. If it fails there, the next best is tried.
//  3. Compare (compare.go). The choice and the baseline are measured on the fresh seeds. The search's
//     own figures are never reported as the winner's, since it favours candidates that were lucky.
//  4. Explain (explain.go, front.go) measures the settings around the choice. If one of them
//     proves better (contenders.go), it becomes the choice.
//  5. Confirm (confirm.go) runs the baseline and the winner live, if that was asked for.
package tuning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/internal/version"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Limits on one search.
const (
	MaxTrials    = 100_000
	MaxGridCells = 10_000
	MaxRuns      = 1000
)

// Options say how hard to search. The zero value takes a few seconds for a small scenario.
type Options struct {
	// Trials is the most candidates to try. With a seed it decides the result, whatever the machine.
	Trials int
	// Time bounds the search. The proof on fresh seeds follows it.
	Time time.Duration
	// Runs is the number of seeds for the winner's figures, and for each cell of a grid.
	Runs int
	// Grid tries every combination of the values in place of a search.
	Grid bool
	// Shard, if set, takes one share of the grid's cells.
	Shard *harness.Shard
	// Confirm runs the baseline and the winner live at the end.
	Confirm bool
	// Strategy is [optimizer.Search] if nil.
	Strategy optimizer.Strategy
	// Command repeats the search. It is saved with the result.
	Command string
	// Progress may be nil.
	Progress harness.Progress
}

const (
	trialsForEachAxis = 80
	// The guard leaves fewer candidates to choose from, and takes a share of the work.
	guardedTrials, guardedSeeds = 60, 24
	gridRuns                    = 10
	// freshOffset sets the seeds of the proof apart from those of the search, and tablesOffset those of the tables.
	freshOffset, tablesOffset = 1_000_000, 2_000_000
	// graceAfterInterrupt is how long the best candidate so far is measured for after Ctrl-C.
	graceAfterInterrupt = 1500 * time.Millisecond
)

// tuner is one search while it runs.
type tuner struct {
	*Problem
	options Options
	space   optimizer.Space
	// search and tables may run smaller fleets. fresh runs the whole scenarios, and only finalists.
	search, tables, fresh *evaluator
	freshBaseline         *trial
	shrunk                bool
	failedProof           map[*trial]bool
	lateProofs            int // proofs of candidates from the tables
	remedied              int // candidates that were made by adding a retry budget
	seeds                 seedCounts
	budget                budget
	criterion             criterion
	leader                *trial
	unrunnable            int    // candidates of the search that could not be run
	rejected              int    // finalists that failed on the fresh seeds
	passedOver            string // names a finalist that was passed over because its neighbours fail
}

// Run searches. If ctx ends first it returns the best so far, marked partial. An error means that there is no result.
func (p *Problem) Run(ctx context.Context, options Options) (*report.Result, error) {
	t, err := p.newTuner(ctx, options)
	if err != nil {
		return nil, err
	}
	result, err := t.run(ctx, t.explain)
	if err == nil && t.guarded && result.Winner != nil && !result.Partial {
		t.during("finding the margins", func() { t.addMargins(ctx, result) })
	}
	return result, err
}

// explainer adds to a result what lies around the choice. It returns a better choice if it finds one there, and otherwise nil.
type explainer func(ctx context.Context, best *trial, result *report.Result) *trial

func (t *tuner) run(ctx context.Context, explain explainer) (*report.Result, error) {
	result := t.newResult()
	if t.options.Grid {
		t.during(fmt.Sprintf("trying %s of %s", text.Counted(len(t.cells()), "variant"), t.name), func() { t.runGrid(ctx, result) })
	} else {
		again := text.If(t.fresh.work.Runs > 0, " again, with a larger fleet")
		t.during(fmt.Sprintf("searching %s of %s%s", text.Counted(len(t.space), "setting"), t.name, again), func() { t.explore(ctx) })
	}
	result.Trials = t.counted()
	var err error
	var best *trial
	misled := false
	t.during("proving the best on fresh seeds", func() {
		best = t.choose(ctx)
		misled = t.wasMisled(ctx, best)
		if !misled {
			err = t.conclude(ctx, best, result, explain)
		}
	})
	outOfMemory := cmp.Or(t.search.work.Err, t.tables.work.Err, t.fresh.work.Err)
	if err := cmp.Or(outOfMemory, t.search.failure, t.tables.failure, t.fresh.failure, err); err != nil {
		return nil, err
	}
	if misled {
		return t.runLarger(ctx, best, explain)
	}
	result.Candidates = len(t.search.order)
	for _, e := range []*evaluator{t.search, t.tables, t.fresh} {
		result.Simulated, result.Steps = result.Simulated+e.work.Runs, result.Steps+e.work.Steps
	}
	if t.options.Confirm && result.Winner != nil && ctx.Err() == nil {
		err = t.confirm(ctx, result)
	}
	result.Partial = ctx.Err() != nil
	result.Conclude()
	return result, err
}

func (p *Problem) newTuner(ctx context.Context, options Options) (*tuner, error) {
	parameters := p.parameters(options.Grid)
	t := &tuner{Problem: p, options: options, space: spaceOf(parameters)}
	if size := t.space.Size(); options.Grid && size > MaxGridCells {
		return nil, fmt.Errorf("the grid has %.0f cells and the most is %d; list fewer values with --vary, or search without --grid", size, MaxGridCells)
	}
	if size := t.space.Size(); options.Shard != nil && float64(options.Shard.Count) > size {
		return nil, fmt.Errorf("--shard: the grid has only %.0f cells; use no more shards than that", size)
	}
	limits := p.divisorLimits
	if options.Grid {
		limits = wholeFleets // its cells are what "drover run" gives
	}
	f := p.sizeFleets(ctx, limits)
	t.search, t.tables = p.newEvaluator(parameters, f.searched, 0), p.newEvaluator(parameters, f.searched, tablesOffset)
	t.search.divisors, t.tables.divisors, t.shrunk = f.divisors, f.divisors, f.shrunk
	t.fresh, t.failedProof = p.newEvaluator(parameters, f.whole, freshOffset), map[*trial]bool{}
	t.fresh.detailed = true
	t.freshBaseline = t.fresh.newTrial(nil)
	t.seeds = seedCountsFor(f)
	trials := trialsForEachAxis
	if p.guarded {
		trials, t.seeds.full = guardedTrials, min(t.seeds.full, guardedSeeds)
	}
	t.seeds.proof, t.seeds.mostProof = cmp.Or(options.Runs, t.seeds.proof), cmp.Or(options.Runs, t.seeds.mostProof)
	if err := t.addGuards(f.stressed); err != nil {
		return nil, err
	}
	t.criterion = criterion{deviations: usualDeviations, fullMarginAt: t.seeds.full}

	t.budget = budget{trials: cmp.Or(options.Trials, MaxTrials), time: options.Time, start: time.Now()}
	if options.Trials == 0 && options.Time == 0 && !options.Grid {
		t.budget.trials, t.budget.steps = trials*len(parameters), usualSteps
	}
	return t, nil
}

func (t *tuner) addGuards(stressed []simruns.Variant) error {
	if !t.guarded {
		return nil
	}
	least := t.seeds.stress
	var searchErr, freshErr error
	t.search.guard, searchErr = t.newGuard(guard{
		sizes: guardSizes, variants: stressed, limit: searchLimit, leastSeeds: 2, mostSeeds: 2 * least, work: &t.search.work,
	})
	t.fresh.guard, freshErr = t.newGuard(guard{
		sizes: guardSizes, variants: t.fresh.variants, limit: 1, leastSeeds: least, mostSeeds: least * least, work: &t.fresh.work,
	})
	return cmp.Or(searchErr, freshErr)
}

func (t *tuner) during(title string, work func()) {
	if progress := t.options.Progress; progress != nil {
		progress.Begin(title)
		defer progress.End()
	}
	work()
}

func (t *tuner) advance(done float64) {
	if t.options.Progress != nil {
		t.options.Progress.Advance(min(done, 1))
	}
}

func (t *tuner) newResult() *report.Result {
	objective := t.goals[0].objective
	result := &report.Result{
		Results: document.Results{Format: document.FormatVersion, Version: version.String(), Scenarios: []document.Scenario{}},
		Command: t.options.Command, Policy: t.name, Vary: t.block.Vary, Guard: t.guarded, Notes: slices.Clip(slices.Clone(t.notes)), Comparisons: []report.Comparison{},
		Objective: report.Objective{
			Metric: nameOf(objective), Unit: objective.Metric.Unit, Maximize: t.sign() < 0,
			Baseline: metrics.NoData(), Tuned: metrics.NoData(),
		},
		Baseline: slicex.Map(t.search.parameters, func(param parameter) conf.Entry[string] {
			return conf.Entry[string]{Name: param.path, Value: param.present}
		}),
	}
	result.Shard = t.shard(result.Version)
	result.Skipped = slices.Clone(t.selection.Skipped)
	return result
}
