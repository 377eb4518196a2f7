package wording

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// Measured says what was measured for an expectation and, if it failed over several runs, how to repeat the worst.
func Measured(s *document.Scenario, e document.Expectation) string {
	return text.Join("; ", e.Measured(), worstRun(s, e))
}

// worstRun says how to repeat, alone, the run that missed an expectation by the most.
// It is empty if there was one run, or if the runs do not keep that figure.
func worstRun(s *document.Scenario, e document.Expectation) string {
	p := s.Policy(e.Policy)
	if p == nil || len(p.Runs) < 2 || e.Status != document.Failed {
		return ""
	}
	kept := slicex.Filter(p.Runs, func(run document.Run) bool { _, has := run.Metrics[metrics.Name(e.Metric)]; return has })
	if len(kept) == 0 {
		return ""
	}
	// No data sorts lowest, and so is the worst when the value was too low or missing.
	byValue := func(a, b document.Run) int {
		return cmp.Compare(a.Metrics[metrics.Name(e.Metric)], b.Metrics[metrics.Name(e.Metric)])
	}
	worst := slices.MinFunc(kept, byValue)
	if e.Value > e.Bound {
		worst = slices.MaxFunc(kept, byValue)
	}
	return fmt.Sprintf("its worst run (%s) replays with --seed %d --runs 1", e.Unit.Format(worst.Metrics[metrics.Name(e.Metric)]), worst.Seed)
}

// Score counts the expectations, as in "7 passed, 1 failed". It is empty if there are none.
func Score(s *document.Scenario) string { return score(s.Expectations) }

func score(expectations []document.Expectation) string {
	var parts []string
	for _, status := range []document.Status{document.Passed, document.Failed, document.NotJudged} {
		if n := slicex.Count(expectations, func(e document.Expectation) bool { return e.Status == status }); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return text.Join(", ", parts...)
}

// Conclusion is the result of the whole document in a line, such as "PASSED (expectations: 8 passed)".
func Conclusion(r *document.Results) string {
	var expectations []document.Expectation
	for i := range r.Scenarios {
		expectations = append(expectations, r.Scenarios[i].Expectations...)
	}
	details := "no expectations"
	if len(expectations) > 0 {
		details = "expectations: " + score(expectations)
	}
	if len(r.Skipped) > 0 {
		details += "; " + text.Counted(len(r.Skipped), "scenario") + " skipped"
	}
	return string(r.Outcome()) + " (" + details + ")"
}

// ExpectationReport is an expectation that did not pass, with its value or the reason.
func ExpectationReport(s *document.Scenario, e document.Expectation) string {
	word := "FAILED"
	if e.Status == document.NotJudged {
		word = "skipped"
	}
	return word + " " + e.Policy + ": " + e.Text + " (" + Measured(s, e) + ")"
}

func checklist(run *document.Scenario) blocks.Block {
	ordered := slices.Concat(run.ExpectationsThat(document.Failed), run.ExpectationsThat(document.Passed), run.ExpectationsThat(document.NotJudged))
	return blocks.Checklist{Title: "Expectations: " + Score(run), Tag: tagOf(run), Items: slicex.Map(ordered, func(e document.Expectation) blocks.Check {
		return blocks.Check{Status: string(e.Status), Subject: e.Policy, Claim: e.Text, Note: Measured(run, e)}
	})}
}

// unmetExpectations leaves it to the conclusion to say that all held, if the scenario is alone.
func unmetExpectations(s *document.Scenario, alone bool) blocks.Group {
	failed := s.ExpectationsThat(document.Failed)
	unmet := slicex.Map(slices.Concat(failed, s.ExpectationsThat(document.NotJudged)), func(e document.Expectation) string { return ExpectationReport(s, e) })
	return blocks.Group{
		when(len(unmet) > 0 || len(s.Expectations) > 0 && !alone, blocks.List{Title: "Expectations: " + Score(s), Items: unmet}),
		when(len(failed) > 0 || s.IsInvalid(), blocks.Command{Title: "Replay with:", Text: s.Command}),
	}
}
