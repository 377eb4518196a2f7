package blocks

import (
	"cmp"
	"errors"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
)

// longestComment is a little under the 65,536 characters that GitHub allows in a comment.
const longestComment = 65000

// markdown is a page in GitHub's and GitLab's dialect.
type markdown struct {
	page strings.Builder
	err  error
}

func renderMarkdown(d *Document) (string, error) {
	m := &markdown{}
	if d.Command == "" {
		m.add(d.Summary, d.Body, Warning(d.Status))
	} else {
		m.block("## " + d.Command + ": " + escapeMarkdown(d.Status))
		m.add(d.Summary)
		m.add(fitted(d.Body, longestComment-m.page.Len()))
	}
	return strings.TrimSuffix(m.page.String(), "\n"), m.err
}

// fitted leaves out the titled sections that there is no room for, and says so.
func fitted(body Group, room int) Group {
	kept, leftOut := slices.Clone(body), 0
	for _, urgent := range []bool{true, false} {
		for i, block := range body {
			section, ok := block.(Section)
			if !ok || section.Title == "" || section.Urgent != urgent {
				continue
			}
			alone := &markdown{}
			alone.add(section)
			if alone.page.Len() <= room {
				room -= alone.page.Len()
			} else {
				kept[i] = nil
				leftOut++
			}
		}
	}
	return append(kept, Paragraph(text.If(leftOut > 0, "The details of "+text.Counted(leftOut, "scenario")+" are left out to fit a comment. The HTML report has them all.")))
}

func (m *markdown) add(blocks ...Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Group:
			m.add(b...)
		case Beside:
			m.add(b...)
		case Section:
			m.fold(b.Title, b.Urgent, b.Blocks)
		case Fold:
			m.fold(b.Title, false, b.Blocks)
		case Heading:
			m.block("### " + escapeMarkdown(b.Title))
			m.block(emphasised("*", b.Subtitle))
		case Subheading:
			m.block("#### " + escapeMarkdown(b.Title))
			m.block(emphasised("*", b.Subtitle))
		case Paragraph:
			m.block(escapeMarkdown(string(b)))
		case Warning:
			m.block(text.If(b != "", "> "+escapeMarkdown(string(b))))
		case Answer:
			m.add(Warning(b.Text))
		case List:
			m.block(emphasised("**", b.Title))
			items := slicex.Map(b.Items, bullet)
			for i := range items {
				items[i] = text.Join("\n  ", items[i], text.If(b.detail(i) != "", bullet(b.detail(i))))
			}
			m.block(items...)
		case Checklist:
			m.add(b.asList())
		case Outline:
			m.block(b.lines("", bullet)...)
		case Diagram:
			m.code(b.Title, "text", strings.Join(b.lines(), "\n"))
		case Code:
			m.code(b.Title, "yaml", strings.Join(b.lines(), "\n"))
		case Command:
			m.code(b.Title, "sh", escape.Controls(b.Text))
		case Table:
			m.table(b)
		case Sparklines:
			drawn, err := b.monospaced()
			m.err = errors.Join(m.err, err)
			m.code("", "text", drawn)
		}
	}
}

func (m *markdown) block(lines ...string) {
	if joined := text.Join("\n", lines...); joined != "" {
		m.page.WriteString(joined + "\n\n")
	}
}

func bullet(item string) string { return "- " + escapeMarkdown(item) }

func (m *markdown) fold(title string, open bool, inside Group) {
	if title == "" {
		m.add(inside)
		return
	}
	m.block("<details" + text.If(open, " open") + "><summary>" + quietMentions(html.EscapeString(escape.Controls(title))) + "</summary>")
	m.add(inside)
	m.block("</details>")
}

func (m *markdown) table(b Table) {
	if len(b.Rows) == 0 {
		return
	}
	row := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	lines := []string{
		row(slicex.Map(b.Columns, func(column Column) string { return escapeMarkdown(column.Name) })),
		row(slicex.Map(b.Columns, func(column Column) string { return cmp.Or(text.If(column.Words, ":--"), "--:") })),
	}
	for _, cells := range b.Rows {
		lines = append(lines, row(slicex.Map(cells, func(cell Cell) string {
			return text.Join(" ", emphasised(text.If(cell.Mark == Best || cell.Bad, "**"), cell.markedText()), escapeMarkdown(cell.Note))
		})))
	}
	m.block(emphasised("**", b.taggedTitle()))
	m.block(lines...)
	m.add(Paragraph(b.Legend))
}

var backticks = regexp.MustCompile("`{3,}")

// code uses a fence that is longer than any in the code.
func (m *markdown) code(title, language, code string) {
	if code == "" {
		return
	}
	fence := "```"
	for _, inner := range backticks.FindAllString(code, -1) {
		fence = max(fence, inner+"`")
	}
	m.add(Paragraph(title))
	m.block(fence+language, code, fence)
}

func emphasised(marker, plain string) string {
	escaped := escapeMarkdown(plain)
	return text.If(escaped != "", marker+escaped+marker)
}

var (
	// An underscore inside a word is no markup, and a colon or a dot is only where it would make a link or an emoji.
	markup      = regexp.MustCompile("[\\\\`*\\[\\]|~$#]|\\b_+|_+\\b|:[^ ]|(?i)www\\.")
	blockMarkup = regexp.MustCompile(`^([-+=]( |$|[-=])|\d+[.)]( |$))`)
	punctuation = regexp.MustCompile(`[[:punct:]]`)
	entities    = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// escapeMarkdown makes text read as it was written, on one line.
func escapeMarkdown(s string) string {
	backslash := func(found string) string { return punctuation.ReplaceAllString(found, `\$0`) }
	s = markup.ReplaceAllStringFunc(strings.TrimSpace(escape.Controls(s)), backslash)
	return quietMentions(entities.Replace(blockMarkup.ReplaceAllStringFunc(s, backslash)))
}

// quietMentions puts a word joiner after each @, since GitHub notifies a user even through an escape.
func quietMentions(s string) string { return strings.ReplaceAll(s, "@", "@&#8288;") }
