package reports

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/drover/drover/reports/charts"
)

var (
	//go:embed html.css
	pageCSS string
	//go:embed html.tmpl
	pageMarkup    string
	pageTemplates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{"text": harmless}).Parse(pageMarkup))
	})
)

// HTMLPage builds one file that opens offline, in the look of the HTML report. Set its fields, add
// blocks from top to bottom, then call [HTMLPage.Write], which returns the first error of any of them.
// Every argument is plain text, and an empty block adds nothing.
type HTMLPage struct {
	// Title names the browser's tab.
	Title string
	// Status is the result in a line, at the top of the page. Tone colours it.
	Status string
	Tone   Tone
	// Version is that of the drover that made the numbers.
	Version string

	body bytes.Buffer
	err  error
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

// titled is the data of any block that is a few pieces of text.
type titled struct {
	Title, Tag, Text string
	Items            []string
}

func addBlock[Data any](p *HTMLPage, block string, data Data) {
	p.err = first([]error{p.err, pageTemplates().ExecuteTemplate(&p.body, block, data)})
}

func (p *HTMLPage) addText(block string, data titled) {
	if data.Text != "" {
		addBlock(p, block, data)
	}
}

// Heading starts a subject, such as a scenario. The subtitle says what made its numbers.
func (p *HTMLPage) Heading(title, subtitle string) {
	addBlock(p, "heading", titled{Title: title, Text: subtitle})
}

// Subheading starts a part of a subject, with a note under it.
func (p *HTMLPage) Subheading(title, note string) {
	addBlock(p, "subheading", titled{Title: title, Text: note})
}

// Answer is what the reader came for, in large type. The tag, such as an engine, may be empty.
func (p *HTMLPage) Answer(tag, text string) { p.addText("answer", titled{Tag: tag, Text: text}) }

// Warning is something to know before trusting the figures.
func (p *HTMLPage) Warning(text string) { p.addText("warning", titled{Text: text}) }

// Paragraph adds plain text.
func (p *HTMLPage) Paragraph(text string) { p.addText("paragraph", titled{Text: text}) }

// List adds items under a title, which may be empty.
func (p *HTMLPage) List(title string, items []string) {
	if len(items) > 0 {
		addBlock(p, "list", titled{Title: title, Items: items})
	}
}

// Code adds text to copy, such as YAML or a command, with its lines kept.
func (p *HTMLPage) Code(title, text string) {
	lines := mapped(strings.Split(strings.TrimRight(text, "\n"), "\n"), harmless)
	p.addText("code", titled{Title: title, Text: strings.Join(lines, "\n"), Items: lines})
}

// Chart adds a chart.
func (p *HTMLPage) Chart(chart charts.Chart) {
	figure, err := chart.HTML()
	p.body.WriteString(string(figure))
	p.err = first([]error{p.err, err})
}

// Beside sets the blocks that add adds side by side, two to a row, where the screen is wide enough.
func (p *HTMLPage) Beside(add func()) { p.within(`<div class="beside">`, "</div>\n", add) }

// Folded hides the blocks that add adds until the reader asks for them, or prints.
func (p *HTMLPage) Folded(title string, add func()) {
	p.within("<details><summary>"+template.HTMLEscapeString(harmless(title))+"</summary>\n", "</details>\n", add)
}

func (p *HTMLPage) within(opening, closing string, add func()) {
	start := p.body.Len()
	p.body.WriteString(opening)
	if add(); p.body.Len() == start+len(opening) {
		p.body.Truncate(start)
		return
	}
	p.body.WriteString(closing)
}

// Write writes the whole file, or nothing if a block failed.
func (p *HTMLPage) Write(w io.Writer) error {
	if p.err != nil {
		return p.err
	}
	return pageTemplates().ExecuteTemplate(w, "page", struct {
		*HTMLPage
		CSS    template.CSS
		Script template.JS
		Body   template.HTML
	}{p, template.CSS(pageCSS + charts.CSS), template.JS(charts.Script), template.HTML(p.body.String())})
}
