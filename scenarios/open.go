package scenarios

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/schema"
	"github.com/drover/drover/internal/wholefile"
)

// Selection is the scenarios that a command names.
type Selection struct {
	Scenarios []*Scenario
	Skipped   []Skipped
	Warnings  []string
	Options   Options // those that they were read with
}

// Skipped is a scenario that cannot be run with the given options.
type Skipped struct{ Name, Reason string }

// Open reads scenarios, each named as a file, a folder, a built-in name, or "all" for every built-in one.
func Open(names []string, options Options) (*Selection, error) {
	documents, err := readAll(names, options)
	if err != nil {
		return nil, err
	}
	reader, err := newReader(options)
	if err != nil {
		return nil, err
	}
	selection, sources := &Selection{Options: options}, map[string]string{}
	var all []*Scenario
	for _, document := range documents {
		scenario, err := reader.read(document)
		unfit, isUnfit := errors.AsType[unfitError](err)
		if err != nil && !isUnfit {
			return nil, err
		}
		if other, taken := sources[strings.ToLower(scenario.Name)]; taken {
			return nil, scenario.Locate(conf.Problem("name", "is also the name of %s; rename one, or run them apart", other))
		}
		sources[strings.ToLower(scenario.Name)], all = document.root.Source, append(all, scenario)
		if isUnfit {
			selection.Skipped = append(selection.Skipped, Skipped{scenario.Name, unfit.reason})
			if len(selection.Skipped) == len(documents) {
				return nil, unfit.error
			}
		} else {
			selection.Scenarios = append(selection.Scenarios, scenario)
		}
	}
	selection.Warnings, err = reader.checkAllUsed(all)
	return selection, err
}

// Parse reads one scenario from text. source names it in errors, and is its name if it states none.
func Parse(source string, text []byte, options Options) (*Scenario, error) {
	root, err := conf.Parse(source, text)
	if err != nil {
		return nil, err
	}
	reader, err := newReader(options)
	if err != nil {
		return nil, err
	}
	scenario, err := reader.read(document{root: root, file: source})
	if err == nil {
		_, err = reader.checkAllUsed([]*Scenario{scenario})
	}
	return scenario, err
}

// document is a scenario that is not bound yet.
type document struct {
	root  *conf.Node
	file  string // "" if it is built in
	found Found
}

func readAll(names []string, options Options) ([]document, error) {
	var documents []document
	for _, name := range names {
		found, err := readNamed(name, options)
		if err != nil {
			return nil, err
		}
		for _, next := range found {
			if !slices.ContainsFunc(documents, func(d document) bool { return d.root.Source == next.root.Source }) {
				documents = append(documents, next)
			}
		}
	}
	return documents, nil
}

func readNamed(name string, options Options) ([]document, error) {
	info, err := os.Stat(name)
	_, isBuiltin := BuiltinText(name)
	switch {
	case holdsResults(name):
		return nil, fmt.Errorf(`%s: holds results, not a scenario; "drover report" reads it`, name)
	case err == nil && !info.IsDir():
		return readFiles(ByName, name)
	case strings.EqualFold(name, "all"):
		return readBuiltins(InAll, BuiltinNames()...)
	case isBuiltin && !strings.ContainsAny(name, `/\`):
		return readBuiltins(ByName, name)
	case err == nil:
		return readFolder(name, options.PoliciesFile)
	case errors.Is(err, fs.ErrNotExist):
		nearby, _ := filesIn(filepath.Dir(name))
		remedy := `"drover list" shows the built-in ones, and "drover init" writes a file`
		if nearest := conf.Nearest(name, slices.Concat(nearby, BuiltinNames())); nearest != "" {
			remedy = fmt.Sprintf("did you mean %q?", nearest)
		}
		return nil, fmt.Errorf("%s: no such file, folder or built-in scenario; %s", name, remedy)
	}
	return nil, err
}

func readBuiltins(found Found, names ...string) ([]document, error) {
	documents := make([]document, len(names))
	for i, name := range names {
		text, _ := BuiltinText(name)
		root, err := conf.Parse(strings.ToLower(name), text)
		if err != nil {
			return nil, err
		}
		documents[i] = document{root: root, found: found}
	}
	return documents, nil
}

func readFiles(found Found, paths ...string) ([]document, error) {
	documents := make([]document, len(paths))
	for i, path := range paths {
		root, err := conf.ReadFile(path)
		if err != nil {
			return nil, err
		}
		documents[i] = document{root: root, file: path, found: found}
	}
	return documents, nil
}

func readFolder(folder, policiesFile string) ([]document, error) {
	paths, err := filesIn(folder)
	if err != nil {
		return nil, err
	}
	// These may well lie beside the scenarios.
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return filepath.Base(path) == schema.FileName || wholefile.Same(path, policiesFile) || holdsResults(path)
	})
	documents, err := readFiles(InFolder, paths...)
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
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 64))
	return resultsStart.Match(start)
}

func filesIn(folder string) ([]string, error) {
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
