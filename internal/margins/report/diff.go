package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/compare"
	"github.com/drover/drover/internal/expect"
	"github.com/drover/drover/internal/jsonfile"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/spec"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports"
	"github.com/drover/drover/reports/metrics"
)

// Diff is what changed from one result to another.
type Diff struct {
	// Passed is true if no margin or cell got worse, and no expectation was weakened.
	Passed  bool     `json:"passed"`
	Changes []Change `json:"changes"`
	// Weakened has the old expectations that the new ones do not imply.
	Weakened []string `json:"weakened_expectations"`
	Notes    []string `json:"notes"`
}

// Change is one margin, or one cell of a sweep, on both sides.
type Change struct {
	Scenario string `json:"scenario"`
	Policy   string `json:"policy"`
	// Margin is a margin's name, or a cell's values. For a cell, Old and New are its success rate.
	Margin   string           `json:"margin"`
	Old      metrics.Value    `json:"old"`
	New      metrics.Value    `json:"new"`
	OldText  string           `json:"old_text"`
	NewText  string           `json:"new_text"`
	Standing compare.Standing `json:"standing"`
	// Failure is what gave way on the new side, if that is worse.
	Failure *Failure `json:"failure,omitempty"`
}

// NewDiff compares two results. A margin has changed if the ranges of its two sides do not overlap,
// and it moved by more than the tolerance for load.
func NewDiff(older, newer *Result, tolerances compare.Tolerances) (*Diff, error) {
	if older.Partial || newer.Partial || older.Shard != nil || newer.Shard != nil {
		return nil, compare.ErrIncomplete
	}
	d := &Diff{Weakened: []string{}, Notes: []string{}}
	for i := range older.Scenarios {
		before := &older.Scenarios[i]
		after := newer.scenario(before.Name)
		if after != nil {
			if err := d.checkComparable(before, after); err != nil {
				return nil, err
			}
		}
		for j := range before.Policies {
			d.compare(before, &before.Policies[j], after, tolerances.Load)
		}
		if err := d.findWeakened(before, after); err != nil {
			return nil, err
		}
	}
	if len(d.Changes) == 0 {
		return nil, compare.ErrNothingCompared
	}
	d.Passed = d.count(compare.Worse) == 0 && (len(d.Weakened) == 0 || tolerances.WeakerExpectations)
	return d, nil
}

func (d *Diff) checkComparable(before, after *Scenario) error {
	sorted := func(texts []string) []string {
		return slices.Sorted(slices.Values(slicex.Map(texts, func(s string) string { return strings.Join(strings.Fields(s), "") })))
	}
	switch {
	case !slices.Equal(sorted(before.Require), sorted(after.Require)) || before.Upstream != after.Upstream || !before.variesLike(after):
		return fmt.Errorf("the two results of %s answer different questions; make both with the same --require, --upstream and --vary", before.Name)
	case before.Rate != after.Rate:
		d.Notes = append(d.Notes, fmt.Sprintf("In %s, today's load went from %s to %s.", before.Name, before.today(), after.today()))
	}
	return nil
}

func (d *Diff) compare(before *Scenario, old *Policy, after *Scenario, tolerance float64) {
	now := after.policy(old.Name)
	if now == nil {
		d.Notes = append(d.Notes, fmt.Sprintf("%s in %s is only in the old results.", old.Name, before.Name))
		return
	}
	add := func(c Change, failure *Failure) {
		c.Scenario, c.Policy = before.Name, old.Name
		if c.Standing == compare.Worse {
			c.Failure = failure
		}
		d.Changes = append(d.Changes, c)
	}
	for _, margin := range All {
		a, b := old.Details[margin.Name], now.Details[margin.Name]
		if !before.isSweep() && a.Value.Known() && b.Value.Known() {
			add(Change{
				Margin: string(margin.Name), Old: a.Value, New: b.Value, OldText: a.Text(margin.Name), NewText: b.Text(margin.Name),
				Standing: standing(a, b, metrics.Value(tolerance)),
			}, b.Failure)
		}
	}
	for _, a := range old.Cells {
		i := slices.IndexFunc(now.Cells, func(c Cell) bool { return slices.Equal(c.Values, a.Values) })
		if i < 0 {
			continue
		}
		b, moved := now.Cells[i], compare.WithinNoise
		if a.Agreeing == before.Runs && b.Agreeing == after.Runs {
			moved = []compare.Standing{compare.Better, compare.WithinNoise, compare.Worse}[1+cmp.Compare(slices.Index(states, b.State), slices.Index(states, a.State))]
		}
		add(Change{
			Margin: before.place(a), Old: a.SuccessRate, New: b.SuccessRate, OldText: before.stateText(a), NewText: after.stateText(b), Standing: moved,
		}, &Failure{GaveWay: b.GaveWay, Command: b.Command})
	}
}

func standing(old, now Margin, tolerance metrics.Value) compare.Standing {
	fell, rose := now.Value < old.Value && now.most() <= old.Low, now.Value > old.Value && old.most() <= now.Low
	switch {
	case fell && now.Value < (1-tolerance)*old.Value:
		return compare.Worse
	case rose && now.Value > (1+tolerance)*old.Value:
		return compare.Better
	case fell || rose:
		return compare.Tolerated
	}
	return compare.WithinNoise
}

func (d *Diff) findWeakened(before, after *Scenario) error {
	old, err := before.Claims()
	var now []spec.Claim
	if err == nil && after != nil {
		now, err = after.Claims()
	}
	for _, claim := range old {
		kept := slicex.Filter(now, func(other spec.Claim) bool { return other.Policy == claim.Policy })
		if !expect.Implies(slicex.Map(kept, func(c spec.Claim) expect.Expectation { return c.Expectation }), claim.Expectation) {
			d.Weakened = append(d.Weakened, fmt.Sprintf("%s, %s: %s", before.Name, claim.Policy, claim.Text))
		}
	}
	return err
}

func (d *Diff) count(wanted compare.Standing) int {
	return slicex.Count(d.Changes, func(c Change) bool { return c.Standing == wanted })
}

// Write renders the diff as JSON, or in a format of package blocks.
func (d *Diff) Write(w io.Writer, format reports.Format) error {
	if format == reports.JSON {
		return jsonfile.Write(w, d)
	}
	return blocks.Write(w, format, d.document)
}

func (d *Diff) document(blocks.Medium) *blocks.Document {
	table := blocks.Table{
		Title: "Margins that changed", Labels: 3,
		Columns: slices.Concat(blocks.Words("scenario", "policy", "margin"), blocks.Figures("old", "new"), blocks.Words("change")),
	}
	var commands blocks.Group
	for _, c := range d.Changes {
		if c.OldText != c.NewText {
			table.Add(blocks.Cells(c.Scenario, c.Policy, c.Margin, c.OldText, c.NewText, string(c.Standing)))
		}
		if c.Failure != nil {
			commands = append(commands, blocks.Command{Title: fmt.Sprintf("%s, %s: %s.", c.Policy, c.Margin, c.Failure.GaveWay), Text: c.Failure.Command})
		}
	}
	counts := fmt.Sprintf("%d worse and %d better, of %d compared", d.count(compare.Worse), d.count(compare.Better), len(d.Changes))
	counts += text.If(len(d.Weakened) > 0, "; "+text.Counted(len(d.Weakened), "expectation")+" weakened")
	document := &blocks.Document{Command: "drover diff", Status: "FAILED: " + counts + ".", Tone: blocks.Bad, Body: blocks.Group{
		commands, table, blocks.List{Title: text.If(len(d.Weakened) > 0, "Expectations that were deleted or loosened:"), Items: d.Weakened}, blocks.List{Items: d.Notes},
	}}
	if d.Passed {
		document.Status, document.Tone = "PASSED: "+counts+".", blocks.Good
	}
	return document
}
