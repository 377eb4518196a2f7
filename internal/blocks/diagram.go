package blocks

import "github.com/drover/drover/internal/escape"

// Diagram is a tree of boxes and arrows, drawn with letters of equal width.
type Diagram struct {
	Title string
	Root  Outline
}

func (Diagram) isBlock() {}

func (d Diagram) lines() []string { return d.Root.branches("", "") }

// branches starts the outline's own line with an arrow, and the lines under it with an indent.
func (o Outline) branches(arrow, indent string) []string {
	lines := []string{arrow + escape.Controls(o.Text)}
	for i, under := range o.Under {
		fork, stem := "├─> ", "│   "
		if i == len(o.Under)-1 {
			fork, stem = "└─> ", "    "
		}
		lines = append(lines, under.branches(indent+fork, indent+stem)...)
	}
	return lines
}
