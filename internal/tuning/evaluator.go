package tuning

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/config/imported"
	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/optimizer"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// trial is one candidate with its runs so far. It has a variant for each goal.
type trial struct {
	simruns.Series[sample]
	point    optimizer.Point // nil for the baseline
	policy   system.Policy
	values   []string // its changes to the scenarios, as for --set
	warnings int      // from the review of the policy

	// exposures are its runs under the guard's stresses, and harm is what those have shown so far.
	exposures []*exposure
	harm      float64

	// graded caches the last grade, with the number of seeds and the criterion that gave it.
	graded struct {
		seeds int
		criterion
		grade
	}
}

// whyBroken words a trial's error. It leaves out the file and line, which are those of a copy of the policy.
func (t *trial) whyBroken() string {
	if placed, ok := errors.AsType[*conf.Error](t.Err); ok {
		return (&conf.Error{Path: placed.Path, Message: placed.Message}).Error()
	}
	return t.Err.Error()
}

// evaluator runs candidates on one series of seeds, and remembers them by their points.
type evaluator struct {
	*Problem
	parameters []parameter
	variants   []simruns.Variant                // the baseline's, by goal
	divisors   []int                            // by goal, how many times smaller its fleet is than the whole
	guard      *guard                           // nil if it has none
	rivalRuns  []conf.Named[*simruns.Summaries] // by goal, the policies that requirements compare with
	// detailed keeps the whole summaries of every trial.
	detailed bool

	trials map[string]*trial
	order  []*trial
	work   simruns.Cost
	// failure is why a rival cannot be run.
	failure error
}

// newEvaluator adds seedOffset to the first seed of each variant.
func (p *Problem) newEvaluator(parameters []parameter, variants []simruns.Variant, seedOffset uint64) *evaluator {
	e := &evaluator{Problem: p, parameters: parameters, trials: map[string]*trial{}}
	for i, variant := range variants {
		variant.FirstSeed += seedOffset
		e.variants, e.divisors = append(e.variants, variant), append(e.divisors, 1)
		var rivals conf.Named[*simruns.Summaries]
		for _, rival := range p.goals[i].rivals {
			variant.Policy = rival.Value
			rivals = append(rivals, conf.Entry[*simruns.Summaries]{Name: rival.Name, Value: simruns.NewSummaries(variant)})
		}
		e.rivalRuns = append(e.rivalRuns, rivals)
	}
	return e
}

func (e *evaluator) settingsAt(point optimizer.Point) report.Settings {
	settings := make(report.Settings, len(e.parameters))
	for i, param := range e.parameters {
		settings[i] = conf.Entry[string]{Name: param.path, Value: param.values[point[i]]}
	}
	if remedy := e.remedyOf(point); remedy >= 0 {
		settings = append(settings, e.remedies[remedy]...)
	}
	return settings
}

// apply gives a trial the policy and the scenario values of its point.
func (e *evaluator) apply(t *trial) {
	var settings []policies.Setting
	for _, s := range e.settingsAt(t.point) {
		if tunespec.IsScenarioValue(s.Name) {
			t.values = append(t.values, changeOf(s.Name, s.Value))
		} else {
			settings = append(settings, tunespec.SettingOf(s.Name, s.Value))
		}
	}
	t.policy, t.Err = e.baseline.With("", settings...)
	if t.Err == nil {
		t.Err = imported.CheckChanges(t.policy)
	}
}

// newTrial returns a candidate that the evaluator does not remember.
func (e *evaluator) newTrial(point optimizer.Point) *trial {
	t := &trial{point: point, policy: e.baseline}
	t.Detailed = e.detailed
	if point != nil {
		e.apply(t)
	}
	t.Reduce = func(seed, goal int, summary *metrics.Summary) sample {
		rivals := e.rivals(goal, func(runs *simruns.Summaries) *metrics.Summary { return runs.Samples[seed][0] })
		s := e.goals[goal].sample(summary, rivals, t.Detailed)
		s.objective *= e.scaleUp(goal, e.goals[goal].objective)
		return s
	}
	for _, variant := range e.variants {
		if t.Err == nil && len(t.values) > 0 {
			var changed *scenarios.Scenario
			changed, t.Err = variant.Scenario.With(t.values...)
			if t.Err == nil {
				variant = variant.In(changed, variant.Plan.Wanted)
			}
		}
		if t.Err == nil {
			t.Err = variant.Scenario.CheckPolicy(t.policy)
		}
		if t.Err != nil {
			break
		}
		variant.Policy = t.policy
		t.Variants = append(t.Variants, variant)
		t.warnings = max(t.warnings, len(variant.Scenario.Review(t.policy).Warnings))
	}
	return t
}

func keyOf(point optimizer.Point) string { return fmt.Sprint(point) }

// trial returns the candidate at a point, with whatever runs it has had.
func (e *evaluator) trial(point optimizer.Point) *trial {
	if known := e.trials[keyOf(point)]; known != nil {
		return known
	}
	return e.remember(e.newTrial(point))
}

func (e *evaluator) remember(t *trial) *trial {
	e.trials[keyOf(t.point)], e.order = t, append(e.order, t)
	return t
}

// rivals returns one summary for each of a goal's rivals.
func (e *evaluator) rivals(goal int, summary func(*simruns.Summaries) *metrics.Summary) (all conf.Named[*metrics.Summary]) {
	for _, rival := range e.rivalRuns[goal] {
		all = append(all, conf.Entry[*metrics.Summary]{Name: rival.Name, Value: summary(rival.Value)})
	}
	return all
}

// pooledRivals pools the first n runs of each of a goal's rivals.
func (e *evaluator) pooledRivals(goal, n int) conf.Named[*metrics.Summary] {
	return e.rivals(goal, func(runs *simruns.Summaries) *metrics.Summary { return metrics.Pool(runs.Column(0)[:n]) })
}

// extend runs each trial until it has the seeds that are wanted of it. If ctx ends first, some get fewer.
func (e *evaluator) extend(ctx context.Context, trials []*trial, wanted func(*trial) int) {
	var requests []simruns.Request[sample]
	most := 0
	for _, t := range trials {
		if t.Err == nil {
			requests = append(requests, simruns.Request[sample]{Series: &t.Series, Seeds: wanted(t)})
			most = max(most, wanted(t))
		}
	}
	// The rivals go first, since each run is judged against theirs with the same seed.
	for goal, rivals := range e.rivalRuns {
		for _, rival := range rivals {
			rival.Value.Run(ctx, most, &e.work)
			if rival.Value.Err != nil {
				e.failure = fmt.Errorf("a requirement compares with the policy %q, which cannot be run in %s: %w",
					rival.Name, e.goals[goal].Name, errors.Unwrap(rival.Value.Err))
			}
			if rival.Value.Seeds() < most {
				return
			}
		}
	}
	simruns.Extend(ctx, requests, &e.work)
}

// runTo gives each trial n seeds. It runs one first, so that a broken candidate costs a single run.
func (e *evaluator) runTo(ctx context.Context, n int, trials ...*trial) {
	e.extend(ctx, trials, func(*trial) int { return 1 })
	e.extend(ctx, trials, func(*trial) int { return n })
}

// runWhile doubles a trial's seeds up to n for as long as it is promising, and reports whether it still is with all of them.
func (e *evaluator) runWhile(ctx context.Context, t *trial, n int, promising func(*trial) bool) bool {
	for t.Err == nil && (t.Seeds() == 0 || promising(t)) {
		had := t.Seeds()
		if had >= n {
			return true
		}
		e.extend(ctx, []*trial{t}, func(*trial) int { return min(n, max(2, 2*had)) })
		if t.Seeds() == had {
			break
		}
	}
	return false
}
