package reports

import (
	"io"
	"strings"
)

// terminalWidth is the most columns that a line takes.
const terminalWidth = 100

func writeTable(w io.Writer, results *Results) error {
	t := &terminal{}
	for i := range results.Scenarios {
		writeScenario(t, results, i)
	}
	writeSummary(t, results)
	t.lead(Conclusion(results))
	return t.writeTo(w)
}

// terminal is a page of plain text, with no colour, so that it reads the same in a log.
type terminal struct {
	text  strings.Builder
	tight bool // the next block follows with no empty line
	err   error
}

func (t *terminal) writeTo(w io.Writer) error {
	if t.err != nil {
		return t.err
	}
	_, err := io.WriteString(w, t.text.String())
	return err
}

func (t *terminal) startBlock() {
	if t.text.Len() > 0 && !t.tight {
		t.text.WriteByte('\n')
	}
	t.tight = false
}

func (t *terminal) line(text string) { t.text.WriteString(strings.TrimRight(text, " ") + "\n") }

// flow wraps text, with a prefix on its first line and as many spaces on the rest.
func (t *terminal) flow(prefix, text string) {
	if text = strings.TrimSpace(harmless(text)); text == "" {
		return
	}
	for _, line := range wrap(text, terminalWidth-widthOf(prefix)) {
		t.line(prefix + line)
		prefix = strings.Repeat(" ", widthOf(prefix))
	}
}

func (t *terminal) heading(title, subtitle string) {
	t.tight = false
	t.startBlock()
	text := harmless(joinSome(" · ", title, subtitle)) + " "
	if rest := terminalWidth - widthOf("━━ "+text); rest > 0 {
		text += strings.Repeat("━", rest)
	}
	t.flow("━━ ", text)
	t.tight = true
}

func (t *terminal) paragraph(text string) {
	if text != "" {
		t.startBlock()
		t.flow("", text)
	}
}

func (t *terminal) lead(text string) {
	t.tight = false
	t.paragraph(text)
}

func (t *terminal) list(title string, items []string) {
	if title == "" && len(items) == 0 {
		return
	}
	t.startBlock()
	t.flow("", title)
	for _, item := range items {
		t.flow("• ", item)
	}
}

func (t *terminal) grid(grid Grid) {
	if len(grid.Rows) == 0 {
		return
	}
	t.tight = false
	t.startBlock()
	t.flow("", grid.Title)
	lines, err := drawGrid(grid)
	if err != nil {
		t.err = err
	}
	for _, line := range lines {
		t.line(line)
	}
	t.flow("", grid.Legend)
}

func (t *terminal) chart(grid Grid) { t.grid(grid) }

// command continues a long line as a shell does, so that it can be pasted.
func (t *terminal) command(label, text string) {
	if text == "" {
		return
	}
	t.startBlock()
	t.flow("", label)
	t.line("  " + strings.Join(cutToWidth(harmless(text), terminalWidth-len(`  \`)), "\\\n"))
}
