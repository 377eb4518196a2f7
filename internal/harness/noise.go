package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/drover/drover/internal/memory"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

const (
	// seedsForNoise is how many seeds a comparison should have. A scenario with fewer runs gets noise runs to make up the number.
	seedsForNoise = 10
	// leastSeedsForNoise is the fewest that are worth making up. With two, Student's interval is ten times as wide, and hides plain wins.
	leastSeedsForNoise = 3
	// noiseBudget is about the most simulator steps that one scenario's noise runs take, which is around a second of one core.
	// It counts steps and not time, so that results are the same on any machine.
	noiseBudget = 1_000_000
)

// noiseRun is a simulated run that is made only to learn how much a policy's figures vary by seed.
type noiseRun struct {
	entry         *entry
	policy, index int
	// figures is nil if the run could not be made.
	figures     metrics.Values
	steps       uint64
	outOfMemory bool
}

func (r *noiseRun) simulate(ctx context.Context, maxSteps uint64) {
	e := r.entry
	job := loadgen.Job{Scenario: e.scenario, Policy: e.scenario.Policies[r.policy].Value, Seed: SeedOf(e.Seed, r.index), Plan: e.plan, MaxSteps: maxSteps}
	job.Plan.Detailed, job.FixedLimits = false, true
	// Nobody asked for this run, so its failure is no error. It leaves the noise less well known, and reports allow for that.
	result, err := sim.Run(ctx, job)
	r.outOfMemory = errors.Is(err, memory.ErrExhausted)
	if err == nil && !result.Partial {
		r.figures, r.steps = result.Summary.BySeed(), result.Steps
	}
}

// learnNoise makes the noise runs. The reported runs of the simulated entries must be done.
func learnNoise(ctx context.Context, entries []*entry) {
	entries = slicex.Filter(entries, (*entry).needsNoise)
	simulateAll := func(runs []*noiseRun, maxSteps uint64) {
		_ = onAllCores(ctx, len(runs), func(ctx context.Context, i int) error { runs[i].simulate(ctx, maxSteps); return nil })
	}
	// A live run does not count steps, so its first seed is simulated to find what one costs.
	var firsts, rest []*noiseRun
	for _, e := range entries {
		if e.Engine == document.Live {
			for policy := range e.scenario.Policies {
				e.noise = append(e.noise, &noiseRun{entry: e, policy: policy})
			}
			firsts = append(firsts, e.noise...)
		}
	}
	simulateAll(firsts, noiseBudget/2)
	for _, e := range entries {
		more := e.planNoiseRuns()
		e.noise, rest = append(e.noise, more...), append(rest, more...)
	}
	simulateAll(rest, noiseBudget)
	if ctx.Err() != nil {
		for _, e := range entries {
			e.noise = nil // which of them had finished is chance
		}
	}
}

func (e *entry) needsNoise() bool {
	switch {
	case e.Runs >= seedsForNoise:
		return false
	case e.Service != "":
		return false // the simulator knows nothing of the user's service, so only real runs can say how its figures vary
	case !slices.Contains(e.indexes, 0):
		return false // the shard that has the first run makes them all
	}
	// Noise decides a ranking, the engines' agreement or a later diff, and nothing else.
	return len(e.scenario.Policies) > 1 || cmp.Or(e.options.Engine, e.scenario.DefaultEngine()) == scenarios.Both || !e.options.Unsaved
}

// planNoiseRuns lists as many further seeds as the budget allows, going by the cost of the first seed.
func (e *entry) planNoiseRuns() (runs []*noiseRun) {
	var policies []int
	cost, next := uint64(1), e.Runs
	for _, first := range e.noise {
		if first.figures != nil {
			policies, cost, next = append(policies, first.policy), cost+first.steps, 1
		}
	}
	for _, r := range slices.Concat(e.done...) {
		if r.index == 0 {
			policies, cost = append(policies, r.policy), cost+r.result.Steps
		}
	}
	seeds := min(seedsForNoise, next+int(noiseBudget/cost))
	if seeds > next {
		seeds = max(seeds, leastSeedsForNoise)
	}
	for index := next; index < seeds; index++ {
		for _, policy := range policies {
			runs = append(runs, &noiseRun{entry: e, policy: policy, index: index})
		}
	}
	return runs
}

// noiseWarnings says if the noise is not what another machine would have found.
func (e *entry) noiseWarnings() []string {
	if slices.ContainsFunc(e.noise, func(r *noiseRun) bool { return r.outOfMemory }) {
		return []string{"some of the further seeds that measure noise did not fit in memory, so a larger machine may tell more policies apart"}
	}
	return nil
}

// noiseOf gathers the figures of a policy's noise runs.
func (e *entry) noiseOf(policy int) (noise document.Noise) {
	for _, r := range e.noise {
		if r.policy != policy || r.figures == nil {
			continue
		}
		if noise.Metrics == nil {
			noise.Metrics = map[metrics.Name][]metrics.Value{}
		}
		noise.Seeds = append(noise.Seeds, SeedOf(e.Seed, r.index))
		names := append(metrics.Names(), metrics.Unfinished)
		if len(e.scenario.Services()) > 0 {
			names = append(names, slicex.Map(e.scenario.Upstreams.Names(), metrics.AmplificationAt)...)
		}
		for _, name := range names {
			noise.Metrics[name] = append(noise.Metrics[name], r.figures.Get(name))
		}
	}
	return noise
}
