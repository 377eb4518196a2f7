package blocks

import (
	"fmt"
	"io"
	"slices"

	"github.com/drover/drover/internal/text"
)

// Medium says whether a format can draw. A report may be arranged differently for each.
type Medium int

// The media.
const (
	Text Medium = iota
	Graphic
)

// Format is one way to write results.
type Format struct {
	// Name is what --format takes. Extension, which may be empty, chooses the format for a file of --out.
	Name, Extension string

	medium Medium
	// render is nil for a format that is data for other programs, and so is written straight from the results.
	render func(*Document) (string, error)
}

// Formats is the one list of formats. The flags, their help and their errors are all made from it.
var Formats = []Format{
	{Name: "table", render: renderTerminal},
	{Name: "json", Extension: ".json"},
	{Name: "markdown", Extension: ".md", render: renderMarkdown},
	{Name: "csv", Extension: ".csv"},
	{Name: "junit", Extension: ".xml"},
	{Name: "html", Extension: ".html", medium: Graphic, render: renderHTML},
}

// IsText reports whether the format renders a [Document] with no drawings.
func (f Format) IsText() bool { return f.render != nil && f.medium == Text }

// Extensions lists the formats' extensions for a message, as in ".json, .md (markdown) or .html".
func Extensions() string {
	var all []string
	for _, f := range Formats {
		if f.Extension != "" {
			all = append(all, f.Extension+text.If(f.Extension != "."+f.Name, " ("+f.Name+")"))
		}
	}
	return text.Or(all)
}

// Write builds a document for a format's medium and writes it whole. It writes nothing if a block cannot be drawn.
func Write[Name ~string](w io.Writer, name Name, build func(Medium) *Document) error {
	i := slices.IndexFunc(Formats, func(f Format) bool { return f.Name == string(name) && f.render != nil })
	if i < 0 {
		return fmt.Errorf("unknown format %q", name)
	}
	rendered, err := Formats[i].render(build(Formats[i].medium))
	if err == nil {
		_, err = io.WriteString(w, rendered)
	}
	return err
}
