package tuning

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/reports"
)

// remarks lists what to know before using the choice.
func (t *tuner) remarks(best *trial, result *Result) (notes []string) {
	add := func(format string, args ...any) {
		if note := fmt.Sprintf(format, args...); !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	for i, a := range t.arenas {
		comparison := result.Comparisons[i]
		if slices.ContainsFunc(comparison.Requirements, func(check Check) bool { return check.Implied }) {
			add("Nothing was asked of success, and failing at once is quick and cheap, so success_rate had to stay within 1%% of the baseline's.")
		}
		if slices.ContainsFunc(comparison.Figures, func(f Figure) bool { return f.Tuned.LowerBound }) {
			add("Some calls never finished in %s, so the figures marked ≥ are only lower bounds. Add a timeout or a longer drain.", a.Name)
		}
		if !a.counts {
			add("%s has no timed fault, so it does not count towards %s.", a.Name, a.objective)
		}
		for _, warning := range a.Review(best.policy).Warnings {
			add("Warning: %s.", strings.TrimSuffix(warning.String(), "."))
		}
	}
	var atAnEnd []string
	for axis, l := range t.search.ladders {
		if index := best.point[axis]; !l.listed && index != l.home && (index == len(l.values)-1 || index == 0 && l.numbers[0] > 0 && l.values[0] != "1") {
			atAnEnd = append(atAnEnd, l.path)
		}
	}
	if len(atAnEnd) > 0 {
		add("At an end of the range tried, which --vary can widen: %s.", strings.Join(atAnEnd, ", "))
	}
	if t.caveat != "" {
		add("%s", t.caveat)
	}
	if t.rejected > 0 {
		add("%s that had led in the search failed on the fresh seeds.", reports.Counted(t.rejected, "candidate"))
	}
	if broken := filtered(t.search.order, func(next *trial) bool { return next.broken != nil }); len(broken) > 0 {
		add("%s could not be run; the first: %s.", reports.Counted(len(broken), "candidate"), broken[0].whyBroken())
	}
	return notes
}

// Conclusion is the result in a line, led by FOUND, FAILED, INVALID or INTERRUPTED.
func (r *Result) Conclusion() string {
	missed := r.missed()
	switch {
	case r.Partial && r.choice() == nil:
		return "INTERRUPTED before any candidate was run"
	case r.Partial:
		return "INTERRUPTED: this is the best so far, and it is not proven"
	case r.invalid():
		return "INVALID: the live run measured the harness, so it confirms nothing"
	case r.Winner == nil:
		return "FAILED: no setting that was tried meets the requirements"
	case len(missed) > 0:
		return "FAILED: the winner passed in the simulator, but live it " + missed[0].String()
	}
	seeds := reports.Counted(r.Comparisons[0].Runs, "fresh seed")
	how := "in each of " + seeds
	if r.Winner.MissedRuns > 0 {
		how = fmt.Sprintf("on average over %s, but not in %d of them", seeds, r.Winner.MissedRuns)
	}
	conclusion := fmt.Sprintf("FOUND: %s meets the requirements %s", r.Winner.Name, how)
	if r.Comparisons[len(r.Comparisons)-1].Engine == reports.Live {
		conclusion += "; it passed live too"
	}
	return conclusion
}

func (r *Result) choice() *Choice {
	if r.Winner != nil {
		return r.Winner
	}
	return r.Closest
}

func (m miss) String() string {
	unit := m.Figures[slices.IndexFunc(m.Figures, func(f Figure) bool { return f.Metric == m.Metric })].Unit
	measured := reports.Expectation{Status: reports.Failed, Metric: m.Metric, Unit: unit, Value: m.Value, Bound: m.Bound, Reason: m.Reason}.Measured()
	return fmt.Sprintf("misses %s in %s (%s)", m.Text, m.Scenario, measured)
}

// answer says what the choice does for the objective, or what it misses.
func (r *Result) answer() string {
	o := r.Objective
	switch missed := r.missed(); {
	case len(r.Comparisons) == 0:
		return ""
	case r.Winner == nil && len(missed) == 0:
		return "The closest candidate has no data for " + o.Metric + "."
	case r.Winner == nil:
		return "The closest candidate " + strings.Join(mapped(missed, miss.String), ", and ") + "."
	}
	text := fmt.Sprintf("%s has %s %s, against %s for %s", r.Winner.Name, r.objectiveName(), o.Unit.Format(o.Tuned), o.Unit.Format(o.Baseline), r.Policy)
	if !o.Baseline.Known() {
		text = fmt.Sprintf("%s has %s %s. There is no such figure for %s", r.Winner.Name, r.objectiveName(), o.Unit.Format(o.Tuned), r.Policy)
	}
	var failed []string
	for _, comparison := range r.Comparisons {
		for _, check := range comparison.Requirements {
			if comparison.Engine == reports.Sim && !check.BaselinePassed && !slices.Contains(failed, check.Text) {
				failed = append(failed, check.Text)
			}
		}
	}
	switch noBetter := o.Maximize && o.Tuned <= o.Baseline || !o.Maximize && o.Tuned >= o.Baseline; {
	case len(failed) > 0:
		return text + ". The baseline misses " + strings.Join(failed, " and ") + "."
	case noBetter:
		return text + ". The baseline meets the requirements on average too; unless it needs more margin, keep it."
	}
	return text + "."
}

func (r *Result) objectiveName() string {
	if len(r.Comparisons) > 1 && r.Comparisons[1].Engine == reports.Sim {
		return "a mean " + r.Objective.Metric + " of"
	}
	return r.Objective.Metric
}
