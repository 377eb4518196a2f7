package report

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/jsonfile"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/internal/wording"
	"github.com/drover/drover/reports"
)

// ErrNoJUnit refuses the one format that a search has no use for.
var ErrNoJUnit = errors.New("tuning has no JUnit report; use table, json, markdown, csv or html")

// Write renders the result.
func (r *Result) Write(w io.Writer, format reports.Format) error {
	switch format {
	case reports.JSON:
		return jsonfile.Write(w, r)
	case reports.CSV:
		return r.writeCSV(w)
	case reports.JUnit:
		return ErrNoJUnit
	}
	return blocks.Write(w, format, r.document)
}

func (r *Result) document(medium blocks.Medium) *blocks.Document {
	document := &blocks.Document{Title: "drover: tuning " + r.Policy, Status: r.Conclusion(), Tone: blocks.Bad, Version: r.Version, Glossary: wording.Glossary}
	if r.Partial || r.Passed && r.Harmful && !r.Keep {
		document.Tone = blocks.Caution
	} else if r.Passed {
		document.Tone = blocks.Good
	}
	remarks := blocks.Group{blocks.List{Items: r.remarks()}, r.sources()}
	if medium == blocks.Graphic {
		document.Body = blocks.Group{r.answerBlocks(), r.stressTable(), r.marginsTable(), remarks, r.sensitivityTable(), r.charts(), r.frontTable(), r.gridTable(), blocks.Command{Title: "The command that repeats it", Text: r.Command}}
	} else {
		document.Body = blocks.Group{r.answerBlocks(), r.stressTable(), r.marginsTable(), r.sensitivityTable(), r.frontTable(), r.gridTable(), remarks, blocks.Command{Title: "Repeat with:", Text: r.Command}}
	}
	return document
}

// answerBlocks shows the chosen policy and its figures.
func (r *Result) answerBlocks() blocks.Group {
	direction, title := "minimize", "The policy:"
	if r.Objective.Maximize {
		direction = "maximize"
	}
	switch {
	case r.Winner == nil:
		title = "The closest candidate:"
	case r.Keep:
		title = "The best candidate:"
	case r.Harmful:
		title = "The least harmful policy:"
	}
	group := blocks.Group{blocks.Heading{
		Title: "tuning " + r.Policy, Subtitle: fmt.Sprintf("%s %s, %s", direction, r.Objective.Metric, text.Counted(r.Trials, "trial")),
	}}
	if choice := r.choice(); choice != nil {
		group = append(group, blocks.Answer{Text: r.answer()})
		if !r.Keep || !r.Unchanged {
			group = append(group, blocks.Code{Title: title, Text: choice.YAML})
		}
		if len(choice.Set) > 0 {
			group = append(group, blocks.Code{Title: "The scenario's values:", Text: strings.Join(choice.Set, "\n") + "\n"})
		}
	}
	for _, comparison := range r.Comparisons {
		group = append(group, r.comparisonTable(comparison))
	}
	return group
}

func (r *Result) remarks() []string {
	notes := slices.Clone(r.Notes)
	for _, skipped := range r.Skipped {
		notes = append(notes, fmt.Sprintf("%s was skipped, as %s.", skipped.Name, skipped.Reason))
	}
	for _, s := range r.Scenarios {
		notes = append(notes, s.Problems...)
	}
	return notes
}

// sources says what the figures of a team's own configuration rest on.
func (r *Result) sources() blocks.Block {
	if len(r.Scenarios) == 0 {
		return nil
	}
	return wording.SourceList(r.Scenarios[0].Sources)
}
