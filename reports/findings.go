package reports

import (
	"fmt"
	"math"
	"slices"

	"github.com/drover/drover/reports/metrics"
)

// harms are the verdicts. Each meaning takes the figure named by evidence.
var harms = []struct {
	metric        metrics.Name
	noun, meaning string
	evidence      metrics.Name
}{
	{"herd", "a herd", "attempts that had waited came back together in a wave, not spread out (peak_rps %s)", "peak_rps"},
	{"storm", "a retry storm", "at its worst, repeats multiplied the load on an upstream (amplification %s over the whole run)", "amplification"},
	{"collapse", "a collapse", "in the last 10s most calls failed from overload that repeats kept up, not from any injected fault (success_rate %s over the run)", "success_rate"},
}

// Finding is a verdict on a policy, in plain words.
type Finding struct {
	Policy  string
	Verdict string // herd, storm or collapse
	Text    string // a whole sentence
}

// Findings lists each herd, storm and collapse that any run showed.
func (s *Scenario) Findings() []Finding {
	var findings []Finding
	for _, p := range s.policies() {
		for _, harm := range harms {
			if !(p.Metrics.Get(harm.metric) > 0) {
				continue
			}
			deed := "caused " + harm.noun
			if len(p.Runs) > 1 {
				deed += fmt.Sprintf(" in %d of %d runs", p.runsWith(harm.metric), len(p.Runs))
			}
			meaning := fmt.Sprintf(harm.meaning, p.Text(harm.evidence))
			if harm.metric == "herd" && p.Metrics.Get("peak_retry_rps") > 0 {
				meaning = fmt.Sprintf("its retries came back together in a wave, at up to %s", p.Text("peak_retry_rps"))
			}
			findings = append(findings, Finding{Policy: p.Name, Verdict: string(harm.metric), Text: named(p) + " " + deed + ": " + meaning + "."})
		}
	}
	return findings
}

func (p *Policy) runsWith(verdict metrics.Name) int {
	return int(math.Round(float64(p.Metrics.Get(verdict)) * float64(len(p.Runs))))
}

// Verdicts lists a policy's verdicts in a word each: "herd", or "herd 3/10" if only some runs had one.
func (p *Policy) Verdicts() []string {
	var words []string
	for _, harm := range harms {
		if share := p.Metrics.Get(harm.metric); share >= 1 {
			words = append(words, string(harm.metric))
		} else if share > 0 {
			words = append(words, fmt.Sprintf("%s %d/%d", harm.metric, p.runsWith(harm.metric), len(p.Runs)))
		}
	}
	return words
}

var engineNames = map[string]string{Live: "live engine", Sim: "simulator", Mock: "as the mock upstream saw it"}

// Setting says what made the numbers, as in "simulator, 60s of load, 10 runs from seed 1".
func (s *Scenario) Setting() string {
	load, seed := "", fmt.Sprintf("seed %d", s.Seed)
	if s.Duration > 0 {
		load = timeText(s.Duration) + " of load"
	}
	if s.Runs > 1 {
		seed = fmt.Sprintf("%d runs from %s", s.Runs, seed)
	}
	return joinSome(", ", engineNames[s.Engine], load, seed)
}

// Warnings lists what a reader must know before trusting the scenario's figures.
func (s *Scenario) Warnings() []string {
	const mostProblems = 4 // each run of each policy may have its own
	warnings := slices.Clone(s.Problems)
	if len(warnings) > mostProblems {
		warnings = append(warnings[:mostProblems-1], fmt.Sprintf("and %d more", len(s.Problems)-mostProblems+1))
	}
	if !s.Valid {
		warnings = []string{joinSome(" ", "INVALID: these figures measure the harness, not the policies.", joinSome("; ", warnings...))}
	}
	if s.Partial {
		warnings = append(warnings, "PARTIAL: the run was cut short, so these figures cover only what had happened by then.")
	}
	for _, p := range s.policies() {
		if open := p.Metrics.Get("outcome(unfinished)"); open > 0 {
			warnings = append(warnings, fmt.Sprintf(
				"UNFINISHED: %s of the %s calls of %s had not ended when the run did. They count as failed, and its percentiles are lower bounds (≥).",
				metrics.Count.Format(open), p.Text("calls"), named(p)))
		}
	}
	return warnings
}

// Warnings lists what a reader must know about the document as a whole.
func (r *Results) Warnings() []string {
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
