package reports

import (
	"bytes"
	_ "embed"
	"io"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/drover/drover/internal/charts"
)

//go:embed html.css
var pageCSS string

const (
	// offline has the browser refuse any request that the page might make.
	offline       = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
	unfoldToPrint = `addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((fold) => { fold.open = true; }));`
)

// HTMLPage builds one file that opens offline, in the look of the HTML report. Set its fields, add
// blocks from top to bottom, then call [HTMLPage.Write], which returns the first error of any chart.
// Every argument is plain text, and an empty block adds nothing.
type HTMLPage struct {
	// Title names the browser's tab.
	Title string
	// Status is the result in a line, at the top of the page. Tone colours it.
	Status string
	Tone   Tone
	// Version is that of the drover that made the numbers.
	Version string

	// The markup is built from functions, since html/template keeps the linker from dropping
	// unused methods, which makes the whole program half as large again.
	blocks g.Group
	// identities marks the names of policies wherever a table has them.
	identities map[string]charts.Identity
}

// Tone says whether something is good news.
type Tone string

// The tones.
const (
	Plain    Tone = ""
	GoodNews Tone = "good"
	BadNews  Tone = "bad"
	Caution  Tone = "caution"
)

func textNode(text string) g.Node { return g.Text(harmless(text)) }

func (p *HTMLPage) add(block g.Node) { p.blocks = append(p.blocks, block, g.Raw("\n")) }

func (p *HTMLPage) addParagraph(text string, before ...g.Node) {
	if text != "" {
		p.add(h.P(g.Group(before), textNode(text)))
	}
}

// addTitled adds a block under a title and a tag, either of which may be empty.
func (p *HTMLPage) addTitled(title, tag string, content ...g.Node) {
	p.add(h.Div(h.Class("block"), g.If(title+tag != "", h.H4(textNode(title), charts.Tag(harmless(tag)))), g.Group(content)))
}

// Heading starts a subject, such as a scenario. The subtitle says what made its numbers.
func (p *HTMLPage) Heading(title, subtitle string) {
	p.add(h.HGroup(h.H2(textNode(title)), g.If(subtitle != "", h.P(textNode(subtitle)))))
}

// Subheading starts a part of a subject, with a note under it.
func (p *HTMLPage) Subheading(title, note string) {
	p.add(h.HGroup(h.Class("part"), h.H3(textNode(title)), g.If(note != "", h.P(textNode(note)))))
}

// Answer is what the reader came for, in large type. The tag, such as an engine, may be empty.
func (p *HTMLPage) Answer(tag, text string) {
	p.addParagraph(text, h.Class("answer"), charts.Tag(harmless(tag)))
}

// Warning is something to know before trusting the figures.
func (p *HTMLPage) Warning(text string) { p.addParagraph(text, h.Class("warning"), h.Role("note")) }

// Paragraph adds plain text.
func (p *HTMLPage) Paragraph(text string) { p.addParagraph(text) }

// List adds items under a title, which may be empty.
func (p *HTMLPage) List(title string, items []string) {
	if len(items) > 0 {
		p.addTitled(title, "", h.Ul(h.Class("notes"), g.Map(items, func(item string) g.Node { return h.Li(textNode(item)) })))
	}
}

// Code adds text to copy, such as YAML or a command, with its lines kept.
func (p *HTMLPage) Code(title, text string) {
	if lines := mapped(strings.Split(strings.TrimRight(text, "\n"), "\n"), harmless); text != "" {
		p.addTitled(title, "", h.Pre(h.Code(g.Text(strings.Join(lines, "\n")))))
	}
}

// Chart adds a chart.
func (p *HTMLPage) Chart(chart charts.Chart) { p.add(chart) }

// Beside sets the blocks that add adds side by side, two to a row, where the screen is wide enough.
func (p *HTMLPage) Beside(add func()) { p.within(h.Div, h.Class("beside"), add) }

// Folded hides the blocks that add adds until the reader asks for them, or prints.
func (p *HTMLPage) Folded(title string, add func()) {
	p.within(h.Details, h.Summary(textNode(title)), add)
}

func (p *HTMLPage) within(element func(...g.Node) g.Node, opening g.Node, add func()) {
	outer := p.blocks
	p.blocks = nil
	add()
	inner := p.blocks
	if p.blocks = outer; len(inner) > 0 {
		p.add(element(opening, inner))
	}
}

// Write writes the whole file, or nothing if a chart cannot be drawn.
func (p *HTMLPage) Write(w io.Writer) error {
	var file bytes.Buffer
	err := h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(offline)),
			h.Link(h.Rel("icon"), h.Href("data:,")), // or a browser asks the server for one
			h.TitleEl(textNode(p.Title)),
			h.StyleEl(g.Raw(pageCSS+charts.CSS))),
		h.Body(
			h.Header(h.ID("top"), h.H1(g.Text("drover")), g.If(p.Status != "", h.P(h.Class("status "+string(p.Tone)), textNode(p.Status)))),
			h.Main(p.blocks),
			h.Footer(textNode("Made by drover "+p.Version)),
			h.Script(g.Raw(charts.Script+unfoldToPrint))),
	)).Render(&file)
	if err == nil {
		_, err = w.Write(append(file.Bytes(), '\n'))
	}
	return err
}
