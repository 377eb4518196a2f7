package reports

import (
	"cmp"
	"html"
	"io"
	"regexp"
	"strings"

	"github.com/drover/drover/internal/compare"
)

// longestComment is a little under the 65,536 characters that GitHub allows in a comment.
const longestComment = 65000

// writeMarkdown leads with the conclusion. Of several scenarios, it folds those that passed,
// and leaves out details where they would make it too long for a comment.
func writeMarkdown(w io.Writer, results *Results) error {
	m := &markdown{}
	m.block("## drover: " + escapeMarkdown(Conclusion(results)))
	writeSummary(m, results)

	several := len(Overview(results).Rows) > 0
	sections, room := make([]*markdown, len(results.Scenarios)), longestComment-m.text.Len()
	leftOut := 0
	for _, troubled := range []bool{true, false} {
		for i := range results.Scenarios {
			if (results.Scenarios[i].Trouble() != "") != troubled {
				continue
			}
			if section := scenarioSection(results, i, several); !several || section.text.Len() <= room {
				sections[i], room = section, room-section.text.Len()
			} else {
				leftOut++
			}
		}
	}
	for _, section := range sections {
		if section != nil {
			m.text.WriteString(section.text.String())
			m.err = cmp.Or(m.err, section.err)
		}
	}
	if leftOut > 0 {
		m.paragraph("The details of " + counted(leftOut, "scenario") + " are left out to fit a comment. The HTML report has them all.")
	}
	return m.writeTo(w)
}

func scenarioSection(results *Results, index int, folded bool) *markdown {
	m, s := &markdown{}, &results.Scenarios[index]
	if !folded {
		writeScenario(m, results, index)
		return m
	}
	title := harmless(joinSome(": ", s.Name+" ("+s.Engine+")", string(s.Trouble())))
	m.block("<details" + textIf(s.Trouble() != "", " open") + "><summary>" + quietMentions(html.EscapeString(title)) + "</summary>")
	writeScenario(m, results, index)
	m.block("</details>")
	return m
}

// markdown is a page in GitHub's and GitLab's dialect.
type markdown struct {
	text strings.Builder
	err  error
}

func (m *markdown) writeTo(w io.Writer) error {
	if m.err != nil {
		return m.err
	}
	_, err := io.WriteString(w, strings.TrimSuffix(m.text.String(), "\n"))
	return err
}

func (m *markdown) block(lines ...string) {
	if text := joinSome("\n", lines...); text != "" {
		m.text.WriteString(text + "\n\n")
	}
}

func (m *markdown) heading(title, subtitle string) {
	m.block("### " + escapeMarkdown(title))
	m.block(emphasised("*", subtitle))
}

func (m *markdown) paragraph(text string) { m.block(escapeMarkdown(text)) }

func (m *markdown) lead(text string) {
	if text != "" {
		m.block("> " + escapeMarkdown(text))
	}
}

func (m *markdown) list(title string, items []string) {
	m.block(emphasised("**", title))
	m.block(mapped(items, func(item string) string { return "- " + escapeMarkdown(item) })...)
}

func (m *markdown) grid(grid Grid) {
	if len(grid.Rows) == 0 {
		return
	}
	row := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	lines := []string{
		row(mapped(grid.Columns, func(column Column) string { return escapeMarkdown(column.Name) })),
		row(mapped(grid.Columns, func(column Column) string {
			if column.Words {
				return ":--"
			}
			return "--:"
		})),
	}
	for _, cells := range grid.Rows {
		lines = append(lines, row(mapped(cells, markdownCell)))
	}
	m.block(emphasised("**", grid.Title))
	m.block(lines...)
	m.paragraph(grid.Legend)
}

func markdownCell(cell Cell) string {
	text := escapeMarkdown(joinSome(" ", string(cell.Mark), cell.Text))
	if cell.Mark == compare.Best || cell.Bad {
		text = emphasised("**", joinSome(" ", string(cell.Mark), cell.Text))
	}
	return joinSome(" ", text, escapeMarkdown(cell.Note))
}

func (m *markdown) chart(grid Grid) {
	t := &terminal{}
	t.grid(grid)
	m.err = cmp.Or(m.err, t.err)
	m.code("text", strings.TrimSuffix(t.text.String(), "\n"))
}

func (m *markdown) command(label, text string) {
	if text != "" {
		m.paragraph(label)
		m.code("sh", harmless(text))
	}
}

var backticks = regexp.MustCompile("`{3,}")

// code uses a fence that is longer than any in the text.
func (m *markdown) code(language, text string) {
	if text == "" {
		return
	}
	fence := "```"
	for _, inner := range backticks.FindAllString(text, -1) {
		fence = max(fence, inner+"`")
	}
	m.block(fence+language, text, fence)
}

func emphasised(marker, text string) string {
	if text = escapeMarkdown(text); text == "" {
		return ""
	}
	return marker + text + marker
}

var (
	// An underscore inside a word is no markup, and a colon or a dot is only where it would make a link or an emoji.
	markup      = regexp.MustCompile("[\\\\`*\\[\\]|~$#]|\\b_+|_+\\b|:[^ ]|(?i)www\\.")
	blockMarkup = regexp.MustCompile(`^([-+=]( |$|[-=])|\d+[.)]( |$))`)
	punctuation = regexp.MustCompile(`[[:punct:]]`)
	entities    = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// escapeMarkdown makes text read as it was written, on one line.
func escapeMarkdown(text string) string {
	escape := func(found string) string { return punctuation.ReplaceAllString(found, `\$0`) }
	text = markup.ReplaceAllStringFunc(strings.TrimSpace(harmless(text)), escape)
	return quietMentions(entities.Replace(blockMarkup.ReplaceAllStringFunc(text, escape)))
}

// quietMentions puts a word joiner after each @, since GitHub notifies a user even through an escape.
func quietMentions(text string) string { return strings.ReplaceAll(text, "@", "@&#8288;") }
