package margins

import (
	"fmt"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// gaveWay says which requirement a failed trial broke, and what else its figures show about why.
func (t *trial) gaveWay() string {
	summary := t.pooled()
	if summary == nil {
		return t.whyStopped()
	}
	broken := t.require.firstBroken(summary)
	if broken == nil {
		return text.Join("; ", fmt.Sprintf("open calls kept piling up, to %s in %s",
			metrics.Count.Format(summary.Get(metrics.PeakOpenCalls.Ref())), t.scenario.Duration), t.fullUpstream(summary))
	}
	judgement := broken.Judge(summary, nil)
	measured := document.Expectation{
		Status: document.Failed, Metric: broken.Ref.String(), Unit: broken.Ref.Metric.Unit,
		Value: judgement.Value, Bound: judgement.Bound, Reason: judgement.Reason,
	}.Measured()
	if broken.Ref.Metric.Name == metrics.Collapse && summary.Evidence.Collapse != nil {
		return t.collapse(summary)
	}
	return text.Join("; ", fmt.Sprintf("%s failed (%s)", broken.Text, measured), commonestFailure(summary), t.fullUpstream(summary))
}

func (t *trial) collapse(summary *metrics.Summary) string {
	overload, rate := summary.Evidence.Collapse, func(v float64) string { return metrics.PerSecond.Format(metrics.Value(v)) }
	collapsed := slicex.Count(t.runs(), func(run *metrics.Summary) bool { return run.Evidence.Collapse != nil })
	return fmt.Sprintf("%d of %s collapsed: retries kept %s at %s, and it serves %s",
		collapsed, text.Counted(t.series.Seeds(), "run"), overload.Upstream, rate(overload.AttemptRate), rate(overload.Capacity))
}

// commonestFailure names how most of the failed calls ended, if any one outcome has most of them.
func commonestFailure(summary *metrics.Summary) string {
	failed := summary.Get(metrics.Calls.Ref()) - summary.Get(metrics.Succeeded.Ref())
	for _, outcome := range slicex.SortedKeys(summary.Outcomes) {
		if string(outcome) != policies.OK.String() && failed > 0 && summary.Outcomes[outcome] > failed/2 {
			return "most failures were " + string(outcome)
		}
	}
	return ""
}

// fullUpstream names the upstream that was asked for the largest share of its capacity, if that was about all of it.
// Only a stress that lasts can be judged by the mean rate of a run.
func (t *trial) fullUpstream(summary *metrics.Summary) (found string) {
	const full = 0.95
	if t.span.Until != 0 || t.scenario.Duration == 0 {
		return ""
	}
	fullest := full
	for i, levels := range t.scenario.Capacities() {
		name := t.scenario.Upstreams[i].Name
		rate := summary.Get(metrics.Attempts.In(metrics.Scope{Upstream: name})) / metrics.Value(t.scenario.Duration.Seconds())
		if share := float64(rate) / levels[0].Rate; len(levels) == 1 && share > fullest {
			fullest = share
			found = fmt.Sprintf("%s got %s, and serves %s", name, metrics.PerSecond.Format(rate), metrics.PerSecond.Format(metrics.Value(levels[0].Rate)))
		}
	}
	return found
}
