package scenarios

import (
	"embed"
	"maps"
	"slices"
	"strings"
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

//go:embed starter.yaml
var starter string

// builtins returns the text of each built-in scenario, by its name.
func builtins() map[string][]byte {
	entries, _ := builtinFiles.ReadDir("builtin") // the folder is compiled in
	texts := map[string][]byte{}
	for _, entry := range entries {
		texts[strings.TrimSuffix(entry.Name(), ".yaml")], _ = builtinFiles.ReadFile("builtin/" + entry.Name())
	}
	return texts
}

// BuiltinNames lists the built-in scenarios, sorted.
func BuiltinNames() []string { return slices.Sorted(maps.Keys(builtins())) }

// BuiltinText returns the file of a built-in scenario, if there is one of that name.
func BuiltinText(name string) ([]byte, bool) {
	text, ok := builtins()[strings.ToLower(name)]
	return text, ok
}

// Starter returns a commented scenario to start from.
func Starter() []byte { return []byte(starter) }
