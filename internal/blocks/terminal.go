package blocks

import (
	"errors"
	"strings"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/text"
)

// terminalWidth is the most columns that a line takes.
const terminalWidth = 100

// terminal is a page of plain text, with no colour, so that it reads the same in a log.
type terminal struct {
	page  strings.Builder
	tight bool // the next block follows a heading, with no empty line
	err   error
}

func renderTerminal(d *Document) (string, error) {
	t := &terminal{}
	t.add(d.Body, d.Summary, Warning(d.Status))
	return t.page.String(), t.err
}

func (t *terminal) add(blocks ...Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Group:
			t.add(b...)
		case Beside:
			t.add(b...)
		case Section:
			t.add(b.Blocks)
		case Fold:
			t.add(b.Blocks)
		case Heading:
			t.heading(b)
		case Subheading:
			t.add(Warning(text.Join(" · ", b.Title, b.Subtitle)))
		case Paragraph:
			t.list(List{Title: string(b)})
		case Warning:
			t.tight = false
			t.add(Paragraph(b))
		case Answer:
			t.add(Warning(b.Text))
		case List:
			t.list(b)
		case Checklist:
			t.list(b.asList())
		case Outline:
			t.lines("", b.lines("", escape.Controls)...)
		case Diagram:
			t.add(Warning(b.Title))
			t.lines("  ", b.lines()...)
		case Code:
			if b.Text != "" {
				t.add(Paragraph(b.Title))
				t.lines("  ", b.lines()...)
			}
		case Command:
			if b.Text != "" {
				t.add(Paragraph(b.Title))
				t.lines("  ", wrapCommand(escape.Controls(b.Text)))
			}
		case Table:
			t.table(b)
		case Sparklines:
			t.table(Table(b))
		}
	}
}

func (t *terminal) startBlock() {
	if t.page.Len() > 0 && !t.tight {
		t.page.WriteByte('\n')
	}
	t.tight = false
}

func (t *terminal) lines(indent string, lines ...string) {
	for _, line := range lines {
		t.page.WriteString(strings.TrimRight(indent+line, " ") + "\n")
	}
}

// flow wraps words, with a prefix on their first line and as many spaces on the rest.
func (t *terminal) flow(prefix, words string) {
	words = strings.TrimSpace(escape.Controls(words))
	if words != "" {
		lines := text.Wrap(words, terminalWidth-text.Width(prefix))
		t.lines(prefix, lines[0])
		t.lines(strings.Repeat(" ", text.Width(prefix)), lines[1:]...)
	}
}

func (t *terminal) heading(b Heading) {
	t.tight = false
	t.startBlock()
	title := escape.Controls(text.Join(" · ", b.Title, b.Subtitle)) + " "
	t.flow("━━ ", title+strings.Repeat("━", max(0, terminalWidth-text.Width("━━ "+title))))
	t.tight = true
}

func (t *terminal) list(b List) {
	if b.Title == "" && len(b.Items) == 0 {
		return
	}
	t.startBlock()
	t.flow("", b.Title)
	for i, item := range b.Items {
		t.flow("• ", item)
		t.flow("  ", b.detail(i))
	}
}

func (t *terminal) table(b Table) {
	if len(b.Rows) == 0 {
		return
	}
	t.tight = false
	t.startBlock()
	t.flow("", b.taggedTitle())
	lines, err := drawTable(b)
	t.err = errors.Join(t.err, err)
	t.lines("", lines...)
	t.flow("", b.Legend)
}

// monospaced draws sparklines for a format that has fixed-width text.
func (s Sparklines) monospaced() (string, error) {
	drawn, err := renderTerminal(&Document{Body: Group{s}})
	return strings.TrimSuffix(drawn, "\n"), err
}
