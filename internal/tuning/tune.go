package tuning

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/tuning/lattice"
	"github.com/drover/drover/runner"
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
	// Runs is how many seeds stand behind the winner's figures, and behind each cell of a grid.
	Runs int
	// Grid tries every combination of the values in place of a search.
	Grid bool
	// Confirm runs the baseline and the winner live at the end.
	Confirm bool
	// Brief leaves out how much each setting matters, the front and the heat map.
	Brief bool
	// Strategy is [lattice.Search] if nil.
	Strategy lattice.Strategy
	// Command repeats the search. It is saved with the result.
	Command string
	// Progress may be nil.
	Progress runner.Progress
}

// effort is how many seeds each step takes.
type effort struct {
	full  int // a candidate that takes the lead
	probe int // a neighbour, or a value whose passing is reported
	proof int
	cell  int // a cell of a search's heat map
}

const (
	// usualSteps is the work that a search is sized for by default.
	usualSteps = 20_000_000
	// stepsToSetUp is what a run costs before its first call, as steps.
	stepsToSetUp      = 1000
	trialsForEachAxis = 80
	gridRuns          = 10
	// freshOffset sets the seeds of the proof apart from those of the search.
	freshOffset = 1_000_000
	// lastWord is how long the best so far is measured for after an interrupt.
	lastWord = 1500 * time.Millisecond
)

// effortFor takes fewer seeds for a heavy scenario, where each run also has more calls to average over.
func effortFor(stepsInALap uint64) effort {
	laps := int(usualSteps / stepsInALap)
	share := func(part, least, most int) int { return min(max(laps/part, least), most) }
	return effort{full: share(100, 8, 48), probe: share(150, 4, 16), proof: 10 * share(200, 2, 10), cell: share(1000, 1, 4)}
}

// tuner is one search while it runs.
type tuner struct {
	*Problem
	options       Options
	space         lattice.Space
	search, fresh *course
	effort        effort
	budget        budget
	standard      standard
	leader        *trial
	broken        int    // the search's candidates that are
	rejected      int    // finalists that failed on the fresh seeds
	caveat        string // about a finalist whose neighbours fail
}

// Run searches. If ctx ends first it returns the best so far, marked partial. An error means that there is no result.
func (p *Problem) Run(ctx context.Context, options Options) (*Result, error) {
	t, err := p.newTuner(ctx, options)
	if err != nil {
		return nil, err
	}
	result := t.newResult()
	if options.Grid {
		t.during(fmt.Sprintf("trying %.0f settings of %s", t.space.Size(), p.name), func() { t.sweep(ctx, result) })
	} else {
		t.during(fmt.Sprintf("searching %d settings of %s", len(t.space), p.name), func() { t.explore(ctx) })
	}
	result.Trials = t.counted()
	t.during("proving the best on fresh seeds", func() { err = t.conclude(ctx, result) })
	if err = cmp.Or(t.search.failure, t.fresh.failure, err); err != nil {
		return nil, err
	}
	result.Candidates, result.Simulated = len(t.search.order), t.search.runs+t.fresh.runs
	if options.Confirm && result.Winner != nil && ctx.Err() == nil {
		err = t.confirm(ctx, result)
	}
	result.Partial = ctx.Err() != nil
	result.Passed = result.Winner != nil && !result.Partial && len(result.missed()) == 0 && !result.invalid()
	return result, err
}

func (p *Problem) newTuner(ctx context.Context, options Options) (*tuner, error) {
	ladders := p.ladders(options.Grid)
	t := &tuner{Problem: p, options: options, space: spaceOf(ladders)}
	if size := t.space.Size(); options.Grid && size > MaxGridCells {
		return nil, fmt.Errorf("the grid has %.0f cells and the most is %d; list fewer values with --vary, or search without --grid", size, MaxGridCells)
	}
	limits := make([]uint64, len(p.arenas))
	t.search = &course{Problem: p, ladders: ladders, limits: limits, trials: map[string]*trial{}}
	t.fresh = &course{Problem: p, ladders: ladders, limits: limits, trials: map[string]*trial{}, offset: freshOffset}

	// One run of the baseline tells what a run costs, and so when a candidate has run away.
	const leastLimit, stepsForEachCall, timesTheBaseline = 50_000, 100, 20
	var stepsInALap uint64
	for i, a := range p.arenas {
		calls := uint64(min(a.ExpectedCalls(), 1e9))
		result, err := t.search.simulate(ctx, p.baseline, 0, i, false)
		if err != nil {
			result.Steps = calls
		}
		limits[i] = leastLimit + max(stepsForEachCall*calls, timesTheBaseline*result.Steps)
		stepsInALap += stepsToSetUp + result.Steps
	}
	t.effort = effortFor(stepsInALap)
	t.effort.proof = cmp.Or(options.Runs, t.effort.proof)
	t.standard = standard{deviations: usualDeviations, sureAt: t.effort.full}

	t.budget = budget{trials: cmp.Or(options.Trials, MaxTrials), time: options.Time, start: time.Now()}
	if options.Trials == 0 && options.Time == 0 && !options.Grid {
		t.budget.trials, t.budget.steps = trialsForEachAxis*len(ladders), usualSteps
	}
	return t, nil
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

// explore spends the budget, asking at first that the requirements hold in every run.
func (t *tuner) explore(ctx context.Context) {
	if t.budget.time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.budget.time)
		defer cancel()
	}
	strategy := t.options.Strategy
	if strategy == nil {
		strategy = lattice.Search
	}
	seed := draw.Seed(t.arenas[0].Seed).Named("tune")
	random, asked := rand.New(rand.NewPCG(uint64(seed), uint64(seed.With(1)))), oracle{t, ctx}
	t.enter(ctx, []*trial{t.search.trial(t.start())})
	strategy(t.space, asked, random)
	if t.shouldSettle() && ctx.Err() == nil {
		t.standard.deviations = 0
		t.leader = t.race(ctx, t.shortlist(), nil, t.effort.full)
		strategy(t.space, asked, random)
	}
}
