// Package blocks is the tree behind every report, with a renderer for each format.
//
// A builder turns results into a [Document] and knows no format. A renderer turns a Document into
// text and knows no results. So a new report is one builder, and a new format is one row of [Formats].
//
// Every string in a block is plain text, which the renderer escapes. A nil or empty block shows nothing.
package blocks

import (
	"strings"

	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
)

// Document is a whole report. A terminal shows the summary and the status last, where the eye rests. The other formats lead with them.
type Document struct {
	// Title names a browser's tab.
	Title string
	// Command, such as "drover diff", heads the status in Markdown. Without it the status comes last there too.
	Command string
	// Status is the result in a line, and Tone colours it.
	Status        string
	Tone          Tone
	Summary, Body Group

	// Version is that of the drover that made the numbers.
	Version string
	// Identities gives a colour and a marker to the names in a [Column] that is Marked.
	Identities map[string]charts.Identity
	// Glossary puts the names of columns in plain words, where a format has room for them.
	Glossary map[string]string
}

// Tone says whether a status is good news. The zero Tone is neither good nor bad.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Caution Tone = "caution"
)

// Block is one of the types below, a [Table] or a [Diagram].
type Block interface{ isBlock() }

type (
	// Group is blocks, one under another.
	Group []Block
	// Beside sets blocks side by side, two to a row, where there is room.
	Beside []Block
	// Section is all about one scenario. Markdown folds a section that has a Title, unless it is Urgent,
	// and leaves such sections out, the urgent ones last, to fit a comment.
	Section struct {
		Anchor, Title string
		Urgent        bool
		Blocks        Group
	}
	// Fold hides blocks until the reader asks for them, in a format that can.
	Fold struct {
		Title  string
		Blocks Group
	}
	// Heading starts a subject. Its subtitle says what made the numbers.
	Heading struct{ Title, Subtitle string }
	// Subheading starts a part of a subject.
	Subheading Heading
	// Paragraph is plain text.
	Paragraph string
	// Warning is something to know before trusting the figures.
	Warning string
	// Answer is what the reader came for. Its tag, such as an engine, may be empty.
	Answer struct{ Tag, Text string }
	// List is items under a title, which may be empty. A text format shows the title even with no items.
	List struct {
		Title string
		Items []string
		// Details has a line to go under each of the first items. Any may be empty.
		Details []string
	}
	// Checklist is claims, each with how it came out.
	Checklist struct {
		Title, Tag string
		Items      []Check
	}
	// Outline is a line with others indented under it. None is wrapped, so that a script can read them.
	Outline struct {
		Text  string
		Under []Outline
	}
	// Code is YAML to copy, with its lines kept.
	Code struct{ Title, Text string }
	// Command is a command to paste into a shell.
	Command Code
	// Link leads to the anchor of a section, or to "top". Text formats leave it out.
	Link struct{ Anchor, Text string }
	// Chart is a drawing. Text formats leave it out.
	Chart struct{ charts.Chart }
	// Sparklines is a table that needs letters of equal width, since it holds a [Sparkline] in each row.
	Sparklines Table
)

// Check is an item of a [Checklist].
type Check struct {
	Status               string // "passed", "failed" or "skipped"
	Subject, Claim, Note string
}

func (Group) isBlock()      {}
func (Beside) isBlock()     {}
func (Section) isBlock()    {}
func (Fold) isBlock()       {}
func (Heading) isBlock()    {}
func (Subheading) isBlock() {}
func (Paragraph) isBlock()  {}
func (Warning) isBlock()    {}
func (Answer) isBlock()     {}
func (List) isBlock()       {}
func (Checklist) isBlock()  {}
func (Outline) isBlock()    {}
func (Code) isBlock()       {}
func (Command) isBlock()    {}
func (Link) isBlock()       {}
func (Chart) isBlock()      {}
func (Sparklines) isBlock() {}
func (Table) isBlock()      {}

func (l List) detail(item int) string {
	if item < len(l.Details) {
		return l.Details[item]
	}
	return ""
}

func (l Checklist) asList() List {
	return List{Title: text.Join(" · ", l.Title, l.Tag), Items: slicex.Map(l.Items, func(c Check) string {
		return c.Status + " " + c.Subject + ": " + c.Claim + text.If(c.Note != "", " ("+c.Note+")")
	})}
}

// lines gives each line of the outline two more spaces than the one that it is under.
func (o Outline) lines(indent string, write func(string) string) []string {
	lines := []string{indent + write(o.Text)}
	for _, under := range o.Under {
		lines = append(lines, under.lines(indent+"  ", write)...)
	}
	return lines
}

func (c Code) lines() []string {
	return slicex.Map(strings.Split(strings.TrimRight(c.Text, "\n"), "\n"), escape.Controls)
}
