package scenarios

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

//go:embed starter.yaml
var starter string

// BuiltinNames lists the built-in scenarios, sorted.
func BuiltinNames() []string {
	entries, _ := fs.ReadDir(builtinFiles, "builtin") // the folder is compiled in
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".yaml")
	}
	return names
}

// BuiltinText returns the file of a built-in scenario, if there is one of that name.
func BuiltinText(name string) ([]byte, bool) {
	text, err := builtinFiles.ReadFile("builtin/" + strings.ToLower(name) + ".yaml")
	return text, err == nil
}

// Starter returns a commented scenario to start from.
func Starter() []byte { return []byte(starter) }
