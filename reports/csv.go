package reports

import (
	"encoding/csv"
	"strings"
)

// inert keeps a spreadsheet from running a name as a formula.
func inert(text string) string {
	if trimmed := strings.TrimLeft(text, " \t\r\n"); trimmed != "" && strings.Contains("=+-@", trimmed[:1]) {
		return "'" + text
	}
	return text
}

// csvField quotes one name.
func csvField(text string) string {
	var field strings.Builder
	_ = csv.NewWriter(&field).WriteAll([][]string{{inert(text)}}) // a strings.Builder cannot fail
	return strings.TrimSuffix(field.String(), "\n")
}
