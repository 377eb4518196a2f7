package blocks

import (
	"strings"

	"github.com/drover/drover/internal/text"
)

// wrapCommand continues a long command as a shell does, so that it can be pasted. It breaks before
// a flag where it can. A backslash inside quotes would be kept, so quotes are closed around a break.
func wrapCommand(command string) string {
	const indent = "    "
	room := terminalWidth - len(indent+`''\`)
	var wrapped strings.Builder
	width := 0
	var quote rune
	for _, part := range splitAtFlags(command) {
		if width > 0 && width+text.Width(part) > room {
			wrapped.WriteString("\\\n" + indent)
			width = 0
		}
		for i, piece := range text.Cut(part, room) {
			if i > 0 {
				mark := text.If(quote != 0, string(quote))
				wrapped.WriteString(mark + "\\\n" + mark)
				width = 0
			}
			wrapped.WriteString(piece)
			width += text.Width(piece)
			for _, r := range piece {
				quote = quoteAfter(quote, r)
			}
		}
	}
	return wrapped.String()
}

// splitAtFlags cuts a command before each flag that is outside quotes. The parts add up to the command.
func splitAtFlags(command string) (parts []string) {
	start := 0
	var quote rune
	for i, r := range command {
		quote = quoteAfter(quote, r)
		if quote == 0 && strings.HasPrefix(command[i:], " --") {
			parts, start = append(parts, command[start:i+1]), i+1
		}
	}
	return append(parts, command[start:])
}

// quoteAfter returns the quote that is open after a character, or 0.
func quoteAfter(open, r rune) rune {
	switch {
	case r == open:
		return 0
	case open == 0 && (r == '\'' || r == '"'):
		return r
	}
	return open
}
