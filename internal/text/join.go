package text

import (
	"fmt"
	"strings"

	"github.com/drover/drover/internal/slicex"
)

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slicex.Filter(parts, func(part string) bool { return part != "" }), separator)
}

// If returns the text if it is wanted, and "" otherwise.
func If(wanted bool, text string) string {
	if wanted {
		return text
	}
	return ""
}

// And joins items as in "a, b and c".
func And(items []string) string { return list(items, " and ") }

// Or joins items as in "a, b or c".
func Or(items []string) string { return list(items, " or ") }

func list(items []string, beforeLast string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + beforeLast + items[last]
	}
	return strings.Join(items, "")
}

// Some is like [And], but only counts the items that would make a sentence long.
func Some(items []string) string {
	const mostNamed = 4
	if len(items) > mostNamed {
		items = append(items[:mostNamed-1:mostNamed-1], fmt.Sprintf("%d others", len(items)-mostNamed+1))
	}
	return And(items)
}

// Counted writes "1 run" or "2 runs".
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
