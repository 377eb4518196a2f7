package margins

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/harness"
	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

// A run that takes more steps than this is retrying without end.
const leastStepLimit, stepLimitPerCall = 2_000_000, 200

// A backlog is growing if the most open calls in a run pass those of its first half by this much.
// One that grows from the start doubles.
const backlogGrowth, backlogSlack = 1.3, 10

// trial is one policy in one changed scenario, with the runs that it has had so far.
type trial struct {
	scenario *scenarios.Scenario
	policy   string
	require  requirements
	// span holds the calls that the trial is about. It is zero for all of them.
	span metrics.Scope
	// firstHalf, if set, makes a growing backlog a failure, which the requirements might not show until much later.
	firstHalf metrics.Scope

	series *simruns.Summaries
}

func newTrial(s *scenarios.Scenario, policy conf.Entry[system.Policy], require requirements) *trial {
	plan := s.Plan()
	plan.Wanted = require.refs()
	return &trial{scenario: s, policy: policy.Name, require: require, series: simruns.NewSummaries(simruns.Variant{
		Scenario: s, Policy: policy.Value, Plan: &plan, FirstSeed: s.Seed,
		MaxSteps: leastStepLimit + uint64(stepLimitPerCall*s.ExpectedCalls()),
	})}
}

func (t *trial) want(refs ...metrics.Ref) {
	plan := t.series.Variants[0].Plan
	plan.Wanted = append(plan.Wanted, refs...)
}

func (t *trial) focusOn(span metrics.Scope) {
	t.span = span
	t.want(metrics.SuccessRate.In(span))
}

func (t *trial) watchBacklog() {
	t.firstHalf = metrics.Scope{Until: t.scenario.Duration.Std() / 2}
	t.want(metrics.PeakOpenCalls.In(t.firstHalf))
}

// run makes the runs that are lacking. It fails only if ctx ends or the memory runs out. After any other
// run that the simulator has to stop, the trial is stopped and does not hold.
func (t *trial) run(ctx context.Context, seeds int, cost *simruns.Cost) error {
	t.series.Run(ctx, seeds, cost)
	return cmp.Or(ctx.Err(), cost.Err)
}

// settle makes so many runs, and then more while the span has too few calls to judge a success rate: among
// thirty calls, one that fails by chance would end the search. It costs no more than a trial of errors does.
func (t *trial) settle(ctx context.Context, seeds int, cost *simruns.Cost) error {
	const mostRuns = 1000
	most := min(int(float64(seeds)*t.require.callsToSee(failuresInARun)/t.scenario.ExpectedCalls()), mostRuns)
	err := t.run(ctx, seeds, cost)
	for err == nil && !t.isStopped() && t.series.Seeds() < most && t.lacksCalls() {
		err = t.run(ctx, min(2*t.series.Seeds(), most), cost)
	}
	return err
}

// lacksCalls reports whether a success rate is required of the span, and its calls are too few to show it, either way.
func (t *trial) lacksCalls() bool {
	const enoughFailures = 10
	if t.span == (metrics.Scope{}) || !slices.Contains(t.require.refs(), metrics.SuccessRate.In(t.span)) {
		return false
	}
	var calls, failed float64
	for _, run := range t.runs() {
		calls, failed = calls+float64(run.Get(metrics.Calls.In(t.span))), failed+float64(run.Get(metrics.Failed.In(t.span)))
	}
	return calls < t.require.callsToSee(enoughFailures) && (failed < enoughFailures || t.holds())
}

func (t *trial) isStopped() bool { return t.series.Err != nil }

func (t *trial) runs() []*metrics.Summary { return t.series.Column(0) }

// pooled is the figures that "drover run" would judge, or nil if a run was stopped.
func (t *trial) pooled() *metrics.Summary {
	if t.isStopped() {
		return nil
	}
	return metrics.Pool(t.runs())
}

// claims returns the requirements, and the limit on open calls if a summary's backlog grew past it.
func (t *trial) claims(summary *metrics.Summary) requirements {
	if summary == nil || t.firstHalf.Until == 0 {
		return t.require
	}
	limit := math.Ceil(backlogGrowth*float64(summary.Get(metrics.PeakOpenCalls.In(t.firstHalf))) + backlogSlack)
	if float64(summary.Get(metrics.PeakOpenCalls.Ref())) > limit && t.require.firstBroken(summary) == nil {
		return append(slices.Clone(t.require), fixed(fmt.Sprintf("%s <= %.0f", metrics.PeakOpenCalls, limit)))
	}
	return t.require
}

func (t *trial) holdsIn(summary *metrics.Summary) bool {
	return summary != nil && t.claims(summary).firstBroken(summary) == nil
}

func (t *trial) holds() bool { return t.holdsIn(t.pooled()) }

// runsHeld counts, among the first so many runs, those that hold by themselves or in which no call fell due in the span.
func (t *trial) runsHeld(first int) int {
	if t.isStopped() {
		return 0
	}
	return slicex.Count(t.runs()[:min(first, t.series.Seeds())], func(run *metrics.Summary) bool { return run.Get(metrics.Calls.In(t.span)) == 0 || t.holdsIn(run) })
}

func (t *trial) figure(summary *metrics.Summary, name metrics.Name) metrics.Value {
	if summary == nil {
		return metrics.NoData()
	}
	return summary.Figure(name.In(t.span)).Exact()
}

// command returns the "drover run" that makes the trial's runs and judges them by some claims.
func (t *trial) command(seeds int, claims requirements) string {
	single, options := *t.scenario, t.scenario.Options()
	single.Runs, single.Policies = max(seeds, t.series.Seeds()), conf.Named[system.Policy]{{Name: t.policy}}
	options.Only = []string{t.policy}
	options.Set = append(slices.Clone(options.Set), "expect="+stress.Value(conf.Named[[]string]{{Name: t.policy, Value: claims.texts()}}))
	return harness.Command(&single, document.Sim, options)
}

// whyStopped says why the simulator stopped a run, without its advice, which is for someone who wrote the run.
func (t *trial) whyStopped() string {
	reason, _, _ := strings.Cut(strings.TrimPrefix(t.series.Err.Error(), "in "+t.scenario.Name+", "), "; ")
	return "the run had to be stopped " + reason
}

func wholeSeconds(seconds float64) time.Duration {
	return time.Duration(math.Ceil(seconds)) * time.Second
}
