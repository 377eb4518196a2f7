package document

import "slices"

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

// IsInvalid reports whether the run of any policy is invalid or was given up.
func (s *Scenario) IsInvalid() bool { return !s.Valid || len(s.NotRun) > 0 }

// WhyNotRun returns why a policy was given up, or "" if it was not.
func (s *Scenario) WhyNotRun(policy string) string {
	if i := slices.IndexFunc(s.NotRun, func(n NotRun) bool { return n.Policy == policy }); i >= 0 {
		return s.NotRun[i].Reason
	}
	return ""
}

// Trouble is [OutcomeInvalid], [OutcomePartial] or [OutcomeFailed], or empty if none applies.
func (s *Scenario) Trouble() Outcome {
	switch {
	case s.IsInvalid():
		return OutcomeInvalid
	case s.Partial:
		return OutcomePartial
	case len(s.ExpectationsThat(Failed)) > 0:
		return OutcomeFailed
	}
	return ""
}

// IsInvalid reports whether any scenario is.
func (r *Results) IsInvalid() bool {
	return slices.ContainsFunc(r.Scenarios, func(s Scenario) bool { return s.IsInvalid() })
}

// Outcome says how the document came out as a whole.
func (r *Results) Outcome() Outcome {
	has := func(test func(Scenario) bool) bool { return slices.ContainsFunc(r.Scenarios, test) }
	switch {
	case r.Partial || has(func(s Scenario) bool { return s.Trouble() == OutcomePartial }):
		return OutcomePartial
	case r.IsInvalid():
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
