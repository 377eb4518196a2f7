package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	margins "github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/metrics"
)

// Stress is the baseline against the choice under one of the guard's stresses, on fresh seeds.
type Stress struct {
	Scenario string `json:"scenario"`
	Name     string `json:"name"`
	// Set is the values of --set that put the scenario under it.
	Set     []string       `json:"set"`
	Runs    int            `json:"runs"`
	Figures []StressFigure `json:"figures"`
	// Error is why the choice cannot be run there, which counts as harm.
	Error string `json:"error,omitempty"`
}

// StressFigure is the mean of one metric over the runs of a [Stress].
type StressFigure struct {
	Metric   metrics.Name  `json:"metric"`
	Baseline metrics.Value `json:"baseline"`
	Tuned    metrics.Value `json:"tuned"`
	// Harm is true if the choice is worse by more than the guard allows.
	Harm bool `json:"harm"`
}

func (f StressFigure) isVerdict() bool { return metrics.Lookup(f.Metric).Unit == metrics.Verdict }

func (f StressFigure) change() string {
	if f.isVerdict() {
		return "a " + string(f.Metric)
	}
	unit := metrics.Lookup(f.Metric).Unit
	return fmt.Sprintf("%s %s against %s", f.Metric, unit.Format(f.Tuned), unit.Format(f.Baseline))
}

func (s Stress) harms() []StressFigure {
	return slicex.Filter(s.Figures, func(f StressFigure) bool { return f.Harm })
}

func (s Stress) isHarmful() bool { return s.Error != "" || len(s.harms()) > 0 }

// Brief names the harms without their figures.
func (s Stress) Brief() string {
	if s.Error != "" {
		return "it cannot be run under " + s.Name
	}
	return text.And(slicex.Map(s.harms(), func(f StressFigure) string {
		switch {
		case f.isVerdict():
			return f.change()
		case f.Metric == metrics.SuccessRate:
			return "less success"
		}
		return "more load"
	})) + " under " + s.Name
}

// Harms lists the stresses under which the choice does harm.
func (r *Result) Harms() []Stress { return slicex.Filter(r.Stresses, Stress.isHarmful) }

// harmSentence gives each metric's worst harm.
func (r *Result) harmSentence() string {
	var clauses []string
	for i := range r.Harms()[0].Figures {
		harmed := slicex.Filter(r.Stresses, func(s Stress) bool { return s.Figures[i].Harm })
		if len(harmed) > 0 {
			size := func(s Stress) float64 {
				return max(float64(s.Figures[i].Tuned-s.Figures[i].Baseline), float64(s.Figures[i].Baseline-s.Figures[i].Tuned))
			}
			worst := slices.MaxFunc(harmed, func(a, b Stress) int { return cmp.Compare(size(a), size(b)) })
			clauses = append(clauses, worst.Figures[i].change()+" under "+r.stressName(worst))
		}
	}
	for _, s := range slicex.Filter(r.Stresses, func(s Stress) bool { return s.Error != "" }) {
		clauses = append(clauses, "a run that cannot end under "+r.stressName(s))
	}
	return text.And(clauses)
}

// collapseSentence names the stresses under which the choice collapses in most runs. They are no harm only because the baseline does too.
func (r *Result) collapseSentence() string {
	remaining := slicex.Filter(r.Stresses, func(s Stress) bool {
		return slices.ContainsFunc(s.Figures, func(f StressFigure) bool { return f.Metric == metrics.Collapse && !f.Harm && f.Tuned > 0.5 })
	})
	return text.If(len(remaining) > 0, "Like the baseline, it still ends in a collapse under "+text.And(slicex.Map(remaining, r.stressName))+".")
}

// lostMargins names the margins that the winner cuts by over a quarter. The guard has no stress of every size, so it may allow that.
func (r *Result) lostMargins() string {
	const noticeable = 0.75
	if r.Margins == nil || len(r.Margins.Policies) < 2 {
		return ""
	}
	var lost []string
	for _, margin := range margins.All {
		name := margin.Name
		before, after := r.Margins.Policies[0].Details[name], r.Margins.Policies[1].Details[name]
		if after.Value < noticeable*before.Value && after.Status != margins.Stopped && after.Status != margins.Over {
			lost = append(lost, fmt.Sprintf("its %s margin falls from %s to %s", name, before.Text(name), after.Text(name)))
		}
	}
	return text.If(len(lost) > 0, "Note that "+text.And(lost)+".")
}

func (r *Result) stressName(s Stress) string {
	return s.Name + text.If(len(r.simulated()) > 1, " in "+s.Scenario)
}

func (r *Result) stressTable() blocks.Table {
	table := blocks.Table{
		Title: "Under stress: baseline → tuned", Labels: 1,
		Columns: slices.Concat(blocks.Words("stress"), blocks.Figures("success_rate", "peak_amplification"), blocks.Words("herd or collapse", "harm")),
		Legend: "Harm is losing over a point of success, adding over a quarter to peak_amplification, or gaining a herd or a collapse. " +
			"Each stress replaces the scenario's own timed faults, and ran on fresh seeds.",
	}
	for _, s := range r.Stresses {
		row, verdicts := blocks.Cells(r.stressName(s)), []string{}
		for _, f := range s.Figures {
			unit := metrics.Lookup(f.Metric).Unit
			if !f.isVerdict() {
				row = append(row, blocks.Cell{Text: unit.Format(f.Baseline) + " → " + unit.Format(f.Tuned), Bad: f.Harm})
			} else if f.Baseline > 0 || f.Tuned > 0 {
				verdicts = append(verdicts, fmt.Sprintf("%s in %.0f → %.0f of %d", f.Metric, float64(f.Baseline)*float64(s.Runs), float64(f.Tuned)*float64(s.Runs), s.Runs))
			}
		}
		verdict := blocks.Cell{Text: "no"}
		if s.isHarmful() {
			verdict = blocks.Cell{Text: "YES", Bad: true}
		}
		table.Add(append(row, blocks.Cell{Text: cmp.Or(strings.Join(verdicts, "; "), "none")}, verdict))
	}
	return table
}

func (r *Result) marginsTable() blocks.Block {
	if r.Margins == nil {
		return nil
	}
	table := r.Margins.Table()
	table.Title += " in " + r.Margins.Name + ", while " + text.And(r.Margins.Require)
	table.Legend += ` "drover margins" finds them over more seeds.` + text.If(r.Margins.Unlimited, " "+margins.UnlimitedNote)
	return table
}
