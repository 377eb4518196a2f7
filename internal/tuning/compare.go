package tuning

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// pooledRuns is one policy's runs in one scenario. Its pooled summary is nil if there are none.
type pooledRuns struct {
	runs   []*metrics.Summary
	pooled *metrics.Summary
}

func (t *trial) pool(goal int) pooledRuns {
	runs := slicex.Map(t.Column(goal), func(s sample) *metrics.Summary { return s.whole })
	if len(runs) == 0 {
		return pooledRuns{}
	}
	return pooledRuns{runs, metrics.Pool(runs)}
}

func (s pooledRuns) estimate(ref metrics.Ref) report.Estimate {
	if s.pooled == nil {
		return report.Estimate{Value: metrics.NoData()}
	}
	estimate := report.Estimate{Value: s.pooled.Get(ref), LowerBound: s.pooled.Figure(ref).IsLowerBound()}
	if interval, has := ref.Metric.Interval(estimate.Value, slicex.Map(s.runs, func(run *metrics.Summary) metrics.Value { return run.Get(ref) })); has {
		estimate.Interval = &interval
	}
	return estimate
}

// compare fills in the choice, and its figures and the baseline's on the fresh seeds.
func (t *tuner) compare(ctx context.Context, best *trial, result *report.Result) error {
	choice, err := t.choiceOf(best)
	if err != nil {
		return err
	}
	tuned, baseline := t.fresh.trial(best.point), t.freshBaseline
	t.runPair(ctx, tuned, baseline)
	result.Closest, result.Unchanged = choice, t.isBaseline(best)
	for _, added := range choice.Settings[len(result.Baseline):] {
		result.Baseline = append(slices.Clip(result.Baseline), conf.Entry[string]{Name: added.Name})
	}
	if tuned.Err != nil {
		result.Notes, tuned.Samples = append(result.Notes, "On a fresh seed it could not be run: "+tuned.whyBroken()+"."), nil
	}
	if tuned.Seeds() == 0 {
		return nil
	}
	if baseline.Err != nil {
		result.Notes, baseline.Samples = append(result.Notes, "The baseline could not be run: "+baseline.whyBroken()+"."), nil
	}
	choice.MissedRuns = slicex.Count(tuned.Samples, t.missed)
	var before, after []pooledRuns
	for i, g := range t.goals {
		before, after = append(before, baseline.pool(i)), append(after, tuned.pool(i))
		comparison := g.compare(before[i], after[i], t.fresh.pooledRivals(i, tuned.Seeds()))
		comparison.Engine, comparison.Seed = document.Sim, g.Seed+freshOffset
		for j := range comparison.Requirements {
			comparison.Requirements[j].MissedRuns = slicex.Count(tuned.Samples, func(samples []sample) bool { return !samples[i].checks[j].Passed })
		}
		described, err := t.describe(g, choice, before[i], after[i])
		if err != nil {
			return err
		}
		result.Comparisons, result.Scenarios = append(result.Comparisons, comparison), append(result.Scenarios, described)
	}
	objectiveIn := func(all []pooledRuns) metrics.Value {
		return metrics.Value(t.objectiveOf(func(i int) metrics.Value {
			if all[i].pooled == nil {
				return metrics.NoData()
			}
			return all[i].pooled.Figure(t.goals[i].objective).Exact()
		}))
	}
	result.Objective.Baseline, result.Objective.Tuned = objectiveIn(before), objectiveIn(after)
	if len(result.Misses()) == 0 && result.Objective.Tuned.Known() {
		result.Winner, result.Closest = choice, nil
		if t.guarded {
			t.harmsWhenFresh(ctx, tuned)
			result.Stresses = t.fresh.guard.describe(tuned)
		}
	}
	result.Notes = append(result.Notes, t.remarks(best, result)...)
	return nil
}

// runPair gives both trials the same seeds: all of the proof's, or after an interrupt as many as the grace period allows.
func (t *tuner) runPair(ctx context.Context, tuned, baseline *trial) {
	t.fresh.runTo(ctx, t.seeds.proof, tuned, baseline)
	if ctx.Err() == nil {
		return
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceAfterInterrupt)
	defer cancel()
	for n := 1; grace.Err() == nil && n < 2*t.seeds.proof; n *= 2 {
		t.fresh.runTo(grace, min(n, t.seeds.proof), tuned, baseline)
	}
	if n := min(tuned.Seeds(), baseline.Seeds()); baseline.Err == nil {
		tuned.Samples, baseline.Samples = tuned.Samples[:n], baseline.Samples[:n]
	}
}

func (t *tuner) choiceOf(best *trial) (*report.Choice, error) {
	choice := &report.Choice{Name: t.tunedName(), Settings: t.search.settingsAt(best.point), Layers: best.policy, Set: best.values}
	layers, err := layersJSON(choice)
	if err == nil {
		choice.LayersJSON, err = json.Marshal(choice.Layers)
	}
	if err == nil {
		choice.YAML, err = conf.YAML(conf.Named[json.RawMessage]{{Name: choice.Name, Value: layers}})
	}
	return choice, err
}

// shown lists the figures of a comparison: the objective, those required, and the usual ones.
func (g *goal) shown() []metrics.Ref {
	all := []metrics.Ref{successRate, metrics.OKP99.Ref(), tailLatency, amplification, metrics.PeakAmplification.Ref()}
	all = append(all, slicex.Map(g.requirements, func(r requirement) metrics.Ref { return r.Ref })...)
	if g.hasObjective {
		all = slices.Insert(all, 1, g.objective)
	}
	return slicex.Unique(all)
}

func (g *goal) compare(baseline, tuned pooledRuns, rivals conf.Named[*metrics.Summary]) report.Comparison {
	comparison := report.Comparison{Scenario: g.Name, Runs: len(tuned.runs)}
	comparison.Figures = slicex.Map(g.shown(), func(ref metrics.Ref) report.Figure {
		f := report.Figure{Metric: nameOf(ref), Unit: ref.Metric.Unit, Baseline: baseline.estimate(ref), Tuned: tuned.estimate(ref)}
		f.Worse = f.IsWorse(ref.Metric.Better)
		return f
	})
	comparison.Requirements = slicex.Map(g.requirements, func(r requirement) report.Check {
		own := r.judge(tuned.pooled, rivals)
		return report.Check{
			Text: r.Text, Metric: nameOf(r.Ref), Passed: own.Passed, Value: own.Value, Bound: own.Bound, Reason: own.Reason, Implied: r.implied,
			BaselinePassed: baseline.pooled != nil && r.judge(baseline.pooled, rivals).Passed,
		}
	})
	return comparison
}

// proofScenario returns the scenario with the baseline and the choice for its policies, and the requirements for its expectations.
func (t *tuner) proofScenario(g *goal, choice *report.Choice, runs int) *scenarios.Scenario {
	changed, _ := g.With(choice.Set...) // the choice has been run with these
	scenario := *changed
	scenario.Seed, scenario.Runs, scenario.Tune, scenario.Expect, scenario.Claims = g.Seed+freshOffset, runs, nil, nil, nil
	scenario.Policies = conf.Named[system.Policy]{{Name: t.name, Value: t.baseline}, {Name: choice.Name, Value: choice.Layers}}
	for _, rival := range g.rivals {
		if scenario.Policies.Index(rival.Name) < 0 {
			scenario.Policies = append(scenario.Policies, rival)
		}
	}
	for _, r := range g.requirements {
		if !r.implied {
			scenario.Claims = append(scenario.Claims, spec.Claim{Policy: choice.Name, Expectation: r.Expectation})
		}
	}
	return &scenario
}

// describe puts the fresh runs in the form that "drover report" and "drover diff" read.
func (t *tuner) describe(g *goal, choice *report.Choice, baseline, tuned pooledRuns) (document.Scenario, error) {
	scenario := t.proofScenario(g, choice, len(tuned.runs))
	described, err := harness.Describe(scenario, document.Sim)
	for i, s := range []pooledRuns{baseline, tuned} {
		runs := make([]document.Run, len(s.runs))
		for index, summary := range s.runs {
			runs[index] = document.Run{Index: index, Seed: harness.SeedOf(scenario.Seed, index), Whole: summary}
		}
		// A baseline that ran with other values of the scenario does not belong in this one.
		if len(runs) > 0 && (i > 0 || len(choice.Set) == 0) {
			described.Policies = append(described.Policies, harness.Pool(scenario.Policies[i].Name, runs, false))
		}
	}
	described.Command = t.options.Command
	described.Expectations = harness.Judge(&described, scenario.Claims, false)
	return described, err
}
