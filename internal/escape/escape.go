// Package escape makes a user's text safe to print.
package escape

import (
	"strconv"
	"strings"
	"unicode"
)

// Controls returns text as one line that cannot change a terminal's state. Tabs and line
// feeds become spaces, and other control characters are spelt out, as in \x1b.
func Controls(text string) string {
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

// Formula keeps a spreadsheet from running a name as a formula.
func Formula(text string) string {
	text = Controls(text)
	if trimmed := strings.TrimSpace(text); strings.IndexAny(trimmed, "=+-@") == 0 {
		return "'" + text
	}
	return text
}
