package reports

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/reports/metrics"
)

// ExpectationsThat lists the expectations that came out so.
func (s *Scenario) ExpectationsThat(status Status) []Expectation {
	return filtered(s.Expectations, func(e Expectation) bool { return e.Status == status })
}

// ParseExpectation reads the text of one of the scenario's expectations again.
func (s *Scenario) ParseExpectation(e Expectation) (expect.Expectation, error) {
	names := expect.Vocabulary{Policies: []string{e.Rival}, Classes: s.Classes}
	for _, upstream := range s.Upstreams {
		names.Upstreams = append(names.Upstreams, upstream.Name)
	}
	return expect.Parse(e.Text, names)
}

// Measured says what was measured, or why nothing was.
func (e Expectation) Measured() string {
	switch {
	case e.Status == NotJudged:
		return cmp.Or(e.Reason, "not judged")
	case e.Metric == "":
		return e.Reason
	case !e.Value.Known():
		return joinSome(": ", "no data", e.Reason)
	}
	// The usual digits will do unless they hide which side of its bound the value is on.
	format := e.Unit.Format
	if format(e.Value) == format(e.Bound) {
		format = e.Unit.FormatExactly
	}
	measured := "measured " + format(e.Value)
	switch {
	case e.Rival == "":
		return joinSome("; ", measured, e.Reason)
	case !e.Bound.Known():
		return joinSome(": ", measured+", but "+e.Rival+" has no data", e.Reason)
	}
	return joinSome("; ", measured+" against a bound of "+format(e.Bound), e.Reason)
}

// Replay says how to repeat, alone, the run that missed an expectation by the most.
// It is empty if there was one run, or if the runs do not keep that figure.
func (s *Scenario) Replay(e Expectation) string {
	p := s.Policy(e.Policy)
	if p == nil || len(p.Runs) < 2 || e.Status != Failed {
		return ""
	}
	kept := filtered(p.Runs, func(run Run) bool { _, has := run.Metrics[metrics.Name(e.Metric)]; return has })
	if len(kept) == 0 {
		return ""
	}
	// No data sorts lowest, and so is the worst when the value was too low or missing.
	byValue := func(a, b Run) int {
		return cmp.Compare(a.Metrics[metrics.Name(e.Metric)], b.Metrics[metrics.Name(e.Metric)])
	}
	worst := slices.MinFunc(kept, byValue)
	if e.Value > e.Bound {
		worst = slices.MaxFunc(kept, byValue)
	}
	return fmt.Sprintf("its worst run (%s) replays with --seed %d --runs 1", e.Unit.Format(worst.Metrics[metrics.Name(e.Metric)]), worst.Seed)
}

// Score counts the expectations, as in "7 passed, 1 failed". It is empty if there are none.
func (s *Scenario) Score() string { return score(s.Expectations) }

func score(expectations []Expectation) string {
	var parts []string
	for _, status := range []Status{Passed, Failed, NotJudged} {
		if n := len(filtered(expectations, func(e Expectation) bool { return e.Status == status })); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return joinSome(", ", parts...)
}

// Outcome is how a scenario or a whole document came out.
type Outcome string

// The outcomes.
const (
	OutcomePassed  Outcome = "PASSED"
	OutcomeFailed  Outcome = "FAILED"
	OutcomeInvalid Outcome = "INVALID"
	OutcomePartial Outcome = "PARTIAL"
	OutcomeShard   Outcome = "SHARD"
	NothingRan     Outcome = "NOTHING RAN"
	// NothingJudged is for sound runs that had no expectation, or whose expectations were all skipped.
	NothingJudged Outcome = "NOTHING JUDGED"
)

// Trouble is [OutcomeInvalid], [OutcomePartial] or [OutcomeFailed], or empty if none applies.
func (s *Scenario) Trouble() Outcome {
	switch {
	case !s.Valid:
		return OutcomeInvalid
	case s.Partial:
		return OutcomePartial
	case len(s.ExpectationsThat(Failed)) > 0:
		return OutcomeFailed
	}
	return ""
}

// Outcome says how the document came out as a whole.
func (r *Results) Outcome() Outcome {
	has := func(test func(Scenario) bool) bool { return slices.ContainsFunc(r.Scenarios, test) }
	switch {
	case r.Partial || has(func(s Scenario) bool { return s.Trouble() == OutcomePartial }):
		return OutcomePartial
	case has(func(s Scenario) bool { return !s.Valid }):
		return OutcomeInvalid
	case r.Shard != nil:
		return OutcomeShard
	case len(r.Scenarios) == 0:
		return NothingRan
	case !r.Passed:
		return OutcomeFailed
	case has(func(s Scenario) bool { return len(s.ExpectationsThat(Passed)) > 0 }):
		return OutcomePassed
	}
	return NothingJudged
}

// Conclusion is the result of the whole document in a line, such as "PASSED (expectations: 8 passed)".
func (r *Results) Conclusion() string {
	var expectations []Expectation
	for i := range r.Scenarios {
		expectations = append(expectations, r.Scenarios[i].Expectations...)
	}
	details := "no expectations"
	if len(expectations) > 0 {
		details = "expectations: " + score(expectations)
	}
	if len(r.Skipped) > 0 {
		details += "; " + counted(len(r.Skipped), "scenario") + " skipped"
	}
	return string(r.Outcome()) + " (" + details + ")"
}
