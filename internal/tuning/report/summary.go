package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
)

// Conclusion is the result in a line, led by FOUND, HARMFUL, KEEP, FAILED, SHARD, INVALID or INTERRUPTED.
func (r *Result) Conclusion() string {
	missed := r.Misses()
	switch {
	case r.Partial && r.choice() == nil:
		return "INTERRUPTED before any candidate was run"
	case r.Partial:
		return "INTERRUPTED: this is the best so far, and it is not proven"
	case r.Shard != nil:
		return fmt.Sprintf(`SHARD %d/%d: this is the best of its own cells; merge all the shards with "drover report"`, r.Shard.Index, r.Shard.Count)
	case r.IsInvalid():
		return "INVALID: the live run was disturbed by a limit of drover or its machine, so it confirms nothing"
	case r.Winner == nil:
		return "FAILED: no setting that was tried meets the requirements"
	case len(missed) > 0:
		return "FAILED: the winner passed in the simulator, but live it " + missed[0].String()
	}
	seeds := text.Counted(r.Comparisons[0].Runs, "fresh seed")
	how := "in each of " + seeds
	if r.Winner.MissedRuns > 0 {
		how = fmt.Sprintf("on average over %s, but not in %d of them", seeds, r.Winner.MissedRuns)
	}
	conclusion := fmt.Sprintf("FOUND: %s meets the requirements %s", r.Winner.Name, how)
	switch {
	case r.Keep && r.Unchanged:
		conclusion = fmt.Sprintf("KEEP: %s meets the requirements %s, and no setting that was tried is better%s", r.Policy, how, text.If(r.Guard, " without harm"))
	case r.Keep:
		conclusion = fmt.Sprintf("KEEP: %s meets the requirements, and no setting in the ranges is better%s", r.Policy, text.If(r.Guard, " without harm"))
	case r.Harmful:
		conclusion = fmt.Sprintf("HARMFUL: %s meets the requirements %s, but under stress it does worse than %s", r.Winner.Name, how, r.Policy)
	}
	if r.Comparisons[len(r.Comparisons)-1].Engine == document.Live {
		conclusion += "; it passed live too"
	}
	return conclusion
}

func (r *Result) choice() *Choice { return cmp.Or(r.Winner, r.Closest) }

func (m Miss) String() string {
	unit := m.Figures[slices.IndexFunc(m.Figures, func(f Figure) bool { return f.Metric == m.Metric })].Unit
	measured := document.Expectation{Status: document.Failed, Metric: string(m.Metric), Unit: unit, Value: m.Value, Bound: m.Bound, Reason: m.Reason}.Measured()
	return fmt.Sprintf("misses %s in %s (%s)", m.Text, m.Scenario, measured)
}

// answer says what the choice does for the objective, or what it misses.
func (r *Result) answer() string {
	o := r.Objective
	switch missed := r.Misses(); {
	case len(r.Comparisons) == 0:
		return ""
	case r.Winner == nil && len(missed) == 0:
		return "The closest candidate has no data for " + string(o.Metric) + "."
	case r.Winner == nil:
		return "The closest candidate " + strings.Join(slicex.Map(missed, Miss.String), ", and ") + "."
	}
	if r.Keep && r.Unchanged {
		return text.Join(" ", fmt.Sprintf("Keep %s as it is. It meets the requirements, and no other setting that was tried improves %s%s.",
			r.Policy, o.Metric, text.If(r.Guard, " without doing harm under stress")), r.collapseSentence())
	}
	return text.Join(" ", text.If(r.Keep, "Keep "+r.Policy+" as it is."), r.gains(), r.baselineMisses(), r.losses(), r.harm(), r.collapseSentence(), r.lostMargins())
}

// gains gives the objective in each scenario, since a mean of an outage and a quiet day describes neither.
func (r *Result) gains() string {
	var parts []string
	for _, c := range r.simulated() {
		for _, f := range slicex.Filter(c.Figures, func(f Figure) bool { return f.Metric == r.Objective.Metric && f.Tuned.Value.Known() }) {
			against := text.If(f.Baseline.Value.Known(), ", against "+f.Baseline.plain(f.Unit)+text.If(len(parts) == 0, " for "+r.Policy))
			parts = append(parts, f.Tuned.plain(f.Unit)+text.If(len(r.simulated()) > 1, " in "+c.Scenario)+against)
		}
	}
	return fmt.Sprintf("%s has %s %s.", r.Winner.Name, r.Objective.Metric, strings.Join(parts, "; "))
}

func (r *Result) baselineMisses() string {
	var failed []string
	for _, comparison := range r.simulated() {
		for _, check := range comparison.Requirements {
			if !check.BaselinePassed && !slices.Contains(failed, check.Text) {
				failed = append(failed, check.Text)
			}
		}
	}
	o := r.Objective
	noBetter := o.Maximize && o.Tuned <= o.Baseline || !o.Maximize && o.Tuned >= o.Baseline
	if noBetter && len(failed) == 0 && !r.Keep {
		return "The baseline meets the requirements on average, but not in every run."
	}
	return text.If(len(failed) > 0, "The baseline misses "+strings.Join(failed, " and ")+".")
}

// losses names the other figures that got worse in the scenarios themselves.
func (r *Result) losses() string {
	var parts []string
	for _, c := range r.simulated() {
		for _, f := range slicex.Filter(c.Figures, func(f Figure) bool { return f.Worse && f.Metric != r.Objective.Metric }) {
			parts = append(parts, fmt.Sprintf("%s goes from %s to %s%s", f.Metric, f.Baseline.plain(f.Unit), f.Tuned.plain(f.Unit), text.If(len(r.simulated()) > 1, " in "+c.Scenario)))
		}
	}
	return text.If(len(parts) > 0, "In return, "+text.And(parts)+".")
}

func (r *Result) harm() string {
	switch {
	case !r.Guard:
		return "The guard was off, so it may do worse than the baseline under other faults."
	case r.Harmful && r.Keep:
		return "It does harm: it has " + r.harmSentence() + "."
	case r.Harmful:
		return "No setting that was tried meets the requirements without harm. This one does the least: it has " + r.harmSentence() + "."
	}
	return text.If(len(r.Stresses) > 0, fmt.Sprintf("It does no harm under any of the %d stresses.", len(r.Stresses)))
}

// simulated leaves out the live comparisons.
func (r *Result) simulated() []Comparison {
	return slicex.Filter(r.Comparisons, func(c Comparison) bool { return c.Engine == document.Sim })
}
