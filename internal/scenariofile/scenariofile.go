// Package scenariofile finds and parses the scenario files that the names on a command line stand for.
package scenariofile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/schema"
	"github.com/drover/drover/internal/wholefile"
)

// Document is a scenario that is parsed, but not bound yet.
type Document struct {
	Root  *conf.Node
	File  string // "" if it is built in
	Found Found
}

// Found is how a command came to a scenario.
type Found uint8

// The ways to a scenario.
const (
	ByName Found = iota
	InFolder
	InAll
)

// Finder resolves names to documents.
type Finder struct {
	// Builtins holds the text of the built-in scenarios, by their names in lower case.
	Builtins map[string][]byte
	// PoliciesFile is left out of any folder that it lies in.
	PoliciesFile string
	// ReadFile parses one file.
	ReadFile func(path string) (*conf.Node, error)
}

// Read takes each name as a file, a folder, a built-in name, or "all" for every built-in one.
// A scenario that is named twice is returned once.
func (f Finder) Read(names []string) ([]Document, error) {
	var documents []Document
	for _, name := range names {
		found, err := f.readNamed(name)
		if err != nil {
			return nil, err
		}
		for _, next := range found {
			if !slices.ContainsFunc(documents, func(d Document) bool { return d.Root.Source == next.Root.Source }) {
				documents = append(documents, next)
			}
		}
	}
	return documents, nil
}

func (f Finder) readNamed(name string) ([]Document, error) {
	info, err := os.Stat(name)
	_, isBuiltin := f.Builtins[strings.ToLower(name)]
	builtinNames := slices.Sorted(maps.Keys(f.Builtins))
	switch {
	case holdsResults(name):
		return nil, fmt.Errorf(`%s: holds results, not a scenario; "drover report" reads it`, name)
	case err == nil && !info.IsDir():
		return f.readFiles(ByName, name)
	case strings.EqualFold(name, "all"):
		return f.readBuiltins(InAll, builtinNames...)
	case isBuiltin:
		return f.readBuiltins(ByName, strings.ToLower(name))
	case err == nil:
		return f.readFolder(name)
	case errors.Is(err, fs.ErrNotExist):
		nearby, _ := FilesIn(filepath.Dir(name))
		remedy := `"drover list" shows the built-in ones, and "drover init" writes a file`
		if nearest := conf.Nearest(name, slices.Concat(nearby, builtinNames)); nearest != "" {
			remedy = fmt.Sprintf("did you mean %q?", nearest)
		}
		return nil, fmt.Errorf("%s: no such file, folder or built-in scenario; %s", name, remedy)
	}
	return nil, err
}

func (f Finder) readBuiltins(found Found, names ...string) ([]Document, error) {
	documents := make([]Document, len(names))
	for i, name := range names {
		root, err := conf.Parse(name, f.Builtins[name])
		if err != nil {
			return nil, err
		}
		documents[i] = Document{Root: root, Found: found}
	}
	return documents, nil
}

func (f Finder) readFiles(found Found, paths ...string) ([]Document, error) {
	documents := make([]Document, len(paths))
	for i, path := range paths {
		root, err := f.ReadFile(path)
		if err != nil {
			return nil, err
		}
		documents[i] = Document{Root: root, File: path, Found: found}
	}
	return documents, nil
}

func (f Finder) readFolder(folder string) ([]Document, error) {
	paths, err := FilesIn(folder)
	if err != nil {
		return nil, err
	}
	// These may well lie beside the scenarios.
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return filepath.Base(path) == schema.FileName || wholefile.Same(path, f.PoliciesFile) || holdsResults(path)
	})
	documents, err := f.readFiles(InFolder, paths...)
	if err == nil && len(documents) == 0 {
		err = fmt.Errorf(`%s: holds no scenario in a .yaml, .yml or .json file; "drover init" writes one`, folder)
	}
	return documents, err
}

var resultsStart = regexp.MustCompile(`^\s*\{\s*"format"\s*:`)

// holdsResults goes by the start of the file, since results may be too large to parse as a scenario.
func holdsResults(path string) bool {
	// Reading from a pipe would take what the parser needs.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	start, err := conf.ReadAtMost(path, 64)
	return err == nil && resultsStart.Match(start)
}

// FilesIn lists the files in a folder that may be scenarios, going by their names.
func FilesIn(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var paths []string
	for _, entry := range entries {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, err
}
