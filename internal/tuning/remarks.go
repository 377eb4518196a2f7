package tuning

import (
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/tuning/report"
)

// remarks lists what to know before using the choice.
func (t *tuner) remarks(best *trial, result *report.Result) (notes []string) {
	add := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	for i, g := range t.goals {
		comparison := result.Comparisons[i]
		if slices.ContainsFunc(comparison.Requirements, func(check report.Check) bool { return check.Implied }) {
			add("No requirement is about success, so success_rate had to stay within 1%% of the baseline's. Otherwise a policy that fails every call at once would win.")
		}
		if slices.ContainsFunc(comparison.Figures, func(f report.Figure) bool { return f.Tuned.LowerBound }) {
			add("Some calls never finished in %s, so the figures marked ≥ are only lower bounds. Add a timeout or a longer drain.", g.Name)
		}
		if !g.hasObjective {
			add("%s has no timed fault, so it does not count towards %s.", g.Name, g.objective)
		}
		if t.search.divisors[i] > 1 {
			add("The search, the ranges, the trade-offs and the heat map ran %s with 1/%d of its clients, load and capacity. The baseline and the winner were compared on all of it.",
				g.Name, t.search.divisors[i])
		}
		for _, warning := range g.Review(best.policy).Warnings {
			add("Warning: %s.", strings.TrimSuffix(warning.String(), "."))
		}
	}
	if t.search.remedyOf(best.point) >= 0 {
		add("The search added a retry budget, because without one these values add too much load, or end in a collapse, under stress.")
	}
	if t.guarded {
		for _, own := range t.fresh.guard.unguarded() {
			add("The baseline cannot be run under %s, so the guard could not compare there: %s.", own.name, own.Err)
		}
	}
	var atAnEnd []string
	for axis, param := range t.search.parameters {
		if param.couldWidenAt(best.point[axis]) {
			atAnEnd = append(atAnEnd, param.path)
		}
	}
	if len(atAnEnd) > 0 {
		add("These settings are at an end of their range, so a wider --vary may find better values: %s.", strings.Join(atAnEnd, ", "))
	}
	if t.passedOver != "" {
		add("%s scored better, but was passed over: it fits the scenario so closely that the values on both sides of it fail.", t.passedOver)
	}
	if t.rejected > 0 {
		add("%s passed in the search but failed on the fresh seeds.", text.Counted(t.rejected, "candidate"))
	}
	if broken := slicex.Filter(t.search.order, func(next *trial) bool { return next.Err != nil }); len(broken) > 0 {
		add("%s could not be run. The first failed with this error: %s.", text.Counted(len(broken), "candidate"), broken[0].whyBroken())
	}
	return slicex.Unique(notes)
}
