package reports

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

// harmless turns line breaks into spaces, and spells out whatever else would move the
// cursor, change the terminal or reverse the text around it.
func harmless(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t':
			safe.WriteByte(' ')
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point):
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// widthOf counts terminal columns as tablewriter does, whatever the locale.
func widthOf(text string) int { return twwidth.WidthWithOptions(text, twwidth.Options{}) }

// cutToWidth cuts text after a space where it can, else after a hyphen, else anywhere but
// before a combining mark. The pieces add up to the text.
func cutToWidth(text string, width int) []string {
	var pieces []string
	for {
		end, used := len(text), 0
		for i, r := range text {
			if used += widthOf(string(r)); used > width && i > 0 {
				end = i
				break
			}
		}
		if end == len(text) {
			return append(pieces, text)
		}
		if space := strings.LastIndexByte(text[:end], ' '); space > 0 {
			end = space + 1
		} else if hyphen := strings.LastIndexByte(text[:end], '-'); hyphen > 0 {
			end = hyphen + 1
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
}

// wrap breaks harmless text into lines of at most width columns. Text that fits keeps its spaces.
func wrap(text string, width int) []string {
	if widthOf(text) <= width {
		return []string{text}
	}
	return filtered(mapped(cutToWidth(text, width), strings.TrimSpace), func(line string) bool { return line != "" })
}
