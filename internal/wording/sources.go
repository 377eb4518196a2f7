package wording

import (
	"slices"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
)

// SourceList says how the policies were read from other programs' configuration. A note that several share stands once.
func SourceList(sources []document.Source) blocks.Block {
	var notes, everyone []string
	concerned := map[string][]string{}
	for _, source := range sources {
		everyone = append(everyone, source.Policy)
		for _, note := range source.Notes {
			if concerned[note] == nil {
				notes = append(notes, note)
			}
			concerned[note] = append(concerned[note], source.Policy)
		}
	}
	everyone = slices.Compact(everyone)
	items := slicex.Map(notes, func(note string) string {
		names := slices.Compact(concerned[note])
		return text.Join(": ", text.If(len(names) < len(everyone), text.And(names)), note)
	})
	return when(len(items) > 0, blocks.List{Title: "How the configuration of " + text.And(everyone) + " was read", Items: items})
}

// sourcesOf lists those of every scenario, by policy.
func sourcesOf(r *document.Results) (all []document.Source) {
	for i := range r.Scenarios {
		for _, source := range r.Scenarios[i].Sources {
			if at := slices.IndexFunc(all, func(other document.Source) bool { return other.Policy == source.Policy }); at >= 0 {
				all[at].Notes = slicex.Unique(slices.Concat(all[at].Notes, source.Notes))
			} else {
				all = append(all, source)
			}
		}
	}
	return all
}
