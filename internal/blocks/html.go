package blocks

import (
	_ "embed"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	c "maragu.dev/gomponents/components"
	h "maragu.dev/gomponents/html"

	"github.com/drover/drover/internal/charts"
	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
)

//go:embed html.css
var pageCSS string

const (
	// offline has the browser refuse any request that the page might make.
	offline       = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
	unfoldToPrint = `addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((fold) => { fold.open = true; }));`
)

// renderHTML makes one file that opens offline. The markup is built from functions, since html/template
// keeps the linker from dropping unused methods, which makes the whole program half as large again.
func renderHTML(d *Document) (string, error) {
	var file strings.Builder
	err := h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(offline)),
			h.Link(h.Rel("icon"), h.Href("data:,")), // or a browser asks the server for one
			h.TitleEl(textNode(d.Title)),
			h.StyleEl(g.Raw(pageCSS+charts.CSS))),
		h.Body(
			h.Header(h.ID("top"), h.H1(g.Text("drover")), g.If(d.Status != "", h.P(h.Class("status "+string(d.Tone)), textNode(d.Status)))),
			h.Main(d.html(d.Summary, d.Body)),
			h.Footer(textNode("Made by drover "+d.Version)),
			h.Script(g.Raw(charts.Script+unfoldToPrint))),
	)).Render(&file)
	return file.String() + "\n", err
}

// html gives each block that shows anything a line of its own.
func (d *Document) html(blocks ...Block) (nodes g.Group) {
	for _, block := range blocks {
		if group, ok := block.(Group); ok {
			nodes = append(nodes, d.html(group...)...)
		} else if node := d.element(block); node != nil {
			nodes = append(nodes, node, g.Raw("\n"))
		}
	}
	return nodes
}

// column is a group that stands beside others.
type column struct{ Group }

// element is nil for a block that shows nothing.
func (d *Document) element(block Block) g.Node {
	around := func(element func(...g.Node) g.Node, opening g.Node, inside ...Block) g.Node {
		nodes := d.html(inside...)
		return g.If(len(nodes) > 0, element(opening, nodes))
	}
	switch b := block.(type) {
	case Beside:
		return around(h.Div, h.Class("beside"), slicex.Map(b, func(child Block) Block {
			if group, ok := child.(Group); ok {
				return column{group}
			}
			return child
		})...)
	case column:
		return around(h.Div, nil, b.Group)
	case Section:
		return around(h.Section, h.ID(b.Anchor), b.Blocks)
	case Fold:
		return around(h.Details, h.Summary(textNode(b.Title)), b.Blocks)
	case Heading:
		return h.HGroup(h.H2(textNode(b.Title)), paragraph(b.Subtitle))
	case Subheading:
		return h.HGroup(h.Class("part"), h.H3(textNode(b.Title)), paragraph(b.Subtitle))
	case Paragraph:
		return paragraph(string(b))
	case Warning:
		return paragraph(string(b), h.Class("warning"), h.Role("note"))
	case Answer:
		return paragraph(b.Text, h.Class("answer"), charts.Tag(b.Tag))
	case List:
		var items g.Group
		for i, item := range b.Items {
			items = append(items, h.Li(textNode(item), small(b.detail(i))))
		}
		return g.If(len(items) > 0, titled(b.Title, "", h.Ul(h.Class("notes"), items)))
	case Checklist:
		return g.If(len(b.Items) > 0, titled(b.Title, b.Tag, h.Ul(h.Class("expectations"), g.Map(b.Items, checkItem))))
	case Outline:
		return h.Ul(h.Class("notes"), h.Li(textNode(b.Text), g.Map(b.Under, func(under Outline) g.Node { return d.element(under) })))
	case Code:
		return g.If(b.Text != "", titled(b.Title, "", h.Pre(h.Code(g.Text(strings.Join(b.lines(), "\n"))))))
	case Diagram:
		return d.element(Code{Title: b.Title, Text: strings.Join(b.lines(), "\n")})
	case Command:
		return d.element(Code(b))
	case Link:
		return h.A(h.Class("back"), h.Href("#"+b.Anchor), textNode(b.Text))
	case Chart:
		return b.Chart
	case Table:
		return g.If(len(b.Rows) > 0, d.table(b))
	case Sparklines:
		return d.element(Table(b))
	}
	return nil
}

func textNode(plain string) g.Node { return g.Text(escape.Controls(plain)) }

func paragraph(plain string, before ...g.Node) g.Node {
	return g.If(plain != "", h.P(g.Group(before), textNode(plain)))
}

func titled(title, tag string, content ...g.Node) g.Node {
	return h.Div(h.Class("block"), g.If(title+tag != "", h.H4(textNode(title), charts.Tag(tag))), g.Group(content))
}

func small(plain string) g.Node { return g.If(plain != "", h.Small(textNode(plain))) }

func checkItem(check Check) g.Node {
	return h.Li(h.Class(check.Status), h.Span(h.Class("sign"), h.Role("img"), h.Aria("label", check.Status)), h.Span(
		g.If(check.Status == "failed", h.B(g.Text("FAILED "))),
		textNode(check.Subject+": "), h.Code(textNode(check.Claim)), g.Text(" "), small(check.Note)))
}

func (d *Document) table(t Table) g.Node {
	heads := g.Map(t.Columns, func(column Column) g.Node {
		if column.Marked && !column.Words {
			return h.Th(h.Scope("col"), d.Identities[column.Name].Marker(), textNode(column.Name))
		}
		return h.Th(h.Scope("col"), g.If(column.Words, h.Class("words")), textNode(column.Name), small(d.Glossary[column.Name]))
	})
	var rows g.Group
	for y, row := range t.Rows {
		cells := g.Group{g.If(t.repeats(y, 0), h.Class("continues"))}
		for x, cell := range row {
			// A label that repeats the one above is left for screen readers alone.
			column, repeats := t.Columns[x], t.repeats(y, x)
			content := d.cell(column, cell)
			if cell.Anchor != "" && !repeats {
				content = h.A(h.Href("#"+cell.Anchor), content)
			}
			if x < t.Labels {
				cells = append(cells, h.Th(h.Scope("row"), c.Classes{"words": true, "repeats": repeats}, h.Div(content)))
			} else {
				cells = append(cells, h.Td(g.If(column.Words, h.Class("words")), h.Data("column", escape.Controls(column.Name)), content))
			}
		}
		rows = append(rows, h.Tr(cells))
	}
	return titled(t.Title, t.Tag,
		h.Div(h.Class("table"), h.Style("--columns:"+strconv.Itoa(len(heads))), h.TabIndex("0"), h.Table(h.THead(h.Tr(heads)), h.TBody(rows))),
		paragraph(t.Legend, h.Class("small")))
}

func (d *Document) cell(column Column, cell Cell) g.Node {
	content, bad := textNode(cell.markedText()), cell.Bad || column.Alert && cell.Text != ""
	if bad || cell.Mark != Unmarked {
		content = h.Span(c.Classes{"best": cell.Mark == Best, "tied": cell.Mark == Tied, "bad": bad}, content)
	}
	return g.Group{g.If(column.Marked && column.Words, d.Identities[cell.Text].Marker()), content, small(cell.Note)}
}
