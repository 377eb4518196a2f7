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

// Conclusion is the result in a line, led by FOUND, FAILED, INVALID or INTERRUPTED.
func (r *Result) Conclusion() string {
	missed := r.Misses()
	switch {
	case r.Partial && r.choice() == nil:
		return "INTERRUPTED before any candidate was run"
	case r.Partial:
		return "INTERRUPTED: this is the best so far, and it is not proven"
	case r.Invalid():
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
	sentence := fmt.Sprintf("%s has %s %s, against %s for %s", r.Winner.Name, r.objectiveName(), o.Unit.Format(o.Tuned), o.Unit.Format(o.Baseline), r.Policy)
	if !o.Baseline.Known() {
		sentence = fmt.Sprintf("%s has %s %s. There is no such figure for %s", r.Winner.Name, r.objectiveName(), o.Unit.Format(o.Tuned), r.Policy)
	}
	var failed []string
	for _, comparison := range r.Comparisons {
		for _, check := range comparison.Requirements {
			if comparison.Engine == document.Sim && !check.BaselinePassed && !slices.Contains(failed, check.Text) {
				failed = append(failed, check.Text)
			}
		}
	}
	switch noBetter := o.Maximize && o.Tuned <= o.Baseline || !o.Maximize && o.Tuned >= o.Baseline; {
	case len(failed) > 0:
		return sentence + ". The baseline misses " + strings.Join(failed, " and ") + "."
	case noBetter:
		return sentence + ". The baseline also meets the requirements on average, so keep it unless you need them met in every run."
	}
	return sentence + "."
}

func (r *Result) objectiveName() string {
	if len(r.simulated()) > 1 {
		return fmt.Sprintf("a mean %s of", r.Objective.Metric)
	}
	return string(r.Objective.Metric)
}

// simulated leaves out the live comparisons.
func (r *Result) simulated() []Comparison {
	return slicex.Filter(r.Comparisons, func(c Comparison) bool { return c.Engine == document.Sim })
}
