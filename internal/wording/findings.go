package wording

import (
	"fmt"
	"slices"

	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

// verdicts are the verdicts that blame a policy.
var verdicts = []struct {
	metric metrics.Name
	noun   string
	// explain says what the verdict means, and gives its evidence if the results hold any.
	explain func(*document.Policy) (meaning, evidence string)
}{
	{metrics.Herd, "a herd", explainHerd},
	{metrics.Storm, "a retry storm", explainStorm},
	{metrics.Collapse, "a collapse", explainCollapse},
}

// finding is a verdict on a policy, in plain words.
type finding struct {
	Text string
	// Evidence says when it happened, how large it was, and the usual remedy. Older results files have none.
	Evidence string
}

// findingsOf lists each herd, storm and collapse that any run showed, and each overload that no policy is to blame for.
func findingsOf(s *document.Scenario) []finding {
	var findings []finding
	for _, p := range s.EachPolicy() {
		for _, verdict := range verdicts {
			if !(p.Metrics.Get(verdict.metric) > 0) {
				continue
			}
			clause := "caused " + verdict.noun
			if len(p.Runs) > 1 {
				clause += fmt.Sprintf(" in %d of %d runs", runsWith(p, verdict.metric), len(p.Runs))
			}
			meaning, evidence := verdict.explain(p)
			findings = append(findings, finding{Text: named(p) + " " + clause + ": " + meaning + ".", Evidence: evidence})
		}
	}
	return append(findings, overloadFindings(s)...)
}

// runsWith counts, since the metric is a share of only those runs in which the verdict has data.
func runsWith(p *document.Policy, verdict metrics.Name) int {
	return slicex.Count(p.Runs, func(run document.Run) bool { return run.Metrics.Get(verdict) > 0 })
}

// verdictWords lists a policy's verdicts in a word each: "herd", or "herd 3/10" if only some runs had one.
func verdictWords(p *document.Policy) []string {
	return verdictWordsIf(p, func(metrics.Name) bool { return true })
}

// verdictWordsAt lists those that were found at one upstream of a system.
func verdictWordsAt(p *document.Policy, upstream string) []string {
	return verdictWordsIf(p, func(verdict metrics.Name) bool {
		switch verdict {
		case metrics.Storm:
			return p.Evidence.Storm != nil && p.Evidence.Storm.Upstream == upstream
		case metrics.Collapse:
			return p.Evidence.Collapse != nil && p.Evidence.Collapse.Upstream == upstream
		}
		return p.Upstreams[upstream].Get(verdict) > 0
	})
}

func verdictWordsIf(p *document.Policy, wanted func(metrics.Name) bool) (words []string) {
	for _, verdict := range verdicts {
		if runs := runsWith(p, verdict.metric); runs > 0 && wanted(verdict.metric) {
			words = append(words, string(verdict.metric)+text.If(runs < len(p.Runs), fmt.Sprintf(" %d/%d", runs, len(p.Runs))))
		}
	}
	return words
}

// unlimitedNotes says where extra attempts did no harm only because the scenario lets an upstream serve any load.
func unlimitedNotes(s *document.Scenario) []string {
	leaders := compare.Rank(s, metrics.SuccessRate).Leaders
	var names []string
	for _, upstream := range s.Upstreams {
		if upstream.Unlimited && anyPolicy(s, func(p *document.Policy) bool {
			amplification := p.Upstreams[upstream.Name].Get(metrics.Amplification)
			wins := len(s.Policies) > 1 && len(leaders) == 1 && leaders[0] == p
			return wins && amplification >= leastMultiplier || amplification > 1 && p.Metrics.Get(metrics.Storm) > 0
		}) {
			names = append(names, upstream.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"The scenario sets no capacity or rate_limit for " + text.Some(names) + ", so the extra attempts could overload nothing there. Set one to see what they cost."}
}

var engineNames = map[string]string{document.Live: "live engine", document.Sim: "simulator", document.Mock: "as the mock upstream saw it"}

// runSetting says what made the numbers, as in "simulator, 60s of load, 10 runs from seed 1".
func runSetting(s *document.Scenario) string {
	load, seed := "", fmt.Sprintf("seed %d", s.Seed)
	if s.Duration > 0 {
		load = timeText(s.Duration) + " of load"
	}
	if s.Runs > 1 {
		seed = fmt.Sprintf("%d runs from %s", s.Runs, seed)
	}
	return text.Join(", ", engineNames[s.Engine], text.If(s.Service != "", "through "+s.Service), load, seed)
}

// ScenarioWarnings lists what a reader must know before trusting the scenario's figures.
func ScenarioWarnings(s *document.Scenario) []string {
	const mostProblems = 4 // each run of each policy may have its own
	warnings := slices.Clone(s.Problems)
	if len(warnings) > mostProblems {
		warnings = append(warnings[:mostProblems-1], fmt.Sprintf("and %d more", len(s.Problems)-mostProblems+1))
	}
	if !s.Valid {
		warnings = []string{text.Join(" ", "INVALID: these figures measure the harness, not the policies.", text.Join("; ", warnings...))}
	}
	for _, notRun := range s.NotRun {
		warnings = append(warnings, "LEFT OUT: "+notRun.String()+".")
	}
	if s.Partial {
		warnings = append(warnings, "PARTIAL: the run was cut short, so these figures cover only what had happened by then.")
	}
	for _, p := range s.EachPolicy() {
		if open := p.Metrics.Get(metrics.Unfinished); open > 0 {
			warnings = append(warnings, fmt.Sprintf(
				"UNFINISHED: %s of the %s calls of %s had not ended when the run did. They count as failed, and its percentiles are lower bounds (≥).",
				metrics.Count.Format(open), figureText(p, metrics.Calls), named(p)))
		}
	}
	return append(warnings, shortRunWarnings(s)...)
}

// ResultsWarnings lists what a reader must know about the document as a whole.
func ResultsWarnings(r *document.Results) []string {
	var warnings []string
	if r.Shard != nil {
		warnings = append(warnings, fmt.Sprintf(
			`SHARD: these are the runs of one shard of %d, and no expectation is judged. Merge all the shards with "drover report".`, r.Shard.Count))
	}
	if r.Partial {
		warnings = append(warnings, "PARTIAL: drover was interrupted, so runs may be missing or cut short.")
	}
	return warnings
}
