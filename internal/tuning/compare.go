package tuning

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/runner"
	"github.com/drover/drover/scenarios"
)

// series is one policy's runs in one scenario. Its pooled summary is nil if there are none.
type series struct {
	runs   []*metrics.Summary
	pooled *metrics.Summary
}

func seriesOf(runs []*metrics.Summary) series {
	if len(runs) == 0 {
		return series{}
	}
	return series{runs, metrics.Pool(runs)}
}

func (t *trial) series(scenario int) series {
	return seriesOf(mapped(t.laps, func(lap []sample) *metrics.Summary { return lap[scenario].whole }))
}

func (s series) estimate(ref metrics.Ref) Estimate {
	if s.pooled == nil {
		return Estimate{Value: metrics.NoData()}
	}
	estimate := Estimate{Value: s.pooled.Get(ref), LowerBound: s.pooled.Figure(ref).IsLowerBound()}
	if interval, has := ref.Metric.Interval(estimate.Value, mapped(s.runs, func(run *metrics.Summary) metrics.Value { return run.Get(ref) })); has {
		estimate.Interval = &interval
	}
	return estimate
}

// pooledRivals pools the first laps of the policies that a scenario's requirements compare with.
func (c *course) pooledRivals(scenario, laps int) conf.Named[*metrics.Summary] {
	pooled := slices.Clone(c.rivalLaps[0][scenario])
	for i := range pooled {
		pooled[i].Value = metrics.Pool(mapped(c.rivalLaps[:laps], func(lap []conf.Named[*metrics.Summary]) *metrics.Summary { return lap[scenario][i].Value }))
	}
	return pooled
}

// compare fills in the choice, and its figures and the baseline's on the fresh seeds.
func (t *tuner) compare(ctx context.Context, best *trial, result *Result) error {
	choice, err := t.choiceOf(best)
	if err != nil {
		return err
	}
	tuned, baseline := t.fresh.trial(best.point), &trial{policy: t.baseline, keep: true}
	tuned.keep = true
	t.runPair(ctx, tuned, baseline)
	if result.Closest = choice; tuned.broken != nil {
		result.Notes, tuned.laps = append(result.Notes, "On a fresh seed it could not be run: "+tuned.whyBroken()+"."), nil
	}
	if len(tuned.laps) == 0 {
		return nil
	}
	if baseline.broken != nil {
		result.Notes, baseline.laps = append(result.Notes, "The baseline could not be run: "+baseline.whyBroken()+"."), nil
	}
	choice.MissedRuns = len(filtered(tuned.laps, t.missed))
	var before, after []series
	for i, a := range t.arenas {
		before, after = append(before, baseline.series(i)), append(after, tuned.series(i))
		comparison := a.compare(before[i], after[i], t.fresh.pooledRivals(i, len(tuned.laps)))
		comparison.Engine, comparison.Seed = reports.Sim, t.fresh.firstSeed(a)
		for j := range comparison.Requirements {
			comparison.Requirements[j].MissedRuns = len(filtered(tuned.laps, func(lap []sample) bool { return !lap[i].marks[j].Passed }))
		}
		described, err := t.describe(a, choice, before[i], after[i])
		if err != nil {
			return err
		}
		result.Comparisons, result.Scenarios = append(result.Comparisons, comparison), append(result.Scenarios, described)
	}
	objectiveIn := func(all []series) metrics.Value {
		return metrics.Value(t.objectiveOf(func(i int) metrics.Value {
			if all[i].pooled == nil {
				return metrics.NoData()
			}
			return all[i].pooled.Figure(t.arenas[i].objective).Exact()
		}))
	}
	result.Objective.Baseline, result.Objective.Tuned = objectiveIn(before), objectiveIn(after)
	if len(result.missed()) == 0 && result.Objective.Tuned.Known() {
		result.Winner, result.Closest = choice, nil
	}
	result.Notes = append(result.Notes, t.remarks(best, result)...)
	return nil
}

// runPair gives both trials the same laps: all of the proof's, or after an interrupt those that a moment allows.
func (t *tuner) runPair(ctx context.Context, tuned, baseline *trial) {
	t.fresh.runTo(ctx, t.effort.proof, tuned, baseline)
	if ctx.Err() == nil {
		return
	}
	moment, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWord)
	defer cancel()
	for laps := 1; moment.Err() == nil && laps < 2*t.effort.proof; laps *= 2 {
		t.fresh.runTo(moment, min(laps, t.effort.proof), tuned, baseline)
	}
	if laps := min(len(tuned.laps), len(baseline.laps)); baseline.broken == nil {
		tuned.laps, baseline.laps = tuned.laps[:laps], baseline.laps[:laps]
	}
}

func (t *tuner) choiceOf(best *trial) (*Choice, error) {
	choice := &Choice{Name: t.tunedName(), Settings: t.search.settingsAt(best.point), Layers: best.policy}
	entry, err := choice.entry()
	if err == nil {
		choice.YAML, err = conf.YAML(entry)
	}
	return choice, err
}

// shown lists the figures of a comparison: the objective, those required, and the usual ones.
func (a *arena) shown() (refs []metrics.Ref) {
	all := []metrics.Ref{successRate, {Metric: metrics.Lookup("ok_p99")}, tailLatency, amplification}
	all = append(all, mapped(a.requirements, func(r requirement) metrics.Ref { return r.Ref })...)
	if a.counts {
		all = slices.Insert(all, 1, a.objective)
	}
	for _, ref := range all {
		if !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

func (a *arena) compare(baseline, tuned series, rivals conf.Named[*metrics.Summary]) Comparison {
	comparison := Comparison{Scenario: a.Name, Runs: len(tuned.runs)}
	comparison.Figures = mapped(a.shown(), func(ref metrics.Ref) Figure {
		return Figure{Metric: ref.String(), Unit: ref.Metric.Unit, Baseline: baseline.estimate(ref), Tuned: tuned.estimate(ref)}
	})
	comparison.Requirements = mapped(a.requirements, func(r requirement) Check {
		own := r.judge(tuned.pooled, rivals)
		return Check{
			Text: r.Text, Metric: r.Ref.String(), Passed: own.Passed, Value: own.Value, Bound: own.Bound, Reason: own.Reason, Implied: r.implied,
			BaselinePassed: baseline.pooled != nil && r.judge(baseline.pooled, rivals).Passed,
		}
	})
	return comparison
}

// rematch returns the scenario with the baseline and the choice for its policies, and the requirements for its expectations.
func (t *tuner) rematch(a *arena, choice *Choice, runs int) *scenarios.Scenario {
	scenario := *a.Scenario
	scenario.Seed, scenario.Runs, scenario.Tune, scenario.Expect, scenario.Claims = t.fresh.firstSeed(a), runs, nil, nil, nil
	scenario.Policies = conf.Named[policies.Policy]{{Name: t.name, Value: t.baseline}, {Name: choice.Name, Value: choice.Layers}}
	for _, rival := range a.rivals {
		if scenario.Policies.Index(rival.Name) < 0 {
			scenario.Policies = append(scenario.Policies, rival)
		}
	}
	for _, r := range a.requirements {
		if !r.implied {
			scenario.Claims = append(scenario.Claims, spec.Claim{Policy: choice.Name, Expectation: r.Expectation})
		}
	}
	return &scenario
}

// describe puts the fresh runs in the form that "drover report" and "drover diff" read.
func (t *tuner) describe(a *arena, choice *Choice, baseline, tuned series) (reports.Scenario, error) {
	scenario := t.rematch(a, choice, len(tuned.runs))
	described, err := runner.Describe(scenario, reports.Sim)
	for i, s := range []series{baseline, tuned} {
		runs := make([]reports.Run, len(s.runs))
		for index, summary := range s.runs {
			runs[index] = reports.Run{Index: index, Seed: runner.SeedOf(scenario.Seed, index), Whole: summary}
		}
		if len(runs) > 0 {
			described.Policies = append(described.Policies, runner.Pool(scenario.Policies[i].Name, runs, false))
		}
	}
	described.Command = t.options.Command
	described.Expectations = runner.Judge(&described, scenario.Claims, false)
	return described, err
}

// confirm runs the baseline and the winner live, once each in each scenario.
func (t *tuner) confirm(ctx context.Context, result *Result) error {
	selection := &scenarios.Selection{}
	for i, a := range t.arenas {
		scenario := t.rematch(a, result.Winner, 1)
		if result.Scenarios[i].Policy(t.name) == nil {
			scenario.Policies = scenario.Policies[1:] // a baseline that runs away must not do so live
		}
		// The recorder counts what the claims name, and the objective is shown too.
		scenario.Claims = append(scenario.Claims, spec.Claim{Policy: result.Winner.Name, Expectation: metrics.Expectation{Ref: a.objective}})
		selection.Scenarios = append(selection.Scenarios, scenario)
	}
	live, err := runner.Run(ctx, selection, runner.Options{Engine: scenarios.Live, Progress: t.options.Progress})
	if err != nil {
		return fmt.Errorf("--confirm: %w", err)
	}
	result.Skipped = append(result.Skipped, live.Skipped...)
	for _, ran := range live.Scenarios {
		ran.Expectations, ran.Command = ran.Expectations[:len(ran.Expectations)-1], t.options.Command
		i := slices.IndexFunc(result.Scenarios, func(s reports.Scenario) bool { return s.Name == ran.Name })
		result.Scenarios = slices.Insert(result.Scenarios, i, ran)
		if !ran.Valid || ran.Partial {
			continue
		}
		a := t.arenas[slices.IndexFunc(t.arenas, func(a *arena) bool { return a.Name == ran.Name })]
		summaries := mapped(ran.Policies, func(p reports.Policy) conf.Entry[*metrics.Summary] {
			return conf.Entry[*metrics.Summary]{Name: p.Name, Value: &p.Summary}
		})
		of := func(name string) series {
			if p := ran.Policy(name); p != nil {
				return series{[]*metrics.Summary{&p.Summary}, &p.Summary}
			}
			return series{}
		}
		comparison := a.compare(of(t.name), of(result.Winner.Name), summaries)
		comparison.Engine, comparison.Seed = reports.Live, ran.Seed
		// The floor under the success rate is about a mean, of which one run says little.
		comparison.Requirements = filtered(comparison.Requirements, func(check Check) bool { return !check.Implied })
		for j := range comparison.Requirements {
			if check := &comparison.Requirements[j]; !check.Passed {
				check.MissedRuns = 1
			}
		}
		result.Comparisons = append(result.Comparisons, comparison)
	}
	return nil
}
