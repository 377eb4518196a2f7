package tuning

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/lattice"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/loadgen/sim"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner"
)

// trial is one candidate with its runs so far.
type trial struct {
	point  lattice.Point // nil for the baseline
	policy policies.Policy
	// broken says why it is no valid policy, or cannot be simulated.
	broken   error
	warnings int
	// laps has an entry for each seed, in order, with a sample for each scenario.
	laps [][]sample
	// keep makes the samples hold their whole summaries.
	keep bool

	judged struct { // the last standing, and what it was made from
		laps int
		standard
		standing
	}
}

// course is a series of seeds, on which every candidate faces the same luck.
type course struct {
	*Problem
	ladders []ladder
	// offset is added to each scenario's seed to start the series.
	offset uint64
	// limits are the most steps that a run may take in each scenario.
	limits []uint64

	trials    map[string]*trial
	order     []*trial
	rivalLaps [][]conf.Named[*metrics.Summary] // by seed, then scenario
	runs      int
	steps     uint64 // of the candidates that are not broken
	// failure is why a policy that a requirement compares with cannot be run.
	failure error
}

// newTrial returns a candidate that the course does not remember.
func (c *course) newTrial(point lattice.Point) *trial {
	settings := make([]policies.Setting, len(point))
	for i, index := range point {
		settings[i] = tunespec.SettingOf(c.ladders[i].path, c.ladders[i].values[index])
	}
	t := &trial{point: point}
	t.policy, t.broken = c.baseline.With("", settings...)
	for _, a := range c.arenas {
		if t.broken == nil {
			t.broken = a.CheckPolicy(t.policy)
		}
		if t.broken == nil {
			t.warnings = max(t.warnings, len(a.Review(t.policy).Warnings))
		}
	}
	return t
}

func keyOf(point lattice.Point) string { return fmt.Sprint(point) }

// trial returns the candidate at a point, with whatever runs it has had.
func (c *course) trial(point lattice.Point) *trial {
	key := keyOf(point)
	if c.trials[key] == nil {
		c.trials[key] = c.newTrial(point)
		c.order = append(c.order, c.trials[key])
	}
	return c.trials[key]
}

func (c *course) firstSeed(a *arena) uint64 { return a.Seed + c.offset }

func (c *course) simulate(ctx context.Context, policy policies.Policy, lap, scenario int, detailed bool) (loadgen.Result, error) {
	a := c.arenas[scenario]
	job := loadgen.Job{Scenario: a.Scenario, Policy: policy, Seed: runner.SeedOf(c.firstSeed(a), lap), Plan: a.plan, MaxSteps: c.limits[scenario]}
	job.Plan.Detailed = detailed
	return sim.Run(ctx, job)
}

// inParallel calls do for each number under n on all cores, and skips the rest once ctx ends.
func (c *course) inParallel(ctx context.Context, n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // none fails
}

// extend gives each trial the laps that it lacks. If ctx ends first, some get fewer.
func (c *course) extend(ctx context.Context, trials []*trial, laps func(*trial) int) {
	type run struct {
		*trial
		lap, scenario int
		sample        *sample
		steps         uint64
		err           error
	}
	var runs []run
	most := 0
	for i, t := range trials {
		for lap := len(t.laps); lap < laps(t) && t.broken == nil && slices.Index(trials, t) == i; lap++ {
			for scenario := range c.arenas {
				runs, most = append(runs, run{trial: t, lap: lap, scenario: scenario}), max(most, lap+1)
			}
		}
	}
	if c.extendRivals(ctx, most); len(c.rivalLaps) < most {
		return
	}
	c.inParallel(ctx, len(runs), func(i int) {
		r := &runs[i]
		result, err := c.simulate(ctx, r.policy, r.lap, r.scenario, r.keep && r.lap == 0)
		if r.steps, r.err = result.Steps, err; err == nil && !result.Partial {
			r.sample = new(c.arenas[r.scenario].sample(result.Summary, c.rivalLaps[r.lap][r.scenario], r.keep))
		}
	})
	for lap := range slices.Chunk(runs, len(c.arenas)) {
		t := lap[0].trial
		for _, r := range lap {
			if r.err != nil && t.broken == nil {
				t.broken = fmt.Errorf("in %s, %w", c.arenas[r.scenario].Name, r.err)
			}
		}
		c.runs += len(lap)
		if t.broken == nil && len(t.laps) == lap[0].lap && !slices.ContainsFunc(lap, func(r run) bool { return r.sample == nil }) {
			t.laps = append(t.laps, mapped(lap, func(r run) sample { c.steps += r.steps; return *r.sample }))
		}
	}
}

// runTo gives each trial n laps: one first, so that a broken candidate costs a single run.
func (c *course) runTo(ctx context.Context, n int, trials ...*trial) {
	c.extend(ctx, trials, func(*trial) int { return 1 })
	c.extend(ctx, trials, func(*trial) int { return n })
}

// runWhile doubles a trial's laps up to n for as long as it is worth it, and reports whether it still is with all of them.
func (c *course) runWhile(ctx context.Context, t *trial, n int, worth func(*trial) bool) bool {
	for t.broken == nil && (len(t.laps) == 0 || worth(t)) {
		had := len(t.laps)
		if had >= n {
			return true
		}
		if c.extend(ctx, []*trial{t}, func(*trial) int { return min(n, max(2, 2*had)) }); len(t.laps) == had {
			break
		}
	}
	return false
}

func (c *course) extendRivals(ctx context.Context, laps int) {
	had := len(c.rivalLaps)
	if laps <= had || c.failure != nil {
		return
	}
	summaries := make([]conf.Named[*metrics.Summary], (laps-had)*len(c.arenas))
	failures := make([]error, len(summaries))
	c.inParallel(ctx, len(summaries), func(i int) {
		lap, scenario := had+i/len(c.arenas), i%len(c.arenas)
		for _, rival := range c.arenas[scenario].rivals {
			result, err := c.simulate(ctx, rival.Value, lap, scenario, false)
			if err != nil {
				failures[i] = fmt.Errorf("a requirement compares with the policy %q, which cannot be run in %s: %w", rival.Name, c.arenas[scenario].Name, err)
			}
			summaries[i] = append(summaries[i], conf.Entry[*metrics.Summary]{Name: rival.Name, Value: result.Summary})
		}
	})
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		c.failure = failures[i]
	} else if ctx.Err() == nil {
		c.rivalLaps = slices.AppendSeq(c.rivalLaps, slices.Chunk(summaries, len(c.arenas)))
	}
}

// whyBroken words a trial's error without the place in a copy of the policy that it may name.
func (t *trial) whyBroken() string {
	if placed, ok := errors.AsType[*conf.Error](t.broken); ok {
		return strings.TrimPrefix(placed.Path+": "+placed.Message, ": ")
	}
	return t.broken.Error()
}
