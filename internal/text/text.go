// Package text measures, wraps and joins the text of reports.
package text

import (
	"strings"
	"unicode"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/drover/drover/internal/slicex"
)

// Width counts terminal columns as tablewriter does, whatever the locale.
func Width(text string) int { return twwidth.WidthWithOptions(text, twwidth.Options{}) }

// Cut cuts text after a space where it can, else after a hyphen or before a path's next key, else anywhere but
// before a combining mark. The pieces add up to the text.
func Cut(text string, width int) []string {
	var pieces []string
	for {
		end, used := len(text), 0
		for i, r := range text {
			used += Width(string(r))
			if used > width && i > 0 {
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
		} else if dot := strings.LastIndexByte(text[:end], '.'); dot > 0 && unicode.IsLetter(rune(text[dot+1])) {
			end = dot
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
}

// Wrap breaks escaped text into lines of at most width columns. Text that fits keeps its spaces.
func Wrap(text string, width int) []string {
	if Width(text) <= width {
		return []string{text}
	}
	return slicex.Filter(slicex.Map(Cut(text, width), strings.TrimSpace), func(line string) bool { return line != "" })
}
